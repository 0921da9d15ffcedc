"""Tags and refs."""

from urllib.parse import quote

from bot.sandbox import lifecycle, protection, workflows
from bot.sandbox.gitstore import ZERO, GitFailure
from bot.sandbox.messages import APP_REFUSED, Json, Refusal, Response, found, reply
from bot.sandbox.model import node_id
from bot.sandbox.rest.call import Call
from bot.sandbox.rest.routing import PAGING, REPO, route


@route("GET", REPO + "/tags", paging=PAGING)
def list_tags(call: Call) -> list[Json]:
    def show(name: str) -> Json:
        ref = f"refs/tags/{name}"
        return {
            "name": name,
            "node_id": node_id("REF", ref),
            "commit": call.show.commit_link(call.repo, call.commit(ref)),
            "zipball_url": call.show.url(call.repo, f"zipball/{quote(ref)}"),
            "tarball_url": call.show.url(call.repo, f"tarball/{quote(ref)}"),
        }

    return call.page(call.repo.git.names("tags")[::-1], show)


@route("GET", REPO + "/git/ref/{ref}")
def get_ref(call: Call, ref: str) -> Json:
    call.require_history()
    sha = found(call.repo.git.refs.get(f"refs/{ref}"))
    kind = "tag" if sha in call.repo.git.peeled else "commit"
    return {
        "ref": f"refs/{ref}",
        "node_id": node_id("REF", f"refs/{ref}"),
        "url": call.show.url(call.repo, f"git/refs/{quote(ref)}"),
        "object": {"type": kind, "sha": sha, "url": call.show.url(call.repo, f"git/{kind}s/{sha}")},
    }


@route("GET", REPO + "/git/matching-refs/{ref}")
def list_refs(call: Call, ref: str) -> list[Json]:
    call.require_history()
    names = sorted(name.removeprefix("refs/") for name in call.repo.git.refs)
    return [get_ref(call, name) for name in names if name.startswith(ref)]


def move(call: Call, ref: str, sha: str) -> None:
    if not ref.startswith("refs/") or ref.count("/") < 2 or "\0" in ref:
        raise Refusal(422, f"{ref} is not a valid ref name.")
    if ref.startswith("refs/pull/"):
        raise Refusal(422, "refs/pull/* is read-only.")
    protection.vet_write(call.repo, call.user, ref, sha)
    if workflows.obstacle(call.repo, call.user, ref, sha):
        raise Refusal(403, APP_REFUSED)
    try:
        lifecycle.move_ref(call.repo, call.user, ref, sha)
    except GitFailure:
        raise Refusal(422, "Reference update failed") from None


@route("POST", REPO + "/git/refs", "write")
def create_ref(call: Call, ref: str, sha: str) -> Response:
    if ref in call.repo.git.refs:
        raise Refusal(422, "Reference already exists")
    if call.commit(sha) != sha:
        raise Refusal(422, "Object does not exist")
    move(call, ref, sha)
    return reply(get_ref(call, ref.removeprefix("refs/")), 201)


@route("PATCH", REPO + "/git/refs/{ref}", "write")
def update_ref(call: Call, ref: str, sha: str, force: bool = False) -> Json:
    old = call.repo.git.refs.get(f"refs/{ref}")
    if old is None:
        raise Refusal(422, "Reference does not exist")
    if call.commit(sha) != sha:
        raise Refusal(422, "Object does not exist")
    if not force and not call.repo.git.is_ancestor(old, sha):
        raise Refusal(422, "Update is not a fast forward")
    if sha != old:
        move(call, f"refs/{ref}", sha)
    return get_ref(call, ref)


@route("DELETE", REPO + "/git/refs/{ref}", "write")
def delete_ref(call: Call, ref: str) -> None:
    if f"refs/{ref}" not in call.repo.git.refs:
        raise Refusal(422, "Reference does not exist")
    if ref == f"heads/{call.repo.git.default_branch}":
        raise Refusal(422, "Cannot delete the default branch")
    move(call, f"refs/{ref}", ZERO)
