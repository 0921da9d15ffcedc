"""The board for other programs: JSON, CSV, iCalendar and Prometheus."""

import csv
import io
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import timedelta
from functools import cache
from urllib.parse import quote

from icalendar import Calendar, Event
from prometheus_client import CollectorRegistry, Gauge, generate_latest

from bot.report.board import Board, Entry
from bot.report.releases import Scheduled, schedule
from bot.report.wording import ReportWording, one_line

COLUMNS = (
    "repo", "sources", "pr", "line", "branch", "state", "at_risk", "release_blocker", "title",
    "owner", "blockers", "approval", "release", "code_complete", "missed", "tag", "note", "url",
    "status", "branch_text",
)  # fmt: skip
_FORMULA = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # the full-width forms count too


def as_json(board: Board) -> str:
    """As `Board.as_json`, but row by row, which spares the garbage collector thousands of dicts."""
    rows = ", ".join(json.dumps(entry.as_json()) for entry in board.entries)
    security = f', "security": {json.dumps(board.exposed_as_json())}' if board.exposed else ""
    return f'{{"backports": [{rows}]{security}}}'


def as_csv(entries: Iterable[Entry], wording: ReportWording) -> bytes:
    text, word_for = io.StringIO(), cache(wording.words.state)
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(COLUMNS)
    for entry in entries:
        row = entry.as_json()
        row["blockers"] = [f"{blocker.who}: {blocker.text}" for blocker in entry.blockers]
        row["status"] = word_for(row["state"])
        loses_a_zero = re.fullmatch(r"\d+\.\d+0", row["branch"])  # as a number, 3.10 is 3.1
        row["branch_text"] = f"'{row['branch']}" if loses_a_zero else row["branch"]
        writer.writerow(None if row[column] is None else _cell(row[column]) for column in COLUMNS)
    return text.getvalue().encode("utf-8-sig")  # Excel needs the mark to read UTF-8


def _cell(value: object) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    text = "; ".join(map(str, value)) if isinstance(value, list) else str(value)
    text = text.strip() if text.isprintable() else one_line(text)
    return f"'{text}" if text.startswith(_FORMULA) else text


def as_icalendar(board: Board, wording: ReportWording) -> bytes:
    calendar = Calendar()
    calendar.add("prodid", "-//servicing-bot//EN")
    calendar.add("version", "2.0")
    repos = [repo.name for repo in board.repos]
    calendar.add("x-wr-calname", wording.render("page/event.txt", part="calendar", repos=repos))
    for uid, scheduled in _identified(schedule(board)).items():
        release = scheduled.release
        for part, start, length in (
            ("code-complete", release.code_complete, timedelta()),
            ("release", release.release_date, timedelta(days=1)),
        ):
            event = Event()
            event.add("uid", f"{part}/{uid}@servicing-bot")
            event.add("dtstamp", board.now)
            event.add("dtstart", start)
            event.add("duration", length)
            event.add("transp", "TRANSPARENT")
            for field, words in (("summary", part), ("description", "description")):
                event.add(field, wording.render("page/event.txt", part=words, lane=scheduled))
            calendar.add_component(event)
    return bytes(calendar.to_ical())


def _identified(found: list[Scheduled]) -> dict[str, Scheduled]:
    """No date goes into an id, so a moved deadline moves its event and adds none."""
    by_id: dict[str, list[Scheduled]] = defaultdict(list)
    for scheduled in found:
        by_id[scheduled.release.id].append(scheduled)

    def first_line(scheduled: Scheduled) -> str:
        return min(f"{repo.config.name}/{line.branch}" for repo, line in scheduled.lines)

    identified = {}
    for release_id, variants in by_id.items():
        usual, *others = sorted(variants, key=lambda s: (-len(s.lines), first_line(s)))
        identified[quote(release_id)] = usual
        identified |= {quote(f"{release_id}/{first_line(other)}"): other for other in others}
    return identified


def as_metrics(board: Board, failing_destinations: int) -> bytes:
    """From the store, so that it does not matter which process ran the passes."""
    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"servicing_{name}", meaning, labels, registry=registry)

    backports = gauge("backports", "Backports in each state.", "repo", "line", "state")
    states = Counter((e.repo.name, e.backport.version, e.backport.state) for e in board.entries)
    for labels, count in states.items():
        backports.labels(*labels).set(count)

    risky = Counter((e.repo.name, e.backport.version) for e in board.entries if e.at_risk)
    at_risk = gauge("at_risk", "Blocked backports meant for the next release.", "repo", "line")
    closes = gauge("code_complete_timestamp_seconds", "The next code complete.", "repo", "line")
    refreshed = gauge("refreshed_timestamp_seconds", "The latest refresh; 0 for never.", "repo")
    stale = gauge("stale", "1 if that is longer ago than serve.stale_minutes.", "repo")
    failures = gauge("failures", "What the latest pass could not do.", "repo")
    for repo in board.repos:
        refreshed.labels(repo.name).set(repo.refreshed_at.timestamp() if repo.refreshed_at else 0)
        stale.labels(repo.name).set(repo.stale)
        failures.labels(repo.name).set(len(repo.failures))
        for line in repo.lines:
            at_risk.labels(repo.name, line.version).set(risky[repo.name, line.version])
            if release := repo.upcoming[line.branch]:
                closes.labels(repo.name, line.version).set(release.code_complete.timestamp())
    gauge("digest_failures", "Destinations whose latest delivery failed.").set(failing_destinations)
    return generate_latest(registry)
