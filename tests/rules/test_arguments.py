"""A command whose arguments are not understood does nothing, and says why."""

import random
from dataclasses import replace

import pytest

from bot.model.case import Record, Rights
from bot.rules import approval
from bot.rules.directives import Directives
from bot.rules.orders import orders_on
from bot.rules.remarks import Remarks
from tests.rules import builders as a

SCENE = a.scene('[[path_rules]]\nname = "NuGet"\ntouching = ["src/"]')
FIX, BACKPORT = 1, 2


def decide(on, command):
    command = command if command.startswith("/") else f"/servicing {command}"
    return a.decided(a.trio(on, a.comment("rm", command)), within=SCENE)


def did_nothing(decided):
    reading = decided.reading
    return (
        all(directives == Directives() for directives in reading.directives.values())
        and all(remarks == Remarks() for remarks in reading.remarks.values())
        and not any(ledger.requests or ledger.handled for ledger in reading.ledgers.values())
    )


@pytest.mark.parametrize(
    ("on", "command", "word"),
    [
        (BACKPORT, "approve #15-#18", "#15-#18"),
        (BACKPORT, "approve 15", "15"),
        (BACKPORT, "approve\r\n#15, #16\r\n", "#15"),
        (BACKPORT, "defer:\n\n- #15\n- #16", "#15"),
        (FIX, "/backport status 15", "15"),
        (FIX, "/backport status CVE-2027-0001", "cve-2027-0001"),
        (BACKPORT, "approve for 2027-03", "2027-03"),
        (BACKPORT, "approve for March", "march"),
        (BACKPORT, "approve 9.O", "9.o"),
        (BACKPORT, "approve 8.0 9.O", "9.o"),
        (BACKPORT, f"approve see {a.URL}/pull/15", f"{a.URL}/pull/15"),
        (BACKPORT, "approve #15@main", "#15@main"),
        (BACKPORT, "approve @abcdefa", "@abcdefa"),
        (BACKPORT, "approve looks good for 9.0", "9.0"),
        (BACKPORT, "approve once CI passes", "once"),
        (BACKPORT, "approve, looks good but add a test", "but"),
        (BACKPORT, "approve the other one", "other"),
        (BACKPORT, "approve all backports", "backports"),
        (BACKPORT, "approve nine", "nine"),
        (BACKPORT, "approve looks bad", "bad"),
        (BACKPORT, "approve seems very dangerous", "dangerous"),
        (BACKPORT, "approve makes no sense", "no"),
        (BACKPORT, "approve small, yet risky", "risky"),
        (FIX, "approve 8.0 #15", "#15"),
        (FIX, "approve 8.0 if it builds", "if"),
        (BACKPORT, "reject #15 already fixes it", "#15"),
        (BACKPORT, "reject PR 15, too risky", "15"),
        (BACKPORT, "reject for 9.0, too risky", "9.0"),
        (FIX, "reject 8.0 9.O too risky", "9.o"),
        (BACKPORT, "more-info acme/sdk#4 is related?", "acme/sdk#4"),
        (BACKPORT, "consider for #4", "#4"),
        (BACKPORT, "defer 2024-04 #15 first", "#15"),
        (BACKPORT, "exception #15 is urgent", "#15"),
        (BACKPORT, "exception 2024-13 why", "2024-13"),
        (BACKPORT, "waive review #15", "#15"),
        (BACKPORT, "waive review and checks, it is urgent", "checks"),
        (BACKPORT, "waive checks if only the flaky one fails", "if"),
        (BACKPORT, "sign-off NuGet #15", "#15"),
        (BACKPORT, "reuse from #3", "#3"),
        (BACKPORT, "blocker #3", "#3"),
        (BACKPORT, "blocker off #3", "#3"),
        (BACKPORT, "blocker of", "of"),
        (BACKPORT, "blocker not any more", "not"),
        (BACKPORT, "blocker no longer", "no"),
        (BACKPORT, "verified no", "no"),
        (BACKPORT, "verified #3", "#3"),
        (BACKPORT, "verified on 9.0", "9.0"),
        (FIX, "verified, still broken", "still"),
        (FIX, "follow-up #3 #4", "#4"),
        (FIX, "needs none #3", "#3"),
        (FIX, "needs #3 4", "4"),
        (BACKPORT, "/backport cancel #15 replaces it", "#15"),
        (FIX, "/backport cancel 8.0 #15", "#15"),
        (FIX, "/backport to 8.0 #15", "#15"),
        (FIX, "/backport status like #15", "#15"),
    ],
)
def test_it_names_the_word_that_it_does_not_understand(on, command, word):
    decided = decide(on, command)
    assert did_nothing(decided)
    (reply,) = decided.replies()
    assert f"I did nothing, because I do not understand `{word}`" in reply


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("defer until #15", "unknown-release"),
        ("sign-off security", "unknown-rule"),
        ("sign-off NuGetter", "unknown-rule"),
        ("waive #15 review", "unknown-blocker"),
        ("needs sdk", "needs-a-reference"),
    ],
)
def test_it_refuses_a_name_that_it_does_not_know(command, reason):
    decided = decide(BACKPORT, command)
    assert (did_nothing(decided), decided.refusals) == (True, [reason])


