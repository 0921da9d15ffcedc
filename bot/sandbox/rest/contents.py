"""The contents of files and folders."""

import base64
from urllib.parse import quote

from bot.sandbox.gitstore import text
from bot.sandbox.messages import Json, Refusal, Response, found
from bot.sandbox.rest.call import Call
from bot.sandbox.rest.routing import REPO, route

MAX_INLINE_BYTES = 2**20
ENTRY_TYPES = {"blob": "file", "tree": "dir", "commit": "submodule"}


def list_tree(call: Call, commit: str, path: str) -> list[Json]:
    """The entry at `path`, or the entries in it if it ends with a slash."""
    entries = []
    listing = call.repo.git.run(
        "--literal-pathspecs", "ls-tree", "-z", "--long", commit, "--", f"./{path}"
    )
    for line in text(listing).split("\0")[:-1]:
        facts, _, name = line.partition("\t")
        _, kind, sha, size = facts.split()
        links = {
            "self": call.show.url(call.repo, f"contents/{quote(name)}?ref={commit}"),
            "git": call.show.url(call.repo, f"git/{kind}s/{sha}"),
            "html": call.show.html(call.repo, f"{kind}/{commit}/{quote(name)}"),
        }
        entries.append(
            {
                "type": ENTRY_TYPES[kind],
                "name": name.rpartition("/")[2],
                "path": name,
                "sha": sha,
                "size": int(size) if size.isdecimal() else 0,
                "url": links["self"],
                "git_url": links["git"],
                "html_url": links["html"],
                "download_url": None,
                "_links": links,
            }
        )
    return entries


@route("GET", REPO + "/contents/{path}")
def get_contents(call: Call, path: str, ref: str = "HEAD") -> Json | list[Json] | Response:
    commit = found(call.repo.git.resolve(ref), f"No commit found for the ref {ref}")
    path = path.strip("/")
    if not path:
        return list_tree(call, commit, "")
    if "\0" in path or {"", ".", ".."} & set(path.split("/")):
        raise Refusal(404, "Not Found")
    entry = found(next(iter(list_tree(call, commit, path)), None))
    if entry["type"] != "file":
        return list_tree(call, commit, f"{path}/")
    content = call.repo.git.run("cat-file", "blob", entry["sha"])
    if ".raw" in call.request.headers.get("accept", ""):
        return Response(200, content, {"Content-Type": "application/vnd.github.raw"})
    if len(content) > MAX_INLINE_BYTES:
        return {**entry, "encoding": "none", "content": ""}
    return {**entry, "encoding": "base64", "content": base64.encodebytes(content).decode()}
