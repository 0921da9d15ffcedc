"""Which release a backport is in, which it missed, and when to say so."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.config.calendar import Lead
from bot.config.releases import Release
from bot.config.schema import Line
from bot.model.landing import Landing, Tag
from bot.rules import calendar
from bot.rules.directives import Pin
from bot.rules.scene import Scene

# A tagged commit may be this much younger than its release's planned date.
TAG_SLIP = timedelta(days=3)
# A deadline that moves by less than this is not announced a second time.
SLIP = timedelta(days=7)


@dataclass(frozen=True)
class Placement:
    release: Release | None
    missed: tuple[Release, ...] = ()


def place(
    scene: Scene,
    line: Line,
    started: datetime,
    merged_at: datetime | None = None,
    pin: Pin | None = None,
    landing: Landing | None = None,
) -> Placement:
    """Derived from the calendar each time, so that moving a date restores what had rolled."""
    known = scene.releases(line, started)
    at, tag = merged_at or scene.now, landing.tag if landing else None
    if pin and pin.hotfix and tag and tag.annotated and tag.at < pin.order.at:
        pin = None  # it had shipped, and naming it moves neither it nor its tag
    release = calendar.next_open(known, at)
    usual, hotfix = release, pin.hotfix if pin else None
    if hotfix:
        ships_sooner = merged_at and usual and usual.release_date < hotfix.release_date
        release = usual if hotfix.is_out(at) or ships_sooner else hotfix
    elif pin and pin.is_exception:
        if pin.release.code_complete < at and not pin.release.is_out(at):
            release = pin.release
    elif pin and not merged_at and at <= pin.release.code_complete:
        release = pin.release
    limit = min(at, release.code_complete) if release else at
    if landing and release and merged_at:
        release = _as_it_turned_out(scene, line, known, release, usual, landing)
        limit = release.code_complete if release else scene.now
    if pin and release == hotfix is not None:
        limit = min(limit, at, pin.order.at)
    passed = (r for r in calendar.routine(known) if started <= r.code_complete < limit)
    missed = [r for r in passed if not _excused(r, pin)]
    if hotfix and not (release and release.release_date <= hotfix.release_date):
        missed.append(hotfix)
    return Placement(release, tuple(sorted(missed, key=lambda r: r.code_complete)))


def _as_it_turned_out(
    scene: Scene,
    line: Line,
    known: list[Release],
    planned: Release,
    usual: Release | None,
    landing: Landing,
) -> Release | None:
    """Merging in time is not enough: the promotion has to bring it, and a tag knows best."""
    known = sorted(known, key=lambda r: r.release_date)  # a hotfix may overtake a monthly release
    if landing.tag:
        return _release_of(landing.tag, line, known, planned)
    arrives = scene.now if landing.staged else landing.promoted_at
    if not (arrives and planned.is_out(arrives)):
        return planned
    earliest = usual.code_complete if usual and planned.is_hotfix else planned.code_complete
    coming = (r for r in calendar.routine(known) if r.code_complete >= earliest)
    return next((r for r in coming if not r.is_out(arrives)), None)


def _release_of(tag: Tag, line: Line, known: list[Release], planned: Release) -> Release:
    """The first release that was not out when the tag was made. An extra one takes one tag.

    A release can close before the one ahead of it ships, and a lightweight tag has only its
    commit's date. Where that leaves a choice, the release that was planned decides.
    """

    def candidates(at: datetime, lead: timedelta) -> list[Release]:
        unshipped = (r for r in known if not r.is_out(at - TAG_SLIP))
        fitting = (r for r in unshipped if not r.is_extra or r.code_complete - lead < at)
        return [r for r in fitting if not (r.is_extra and r in taken)] or [planned]

    taken: list[Release] = []
    for earlier in tag.earlier:
        found = candidates(earlier, TAG_SLIP)
        untaken = (r for r in found if r not in taken and (r.is_extra or r.code_complete < earlier))
        taken.append(next(untaken, found[0]) if found[0] in taken else found[0])
    if planned.is_hotfix and planned not in taken and not planned.is_out(tag.at - TAG_SLIP):
        return planned
    first = candidates(tag.at, TAG_SLIP if tag.annotated or planned.is_extra else timedelta())[0]
    is_certain = (
        first.is_extra
        or (planned.is_extra and planned in taken)
        or (tag.annotated and first.code_complete < tag.at and first not in taken)
        or (bool(line.staging) and first.code_complete < tag.at < planned.code_complete)
    )
    return first if is_certain else max(planned, first, key=lambda release: release.release_date)


def reminder_due(
    line: Line,
    release: Release,
    now: datetime,
    not_before: datetime | None,
    said: Collection[str],
    subject: str = "reminder",
) -> str | None:
    """The key of the most urgent reminder that has fallen due, unless it was sent already."""
    leads = line.calendar.reminders if line.calendar else ()
    passed = [lead for lead in leads if calendar.due(lead, release) <= now <= release.code_complete]
    if not passed:
        return None
    lead = max(passed, key=lambda lead: calendar.due(lead, release))
    due, topic = calendar.due(lead, release), f"{subject}:{line.branch}:{release.id}:"
    own = f"{topic}{_name(lead)}:"
    # A more urgent one covers it. So does this one itself, unless the date has moved far since.
    covered = _said_for(said, topic, due) or _said_for(said, own, due - SLIP)
    return None if covered or (not_before and due < not_before) else _key(own, due)


def miss_untold(
    scene: Scene, line: Line, placement: Placement, said: dict[str, datetime]
) -> str | None:
    """After downtime only the latest miss is worth telling."""
    if not placement.missed or placement.missed[-1].code_complete < scene.quiet_before:
        return None
    missed = placement.missed[-1]
    topic = f"missed:{line.branch}:{missed.id}:"
    standing = (key for key in said if f"undone:{key}" not in said)
    key = _key(topic, missed.code_complete)
    is_told = key in said or _said_for(standing, topic, missed.code_complete - SLIP)
    return None if is_told else key


def misses_undone(line: Line, placement: Placement, said: Collection[str]) -> tuple[str, ...]:
    """The keys that take back the misses which were told before the deadline slipped."""
    if not (release := placement.release):
        return ()
    topic = f"missed:{line.branch}:{release.id}:"
    told = (key for key in said if key.startswith(topic) and f"undone:{key}" not in said)
    return tuple(f"undone:{k}" for k in told if not _said_for([k], topic, release.code_complete))


def _key(topic: str, due: datetime) -> str:
    """It ends in the instant that the notice was for, so that no two clocks need agree."""
    return f"{topic}{due.timestamp():.0f}"


def _said_for(said: Iterable[str], topic: str, earliest: datetime) -> bool:
    stamps = (key.rpartition(":")[2] for key in said if key.startswith(topic))
    return any(stamp.isdecimal() and int(stamp[:12]) >= earliest.timestamp() for stamp in stamps)


def _excused(release: Release, pin: Pin | None) -> bool:
    deferred = pin and not pin.is_exception
    return bool(
        pin and deferred and pin.order.at <= release.code_complete < pin.release.code_complete
    )


def _name(lead: Lead) -> str:
    return f"{lead.working_days}wd" if lead.working_days else f"{lead.span // timedelta(hours=1)}h"
