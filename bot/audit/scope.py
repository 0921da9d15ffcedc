"""Settles what to audit, from the options, the configuration and the clone."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from pydantic import ValidationError

from bot.audit import branches
from bot.audit.branches import Branch, Choice
from bot.audit.clone import Clone, branch_at, mainline_of, read_clone, remote_names
from bot.audit.since import read_since
from bot.base.errors import ServicingError
from bot.config.schema import Config, Line, Policy, Repo, Watch
from bot.git.process import GitError
from bot.git.repository import Repository
from bot.rules.lines import named

DEFAULT_DAYS = 90


@dataclass(frozen=True)
class Options:
    """The command's options."""

    repo: str | None = None
    mainline: str | None = None
    branches: Sequence[str] = ()
    since: str | None = None
    paths: Sequence[str] = ()
    keywords: Sequence[str] = ()


@dataclass(frozen=True)
class Scope:
    mainline: Branch
    choice: Choice
    since: datetime
    rules: tuple[Watch, ...]
    rules_limit_gaps: bool  # options do; under watch rules the gaps stay those that the bot sees
    shallow: bool


def scope_of(repo: Repository, options: Options, config: Config, now: datetime) -> Scope:
    clone = read_clone(repo)
    policy = _policy(config, options.repo, remote_names(repo))
    mainline = mainline_of(repo, clone, options.mainline)
    # Counting from the last commit gives an answer also in a clone that is out of date.
    recently = mainline.when - timedelta(days=policy.audit_days or DEFAULT_DAYS)
    since = recently if options.since is None else read_since(options.since, now)
    lines = policy.lines if isinstance(policy, Repo) else ()
    if options.branches:
        choice = _asked_for(repo, clone, options.branches, lines)
    elif lines:
        choice = branches.configured(lines, clone.branches)
    else:
        others = {name: b for name, b in clone.branches.items() if name != mainline.name}
        choice = branches.discovered(others, since, mainline.when)
    if not choice.lines:
        raise ServicingError(
            f"found no {'configured' if lines else 'release'} branch in this clone; name one with "
            "--branch. A clone of a single branch gets the others with "
            "`git remote set-branches origin '*' && git fetch origin`."
        )
    own_rule = _rule(options)
    rules = (own_rule,) if own_rule else policy.watch
    return Scope(mainline, choice, since, rules, bool(own_rule), clone.shallow)


def _policy(config: Config, name: str | None, remotes: set[str]) -> Policy:
    """The settings of the repository that this is a clone of."""
    wanted = {name.casefold()} if name else remotes
    if found := next((repo for repo in config.repos if repo.name.casefold() in wanted), None):
        return found
    if name or len(config.repos) > 1:
        known = ", ".join(repo.name for repo in config.repos) or "none"
        raise ServicingError(f"say which configured repository this is with --repo; known: {known}")
    return config.repos[0] if config.repos else config


def _asked_for(
    repo: Repository, clone: Clone, words: Sequence[str], lines: Sequence[Line]
) -> Choice:
    words = [part.strip() for word in words for part in word.split(",")]
    if all(named(word, lines) for word in words):
        chosen = [line for line in lines if any(line in named(word, lines) for word in words)]
        return branches.configured(chosen, clone.branches)
    found = []
    for word in words:
        names = [branch for line in named(word, lines) for branch in line.branches] or [word]
        meant = [branch for name in names for branch in branches.matching(name, clone.branches)]
        try:
            found += (
                meant or branches.matching(word, clone.tracking) or [branch_at(repo, clone, word)]
            )
        except GitError:
            raise ServicingError(f"--branch: nothing in this clone matches {word!r}") from None
    return Choice(branches.paired(found))


def _rule(options: Options) -> Watch | None:
    if not (options.paths or options.keywords):
        return None
    paths = tuple(path.removeprefix("./") for path in options.paths)
    try:
        return Watch(name="options", paths=paths, keywords=tuple(options.keywords))
    except ValidationError as error:
        detail = error.errors()[0]
        option = str(detail["loc"][0]).removesuffix("s")
        raise ServicingError(f"--{option}: {detail['input']!r} cannot match anything") from None
