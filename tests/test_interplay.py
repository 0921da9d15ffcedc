"""Where features meet: carried fixes, refreshes, reverts, locks, pauses and races."""

import pytest

import bot.loop.reconcile
from tests.openings import opening
from tests.test_deadlines import at
from tests.test_opening import changed
from tests.world import STAGING_8, STAGING_9, as_app, text


def say(world, number, command, who=None):
    world.clock.advance(seconds=5)
    (who or world.author).comment(number, command)
    world.run()


def opened(world, base=STAGING_8):
    return [p["number"] for p in world.pulls(base, "open")]


def pair(world):
    return world.fix({"helper.txt": "h\n"}), world.fix({"fix.txt": "f\n"})


def carrier(world, one, two):
    say(world, two, f"/backport 8.0 with #{one}")
    return opened(world)[-1]


@opening
def both_carried(world):
    one, two = pair(world)
    return one, two, carrier(world, one, two)


@opening
def one_ported(world):
    one, two = pair(world)
    return one, two, world.backport(one)


@opening
def two_ported(world):
    one, two = pair(world)
    return one, two, world.backport(two)


@opening
def ported_and_carried(world):
    """The first fix has a PR of its own, and is in the second's too."""
    one, two = pair(world)
    return one, two, world.backport(one), carrier(world, one, two)


def revert(world, commit, branch=STAGING_8):
    world.rm.git("switch", "-C", "undo", f"origin/{branch}")
    world.rm.git("revert", "--no-edit", commit)
    world.rm.git("push", "origin", f"undo:{branch}")


def test_a_plain_refresh_keeps_the_carried_work(world, both_carried):
    _, two, pr = both_carried
    say(world, two, "/backport all")
    assert changed(world, pr) == ["fix.txt", "helper.txt"], world.summary(pr)


def test_asking_on_a_carrier_for_another_line_opens_one_whole_pr(world, both_carried):
    _, _, pr = both_carried
    say(world, pr, "/backport 9.0")
    assert [changed(world, n) for n in opened(world, STAGING_9)] == [["fix.txt", "helper.txt"]]


def test_asking_with_on_a_carrier_for_another_line_opens_one_pr(world, both_carried):
    one, _, pr = both_carried
    say(world, pr, f"/backport 9.0 with #{one}")
    assert [changed(world, n) for n in opened(world, STAGING_9)] == [["fix.txt", "helper.txt"]]


def test_cancel_on_a_carrier_leaves_the_carried_fixs_own_pr(world, one_ported):
    one, two, own = one_ported
    world.make_ready(own)
    say(world, carrier(world, one, two), "/backport cancel 8.0 too risky")
    assert opened(world) == [own]


def test_an_old_cancel_does_not_reach_a_fix_that_is_carried_later(world):
    one, two = pair(world)
    own = world.backport(one, STAGING_9)
    pr = world.backport(two)
    say(world, pr, "/backport cancel 9.0 not affected")
    assert opened(world, STAGING_9) == [own]
    say(world, two, f"/backport 8.0 with #{one}")
    assert opened(world, STAGING_9) == [own]


def test_with_two_prs_given_on_the_pr_still_compares(world):
    a = world.fix({"src/pdb.cs": text("pdb", {4: "a"})})
    b = world.fix({"src/pdb.cs": text("pdb", {4: "b"})})
    pr = world.backport(world.fix({"src/pdb.cs": text("pdb", {4: "b", 5: "fixed"})}))
    say(world, pr, f"/backport 8.0 with #{a} #{b}")
    assert "dapted" not in world.pull(pr)["body"]
    assert "same change as" in world.summary(pr), world.summary(pr)


def test_a_carried_fixs_request_outlives_the_carriers_cancellation(world, both_carried):
    one, two, _ = both_carried
    say(world, one, "/backport 8.0", world.dev)
    say(world, two, "/backport cancel 8.0 too risky")
    assert [changed(world, n) for n in opened(world)] == [["helper.txt"]], world.summary(one)


def test_cancel_closes_the_fixs_own_pr_though_another_carries_it(world, ported_and_carried):
    one, _, own, _ = ported_and_carried
    say(world, one, "/backport cancel 8.0")
    assert own not in opened(world), world.said(one)


def test_refresh_reaches_the_fixs_own_pr_though_another_carries_it(world, ported_and_carried):
    one, _, own, _ = ported_and_carried
    head = world.pull(own)["head"]["sha"]
    world.dev.commit(STAGING_8, {"other.txt": "x\n"}, "Move")
    say(world, own, "/backport 8.0")
    assert world.pull(own)["head"]["sha"] != head, world.summary(one)


