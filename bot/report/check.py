"""Go or no-go for one line, over every repository that has it."""

from typing import Any

from bot.config.schema import Line
from bot.model.reasons import Reason
from bot.report import privacy
from bot.report.board import Board, RepoView
from bot.report.filters import BadFilter, find_release, scoped
from bot.report.flights import Flight, to_check
from bot.report.wording import ReportWording, one_line
from bot.rules.release import Objection


def check(
    wording: ReportWording, board: Board, word: str, release: str | None, public: bool
) -> dict[str, Any]:
    """As `--json` prints it. `public` leaves out what is private, but never changes the verdict."""
    whole = scoped(board, lines=[word])
    release_id = None if release is None else find_release(whole, release)
    flights = [flight for repo in whole.repos for flight in _flights(whole, repo, word, release_id)]
    if not flights:
        raise BadFilter("release", release or "", ())
    found = [_as_json(wording, flight, public) for flight in flights]
    shown = [
        each
        for each, flight in zip(found, flights, strict=True)
        if not public or privacy.is_public(flight.repo)
    ]
    return {"go": all(each["go"] for each in found), "releases": shown}


def _flights(board: Board, repo: RepoView, word: str, release_id: str | None) -> list[Flight]:
    if not repo.lines:  # it has not been read, and may have the line
        return [Flight(repo, Line.model_construct(version=word, branch=word), None, board.now)]
    return [f for line in repo.lines if (f := to_check(repo, line, release_id, board.now))]


def _as_json(wording: ReportWording, flight: Flight, public: bool) -> dict[str, Any]:
    found = [*([] if flight.is_trusted else [Objection(Reason.STALE)]), *flight.objections]
    repo = privacy.without_errors(flight.repo) if public else flight.repo
    values = {"repo": repo, "line": flight.line, "now": flight.now}

    def listed(blocking: bool) -> list[dict[str, Any]]:
        return [
            {
                "kind": each.reason.value,
                "text": one_line(wording.render("reason.md", objection=each, **values)),
                "sources": list(each.fixes if each.gap else each.row.sources if each.row else ()),
                "pr": each.row.pr if each.row else each.promotion and each.promotion.pr,
            }
            for each in found
            if each.blocks == blocking and not (public and each.is_private)
        ]

    return {
        "repo": repo.name,
        "line": flight.line.version,
        "release": flight.release.id if flight.release else None,
        "release_date": str(flight.release.release_date) if flight.release else None,
        "tag": flight.tag,
        "go": not any(each.blocks for each in found),
        "reasons": listed(blocking=True),
        "warnings": listed(blocking=False),
    }
