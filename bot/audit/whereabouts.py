"""`where`, from what a clone's own history says."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from bot.audit.branches import Branch, discovered, paired
from bot.audit.clone import mainline_of
from bot.audit.lookup import Lookup
from bot.audit.mainline import landed_as
from bot.base.errors import ServicingError
from bot.config.schema import Line, Policy
from bot.git.arrivals import Landed
from bot.git.engine import find_present
from bot.git.holdings import LineRefs
from bot.git.landings import landings
from bot.git.process import GitError
from bot.git.queries import committed_at, descendants, read_tags
from bot.git.repository import Repository
from bot.model import grammar
from bot.model.change import Evidence
from bot.rules.lines import age, release_tags

MAX_FIXES = 5  # that name one issue or tracker id


@dataclass(frozen=True)
class Holding:
    branch: str
    state: Literal["shipped", "merged", "dropped", "probable", "absent", "unknown"]
    pr: int | None = None
    tag: str | None = None
    evidence: Evidence | None = None
    reverted_by: str | None = None
    release: None = None  # a clone has no calendar


def locate(repo: Repository, query: str) -> Iterator[tuple[Landed, list[Holding]]]:
    """The mainline, and then each line that has lived since the fix, newest first."""
    lookup = Lookup(repo)
    mainline = mainline_of(repo, lookup.clone, None)
    others = {name: b for name, b in lookup.clone.branches.items() if name != mainline.name}
    rows = repo.run("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/tags")
    tags = dict(row.split() for row in rows.splitlines())
    trunk = Line.model_construct(version="", branch=mainline.name, tags=Policy().mainline_tags)
    for fix in _fixes(repo, lookup, mainline, query):
        choice = discovered(others, committed_at(repo, fix.commits[0]), mainline.when)
        older = [others[name] for name, why in choice.left_out.items() if why == "too-many"]
        lines = [(trunk, [mainline]), *reversed([*paired(older), *choice.lines])]
        yield fix, [_holding(repo, fix, line, own, tags, line is trunk) for line, own in lines]


def _fixes(repo: Repository, lookup: Lookup, mainline: Branch, query: str) -> Iterator[Landed]:
    linked = re.fullmatch(rf"{grammar.COMMIT_MENTION}\S*", query)
    try:
        found = [lookup.fix(linked["commit"] if linked and "/" in query else query)]
    except ServicingError:
        named = _issue_or_pr(lookup, query)
        found = [[commit] for commit in _naming(repo, lookup, mainline, query, named)]
        if not found and named and not named[0]:
            found = _on_a_line(repo, lookup, named[1])
    for commits in found:
        # Whoever names a backport wants to know about its fix.
        sources = repo.clues(commits[-1]).picked_from if len(commits) == 1 else ()
        known = [each[0] for c in sources if (each := repo.workshop.look_up(f"{c}^{{commit}}"))]
        if known and not repo.is_ancestor(commits[-1], mainline.tip):
            commits = known[:1]
        clues = repo.clues(commits[-1])
        title = re.sub(rf"\s*{grammar.SQUASH_SUFFIX}$", "", clues.subject)
        yield Landed(clues.pr or 0, title, tuple(commits))


def _naming(
    repo: Repository, lookup: Lookup, mainline: Branch, query: str, issue: tuple[str, int] | None
) -> list[str]:
    """The commits that close an issue, or give a tracker id."""
    if not (issue or (re.search(r"\d", query) and query.isprintable())):
        return []

    def names_it(message: str) -> bool:
        if issue:
            return any(_place(lookup, each) == issue for each in grammar.closed_issues(message))
        return bool(re.search(rf"(?<![\w-]){re.escape(query)}(?![\w-])", message, re.I))

    word = issue[1] if issue else query
    search = repo.rev_list("--fixed-strings", "-i", f"--grep={word}", mainline.tip)
    return [commit for commit in search if names_it(repo.workshop.commit(commit).text)][:MAX_FIXES]


def _on_a_line(repo: Repository, lookup: Lookup, pr: int) -> list[list[str]]:
    """A backport's PR, or a fix that began on a line. Its copies on other lines came later."""
    tips = {branch.tip for _, own in lookup.lines for branch in own}
    found = [commits for tip in sorted(tips) for commits in landed_as(repo, tip, [pr]).values()]
    return sorted(found, key=lambda commits: committed_at(repo, commits[0]))[:1]


def _issue_or_pr(lookup: Lookup, query: str) -> tuple[str, int] | None:
    text = f"#{query}" if query.isdigit() else query
    named = grammar.mentions(text, tuple(grammar.Form))
    return _place(lookup, named[0]) if named and named[0].start == 0 else None


def _place(lookup: Lookup, mention: grammar.Mention) -> tuple[str, int]:
    """With its repository's name, if that is not this one."""
    name = (mention.repo or "").rpartition("/")[2].casefold()
    return name if name and lookup.is_of_another(name) else "", mention.number


def _holding(
    repo: Repository,
    fix: Landed,
    line: Line,
    own: list[Branch],
    tags: dict[str, str],
    is_main: bool,
) -> Holding:
    target, shipping = own[0], own[-1]
    try:
        objects = sorted(release_tags(line, tags).items(), key=lambda tag: age(tag[0]))
        dated = read_tags(repo, tuple(objects))
        found = landings(repo, fix, LineRefs(target.tip, shipping.tip, dated, is_main))
        hint = not found and find_present(repo, fix.commits, target.tip, pr=fix.pr, title=fix.title)
    except GitError:  # what the clone lacks costs one row
        return Holding(target.name, "unknown")
    if hint:
        later = descendants(repo, hint.commit or target.tip, {tag.commit for tag in dated})
        first = next((tag.name for tag in dated if tag.commit in later), None)
        return Holding(target.name, "probable", tag=first, evidence=hint)
    if not found:
        return Holding(target.name, "absent")
    last = next((landing for landing in found if landing.stands), found[-1])
    return Holding(
        target.name if last.staged or not (last.stands or last.tag) else shipping.name,
        "shipped" if last.tag else "merged" if last.stands else "dropped",
        None if last.inherited and not is_main else repo.clues(last.commit).pr,
        last.tag.name if last.tag else None,
        last.evidence,
        last.revert.commit if last.revert else None,
    )