def test_approving_a_carried_fix_does_not_approve_its_carrier(world, both_carried):
    one, _, pr = both_carried
    say(world, one, "/servicing approve 8.0", world.rm)
    assert world.gate(pr) == "pending"


def test_a_rejection_stands_when_another_pr_comes_to_carry_the_fix(world):
    one, two = pair(world)
    own, _ = world.backport(one), world.backport(two)
    say(world, one, "/servicing reject 8.0 too risky", world.rm)
    assert world.row(own)["approval"] == "rejected"
    say(world, two, f"/backport 8.0 with #{one}")
    assert world.row(own)["approval"] == "rejected", world.notices(one)


def test_an_exception_is_not_promoted_without_the_work_that_it_was_asked_for_with(
    world, one_ported
):
    one, two, own = one_ported
    world.clock.set("2024-01-16T12:00:00-08:00")
    world.author.merge(own)  # late
    pr = carrier(world, one, two)
    assert "also carries" not in world.pull(pr)["body"]
    say(world, pr, "/servicing exception urgent", world.rm)
    world.author.merge(pr)
    world.run()
    assert (world.pulls("release/8.0"), len(world.notices(pr, "I cannot promote it"))) == ([], 1)


@pytest.mark.parametrize("method", ["rebase", "merge"])
def test_reverting_the_carried_commit_is_noticed(world, both_carried, method):
    one, _, pr = both_carried
    say(world, one, "/backport 8.0")
    world.author.merge(pr, method)
    world.run()
    revert(
        world, world.rm.git("log", "-1", "--format=%H", f"origin/{STAGING_8}", "--", "helper.txt")
    )
    world.rm.tag("v8.0.2", STAGING_8)
    world.run()
    assert "| dropped" in world.summary(one), world.summary(one)


def test_the_bots_advice_after_anyway_keeps_the_request(world):
    world.fix({"src/pdb.cs": text("pdb", {5: "first"})})
    fix = world.fix({"src/pdb.cs": text("pdb", {5: "second"})})
    other = {"src/pdb.cs": text("pdb", {15: "another change"})}
    world.author.merge(world.propose(STAGING_8, other, body=f"Backport of #{fix}"))
    say(world, fix, "/backport 8.0 anyway")
    (advice,) = [
        line for line in world.summary(fix).splitlines() if line.startswith("/backport to")
    ]
    say(world, fix, advice)
    assert opened(world), world.summary(fix)


def test_a_pr_that_replaces_a_merged_one_can_be_cancelled(world):
    fix = world.fix()
    merged = world.author.merge(world.backport(fix))
    world.rm.tag("v8.0.2", STAGING_8)
    revert(world, merged)
    say(world, fix, "/backport 8.0")
    (again,) = opened(world)
    say(world, again, "/backport cancel 8.0")
    assert opened(world) == [], world.notices(again)


def test_a_retargeted_prs_branch_is_not_a_leftover(world):
    fix = world.fix({"fix.txt": "f\n"})
    pr = world.backport(fix)
    world.rm.branch("hotfix/customer", STAGING_8)
    world.dev.commit(STAGING_8, {"unrelated.txt": "x\n"}, "Other work")
    world.rm.edit_pr(pr, base="hotfix/customer")
    world.run()
    assert changed(world, pr) == ["fix.txt"], [p["head"]["ref"] for p in world.pulls()]


def test_a_refresh_on_the_shipping_branch_names_the_true_cause(world, ported):
    fix, pr = ported
    world.rm.edit_pr(pr, base="release/8.0")
    world.dev.commit(STAGING_8, {"other.txt": "x\n"}, "Move")
    say(world, fix, "/backport 8.0")
    assert "because its base is not" in world.summary(fix)


def locked_fix(world, files=None):
    as_app(world)
    world.run()
    fix = world.fix(files)
    assert world.admin.request("PUT", f"issues/{fix}/lock", {}).ok
    world.author.comment(fix, "/backport 8.0")
    world.run(failing=True)
    return fix, opened(world)[0]


def test_one_refresh_of_a_locked_fix_pushes_once(fresh):
    _, pr = locked_fix(fresh)
    say(fresh, pr, "/backport 8.0")
    heads = {fresh.pull(pr)["head"]["sha"]}
    for n in range(3):
        fresh.dev.commit(STAGING_8, {"other.txt": f"{n}\n"}, "Move")
        fresh.run()
        heads.add(fresh.pull(pr)["head"]["sha"])
    assert len(heads) == 1


