"""Finds the fix and the lines that a person names."""

import re
from collections.abc import Sequence

from bot.audit.branches import Branch, discovered
from bot.audit.lookup import Lookup
from bot.base.clock import system_clock
from bot.base.errors import ServicingError
from bot.config.schema import Line
from bot.git.credits import made_of
from bot.git.landed import UnsureSelection, landed_commits
from bot.git.pushed import pushed_commits
from bot.github.client import Client
from bot.model import grammar
from bot.model.grammar import COMMIT, NUMBER, REPO
from bot.model.pull import Pull
from bot.port.project import Project
from bot.port.session import Fix
from bot.rules.lines import age, named, takes_every_fix

_LINK = re.compile(
    rf"""https?://[^/]+/(?P<repo>{REPO})/
         (?: (?:pull/\d+/commits|commit)/(?P<commit>{COMMIT}) | pull/(?P<pr>{NUMBER}) )
         (?:[/\#?]\S*)?""",
    re.I | re.X,
)
_PR = re.compile(rf"(?:(?P<repo>{REPO})?#|GH-)?(?P<pr>{NUMBER})", re.I)


def fix_named(project: Project, word: str) -> Fix:
    """GitHub knows which commits a PR landed as. Without it, their messages must say."""
    word, github = word.strip(), project.github
    match = _LINK.fullmatch(word) or _PR.fullmatch(word)
    said = match.groupdict() if match else {}
    ours = {each.name.casefold() for each in (project.info, project.address) if each}
    if said.get("repo") and ours and said["repo"].casefold() not in ours:
        raise ServicingError(
            f"{word} is in {said['repo']}, but the remote {project.remote} is {min(ours)}; "
            "name the project's remote with --remote"
        )
    is_id = grammar.is_commit(word) and project.repo.workshop.look_up(f"{word}^{{commit}}")
    if not said.get("pr") or is_id:
        return _of_commit(project, project.repo.resolve(said.get("commit") or word))
    number = int(said["pr"])
    pull = _pull(github, number) if github else None
    if github and not pull:
        raise ServicingError(f"{github.name} has no PR #{number}")
    if pull and pull.state == "open":
        raise ServicingError(f"#{number} has not merged; port it once it has, or name a commit")
    if github and pull and pull.merge_commit:
        try:
            return _of_pull(project, github, pull)
        except UnsureSelection as error:
            raise ServicingError(f"{error}; name the last, and the others with --with") from None
    try:
        commits = project.lookup.fix(f"#{number}")
    except ServicingError as error:
        if pull and (pushed := _pushed(project, pull)):
            return Fix(pushed, pull.title, number)
        advice = "" if github else ", or set GITHUB_TOKEN so that GitHub can tell"
        raise ServicingError(f"{error}{advice}") from None
    return Fix(tuple(commits), pull.title if pull else _title(project, commits[-1]), number)


def lines_named(project: Project, words: Sequence[str]) -> list[tuple[Line, Branch]]:
    """Each with the branch that takes its fixes. Newest first, as a resolution travels best."""
    clone, lines, found = project.clone, project.policy.lines, {}
    for word in filter(None, re.split(r"[\s,]+", " ".join(words))):
        word = word.removeprefix(f"{project.remote}/")
        meant = _all(project) if word.casefold() == "all" else named(word, lines)
        if len(meant) > 1 and word.casefold() != "all":
            raise ServicingError(f"{word!r} could be any of {', '.join(m.target for m in meant)}")
        for line in meant or [_by_name(project.lookup, word)]:
            if line.target not in clone.branches:
                raise ServicingError(
                    f"this clone lacks {line.target}; get every branch with "
                    f"`git remote set-branches {project.remote or 'origin'} '*'`"
                )
            found[line.target] = line, clone.branches[line.target]
    if not found:
        raise ServicingError("name a line with --to")
    return sorted(found.values(), key=lambda pair: _newness(pair[0]), reverse=True)


def _by_name(lookup: Lookup, word: str) -> Line:
    """As the bot does, this takes a shipping branch to mean its staging branch."""
    name = lookup.target(word).name
    known = (line for line, _ in lookup.lines if name in line.branches)
    return next(known, Line.model_construct(version=name, branch=name))


def _all(project: Project) -> list[Line]:
    lines, mainline = project.policy.lines, project.mainline
    if not lines and mainline:
        others = {name: b for name, b in project.clone.branches.items() if name != mainline.name}
        lines = tuple(line for line, _ in discovered(others, mainline.when, mainline.when).lines)
    return [line for line in lines if takes_every_fix(line, system_clock())]


def _newness(line: Line) -> tuple[object, ...]:
    return not re.search(r"\d", line.version), age(line.version), age(line.branch)


def _pull(github: Client, number: int) -> Pull | None:
    return Pull(**fields) if (fields := github.outline(number)) else None


def _of_pull(project: Project, github: Client, pull: Pull) -> Fix:
    assert pull.merge_commit
    repo, count = project.repo, pull.commit_count
    project.fetch_commits(pull.merge_commit, pull.head)
    commits = landed_commits(
        repo,
        pull.merge_commit,
        pull.head,
        lambda c: pull.number in github.merged_pulls_with(c),
        count,
    )
    squashed = made_of(repo, commits[0], pull.head, count) if len(commits) == 1 else []
    return Fix(commits, pull.title, pull.number, tuple(squashed))


def _pushed(project: Project, pull: Pull) -> tuple[str, ...]:
    """Where a script landed it and closed it, as the bot would find."""
    base = project.clone.branches.get(pull.base)
    if not (base and pull.closed_at):
        return ()
    project.fetch_commits(pull.head)
    when = pull.created_at, pull.closed_at
    return pushed_commits(project.repo, pull.number, pull.head, base.tip, *when)[0]


def _of_commit(project: Project, commit: str) -> Fix:
    """One commit of a longer PR must not pass for that PR."""
    alone, github = Fix((commit,), project.repo.clues(commit).subject), project.github
    if not project.repo.workshop.commit(commit).parents:
        raise ServicingError(f"{commit[:12]} has no parent in this clone, so it makes no change")
    number = project.repo.clues(commit).pr
    for each in (github.merged_pulls_with(commit) if github else []) or filter(None, [number]):
        try:
            whole = fix_named(project, f"#{each}")
        except ServicingError:
            continue
        if whole.commits == alone.commits:
            return whole
        if commit in whole.commits:
            project.say("part", commit=commit, fix=whole)
    return alone


def _title(project: Project, commit: str) -> str:
    return re.sub(rf"\s*{grammar.SQUASH_SUFFIX}$", "", project.repo.clues(commit).subject)
