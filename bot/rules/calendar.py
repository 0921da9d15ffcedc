"""Which releases there are, and when each closes."""

from datetime import UTC, date, datetime, timedelta

from dateutil.relativedelta import relativedelta

from bot.base.errors import ServicingError
from bot.config.calendar import Calendar, Lead
from bot.config.releases import HORIZON, Release, releases
from bot.config.schema import Config, Line
from bot.rules.lines import named


def around(line: Line, start: datetime, end: datetime | None = None) -> list[Release]:
    """The line's releases from well before `start` to well after `end`, by code complete."""
    if not line.calendar:
        return []
    months = max(((end or start) - start).days, 0) // 28 + 2 * HORIZON
    first = start.date() - relativedelta(months=HORIZON)
    found = releases(line.calendar, first, months, line.end_of_support)
    return sorted(found, key=lambda release: release.code_complete)


def chosen(
    config: Config, repo: str | None, line: str | None
) -> tuple[Calendar | None, date | None]:
    """The calendar, and end of support, of a repository or a line; by default the common one."""
    repos = [r for r in config.repos if not repo or r.name.casefold() == repo.casefold()]
    if repo and not repos:
        known = ", ".join(r.name for r in config.repos) or "none"
        raise ServicingError(f"--repo: {repo} is not configured; the repositories are: {known}")
    found: list[tuple[Calendar | None, date | None]]
    if line:
        found = [(own.calendar, own.end_of_support) for r in repos for own in named(line, r.lines)]
        # Lines that are discovered on GitHub cannot have a calendar of their own.
        found = found or [(r.calendar, None) for r in repos if not r.lines]
        if not found:
            known = ", ".join(sorted({own.version for r in repos for own in r.lines})) or "none"
            raise ServicingError(f"--line: {line} is not configured; the lines are: {known}")
    else:
        found = [(r.calendar, None) for r in repos if repo or not config.calendar]
    if any(other != found[0] for other in found):
        raise ServicingError("several calendars fit; choose with --repo, or a branch for --line")
    return found[0] if found else (config.calendar, None)


def routine(known: list[Release]) -> list[Release]:
    return [release for release in known if not release.is_hotfix]


def next_open(known: list[Release], at: datetime) -> Release | None:
    """The release that a change merged at this instant makes, unless it is named for a hotfix."""
    return next((release for release in routine(known) if at <= release.code_complete), None)


def last_closed(known: list[Release], at: datetime) -> Release | None:
    return next(
        (release for release in reversed(routine(known)) if release.code_complete < at), None
    )


def due(lead: Lead, release: Release) -> datetime:
    """When a reminder falls due. Working days are Monday to Friday in the calendar's zone."""
    local = release.local_code_complete
    for _ in range(lead.working_days):
        local -= timedelta(days=1)
        while local.weekday() >= 5:
            local -= timedelta(days=1)
    return local.astimezone(UTC) - lead.span