@pytest.mark.parametrize(
    "command",
    [
        "approve thanks",
        "approve\n#12 explains why.",
        "approve, looks good",
        "approve makes sense, many thanks",
        "approve seems very safe",
        "approve LGTM :shipit: \N{ROCKET}",
        "approve +1, thank you @dev42!",
        "approve for 8.0",
        "approve this PR - low risk, and a customer is blocked",
        "approve because it is a regression\nSee #12, and consider 9.0 too.",
        "reject see #12 for why",
        "reject 32-bit builds break",
        "more-info when did 8.0.1 break?",
        "consider please, a customer is waiting",
        "defer 2024-04 until the SDK is ready",
        "exception 2024-02 fixes #12",
        "waive review checks are enough here",
        "sign-off",
        "sign-off `nuget`, nothing ships",
        "blocker data is lost",
        "verified on 8.0.3, thanks",
        "needs acme/sdk#3 and acme/sdk#4",
        "follow-up in #3",
        "/backport cancel superseded by #15",
        "/backport to 9.0 with #15",
    ],
)
def test_courtesies_and_reasons_are_no_targets(command):
    decided = decide(BACKPORT, command)
    assert (did_nothing(decided), decided.refusals) == (False, [])
    assert decided.gate(3) == "pending"


@pytest.mark.parametrize("argument", ["off", "Off, thanks", "off it has a workaround", "no."])
def test_taking_a_blocker_back_never_sets_it(argument):
    assert decide(FIX, f"blocker {argument}").reading.remarks[FIX].blocker is False


@pytest.mark.parametrize("seed", range(20))
def test_a_command_that_names_another_target_never_lands_here(seed):
    dice = random.Random(seed)
    verbs = ["approve"] * 5 + ["reject", "more-info", "consider", "defer", "exception", "reuse"]
    verbs += [
        "waive review",
        "sign-off",
        "sign-off NuGet",
        "blocker",
        "verified",
        "/backport cancel",
    ]
    forms = ["#{}", "{}", "PR {}", "GH-{}", "acme/sdk#{}", a.URL + "/pull/{}/files", "#{}@1a2b3c4"]
    forms += ["{}.O", "20{}-03", "release/{}.0"]
    for _ in range(25):
        verb = dice.choice(verbs)
        target = dice.choice(forms).format(dice.randrange(30, 100))
        target = dice.choice(["{}", "`{}`", "({})", "**{}**", "{},", "{}:"]).format(target)
        before = ["", "for", "please", "only", "- the", "8.0 and"]
        before += ["looks good", "thanks, low risk for"] if verb == "approve" else []
        after = dice.choice(["", "thanks", "too risky", "looks good"])
        command = f"{verb} {dice.choice(before)} {target} {after}"
        decided = decide(BACKPORT, dice.choice([command, command.upper()]))
        answers = [*decided.refusals, *decided.reading.aimed]
        assert (did_nothing(decided), len(answers)) == (True, 1), command


OLD_ORDERS = ["reject #15 too risky", "defer 2024-04 #15", "waive review #15", "sign-off other"]


@pytest.mark.parametrize("command", OLD_ORDERS)
@pytest.mark.parametrize("housekeeping", [False, True])
def test_what_an_earlier_release_accepted_stands_without_a_reply(command, housekeeping):
    said = a.comment("rm", f"/servicing {command}")
    carrier = a.carrier(said, housekeeping=housekeeping)
    if housekeeping:  # it has no ledger
        carrier.rights[said.id] = Rights(writer=True, approver=True)
    decided = a.decided(carrier if housekeeping else a.accepted(carrier), within=SCENE)
    assert (len(decided.reading.directives[2].obeyed), decided.refusals) == (1, [])


@pytest.mark.parametrize(("recorded", "gate"), [(True, "success"), (False, "pending")])
def test_an_old_approval_stands_only_on_its_record_because_writers_can_edit_ledgers(recorded, gate):
    carrier = a.accepted(a.carrier(a.comment("rm", "/servicing approve #15 #16")))
    (order,), pull = orders_on(SCENE, carrier), carrier.pull
    record = Record(
        order.key, "rm", order.at, approval.base_id(pull), pull.head, "1:diff", "approver"
    )
    decided = a.decided(replace(carrier, record=record if recorded else None))
    assert (decided.gate(), decided.refusals) == (gate, [])
