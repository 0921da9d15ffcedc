"""Making blobs, trees and commits."""

import base64
import os
from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, Field

from bot.sandbox import signing
from bot.sandbox.gitstore import EMPTY_TREE, GitStore, Signature, payload, text
from bot.sandbox.messages import Json, Refusal, Response, reply
from bot.sandbox.rest.call import Call
from bot.sandbox.rest.routing import REPO, route

KINDS = {"100644": "blob", "100755": "blob", "120000": "blob", "040000": "tree", "160000": "commit"}
Word = Annotated[str, Field(pattern=r"^[^<>\n\x00]+$")]
# By name: an entry as `ls-tree` gives it, or a folder that has been opened for changes.
Folder = dict[bytes, "bytes | Folder"]


class Entry(BaseModel, extra="forbid"):
    path: str
    mode: Literal["100644", "100755", "040000", "160000", "120000"]
    type: Literal["blob", "tree", "commit"] | None = None
    sha: Annotated[str, Field(pattern="^[0-9a-f]{40}$")] | None = None
    content: str | None = None


class Identity(BaseModel, extra="forbid"):
    name: Word
    email: Word
    date: AwareDatetime | None = None

    def signature(self, now: str) -> Signature:
        return Signature(self.name, self.email, self.date.isoformat() if self.date else now)


def link(call: Call, kind: str, sha: str) -> Json:
    return {"sha": sha, "url": call.show.url(call.repo, f"git/{kind}s/{sha}")}


def require(git: GitStore, field: str, sha: str, *kinds: str) -> None:
    if git.kind_of(sha) not in kinds:
        raise Refusal(422, f"{field} {sha} is not a valid {kinds[0]}")


@route("POST", REPO + "/git/blobs", "write")
def create_blob(
    call: Call, content: str, encoding: Literal["utf-8", "base64"] = "utf-8"
) -> Response:
    call.require_history()
    try:
        data = base64.b64decode(content) if encoding == "base64" else content.encode()
    except ValueError:
        raise Refusal(422, f"content is not valid {encoding}") from None
    return reply(link(call, "blob", call.repo.git.write("blob", data)), 201)


def read_folder(git: GitStore, sha: str) -> Folder:
    rows = (line.partition(b"\t") for line in git.run("ls-tree", "-z", sha).split(b"\0")[:-1])
    return {name: facts for facts, _, name in rows}


def write_folder(git: GitStore, folder: Folder) -> str:
    lines = []
    for name, entry in folder.items():
        facts = (
            entry
            if isinstance(entry, bytes)
            else f"040000 tree {write_folder(git, entry)}".encode()
        )
        if not facts.endswith(EMPTY_TREE.encode()):
            lines.append(b"%s\t%s\0" % (facts, name))
    # A borrowed repository may lack the blobs that are left as they were.
    return text(git.run("mktree", "-z", "--missing", stdin=b"".join(lines))).strip()


def apply(git: GitStore, folder: Folder, entry: Entry) -> None:
    *parents, name = parts = os.fsencode(entry.path).split(b"/")
    if "\0" in entry.path or {b"", b".", b"..", b".git"} & set(parts):
        raise Refusal(422, "tree.path contains a malformed path component")
    if ("sha" in entry.model_fields_set) == (entry.content is not None):
        raise Refusal(422, "Must supply either tree.sha or tree.content.")
    for parent in parents:
        inner = folder.get(parent, {})
        if isinstance(inner, bytes):
            inner = read_folder(git, inner[-40:].decode()) if b" tree " in inner else {}
        folder[parent] = inner
        folder = inner
    sha = entry.sha if entry.content is None else git.write("blob", entry.content.encode())
    kind = KINDS[entry.mode]
    if sha is None:
        if folder.pop(name, None) is None:
            raise Refusal(422, "GitRPC::BadObjectState")
        return
    if entry.type not in (None, kind):
        raise Refusal(422, "tree.mode does not match tree.type")
    if kind != "commit":  # A submodule's commit lives elsewhere.
        require(git, "tree.sha", sha, kind)
    folder[name] = f"{entry.mode} {kind} {sha}".encode()


@route("POST", REPO + "/git/trees", "write")
def create_tree(
    call: Call, tree: Annotated[list[Entry], Field(min_length=1)], base_tree: str = EMPTY_TREE
) -> Response:
    call.require_history()
    git = call.repo.git
    require(git, "base_tree", base_tree, "tree", "commit")
    root = read_folder(git, base_tree)
    for entry in tree:
        apply(git, root, entry)
    sha, listed = write_folder(git, root), []
    for line in text(git.run("ls-tree", "-z", sha)).split("\0")[:-1]:
        facts, _, path = line.partition("\t")
        mode, kind, inner = facts.split()
        listed.append({"path": path, "mode": mode, "type": kind, **link(call, kind, inner)})
    return reply({**link(call, "tree", sha), "tree": listed, "truncated": False}, 201)


@route("POST", REPO + "/git/commits", "write")
def create_commit(
    call: Call,
    message: Annotated[str, Field(pattern=r"^[^\x00]*$")],
    tree: str,
    parents: tuple[str, ...] = (),
    author: Identity | None = None,
    committer: Identity | None = None,
    signature: str | None = None,
) -> Response:
    call.require_history()
    repo, now = call.repo, call.hub.now()
    require(repo.git, "Tree SHA", tree, "tree")
    for parent in parents:
        require(repo.git, "Parent SHA", parent, "commit")
    by = author.signature(now) if author else call.user.signature(now)
    if call.user.app and not (author or committer or signature):
        sha = signing.commit_as_github(repo, tree, list(parents), message, by)
    else:
        content = payload(
            tree, list(parents), message, by, committer.signature(now) if committer else by
        )
        sha = repo.git.write("commit", signing.attach(content, signature) if signature else content)
    return reply(call.show.git_commit(repo, repo.git.commit(sha)), 201)
