"""Whom a backport's PR is given to, and who holds it up."""

from collections.abc import Iterable, Iterator, Sequence

from bot.model import markers
from bot.model.actions import Assign, RequestReviews
from bot.model.backport import Row
from bot.model.blockers import Kind
from bot.model.case import Carrier
from bot.model.markers import Request
from bot.model.pull import GHOST, Pull, is_app
from bot.rules.scene import Scene

MAX_PEOPLE = 10  # GitHub's limit on assignees, and plenty for a review or a mention


def persons(scene: Scene, logins: Iterable[str]) -> tuple[str, ...]:
    """Those who can read a notification, each once."""
    found = (who for who in logins if not (who == GHOST or is_app(who) or scene.is_me(who)))
    return tuple({who.casefold(): who for who in found}.values())


def assignments(
    scene: Scene, carrier: Carrier, owner: str, asked: Sequence[Request], fixes: Sequence[Pull]
) -> Iterator[Assign]:
    """Only before the bot's first comment, so that nobody is assigned again after stepping down."""
    pull = carrier.pull
    is_new = carrier.by_bot and pull.state == "open" and not markers.summary_of(pull, scene.me)
    if is_new and asked and not carrier.muted:
        by = asked[0].by
        first = pull.assignees or [owner if by == GHOST or is_app(by) else by]
        copied = (who for fix in fixes for who in fix.assignees if scene.config.copy_assignees)
        wanted = [*dict.fromkeys([*first, *persons(scene, copied)])][:MAX_PEOPLE]
        yield from (Assign(pull.number, who) for who in wanted if who not in pull.assignees)


def review_requests(
    scene: Scene, carrier: Carrier, fixes: Sequence[Pull]
) -> Iterator[RequestReviews]:
    """Goes with a change to the bot's comment, so that nobody is asked again after declining.

    That is its first comment or, for a draft, the first change after it was marked ready.
    """
    pull, summary = carrier.pull, markers.summary_of(carrier.pull, scene.me)
    if summary:
        is_new = any(e.at > (summary.edited_at or summary.at) for e in pull.events("ready"))
    else:
        is_new = carrier.by_bot or pull.created_at >= scene.since
    is_wanted = scene.config.request_reviews and pull.state == "open" and not pull.draft
    done = (pull.author, *pull.approving_reviewers, *pull.objecting_reviewers)
    reviewers = (who for fix in fixes for who in fix.approving_reviewers + fix.objecting_reviewers)
    logins = persons(scene, (who for who in reviewers if who not in done))[:MAX_PEOPLE]
    if is_new and is_wanted and logins and not carrier.muted:
        yield RequestReviews(pull.number, logins)


def holders(
    scene: Scene, carrier: Carrier, row: Row, fixes: Sequence[Pull]
) -> dict[str, tuple[str, ...]]:
    """Who holds the PR up, by kind of blocker. The owner and the approvers are told anyway."""
    about_to_be = (who for asked in review_requests(scene, carrier, fixes) for who in asked.logins)
    label = carrier.pull.last_label_event(scene.config.labels.no_merge)
    found: dict[str, Iterable[str]] = {
        Kind.REVIEW: (*carrier.reviewers, *about_to_be),
        Kind.NO_MERGE: [label.actor] if label else [],
    }
    return {
        blocker.kind: persons(scene, (w for w in found.get(blocker.kind, ()) if w != row.owner))
        for blocker in row.blockers
    }
