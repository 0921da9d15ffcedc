"""Forks: making one, who may push to it, and what deleting a repository leaves behind."""

from itertools import count

from bot.sandbox import tracker
from bot.sandbox.model import Repo, User


def fork(repo: Repo, owner: User, name: str, default_branch_only: bool) -> Repo:
    """An account has one repository in a network, so forking again gives the same one."""
    if existing := repo.relative(owner.login):
        return existing
    names = (f"{name}-{number}" if number else name for number in count())
    name = next(each for each in names if not repo.hub.is_taken(f"{owner.login}/{each}"))
    made = repo.hub.add_repo(owner, name, repo.git.fork(name, default_branch_only), repo.private)
    made.parent, made.network = repo, repo.network
    repo.network.append(made)
    return made


def lent_refs(repo: Repo, user: User) -> set[str]:
    """The branches of a fork that `user` may push to as a maintainer of the base repository."""
    return {
        f"refs/heads/{pull.head}"
        for pull in repo.outgoing()
        if pull.open_to_maintainers and pull.repo.grants(user, "write") and not user.app
    }


def delete(repo: Repo, actor: User) -> None:
    """Git's data stays, since the rest of the network shares its objects."""
    children = [other for other in repo.network if other.parent is repo]
    heir = repo.parent or next(iter(children), None)
    for child in children:
        if repo.private:
            delete(child, actor)
        else:
            child.parent = None if child is heir else heir
    repo.network.remove(repo)
    for other in repo.network:
        for pull in other.pulls():
            if pull.head_repo is repo:
                tracker.set_state(pull, actor, "closed")
                pull.head_repo = None
    hub = repo.hub
    del hub.repos[repo.id]
    hub.names = {name: other for name, other in hub.names.items() if other is not repo}
