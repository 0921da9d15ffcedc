"""Which release a backport is in, which it missed, and when to say so."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.config.calendar import Lead
from bot.config.schema import Line
from bot.facts import Landing
from bot.model import Release
from bot.rules import calendar
from bot.rules.directives import Pin
from bot.scene import Scene

# A tagged commit may be this much younger than its release's planned date.
TAG_SLIP = timedelta(days=3)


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
    at = merged_at or scene.now
    release = calendar.next_open(known, at)
    if pin and pin.is_exception:
        if pin.release.code_complete < at and not pin.release.is_out(at):
            release = pin.release
    elif pin and not merged_at and at <= pin.release.code_complete:
        release = pin.release
    if landing and landing.tagged_at and release:
        # The promotion may have come late, and then the tag knows better than the merge time.
        tagged = next((r for r in known if not r.is_out(landing.tagged_at - TAG_SLIP)), release)
        release = max(release, tagged, key=lambda r: r.release_date)
    limit = min(at, release.code_complete) if release else at
    missed = (r for r in known if started <= r.code_complete < limit and not _excused(r, pin))
    return Placement(release, tuple(missed))


def reminder_due(
    line: Line,
    release: Release,
    now: datetime,
    not_before: datetime | None,
    said: dict[str, datetime],
) -> str | None:
    """The key of the most urgent reminder that has fallen due, unless it was sent already."""
    leads = line.calendar.reminders if line.calendar else ()
    passed = [lead for lead in leads if calendar.due(lead, release) <= now <= release.code_complete]
    if not passed:
        return None
    lead = max(passed, key=lambda lead: calendar.due(lead, release))
    due, topic = calendar.due(lead, release), f"reminder:{line.branch}:{release.id}:"
    key = topic + _name(lead)
    covered = any(sent.startswith(topic) and at >= due for sent, at in said.items())
    return None if key in said or covered or (not_before and due < not_before) else key


def miss_untold(
    scene: Scene, line: Line, placement: Placement, said: dict[str, datetime]
) -> str | None:
    """After downtime only the latest miss is worth telling."""
    if not placement.missed or placement.missed[-1].code_complete < scene.quiet_before:
        return None
    key = f"missed:{line.branch}:{placement.missed[-1].id}"
    return None if key in said else key


def _excused(release: Release, pin: Pin | None) -> bool:
    deferred = pin and not pin.is_exception
    return bool(
        pin and deferred and pin.order.at <= release.code_complete < pin.release.code_complete
    )


def _name(lead: Lead) -> str:
    return f"{lead.working_days}wd" if lead.working_days else f"{lead.span // timedelta(hours=1)}h"
