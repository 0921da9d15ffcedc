"""The state table of docs/architecture.md."""

import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from bot.model.change import Evidence
from bot.model.landing import Landing, Revert, Tag
from bot.model.markers import Request
from bot.rules.state import Claim, Findings, needs_new_pr, position_of


def day(number):
    return datetime(2024, 1, 1, tzinfo=UTC) + timedelta(days=number)


def landed(pr=None, on=2, tag=None, reverted=None):
    return Landing(
        f"{on:040x}",
        day(on),
        pr,
        Evidence("trailer"),
        tag=tag and Tag(tag, "", day(on + 1)),
        revert=reverted and Revert(f"{reverted:040x}", day(reverted)),
    )


def asked(on=1, **fields):
    return Request("key", "author", day(on), **fields)


def closed(pr, on=3, **fields):
    return Claim(pr, "closed", day(on), **fields)


def found(*items, request=None, **fields):
    landings = tuple(item for item in items if isinstance(item, Landing))
    claims = tuple(item for item in items if isinstance(item, Claim))
    return Findings(landings, claims, request, **fields)


ASKED, CANCELLED = {"request": asked()}, {"request": asked(4, cancelled=True)}
OPEN, REJECTED = Claim(2, "open"), Claim(2, "rejected")
UNDONE = landed(2, tag="v1", reverted=5)

TABLE = {
    "nothing is known": (found(), None),
    "nominated": (found(nominated=True), ("suggested", None, None)),
    "asked": (found(**ASKED), ("waiting", None, None)),
    "asked, and it conflicts": (found(**ASKED, conflicts=True), ("conflict", None, None)),
    "open": (found(OPEN, **ASKED), ("open", 2, None)),
    "ready": (found(Claim(2, "ready")), ("ready", 2, None)),
    "open despite a cancellation": (found(OPEN, **CANCELLED), ("open", 2, None)),
    "a second PR after a rejection": (found(REJECTED, Claim(3, "open")), ("open", 3, None)),
    "rejected": (found(REJECTED, **ASKED), ("dropped", 2, "rejected")),
    "rejected, and asked again": (found(REJECTED, request=asked(9)), ("dropped", 2, "rejected")),
    "rejected for another fix": (
        found(replace(REJECTED, declines=False), **ASKED),
        ("waiting", None, None),
    ),
    "closed": (found(closed(2), **ASKED), ("dropped", 2, "closed")),
    "closed, and asked again": (found(closed(2), request=asked(4)), ("waiting", None, None)),
    "asked again in the same second": (
        found(closed(2), request=asked(3, replaces=(2,))),
        ("waiting", None, None),
    ),
    "abandoned": (found(closed(2, declines=False), **ASKED), ("waiting", None, None)),
    "abandoned, unasked": (found(closed(2, declines=False)), ("dropped", 2, "closed")),
    "cancelled": (found(**CANCELLED), ("dropped", None, "cancelled")),
    "cancelled, and so closed": (found(closed(2, 5), **CANCELLED), ("dropped", 2, "cancelled")),
    "the fix closed": (found(**ASKED, fix_gone="fix-closed"), ("dropped", None, "fix-closed")),
    "the fix reverted": (
        found(**ASKED, fix_gone="fix-reverted"),
        ("dropped", None, "fix-reverted"),
    ),
    "merged": (found(landed(2)), ("merged", 2, None)),
    "closed, then picked": (found(closed(2), landed(on=4), **ASKED), ("merged", None, None)),
    "picked beside an open PR": (found(OPEN, landed(), **ASKED), ("merged", None, None)),
    "picked despite a cancellation": (found(landed(), **CANCELLED), ("merged", None, None)),
    "shipped": (found(landed(2, tag="v1")), ("shipped", 2, None)),
    "shipped as a hotfix first": (found(landed(2), landed(3, 3, "v1")), ("shipped", 3, None)),
    "reverted": (found(landed(2, reverted=5), **ASKED), ("dropped", 2, "reverted")),
    "picked, asked, reverted": (
        found(landed(reverted=5), request=asked(3)),
        ("dropped", None, "reverted"),
    ),
    "picked, reverted, asked": (
        found(landed(reverted=5), request=asked(6)),
        ("waiting", None, None),
    ),
    "a revert that was pushed after it was dated": (
        found(landed(reverted=5), request=asked(6, met=True)),
        ("dropped", None, "reverted"),
    ),
    "met, and pushed over": (found(request=asked(met=True)), ("dropped", None, "reverted")),
    "reverted, and picked again": (
        found(landed(2, reverted=3), landed(on=4), **ASKED),
        ("merged", None, None),
    ),
    "reverted after shipping": (found(UNDONE, **ASKED), ("shipped", 2, "reverted")),
    "then asked again, restored and reverted anew": (
        found(UNDONE, request=asked(4, replaces=(2,))),
        ("shipped", 2, "reverted"),
    ),
    "then asked again": (found(UNDONE, request=asked(6, replaces=(2,))), ("waiting", None, None)),
    "then opened again": (found(UNDONE, Claim(3, "open")), ("open", 3, None)),
    "then merged again": (found(UNDONE, landed(3, 7)), ("merged", 3, None)),
    "then closed again": (found(UNDONE, closed(3, 7)), ("shipped", 2, "reverted")),
}


@pytest.mark.parametrize(("findings", "expected"), TABLE.values(), ids=TABLE)
def test_the_table(findings, expected):
    position = position_of(findings)
    assert (position and (position.state, position.pr, position.ending)) == expected


def any_findings(dice):
    def maybe(*values):
        return dice.choice([None, *values])

    items = [
        dice.choice(
            [
                landed(maybe(pr), dice.randrange(9), maybe("v1"), maybe(dice.randrange(1, 9))),
                closed(pr, dice.randrange(9), declines=dice.random() < 0.7),
                Claim(pr, dice.choice(["open", "ready", "rejected"])),
            ]
        )
        for pr in range(2, dice.randrange(2, 6))
    ]
    flags = {name: dice.random() < 0.2 for name in ("cancelled", "met")}
    replaces = tuple(dice.sample(range(2, 6), dice.randrange(3)))
    request = maybe(asked(dice.randrange(9), replaces=replaces, **flags))
    return found(*items, request=request, fix_gone=maybe(None, "fix-reverted"))


def test_git_outranks_the_rest_and_no_request_is_lost():
    dice, states = random.Random(0), set()
    for findings in (any_findings(dice) for _ in range(3000)):
        position = position_of(findings)
        stands = any(landing.stands for landing in findings.landings)
        has_open_pr = any(claim.state in ("open", "ready") for claim in findings.claims)
        assert bool(position) == bool(findings.request or findings.outcomes), findings
        assert bool(position and position.holds) == stands, findings
        assert not (needs_new_pr(findings) and (stands or has_open_pr)), findings
        if position and position.state == "dropped":
            assert position.ending, findings
        states.add(position and position.state)
    assert states == {None, "waiting", "open", "ready", "merged", "shipped", "dropped"}
