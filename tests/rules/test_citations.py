import random

import pytest

from bot.model.change import Likeness
from bot.rules.citations import MAX_NAMED, Firmness, cited
from bot.rules.linking import carries
from tests.rules.test_recognise import SHA, B, pull

URL = "https://github.com/acme/runtime"
SILENT, MENTIONED, HINTED, CLAIMED = Firmness


def claims(made):
    return [name for name, level in cited(made, "acme/runtime").items() if level is CLAIMED]


@pytest.mark.parametrize(
    ("made", "names"),
    [
        (pull(head=f"backport/pr-12-to-{B}-2"), [12]),
        (pull(head="backport/pr-12-to-release/8.0"), [12]),
        (pull(head=f"backport-12-to-{B}"), [12]),
        (pull(head=f"backport/{B}/pr-12_pr-13"), [12, 13]),
        (pull(head=f"cherry-pick-12-to-{B}"), [12]),
        (pull(head=f"mergify/bp/{B}/pr-12", body="Backport of #3, copied"), [12]),
        (pull(head=f"patchback/backports/{B}/{SHA}/pr-12"), [12]),
        (pull(head=f"backport-{SHA[:7]}-{B}"), [SHA[:7]]),
        (pull(head=f"backport/{B}/commit-{SHA[:8]}"), [SHA[:8]]),
        (pull(head=f"backport-dev-{SHA[:8]}-{B}"), [SHA[:8]]),
        # Titles
        (pull("Fix (backport #12)"), [12]),
        (pull("Fix (bp #12)"), [12]),
        (pull("[3.12] gh-7: Fix (GH-12)"), [12]),
        (pull(f"[PR #12/0123abcd backport][{B}] Fix"), [12]),
        (pull(f"Merge #12 into {B}"), [12]),
        (pull("Copy pull request #12 to stable"), [12]),
        (pull(f"Backport {SHA}"), [SHA]),
        (pull("Automated cherry pick of #12: Fix the crash"), [12]),
        (pull(f'Revert "[{B}] Fix (#10)"', f"Backport {URL}/pull/12"), [12]),
        # Sentences
        (pull(body=f"# Description\r\nBackport of #12 to `{B}`."), [12]),
        (pull(body=f"Backport of #12, #13 and {URL}/pull/14"), [12, 13, 14]),
        (pull(body="Manual backport of #12. Fixes #7."), [12]),
        (pull(body=f"Analog of [#12]({URL}/pull/12)"), [12]),
        (pull(body="\ufeffBACKPORT   Acme/Runtime#12"), [12]),
        (pull(body="This is an automated cherry-pick of #12"), [12]),
        (pull(body="Backport of #3\n<hr>An automatic backport of pull request #12 done."), [12]),
        (pull(body=f"(cherry picked from commit {SHA})"), [SHA]),
        (pull(body=f"Backport of {SHA} from main"), [SHA]),
        (pull(body=f"Backport `{SHA[:11]}` from #12"), [SHA[:11], 12]),
        (pull(body=f"It holds a backport of commit [01234]({URL}/commit/{SHA}) from x."), [SHA]),
        (pull(body="This PR is auto-generated from #12 to be assessed for backporting."), [12]),
        (pull(body="This backports the changes in #12 to 8.0."), [12]),
        (pull(body="Backport to 8.0 of #12"), [12]),
        (pull(body="**Original PR:** #12"), [12]),
        (pull(body="Forward-port of #12"), [12]),
        (pull(body="~~Backport of #3~~ This is the backport of <!-- number --> #12"), [12]),
        (pull(body=f"Backports {URL}/pull/12/files#diff-1a2b3c4d5e to v8"), [12]),
        # Lists
        (pull(body="Backport of:\n- #12\n- #13"), [12, 13]),
        (pull(body=f"This will backport these commits:\n - [Fix (#7)]({URL}/pull/12)"), [12]),
        (pull(body=f"A backport of the following PRs:\n\n* {URL}/pull/12\n* #13"), [12, 13]),
        (pull(body="Backports:\n1. Mend what #7 broke (#12)\n2. #13: undo #8"), [12, 13]),
        (pull("v8.0 Backports 2024-06-13", " * [ ] #12 (@dev)\n * [x] #13 (@dev)"), [12, 13]),
        (pull(body="Backport of these:\n- #12\nLeft for a future backport:\n- #14"), [12]),
        (pull("Beta backports", "- #12\n\nSkipped:\n- #14"), [12]),
        (pull(body="Backports:\n- #12\n- ~~#13~~\n- #14 (skipped: conflicts)"), [12]),
        (pull(body="Backport of #12.\n- #7 is fixed by it"), [12]),
        # No claim
        (pull(body="Backport of #99"), []),
        (pull(body=f"Backport of other/repo#12 and https://h/other/repo/commit/{SHA}"), []),
        (pull(body="> Backport of #12\n\nFixes #7, and supports #8."), []),
        (pull(body="This is not a backport of #12."), []),
        (pull(body="Tidy up, so that we can backport #12 next week."), []),
        (pull(body="Needed before the backport of #12."), []),
        (pull(body="Backport of the fix for #10."), []),
        (pull(body="Backport what the regression in #10 calls for."), []),
        (pull(body="The backport needs these first:\n- #12"), []),
        (pull(body="A backport of #12 to follow."), []),
        (pull(body="TODO: backport #12"), []),
        (pull(body="**Depends on:** the backport of #12"), []),
        (pull(body="It conflicted with the backport of #12"), []),
        (pull(body="Please also backport #12"), []),
        (pull(body="Backport #12 too?"), []),
        (pull(body="~~Backport of #12~~"), []),
        (pull(body="Tidy up <!-- e.g. Backport of #12 -->"), []),
        (pull(body="A guard, rather than backporting #12"), []),
        (pull(body="We will not backport:\n- #12"), []),
        (pull(f'Revert "[{B}] Fix (#12)"'), []),
        (pull("Update Branding to 8.0.2", "Includes a backport of #12"), []),
    ],
)
def test_what_a_pr_claims_to_carry(made, names):
    assert claims(made) == names


