"""From a case to its rows and writes, with no git and no GitHub."""

from dataclasses import replace
from datetime import timedelta

import pytest

from bot.loop.facts import Facts
from bot.loop.plan.repository import plan
from bot.model.actions import Comment, EditPull
from bot.model.change import Evidence
from bot.model.landing import Landing, Revert, Tag
from bot.model.markers import Ledger, Request
from bot.rules.reading import read
from tests.rules import builders as make
from tests.rules.builders import START

LINE = "release/8.0"
MERGED = {"state": "merged", "merged_at": START, "closed_at": START, "merge_commit": "aa" * 20}
CLOSED = {"state": "closed", "closed_at": START + timedelta(hours=2)}


def landed(pr=None, tag=None, reverted=False, hours=1, **fields):
    at = START + timedelta(hours=hours)
    return Landing(
        "bb" * 20,
        at,
        pr,
        tag=tag and Tag(tag, "", at),
        revert=Revert("cc" * 20, at + timedelta(minutes=30)) if reverted else None,
        **{"evidence": Evidence("trailer", "bb" * 20)} | fields,
    )


def carrying(*fixes, **fields):
    return replace(make.carrier(**fields), sources=fixes)


def planned(carriers, landings, request=None, timeline=()):
    """`landings` are by fix. The request and the timeline are those of #1."""
    fixes = [make.fix(*timeline), make.fix(number=7)]
    fixes[0].ledger = Ledger({LINE: request} if request else {})
    case, scene = make.case(*fixes, *carriers), make.scene()
    for fix in fixes:
        fix.followed = True
    for number, found in landings.items():
        case.landings[number, LINE] = tuple(found)
        for landing in filter(lambda landing: landing.pr, found):
            case.carriers[landing.pr].landings[number] = landing
    result = plan(Facts(scene, [(case, read(scene, case))]), make.WORDING, {})
    assert result.failures == []
    return result


def writes(result, kind):
    return [action for task in result.tasks for action in task.actions if isinstance(action, kind)]


ASKED = Request("key", "author", START)
ROWS = {
    "two fixes in one PR": (
        [carrying(1, 7, **MERGED)],
        {1: [landed(2)], 7: [landed(2)]},
        None,
        [((1, 7), 2, "merged")],
    ),
    "one of them reverted": (
        [carrying(1, 7, **MERGED)],
        {1: [landed(2, reverted=True)], 7: [landed(2)]},
        None,
        [((1,), 2, "dropped"), ((7,), 2, "merged")],
    ),
    "a closed PR gives way to a pick": (
        [carrying(1, **CLOSED)],
        {1: [landed()]},
        ASKED,
        [((1,), None, "merged")],
    ),
    "only for the fix that was picked": (
        [carrying(1, 7, **CLOSED)],
        {1: [landed()]},
        None,
        [((1,), None, "merged"), ((7,), 2, "dropped")],
    ),
    "a person's open PR keeps its row": (
        [carrying(1, author="dev")],
        {1: [landed()]},
        None,
        [((1,), None, "merged"), ((1,), 2, "open")],
    ),
    "a re-land keeps what shipped": (
        [carrying(1, **MERGED), carrying(1, number=3)],
        {1: [landed(2, "v8.0.1", reverted=True)]},
        None,
        [((1,), 3, "open"), ((1,), 2, "shipped")],
    ),
    "so does a second pick": (
        [],
        {1: [landed(None, "v8.0.1", reverted=True), landed(hours=5)]},
        None,
        [((1,), None, "merged"), ((1,), None, "shipped")],
    ),
    "a line that was cut with the fix": ([], {1: [landed(inherited=True)]}, None, []),
    "unless it was asked for": ([], {1: [landed(inherited=True)]}, ASKED, [((1,), None, "merged")]),
    "a PR that is its own fix": ([carrying(**MERGED)], {2: [landed(2)]}, None, [((), 2, "merged")]),
    "a claim that `anyway` set aside": (
        [carrying(1, **MERGED), carrying(1, number=3)],
        {1: [landed(2, evidence=None)]},
        replace(ASKED, insist=True, replaces=(2,)),
        [((1,), 3, "open"), ((), 2, "merged")],
    ),
}


@pytest.mark.parametrize(("carriers", "landings", "asked", "rows"), ROWS.values(), ids=ROWS)
def test_the_rows(carriers, landings, asked, rows):
    result = planned(carriers, landings, asked)
    assert [(row.sources, row.pr, row.state) for row in result.rows] == rows


REOPENED = make.event("reopened", "dev", at=START + timedelta(hours=3))


@pytest.mark.parametrize(
    ("carrier", "landing", "closes"),
    [
        (carrying(1), landed(), True),
        (carrying(1), landed(reverted=True), False),
        (carrying(1), landed(on_target=False), False),
        (carrying(1, 7), landed(), False),
        (carrying(1, author="dev"), landed(), False),
        (carrying(1, git=make.inspection(only_bot=False)), landed(), False),
        (carrying(1, base=LINE), landed(), False),
        (make.carrier(REOPENED), landed(), False),
    ],
)
def test_the_bot_closes_only_its_own_untouched_pr_for_a_fix_that_landed(carrier, landing, closes):
    edits = writes(planned([carrier], {1: [landing]}, ASKED), EditPull)
    assert edits == ([EditPull(2, {"state": "closed"})] if closes else [])


@pytest.mark.parametrize(
    ("landings", "verified"),
    [
        ([landed(tag="v8.0.1")], True),
        ([landed(tag="v8.0.1", reverted=True)], False),
        ([landed(tag="v8.0.1", reverted=True), landed(hours=5)], False),
    ],
)
def test_a_revert_ends_a_verification(landings, verified):
    timeline = [make.comment("dev", "/servicing verified", at=START + timedelta(minutes=70))]
    result = planned([], {1: landings}, ASKED, timeline)
    (summary,) = writes(result, Comment)
    assert (bool(result.rows[0].verified_by), "Verified" in summary.text) == (verified, verified)
