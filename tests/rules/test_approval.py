"""Who can approve, which decision stands, and what the gate records of it."""

from dataclasses import replace
from datetime import timedelta

import pytest

from bot.model.pull import Check, Push
from bot.rules import approval, records
from tests.rules import builders as a
from tests.world import STAGING_9

APPROVE, REJECT = "rm: /servicing approve", "rm: /servicing reject no customer"
CONSIDER, ASK = "author: /servicing consider", "rm: /servicing more info who hits it?"
LABEL = "rm: +servicing-APPROVED"
TELL = 'tell_mode_paths = ["tests/"]'
TESTS_ONLY = a.inspection(paths=("tests/pdb_test.cs",))


@pytest.mark.parametrize(
    ("steps", "gate", "label", "acts"),
    [
        ([], "pending", "consider", "author"),
        (["bot: +Servicing-consider"], "pending", "consider", "approvers"),
        (["bot: +Servicing-consider", LABEL], "success", "approved", None),
        ([LABEL, "rm: -Servicing-approved"], "pending", "consider", "author"),
        ([ASK], "pending", "more-info", "author"),
        ([ASK, "bot: +Servicing-more-info", CONSIDER], "pending", "consider", "approvers"),
        ([CONSIDER, "bot: +Servicing-consider", REJECT], "failure", "rejected", "approvers"),
        ([REJECT, "bot: +Servicing-rejected", CONSIDER], "pending", "consider", "approvers"),
        ([REJECT, CONSIDER, "rm: /Servicing Approved"], "success", "approved", None),
        ([APPROVE, CONSIDER], "success", "approved", None),
    ],
)
def test_the_latest_decision_stands(steps, gate, label, acts):
    decided = a.backport_after(*steps)
    blocker = decided.blockers().get("approval")
    assert (decided.gate(), decided.labels()) == (gate, {f"servicing-{label}"})
    assert (blocker and blocker.who, decided.refusals) == (acts, [])


@pytest.mark.parametrize("who", ["author", "triager"])
def test_anybody_elses_label_stays_and_is_explained(who):
    decided = a.backport_after(f"{who}: +Servicing-approved")
    (reply,) = decided.replies()
    assert (decided.gate(), "not a servicing approver" in reply) == ("pending", True)
    assert "servicing-approved" in decided.labels()
    assert a.backport_after(f"{who}: +Servicing-approved", APPROVE).gate() == "success"


@pytest.mark.parametrize(
    ("more", "settings", "gate", "labels"),
    [
        ([], "", "failure", {"approved", "rejected"}),
        (["author: -Servicing-rejected"], "", "pending", {"approved", "consider"}),
        (
            ["author: -Servicing-rejected"],
            "tidy_labels = true\nauto_consider = false",
            "pending",
            [],
        ),
    ],
)
def test_peoples_labels_stay_unless_tidying_is_on(more, settings, gate, labels):
    decided = a.backport_after(LABEL, "admin: +Servicing-rejected", *more, settings=settings)
    assert (decided.gate(), decided.labels()) == (gate, {f"servicing-{name}" for name in labels})


def test_the_labels_and_the_gate_can_be_renamed():
    settings = 'gate = "ship-it"\nlabels.approved = "ok/ship"'
    decided = a.backport_after(APPROVE, settings=settings)
    assert (decided.status().name, decided.gate()) == ("ship-it", "success")
    assert decided.labels() == {"ok/ship"}
    rejected = a.backport_after(APPROVE, "bot: +ok/ship", REJECT, settings=settings)
    assert rejected.labels() == {"servicing-rejected"}


@pytest.mark.parametrize(
    ("steps", "git", "gate"),
    [
        (["author: +Servicing-approved"], TESTS_ONLY, "success"),
        (["author: +Servicing-approved"], a.inspection(), "pending"),
        (["triager: /servicing approve"], TESTS_ONLY, "pending"),
        ([REJECT, "author: /servicing consider\n/servicing approve"], TESTS_ONLY, "pending"),
    ],
)
def test_tell_mode_lets_a_writer_approve_uncontested_tests(steps, git, gate):
    status = a.backport_after(*steps, settings=TELL, git=git).status()
    assert (status.result, "tell mode" in status.description) == (gate, gate == "success")


@pytest.mark.parametrize(
    ("on", "comment", "gates", "refusals"),
    [
        (2, "/servicing approve all good, thanks", ["success", "pending"], []),
        (2, "/servicing approve 9.0", ["pending", "success"], []),
        (2, "/servicing reject 9.0 is enough", ["pending", "pending"], ["which-lines"]),
        (1, "/servicing approve 8.0 9.0", ["success", "success"], []),
        (1, "/servicing approve all except 8.0", ["pending", "pending"], ["stray-word"]),
        (1, "/servicing approve all good", ["pending", "pending"], ["which-lines"]),
        (1, "/servicing reject 8.0 not needed", ["failure", "pending"], []),
        (1, "/backport cancel all but 9.0", ["pending", "pending"], ["stray-word"]),
    ],
)
def test_ordinary_words_are_never_taken_for_lines(on, comment, gates, refusals):
    decided = a.decided(a.trio(on, a.comment("rm", comment)))
    assert ([decided.gate(2), decided.gate(3)], decided.refusals) == (gates, refusals)
    assert (len(decided.replies()), decided.reading.ledgers[1].requests) == (len(refusals), {})


def test_on_the_fix_it_approves_all_of_the_lines_or_none():
    said = a.comment("rm", "/servicing approve 8.0 9.0")
    later = a.carrier(number=3, base=STAGING_9, created_at=a.NOW)
    decided = a.decided(a.fix(said), a.carrier(), later)
    (reply,) = decided.replies()
    assert (decided.gate(2), decided.gate(3)) == ("pending", "pending")
    assert "no open backport PR" in reply


