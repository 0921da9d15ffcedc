"""The permission that an App needs to change workflow files."""

from bot.sandbox.gitstore import ZERO, GitStore, text
from bot.sandbox.model import Repo, User

FOLDER = ".github/workflows/"


def is_guarded(user: User) -> bool:
    return user.app is not None and not user.app.workflows


def obstacle(repo: Repo, user: User, ref: str, new: str) -> str | None:
    """Why `user` may not move `ref` to `new`. A file that another branch has as it is passes."""
    if not is_guarded(user) or new == ZERO:
        return None
    git = repo.git
    fresh = git.run("rev-list", "--full-history", new, "--not", "--branches", "--", FOLDER)
    changed = {entry for sha in text(fresh).split() for entry in changes(git, sha)}
    others = {
        sha for name, sha in git.refs.items() if name.startswith("refs/heads/") and name != ref
    }
    for sha in others:
        if changed:
            changed -= files(git, sha).items()
    if not changed:
        return None
    return (
        f"refusing to allow a GitHub App to create or update workflow `{min(changed)[0]}` "
        "without `workflows` permission"
    )


def changes(git: GitStore, sha: str) -> set[tuple[str, str]]:
    """The path and blob (ZERO if deleted) of each workflow that differs from every parent's."""
    own, parents = files(git, sha), [files(git, each) for each in git.commit(sha).parents] or [{}]
    return {
        (path, own.get(path, ZERO))
        for path in set(own).union(*parents)
        if all(parent.get(path) != own.get(path) for parent in parents)
    }


def files(git: GitStore, sha: str) -> dict[str, str]:
    listing = text(git.run("ls-tree", "-r", "-z", sha, "--", FOLDER))
    rows = (line.partition("\t") for line in listing.split("\0")[:-1])
    return {path: facts.split()[2] for facts, _, path in rows}