@pytest.mark.parametrize(
    ("made", "firmness"),
    [
        (pull("Backport 12 to v8.0.x"), HINTED),
        (pull("[bp-12] Fix"), HINTED),
        (pull("Backport 12.1 fixes"), SILENT),
        (pull(body="A backport of the parser half of #12."), HINTED),
        (pull("Fix (#12)", "Backport of #3"), HINTED),
        (pull(body="Same as #12."), MENTIONED),
        (pull(body="Left for a future backport:\n- #12"), MENTIONED),
        (pull(body="Fixes #12"), SILENT),
        (pull(body="See https://example.com/#12"), SILENT),
    ],
)
def test_looser_mentions(made, firmness):
    assert cited(made, "acme/runtime").get(12, SILENT) is firmness


@pytest.mark.parametrize(
    ("firmness", "found", "is_odd_revert", "answer"),
    [
        (CLAIMED, Likeness(True), False, "yes"),
        (CLAIMED, Likeness(), False, "maybe"),
        (CLAIMED, Likeness(True, undoes=True), False, "no"),
        (CLAIMED, Likeness(True), True, "no"),
        (CLAIMED, Likeness(True, 1, True), True, "yes"),
        (HINTED, Likeness(), False, "no"),
        (HINTED, Likeness(True), False, "maybe"),
        (HINTED, Likeness(True, 0.5, True), False, "yes"),
        (MENTIONED, Likeness(True, 0.1, True), False, "no"),
        (MENTIONED, Likeness(True, 0.4, True), False, "maybe"),
        (MENTIONED, Likeness(True, 0.8, False), False, "maybe"),
        (MENTIONED, Likeness(True, 0.8, True), False, "yes"),
        (SILENT, Likeness(True, 0.4, True), False, "no"),
        (SILENT, Likeness(True, 0.8, True), False, "maybe"),
        (SILENT, Likeness(True, 1, True), False, "yes"),
        (SILENT, Likeness(True, 1, True), True, "no"),
    ],
)
def test_the_less_it_says_the_more_it_must_show(firmness, found, is_odd_revert, answer):
    assert carries(firmness, found, is_odd_revert) == answer


@pytest.mark.parametrize("seed", range(3))
def test_a_list_is_read_whatever_its_style_and_what_is_left_out_is_never_claimed(seed):
    dice = random.Random(seed)
    ways = ("#{}", URL + "/pull/{}", "GH-{}", "[Fix](" + URL + "/pull/{})", "Fix it (#{})")
    for _ in range(100):
        numbers = dice.sample(range(100, 999), 6)
        bullet = dice.choice(["- ", "* ", "1. ", " - [x] "])
        items = [bullet + dice.choice(ways).format(number) for number in numbers]
        taken = dice.choice(["Backport of these PRs:", "## Backports", "This cherry-picks:"])
        left = dice.choice(["Not backported:", "To backport later:", "Skipped", "## Left out"])
        parts = [[taken, "", *items[:3], ""], [left, "", *items[3:], ""]]
        dice.shuffle(parts)
        body = dice.choice(["\n", "\r\n"]).join(line for part in parts for line in part)
        assert claims(pull(body=dice.choice([body, body.lower()]))) == numbers[:3]


def test_only_so_many_are_read():
    body = "Backports:\n" + "".join(f"- #{number}\n" for number in range(100, 1000))
    assert claims(pull(body=body)) == list(range(100, 100 + MAX_NAMED))
