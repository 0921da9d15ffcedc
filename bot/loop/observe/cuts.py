"""Finds what a release takes from its staging branch, and what that branch has to take back."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from bot.config.releases import Release
from bot.config.schema import Line
from bot.git import promotion as git
from bot.git.landed import UnsureSelection
from bot.git.parting import parting as git_parting
from bot.git.queries import parts_of
from bot.github.client import Client
from bot.loop.observe import protections
from bot.loop.observe.commits import best_guess, commits_of, picks
from bot.loop.observe.scan import HISTORY
from bot.loop.observe.sources import Sources
from bot.model.case import Carrier, Case
from bot.model.change import Cut, Parting
from bot.model.landing import Landing
from bot.model.pull import Pull
from bot.rules import promotion, signing
from bot.rules.lines import age, release_tags
from bot.rules.reading import Reading
from bot.rules.scene import Scene


def cut(
    sources: Sources, scene: Scene, line: Line, release: Release, cases: list[tuple[Case, Reading]]
) -> Cut:
    staging, shipping = scene.branches[line.target], scene.branches[line.branch]
    branch = promotion.branch_for(line, release, scene.branches)
    pushed = scene.branches.get(branch)
    sources.mirror.fetch([staging, shipping, *filter(None, [pushed])])
    named = promotion.exceptions(scene, line, release, cases)
    late = tuple(_late(sources, scene, release, *each) for each in named)
    carriers = (carrier.pull for case, _ in cases for carrier in case.carriers.values())
    earlier = promotion.pulls_for(scene, line, release, carriers)
    tag = _tag_to_build_on(sources, scene, line, late, earlier) if release.is_hotfix else None
    if release.is_hotfix:
        head = sources.mirror.resolve(scene.tags[tag]) if tag else shipping
    else:
        tip_at = sources.cache.of(_tip_at, sources.github)
        head = tip_at(line.target, staging, release.code_complete) or shipping
        sources.mirror.fetch([head])
    offered: tuple[str, ...] = ()
    if late:  # otherwise the bot makes no commit
        protections.of_route(sources, line.branch, branch)
        offered = tuple(pull.head for pull in earlier if pull.state == "merged")
        sources.mirror.fetch(offered)
    sign = bool(late) and signing.is_wanted(scene, line.branch, branch)
    # A commit that is not pushed yet lives only in the mirror, which may be gone next time.
    cached = sources.cache.of(git.cut, sources.mirror, lambda c: c.head == pushed or not c.brings)
    bot = sources.committer
    return replace(
        cached(head, staging, shipping, pushed, late, bot, offered, sign, bool(tag)), tag=tag
    )


def parting(sources: Sources, scene: Scene, line: Line, pulls: list[Pull]) -> Parting | None:
    staging, shipping = scene.branches[line.target], scene.branches[line.branch]
    if staging == shipping:
        return None
    mirror = sources.mirror
    own = (pull for pull in pulls if pull.head_repo == scene.repo.name)
    to_shipping = (pull for pull in own if pull.base == line.branch)
    promoted = (
        p for p in to_shipping if p.head_branch == line.target or promotion.is_promotion(scene, p)
    )
    promotions = tuple(sorted({*sources.state.promotions, *(pull.number for pull in promoted)}))
    last = promotion.last_merge_back(scene, line, pulls)
    branch = last.head_branch if last else promotion.branch_back(line)
    pushed = scene.branches.get(branch)
    # Older work gets no new PR, since the one that was declined for it may be asleep.
    today = scene.now.replace(hour=0, minute=0, second=0, microsecond=0)
    is_open = last and last.state == "open"
    since = scene.quiet_before if is_open else max(scene.quiet_before, today - HISTORY / 2)
    mirror.fetch([staging, shipping, *filter(None, [pushed, last.head if last else None])])
    found = sources.git(git_parting)(shipping, staging, promotions, since)
    return found and replace(
        found,
        is_offered=last is not None and sources.is_ancestor(found.commits[-1][0], last.head),
        is_taken_over=pushed is not None and not sources.is_ancestor(pushed, shipping),
    )


def _tag_to_build_on(
    sources: Sources, scene: Scene, line: Line, named: tuple[git.Late, ...], earlier: list[Pull]
) -> str | None:
    """None if a hotfix can build on the shipping branch, and so get its branding."""
    if not (named and (tag := max(release_tags(line, scene.tags), key=age, default=None))):
        return None
    sources.mirror.fetch([scene.tags[tag]])
    commit, promotions = sources.mirror.resolve(scene.tags[tag]), tuple(p.number for p in earlier)
    is_ahead = sources.git(git.is_ahead)(scene.branches[line.branch], commit, named, promotions)
    return tag if is_ahead else None


def _tip_at(github: Client, branch: str, tip: str, instant: datetime) -> str | None:
    """By GitHub's dates of pushes, because commit dates are whatever their author set."""
    after = [push for push in github.pushes(github.name, branch, instant) if push.at > instant]
    if not after:
        return tip
    created_later = not after[-1].before.strip("0")
    return None if created_later else after[-1].before


def _late(
    sources: Sources,
    scene: Scene,
    release: Release,
    carrier: Carrier,
    reading: Reading,
    push: Landing | None,
    landed_at: datetime,
) -> git.Late:
    pull, needs = carrier.pull, set()
    for fix in sources.pulls(carrier.subjects if carrier.by_bot else ()):
        if request := reading.ledgers[fix.number].requests.get(carrier.line.branch):
            with suppress(UnsureSelection):
                needs = {*picks(sources, scene, fix, request.together)}
                needs -= {*commits_of(sources, scene, fix)}
    for fix in sources.pulls(carrier.subjects if push else ()):
        # A landing names only its last commit, which must not go without the others.
        needs |= {*parts_of(sources.mirror, best_guess(sources, scene, fix))[:-1]}
    # A lightweight tag has only its commit's date, by which it is matched with its release.
    at = max(landed_at, release.code_complete)
    commits = (push.commit,) if push else commits_of(sources, scene, pull)
    return git.Late(pull.number, commits, at, (*sorted(needs),))
