"""The contents of files and folders."""

import base64
import posixpath
from urllib.parse import quote

from bot.sandbox.gitstore import text
from bot.sandbox.messages import Json, Response, found
from bot.sandbox.rest.call import Call
from bot.sandbox.rest.routing import REPO, route

MAX_INLINE_BYTES, MAX_ENTRIES = 2**20, 1000
ENTRY_TYPES = {"040000": "dir", "120000": "symlink", "160000": "submodule"}  # by git's mode


def list_tree(call: Call, commit: str, path: str) -> list[Json]:
    """The entry at `path`, or the entries in it if it ends with a slash."""
    entries = []
    listing = call.repo.git.run(
        "--literal-pathspecs", "ls-tree", "-z", "--long", commit, "--", f"./{path}"
    )
    for line in text(listing).split("\0")[:-1][:MAX_ENTRIES]:
        facts, _, name = line.partition("\t")
        mode, kind, sha, size = facts.split()
        links = {
            "self": call.show.url(call.repo, f"contents/{quote(name)}?ref={commit}"),
            "git": call.show.url(call.repo, f"git/{kind}s/{sha}"),
            "html": call.show.html(call.repo, f"{kind}/{commit}/{quote(name)}"),
        }
        entries.append(
            {
                "type": ENTRY_TYPES.get(mode, "file"),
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


def list_folder(call: Call, commit: str, path: str) -> list[Json]:
    """For the sake of old clients, a listing calls a submodule a file."""
    entries = list_tree(call, commit, f"{path}/".lstrip("/"))
    return [each | {"type": "file"} if each["type"] == "submodule" else each for each in entries]


def entry_at(call: Call, commit: str, path: str) -> Json | None:
    if "\0" in path or {"", ".", ".."} & set(path.split("/")):
        return None
    return next(iter(list_tree(call, commit, path)), None)


@route("GET", REPO + "/contents/{path}")
def get_contents(call: Call, path: str, ref: str = "HEAD") -> Json | list[Json] | Response:
    commit = found(call.repo.git.resolve(ref), f"No commit found for the ref {ref}")
    path = path.strip("/")
    entry = found(entry_at(call, commit, path)) if path else {"type": "dir"}
    if entry["type"] == "dir":
        return list_folder(call, commit, path)
    if entry["type"] == "submodule":
        return {**entry, "submodule_git_url": None}
    if entry["type"] == "symlink":
        target = text(call.repo.git.run("cat-file", "blob", entry["sha"]))
        place = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
        pointed = entry_at(call, commit, place)
        if pointed is None or pointed["type"] != "file":
            return {**entry, "target": target}
        entry = pointed
    content = call.repo.git.run("cat-file", "blob", entry["sha"])
    if ".raw" in call.request.headers.get("accept", ""):
        return Response(200, content, {"Content-Type": "application/vnd.github.raw"})
    if len(content) > MAX_INLINE_BYTES:
        return {**entry, "encoding": "none", "content": ""}
    return {**entry, "encoding": "base64", "content": base64.encodebytes(content).decode()}