def test_a_conflict_of_a_locked_fix_is_told_where_it_was_asked(fresh):
    fresh.dev.commit(STAGING_9, {"src/pdb.cs": text("pdb", {5: "release only"})}, "Diverge")
    fix, pr = locked_fix(fresh, {"src/pdb.cs": text("pdb", {5: "fixed"})})
    say(fresh, pr, "/backport 9.0")
    assert fresh.row(fix, STAGING_9)["state"] == "conflict"
    assert any("conflict" in body for body in fresh.said(pr)), fresh.said(pr)


def test_a_locked_fix_is_not_backported_again_after_a_revert(fresh):
    _, pr = locked_fix(fresh)
    merged = fresh.author.merge(pr)
    say(fresh, pr, "/backport all")  # for 9.0
    fresh.clock.advance(days=1)
    revert(fresh, merged)
    fresh.run()
    assert opened(fresh) == []


def test_a_muted_pr_does_not_reassign(fresh):
    as_app(fresh)
    fresh.run()
    fix = fresh.fix()
    pr = fresh.backport(fix)
    fresh.run()
    for c in fresh.author.get(f"issues/{pr}/comments"):
        assert fresh.admin.request("DELETE", f"issues/comments/{c['id']}").ok
    assert fresh.admin.request("PUT", f"issues/{pr}/lock", {}).ok
    fresh.run(failing=True)
    fresh.author.edit_pr(pr, assignees=[])
    fresh.run()
    assert fresh.pull(pr)["assignees"] == []


def during(monkeypatch, purpose, act):
    """Somebody acts between the bot's look and its write."""
    real, pending = bot.loop.reconcile.perform, [act]

    def perform(sources, task):
        if task.purpose == purpose and pending:
            pending.pop()()
        real(sources, task)

    monkeypatch.setattr(bot.loop.reconcile, "perform", perform)


def test_a_correction_made_while_the_pr_opens_is_carried_out(world, monkeypatch):
    one, two = pair(world)
    world.author.comment(two, "/backport 8.0")

    def correct():
        world.author.comment(two, f"/backport 8.0 with #{one}")
        world.clock.advance(seconds=3)

    during(monkeypatch, "backport", correct)
    world.run()
    world.run()
    assert changed(world, opened(world)[0]) == ["fix.txt", "helper.txt"], world.summary(two)


def test_catching_up_with_the_base_during_a_pass_keeps_the_approval(world, pr, monkeypatch):
    world.rm.comment(pr, "/servicing approve")
    real, pending = bot.loop.reconcile.perform, [True]

    def perform(sources, task):
        real(sources, task)
        if pending and pending.pop():
            world.dev.commit(STAGING_8, {"other.txt": "x\n"}, "Move")
            assert world.dev.request("PUT", f"pulls/{pr}/update-branch", {}).ok

    monkeypatch.setattr(bot.loop.reconcile, "perform", perform)
    world.run()
    assert (pending, world.gate(pr), world.row(pr)["approval"]) == ([], "success", "approved")


def test_a_refresh_that_loses_its_push_claims_nothing(world, two_ported, monkeypatch):
    one, two, pr = two_ported
    world.author.comment(two, f"/backport 8.0 with #{one}")
    during(monkeypatch, "backport", lambda: world.push(pr, {"mine.txt": "x\n"}))
    assert "the branch moved" in world.run(failing=True)[0].message
    world.run()
    assert "helper.txt" not in changed(world, pr)
    world.author.merge(pr)
    say(world, one, "/backport 8.0")
    assert "It is there already" not in world.summary(one), world.summary(one)


def test_a_refreshs_notes_do_not_answer_a_section(world):
    world.configure(
        'pr_body = "## Customer Impact\\n\\n## Regression\\n\\n## Testing\\n\\n## Risk\\n"'
    )
    one, two = pair(world)
    pr = world.backport(two)
    assert "Customer Impact" in world.blockers(pr)["template"]["text"]
    say(world, two, f"/backport 8.0 with #{one}")
    assert "Customer Impact" in world.blockers(pr)["template"]["text"], world.pull(pr)["body"]