def test_within_one_second_the_later_comment_wins_on_whichever_pr():
    first = a.comment("rm", "/servicing approve")
    second = a.comment("rm", "/servicing reject 8.0 on reflection", at=first.at)
    assert a.decided(a.fix(second), a.carrier(first)).gate() == "failure"


@pytest.mark.parametrize(
    ("editor", "gate", "refusals"), [("rm", "success", []), ("author", "pending", ["edited"])]
)
def test_it_outlasts_the_approvers_own_edit_but_not_anybody_elses(editor, gate, refusals):
    said = a.comment("rm", "/servicing approve")
    before = a.accepted(a.carrier(said))
    edited = replace(said, text=f"{said.text}\n\nEdited.", editor=editor, edited_at=a.NOW)
    record = a.decided(before).verdicts[2].record
    decided = a.decided(replace(a.carrier(edited), ledger=before.ledger, record=record))
    assert (decided.gate(), decided.refusals) == (gate, refusals)


@pytest.mark.parametrize(
    ("seconds_later", "standing"), [(-5, "approved"), (0, "unproven"), (5, "withdrawn")]
)
def test_for_an_unseen_head_only_githubs_date_of_the_push_counts(seconds_later, standing):
    (label,) = a.events(LABEL)
    pushed = Push("old", "new", label.at + timedelta(seconds=seconds_later))
    carrier = replace(a.carrier(label, head="new"), sighting=None, pushes=(pushed,))
    assert a.decided(carrier).verdicts[2].standing == standing


def test_a_new_base_withdraws_it_even_when_changed_back():
    (label,) = a.events(LABEL)
    record = a.decided(a.carrier(label)).verdicts[2].record
    moved = a.carrier(label, a.event("retargeted", "author"), a.event("retargeted", "author"))
    decided = a.decided(replace(moved, record=record))
    assert (decided.gate(), decided.verdicts[2].record.state) == ("pending", "retargeted")


@pytest.mark.parametrize(
    ("author", "path", "steps", "gate"),
    [
        ("dev", "eng/Versions.props", [], "success"),
        ("author", "eng/Versions.props", [], "pending"),
        ("dev", "src/pdb.cs", [], "pending"),
        ("author", "eng/Versions.props", [LABEL], "success"),
        ("dev", "eng/Versions.props", [REJECT], "failure"),
    ],
)
def test_a_housekeeping_title_alone_does_not_pass(author, path, steps, gate):
    settings = 'housekeeping = [{authors = ["dev"], paths = ["eng/"]}]'
    fields = {"author": author, "git": a.inspection(paths=(path,)), "housekeeping": True}
    assert a.backport_after(*steps, settings=settings, **fields).gate() == gate


@pytest.mark.parametrize(
    ("more", "gate"), [([], "pending"), (["rm: /servicing waive markers test data"], "success")]
)
def test_conflict_markers_shut_the_gate_until_waived(more, gate):
    assert a.backport_after(APPROVE, *more, git=a.inspection(markers=("a.txt",))).gate() == gate


def rebuilt(carrier, statuses):
    """With no database, after `rm` has lost the role."""
    found = records.published(a.scene(), statuses, 2, carrier.pull.head)
    demoted = {e.id: a.RIGHTS["visitor"] for e in carrier.pull.timeline if e.actor == "rm"}
    record = approval.latest(found, carrier.pull.head)
    return replace(carrier, record=record, rights=carrier.rights | demoted)


@pytest.mark.parametrize(
    ("steps", "standing"),
    [
        ([APPROVE], "approved"),
        ([REJECT], "rejected"),
        (["rm: +Servicing-rejected"], "rejected"),
        (["admin: /servicing approve", REJECT], "rejected"),
        (["admin: /servicing approve", REJECT, CONSIDER], "consider"),
        ([REJECT, "admin: /servicing approve"], "approved"),
    ],
)
def test_a_decision_outlasts_its_approver_and_the_database(steps, standing):
    timeline, record, statuses = a.events(*steps), None, []
    for length in range(1, len(timeline) + 1):
        before = a.decided(replace(a.carrier(*timeline[:length]), record=record))
        record, statuses = before.verdicts[2].record, [before.status(), *statuses]
    after = a.decided(rebuilt(a.accepted(a.carrier(*timeline)), statuses))
    assert (after.verdicts[2].standing, after.status()) == (standing, statuses[0])
    assert after.refusals == []


def test_deleting_a_rejection_does_not_bring_back_the_approval_before_it():
    approved, rejected = a.events("admin: /servicing approve", REJECT)
    status = a.decided(a.carrier(approved, rejected)).status()
    assert a.decided(rebuilt(a.carrier(approved), [status])).gate() == "pending"


def test_no_part_of_a_rejections_record_reads_as_an_approval():
    status = a.backport_after(REJECT).status()
    cut_short = [replace(status, url=status.url[:end]) for end in range(len(status.url) + 1)]
    assert {r.state for r in records.published(a.scene(), cut_short, 2, "head")} == {"rejected"}


@pytest.mark.parametrize(("creator", "states"), [("bot", ["valid"]), ("author", [])])
def test_a_released_record_is_read_if_the_bot_wrote_it(creator, states):
    url = f"{a.URL}/pull/2#servicing-1=2,valid,approver,rm,1704301210,126b9380ec,3cc8caf28d,1:9e,"
    status = Check("servicing/approval", "success", creator, url=url)
    assert [record.state for record in records.published(a.scene(), [status], 2, "h")] == states
