"""Which PRs a command names, and what a description may ask for."""

import random
from dataclasses import replace

import pytest

from bot.model.case import Rights
from bot.rules import aims, commands
from tests.rules import builders as a

SCENE = a.scene()


def split(text, on_issue=False):
    (command,) = commands.parse(text)
    parts = aims.split(SCENE, 7, on_issue, command)
    return " ".join(part.aim.name for part in parts), parts[0].argument if parts else None


@pytest.mark.parametrize(
    ("text", "names", "rest"),
    [
        ("/servicing approve #15 #16", "#15 #16", ""),
        ("/servicing approve PRs #15, #16 and #15, thanks", "#15 #16", "thanks"),
        ("/servicing approve `#15@1A2B3C4` for 2027-03", "#15@1a2b3c4", "for 2027-03"),
        ("/servicing approve for 2027-03: #15 #16", "#15 #16", "for 2027-03"),
        (f"/servicing approve {a.URL}/pull/15/files ACME/runtime#16", "#15 #16", ""),
        ("/servicing approve acme/sdk#4", "acme/sdk#4", ""),
        ("/servicing reject #15 - see #16", "#15", "see #16"),
        ("/servicing reject #15: #16 replaces it", "#15", "#16 replaces it"),
        ("/servicing reject #15: is too risky", "#15", "is too risky"),
        ("/servicing defer 2027-03 #15", "#15", "2027-03"),
        ("/backport #15 to 8.0 with #14", "#15", "to 8.0 with #14"),
        (f"/backport {a.URL}/commit/1a2b3c4d 8.0", "1a2b3c4d", "8.0"),
    ],
)
@pytest.mark.parametrize("on_issue", [False, True])
def test_the_prs_come_first(text, names, rest, on_issue):
    assert split(text, on_issue) == (names, rest)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("/servicing reject #15 already fixes this", "#15"),
        ("/backport cancel #15 supersedes it", "#15"),
        ("/servicing blocker #15", "#15"),
        ("/backport to 8.0 #15 with #14", "#15"),
        ("/backport status", "#7"),
        ("/servicing approve 15 16", ""),
        ("/servicing approve #15-#18", ""),
        ("/servicing approve #15@main", ""),
        ("/servicing approve 1a2b3c4", ""),
        ("/servicing reject see #15", ""),
        ("/servicing exception 2027-03 #15 regressed", ""),
        ("/servicing needs #15", ""),
        ("/backport to 8.0 with #14", ""),
    ],
)
def test_what_could_be_about_this_pr_names_another_only_on_an_issue(text, names):
    assert (split(text)[0], split(text, on_issue=True)[0]) == ("", names)


@pytest.mark.parametrize("seed", range(5))
def test_a_list_names_exactly_its_prs_however_it_is_typed(seed):
    dice = random.Random(seed)
    forms = ["#{}", "PR #{}", "`#{}`", "**#{}**", "GH-{}", a.URL + "/pull/{}", "acme/runtime#{}"]
    for _ in range(50):
        numbers = dice.sample(range(1, 500), dice.randint(1, 8))
        typed = (dice.choice(forms).format(n) for n in numbers)
        listed = dice.choice([" ", ", ", ",", " and ", "; ", "\t", "\xa0"]).join(typed)
        verb, rest = dice.choice([("approve", ""), ("reject", "see #600"), ("defer", "2027-03")])
        text = f"\ufeff/servicing {verb} {listed}{dice.choice(['', ':', ','])} {rest}\r\n"
        names = " ".join(f"#{n}" for n in numbers)
        assert split(dice.choice([text, text.upper()]).lower()) == (names, rest), text


def test_a_comment_that_names_too_many_does_nothing():
    listed = " ".join(f"#{n}" for n in range(2, aims.MAX_AIMS + 3))
    decided = a.backport_after(f"rm: /servicing approve {listed}")
    assert (decided.refusals, decided.reading.aimed) == (["too-much"], [])


@pytest.mark.parametrize(
    ("step", "gate", "release", "refusals"),
    [
        ("rm: /servicing approve for 2024-02", "success", "2024-02", []),
        ("rm: /servicing approve for the March 2024 release, thanks", "pending", "2024-03", []),
        ("rm: /servicing approve 8.0 for 2024-04", "pending", "2024-04", []),
        ("rm: /servicing approve for 2024-01", "pending", None, ["unknown-release"]),
        ("rm: /servicing approve for 2024-03 if CI passes", "pending", None, ["unclear"]),
        ("dev: /servicing approve for 2024-02", "pending", None, ["not-an-approver"]),
    ],
)
def test_an_approval_can_name_its_release(step, gate, release, refusals):
    decided = a.backport_after(step, settings='tell_mode_paths = ["src/"]')
    pin = decided.reading.directives[2].pin
    assert (decided.gate(), pin and pin.release.id, decided.refusals) == (gate, release, refusals)
    assert decided.verdicts[2].passes == bool(release)


def test_approving_for_the_next_release_lifts_a_deferral():
    steps = "rm: /servicing defer", "rm: /servicing approve for 2024-02"
    assert a.backport_after(*steps).gate() == "success"


def described(thread, body, **fields):
    pull = replace(thread.pull, body=body, described_at=a.START, **fields)
    rights = {f"description {login}": rights for login, rights in a.RIGHTS.items()}
    return a.decided(replace(thread, pull=pull, rights=rights | {"description ai[bot]": Rights()}))


@pytest.mark.parametrize(
    ("body", "fields", "asked", "refusals"),
    [
        ("/Backport 8.0", {}, True, []),
        ("/cherry-pick 8.0", {"author": "ai[bot]", "editor": "dev"}, True, []),
        ("/backport to 8.0", {"author": "ai[bot]"}, False, []),
        ("/backport to 8.0", {"editor": "ai[bot]"}, False, ["edited"]),
        ("/backport to 8.0", {"editor": "visitor"}, False, ["not-a-writer"]),
        ("/backport to 7.0", {}, False, ["unknown-target"]),
        ("/backport #9 to 8.0", {}, False, ["unclear"]),
        ("> /backport to 8.0", {}, False, []),
        ("```\n/backport to 8.0\n```", {}, False, []),
        ("<!--\n/backport to 8.0\n-->", {}, False, []),
        (
            "/servicing blocker\n/backport status\n/backport help\n/backport cancel 8.0",
            {},
            False,
            [],
        ),
    ],
)
def test_a_description_only_asks_and_only_in_a_writers_own_words(body, fields, asked, refusals):
    decided = described(a.fix(), body, **fields)
    assert (bool(decided.asked), decided.refusals) == (asked, refusals)
    assert decided.reading.remarks[1].blocker is None


def test_an_unlinked_copy_shows_itself_by_asking_for_its_own_line():
    decided = described(replace(a.carrier(author="dev"), sources=()), "/backport to 8.0 9.0")
    assert not (decided.refusals or any(x.requests for x in decided.reading.ledgers.values()))