def test_a_forks_claim_does_not_hide_the_bots_pr_from_cancel(world, ported):
    fix, pr = ported
    fork = world.visitor.fork()
    fork.commit("mine", {"src/topic-1.cs": "x\n"}, "Mine", start=STAGING_8)
    world.visitor.open_pr("visitor:mine", STAGING_8, "Mine", f"Backport of #{fix}")
    say(world, pr, "/backport cancel 8.0")
    assert pr not in opened(world), world.notices(pr)


def test_a_carriers_description_can_be_rewritten(world, both_carried):
    one, two, pr = both_carried
    world.make_ready(pr)  # replaces everything from the first heading on, as people do
    assert world.row(pr)["sources"] == [two, one], world.summary(pr)


def test_a_carried_fix_that_is_reverted_blocks_a_carrier_with_answers(world, both_carried):
    one, _, pr = both_carried
    world.make_ready(pr)
    revert(world, world.pull(one)["merge_commit_sha"], "main")
    world.run()
    assert "fix-reverted" in world.blockers(pr), world.summary(pr)


def test_a_retargeted_pr_survives_a_lost_database(world, ported):
    _, pr = ported
    world.rm.edit_pr(pr, base=STAGING_9)
    head = world.pull(pr)["head"]["sha"]
    world.lose_database()
    world.run()
    assert world.pull(pr)["head"]["sha"] == head
    world.assert_quiet()


def test_a_rejected_carrier_does_not_swallow_the_carried_fixs_request(world, both_carried):
    one, _, pr = both_carried
    say(world, pr, "/servicing reject too risky; take only the helper", world.rm)
    say(world, one, "/backport 8.0")
    assert len(opened(world)) == 2, world.summary(one)


def test_a_pr_that_restores_only_the_carried_fix_is_linked_to_it(world, both_carried):
    one, two, pr = both_carried
    helper = world.author.get(f"pulls/{pr}/commits")[0]["sha"]
    world.author.merge(pr, "merge")
    world.run()
    revert(world, helper)
    world.run()
    assert [world.row(fix)["state"] for fix in (one, two)] == ["dropped", "merged"]
    say(world, one, "/backport 8.0")
    (again,) = opened(world)
    assert changed(world, again) == ["helper.txt"]
    assert one in world.row(again)["sources"], world.summary(one)


def test_a_carried_fixs_own_merged_pr_survives(world, ported_and_carried):
    _, two, own, pr = ported_and_carried
    world.author.merge(own)
    world.run()
    say(world, two, "/backport 8.0")
    assert changed(world, pr) == ["fix.txt"]
    world.lose_database()
    world.assert_quiet()


def test_cancel_closes_own_pr_after_the_carrier_merged(world, one_ported):
    one, two, own = one_ported
    world.author.merge(carrier(world, one, two))
    world.run()
    say(world, own, "/backport cancel 8.0 it came with the other")
    assert opened(world) == [], world.notices(own)


def test_a_closed_carrier_stays_closed_after_a_rebuild(world, both_carried):
    _, _, pr = both_carried
    world.rm.close(pr)
    world.run()
    world.lose_database()
    world.assert_quiet()


def test_a_command_during_a_pause_is_answered(world):
    fix = world.fix()
    world.configure('mode = "observe"')
    say(world, fix, "/backport 8.1")
    world.configure()
    world.run()
    assert world.notices(fix)


def test_a_cancel_during_a_pause_is_recorded(world):
    fix = world.propose()
    say(world, fix, "/backport 8.0")
    world.configure('mode = "observe"')
    say(world, fix, "/backport cancel 8.0 no")
    world.configure()
    world.run()
    assert "backport-pending" not in world.labels(fix)


def test_shipping_during_a_pause_is_caught_up(world):
    world.configure("milestones = true")
    pr = world.backport()
    world.author.merge(pr)
    world.run()
    world.configure('milestones = true\nmode = "observe"')
    world.rm.tag("v8.0.2", STAGING_8)
    world.run()
    world.configure("milestones = true")
    world.run()
    assert world.pull(pr)["milestone"]["title"] == "8.0.2"


def test_a_new_rule_does_not_fire_on_old_fixes_at_a_rebuild(world):
    world.backport(to=STAGING_9)  # any write records the first import
    world.fix({"src/gc.cs": text("gc", {5: "x"})})
    at(world, "2024-02-20T09:00")
    world.configure('[[repos.watch]]\nname = "gc"\npaths = ["src/gc.cs"]\naction = "backport"')
    at(world, "2024-03-01T09:00")
    before = opened(world)
    world.lose_database()
    world.run()
    assert opened(world) == before
