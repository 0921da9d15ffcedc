"""Pushes the engine's commits or, where they need a signature or a sign-off, copies of them."""

from typing import NamedTuple

from bot.git import sshkey
from bot.git.authorship import mark, raw_picks
from bot.git.messages import with_lines
from bot.git.objects import Commit, format_commit
from bot.git.repository import Identity
from bot.git.sshkey import CannotSign
from bot.github.gitdata import GitData
from bot.loop.observe.sources import Sources
from bot.loop.upload import upload_tree
from bot.model.actions import PushBranch
from bot.model.pull import is_app


class Copy(NamedTuple):
    commit: str = ""
    refusal: str = ""


def publish(sources: Sources, push: PushBranch) -> str:
    """A push moves the ref even to a commit that GitHub made: only a push has a lease."""
    try:
        commit = _finished(sources, push)
    except CannotSign as error:
        raise CannotSign(f"the commits must be signed, and the bot cannot: {error}") from None
    if commit != push.expect:
        sources.mirror.push(commit, push.branch, push.expect)
    return commit


def check_key(github: GitData, login: str, path: str) -> None:
    """Before anything is pushed, since a signature that GitHub rejects is as bad as none."""
    if not path:
        raise CannotSign(
            f"add an SSH signing key to the account {login} and set {sshkey.VARIABLE} "
            "to its private file, or run the bot as a GitHub App"
        )
    if sshkey.public_half(path) not in github.signing_keys(login):
        raise CannotSign(
            f"GitHub does not know the key in {sshkey.VARIABLE}; "
            f'add its public half to the account {login}, with the type "Signing Key"'
        )


def _finished(sources: Sources, push: PushBranch) -> str:
    finish, bot = push.finish, sources.committer
    picks = raw_picks(sources.mirror, push.commit, finish.bases, bot) if finish else []
    if not (finish and picks):
        return push.commit
    if finish.sign and is_app(bot.login):
        tip = _through_github(sources, picks, push.branch, finish.dco, finish.hour)
    else:
        tip = _here(sources, picks, push.branch, finish.sign, finish.dco)
    if sources.mirror.tree_of(tip) != picks[-1].tree:
        raise CannotSign("the signed commit has other files than the bot picked")
    sources.store.confirm()  # signing can take long
    return tip


def _here(sources: Sources, picks: list[Commit], branch: str, sign: bool, dco: bool) -> str:
    bot, shop, github = sources.committer, sources.mirror.workshop, sources.github.git_data
    if sign:
        check_key(github, bot.login, sources.signing_key)
    signer = (Identity(bot.name, github.address_of(bot.login)) if sign else bot).spelled()
    tip = picks[0].parents[0]
    for pick in picks:
        lines = [mark(branch, pick.tree).encode()] * sign + [b"Signed-off-by: " + signer] * dco
        committer = signer + pick.committer.removeprefix(bot.spelled())
        message = with_lines(pick.message, lines)
        data = format_commit(pick.tree, (tip,), pick.author, committer, message, pick.encoding)
        tip = shop.write("commit", sshkey.signed(sources.signing_key, data) if sign else data)
        shop.keep(tip)
    return tip


def _through_github(
    sources: Sources, picks: list[Commit], branch: str, dco: bool, hour: str
) -> str:
    """Kept for the hour, or a push that is refused on every pass would use up GitHub's writes."""
    login = sources.committer.login
    signer = dco and f"Signed-off-by: {login} <{sources.github.git_data.address_of(login)}>"
    steps = [(pick.tree, _message(pick, branch, login, signer or "")) for pick in picks]
    # A new PR from the branch must not have the head, and so the gate, of an earlier one.
    earlier = sorted(n for n, t in sources.tracked.items() if t.pull.head_branch == branch)
    make = sources.cache.of(_copy, (sources, picks))
    copy = make(picks[0].parents[0], steps, (hour, earlier))
    if copy.refusal:
        raise CannotSign(copy.refusal)
    sources.mirror.fetch([copy.commit])
    return copy.commit


def _copy(
    tools: tuple[Sources, list[Commit]], tip: str, steps: list[tuple[str, str]], _: object
) -> Copy:
    sources, picks = tools
    for pick, (tree, message) in zip(picks, steps, strict=True):
        try:
            upload_tree(sources.mirror, sources.github.git_data, pick)
        except CannotSign as error:
            return Copy(refusal=str(error))
        tip, verdict = sources.github.git_data.commit(tree, tip, message)
        if verdict != "valid":
            return Copy(
                refusal=f"GitHub did not sign the App's commit ({verdict}); on Enterprise Server "
                "turn web commit signing on, or run the bot as a machine account with an SSH key"
            )
    return Copy(tip)


def _message(pick: Commit, branch: str, login: str, sign_off: str) -> str:
    """GitHub makes the App the author, so the real one is named here."""
    author = pick.decoded(pick.author.rpartition(b">")[0] + b">")
    credit = "" if author.startswith(f"{login} <") else f"Co-authored-by: {author}"
    lines = filter(None, [mark(branch, pick.tree), credit, sign_off])
    return with_lines(pick.text.encode(), map(str.encode, lines)).decode()
