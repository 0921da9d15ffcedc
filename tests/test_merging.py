"""The bot merges what is ready, directly or through a queue."""

import pytest

from bot.github.client import Client
from bot.sandbox.people import rule
from tests.world import ANSWERS, REPO, STAGING_8, STAGING_9, cli, text

GATE = "servicing/approval"
AUTO = 'auto_merge = "squash"\nnewer_lines_first = false'


def requiring(*names, strict=False):
    return rule(
        "required_status_checks",
        required_status_checks=[{"context": name} for name in names],
        strict_required_status_checks_policy=strict,
    )


def protect(world, *rules, **fields):
    return world.admin.add_ruleset(*rules, include="release/*", **fields)


def approve(world, pr):
    world.author.edit_pr(pr, body=(world.pull(pr)["body"] or "").split("##")[0] + ANSWERS)
    world.reviewer.review(pr)
    world.rm.label(pr, "Servicing-approved")


def build(world, ref, conclusion="success"):
    world.box.run_workflow(REPO, ref, "CI", {"build": conclusion})


def head(world, pr):
    return world.pull(pr)["head"]["sha"]


def branches(world, prefix):
    return [b["name"] for b in world.author.get("branches") if b["name"].startswith(prefix)]


def merges(world):
    return [write for write in world.writes() if write["path"].endswith("/merge")]


@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
def test_a_ready_backport_is_merged_and_its_branch_deleted(world, pr, method):
    world.configure(f'auto_merge = "{method}"\nnewer_lines_first = false')
    protect(world, requiring("build", GATE))
    approve(world, pr)
    world.run()
    assert list(world.blockers(pr)) == ["checks"]
    build(world, head(world, pr))
    (planned,) = [task for task in world.run(dry_run=True).tasks if task.purpose == "merge"]
    assert (planned.actions[0].method, world.pull(pr)["merged"]) == (method, False)
    world.run()
    assert (world.row(pr)["state"], world.pull(pr)["merged_by"]["login"]) == ("merged", "bot")
    assert branches(world, "backport/") == []
    world.assert_quiet()


def test_a_repository_can_opt_out(world, pr):
    world.configure("auto_merge = false\nnewer_lines_first = false", top='auto_merge = "squash"')
    world.make_ready(pr)
    assert world.row(pr)["state"] == "ready"


def test_an_order_stands_until_somebody_pushes(world, pr):
    world.configure("newer_lines_first = false")
    world.dev.comment(pr, "/servicing merge")
    world.run()
    assert "dev asked the bot to merge it" in world.summary(pr)
    world.push(pr, {"src/more.cs": "more\n"})
    world.run()
    world.make_ready(pr)
    assert world.row(pr)["state"] == "ready"
    assert "has lapsed" in world.summary(pr)
    world.dev.comment(pr, "/servicing merge please")
    world.lose_database()
    world.run()
    assert world.row(pr)["state"] == "merged"


def test_a_push_that_races_the_merge_is_judged_first(world, pr, monkeypatch):
    world.configure(AUTO)
    merge = Client.merge

    def push_first(*args):
        world.push(pr, {"src/unjudged.cs": "unjudged\n"})
        merge(*args)

    monkeypatch.setattr(Client, "merge", push_first)
    world.make_ready(pr)
    assert [write["status"] for write in merges(world)] == [409]
    assert (world.row(pr)["approval"], list(world.blockers(pr))) == ("withdrawn", ["approval"])


def test_a_bot_that_may_bypass_the_rules_does_not(world, pr):
    world.configure(AUTO)
    deployed = rule("required_deployments", required_deployment_environments=["canary"])
    protect(world, deployed, bypass_actors=[{"actor_type": "RepositoryRole", "actor_id": 4}])
    world.make_ready(pr)
    assert "`required_deployments`" in world.blockers(pr)["blocked"]["text"]
    assert merges(world) == []


def test_backports_to_a_strict_branch_are_updated_and_merged_in_turn(world, pr):
    world.configure("newer_lines_first = false")
    prs = [pr, world.backport(), world.backport()]
    protect(world, requiring(GATE, strict=True))
    for number in prs:
        approve(world, number)
        world.dev.comment(number, "/servicing merge")
    world.run()
    assert [world.row(number)["state"] for number in prs] == ["merged"] * 3
    assert [write["status"] for write in merges(world)] == [200] * 3
    assert sum(write["path"].endswith("/update-branch") for write in world.writes()) == 2


def test_a_branch_that_a_person_pushed_to_is_theirs_to_update(world, pr):
    world.configure(AUTO)
    pushed = world.push(pr, {"src/more.cs": "more\n"})
    world.author.commit(STAGING_8, {"src/other.cs": "other\n"}, "Other work")
    protect(world, requiring(GATE, strict=True))
    world.run()
    world.make_ready(pr)
    assert (list(world.blockers(pr)), head(world, pr)) == (["behind"], pushed)


def test_a_refusal_is_a_blocker_until_somebody_asks_again(world, pr):
    world.configure(AUTO)
    world.fault("PUT", f"pulls/{pr}/merge", "forbidden", times=2)
    world.make_ready(pr)
    for tries in (1, 2, 2):
        assert (list(world.blockers(pr)), len(merges(world))) == (["refused"], tries)
        world.assert_quiet()
        world.clock.advance(hours=2)
        world.run()
    world.dev.comment(pr, "/servicing merge")
    world.run()
    assert world.row(pr)["state"] == "merged"


def test_a_head_that_github_keeps_disowning_is_a_refusal(world, pr, monkeypatch):
    world.configure(AUTO)
    merge = Client.merge
    monkeypatch.setattr(Client, "merge", lambda self, n, _, how: merge(self, n, "0" * 40, how))
    world.make_ready(pr)
    assert (list(world.blockers(pr)), len(merges(world))) == (["refused"], 2)


def test_a_refresh_does_not_get_a_red_backport_merged(world, pr):
    world.configure(AUTO)
    build(world, red := head(world, pr), "failure")
    world.make_ready(pr)
    world.author.commit(STAGING_8, {"src/other.cs": "other\n"}, "Other work")
    world.author.comment(pr, "/backport to 8.0")
    world.run()
    assert head(world, pr) != red
    assert world.blockers(pr)["checks"]["text"] == "Checks are pending: `build`."


def test_a_label_that_the_first_import_found_merges_nothing(fresh):
    fresh.configure(AUTO)
    pr = fresh.propose(STAGING_8)
    approve(fresh, pr)
    fresh.clock.advance(hours=1)
    fresh.push(pr, {"src/more.cs": "more\n"})
    fresh.run()
    assert (fresh.row(pr)["state"], merges(fresh)) == ("ready", [])


def test_a_merge_whose_answer_is_lost_is_not_repeated(world, pr):
    world.configure(AUTO)
    world.fault("PUT", f"pulls/{pr}/merge", "lose-response")
    world.make_ready(pr)
    assert (world.row(pr)["state"], len(merges(world))) == ("merged", 1)


def test_a_promotion_is_left_to_a_person(world, pr):
    world.configure(AUTO + "\nrequired_reviews = 0")
    world.make_ready(pr)
    world.clock.set("2024-01-16T12:00Z")
    world.run()
    (promotion,) = [pull["number"] for pull in world.pulls("release/8.0")]
    world.rm.comment(promotion, "/servicing merge")
    world.run()
    assert world.pull(promotion)["state"] == "open"
    assert world.notices(promotion, "for a person to merge")


@pytest.mark.parametrize("use", ["base of a PR", "pushed to since"])
def test_a_merged_branch_that_is_in_use_is_kept(world, pr, use):
    branch = world.pull(pr)["head"]["ref"]
    stacked = world.propose(branch) if use == "base of a PR" else None
    world.rm.merge(pr)
    if not stacked:
        world.author.commit(branch, {"src/more.cs": "more\n"}, "More work")
    world.run()
    assert branches(world, "backport/") == [branch]


# Queues


@pytest.fixture
def queue(world):
    protect(world, requiring("build", GATE), rule("merge_queue", merge_method="SQUASH"))


def group(world, pr):
    (name,) = branches(world, f"gh-readonly-queue/{STAGING_8}/pr-{pr}-")
    return world.tip(name)


def gate_on(world, commit):
    return next((s["state"] for s in world.author.get(f"commits/{commit}/statuses")), None)


def ready(world, *prs):
    for number in prs:
        approve(world, number)
        build(world, head(world, number))
    world.run()


def test_a_backport_goes_through_the_queue(world, pr, queue):
    world.configure(AUTO)
    ready(world, pr)
    assert (world.row(pr)["queued"], gate_on(world, group(world, pr))) == (1, "success")
    assert "In the merge queue" in world.summary(pr)
    assert "number 1 in the merge queue" in cli(world, "digest").stdout
    world.assert_quiet()
    build(world, group(world, pr))
    world.run()
    assert (world.row(pr)["state"], world.row(pr)["queued"]) == ("merged", None)
    assert merges(world) == []


def test_a_group_passes_only_while_every_pr_in_it_does(world, pr, queue):
    world.configure("newer_lines_first = false")
    prs = [pr, world.backport(), world.backport()]
    ready(world, *prs)
    for number in prs:
        world.rm.enqueue(number)
    world.rm.label(prs[1], "NO-MERGE")
    world.run()
    assert [gate_on(world, group(world, n)) for n in prs] == ["success", None, None]
    world.rm.dequeue(prs[1])
    world.run()
    assert gate_on(world, group(world, prs[2])) == "success"
    world.rm.unlabel(pr, "Servicing-approved")
    world.run()
    assert [gate_on(world, group(world, n)) for n in (pr, prs[2])] == ["pending", "pending"]


def test_a_pr_that_gains_a_blocker_leaves_the_queue_and_comes_back(world, pr, queue):
    world.configure(AUTO)
    ready(world, pr)
    world.dev.label(pr, "NO-MERGE")
    world.run()
    assert (world.row(pr)["queued"], list(world.blockers(pr))) == (None, ["no-merge"])
    world.dev.unlabel(pr, "NO-MERGE")
    world.run()
    assert world.row(pr)["queued"] == 1


def test_an_ejected_pr_stays_out_until_somebody_asks_again(world, pr, queue):
    world.configure(AUTO)
    ready(world, pr)
    build(world, group(world, pr), "failure")
    world.run()
    assert "`failed_checks`" in world.blockers(pr)["ejected"]["text"]
    world.lose_database()
    world.assert_quiet()
    world.dev.comment(pr, "/servicing merge")
    world.run()
    assert (world.row(pr)["queued"], world.blockers(pr)) == (1, {})


@pytest.mark.parametrize("method", ["MERGE", "SQUASH", "REBASE"])
def test_fixes_that_left_a_queue_together_are_backported_apart(world, method):
    world.admin.add_ruleset(rule("merge_queue", merge_method=method, min_entries_to_merge=2))
    fixes = [world.propose(), world.propose()]
    for number in fixes:
        world.author.enqueue(number)
    assert [changed(world, world.backport(fix)) for fix in fixes] == [
        ["src/topic-1.cs"],
        ["src/topic-2.cs"],
    ]


def changed(world, pr):
    return [file["filename"] for file in world.author.get(f"pulls/{pr}/files")]


@pytest.mark.parametrize("trunk", ["main", STAGING_9])
def test_a_stacked_pr_counts_once_its_commit_is_on_the_trunk(world, trunk):
    """GitHub may leave the branch below as the base of a PR whose stack has merged."""
    world.author.branch("below", trunk)
    stacked = world.propose("below", {"src/pdb.cs": text("pdb", {3: "fixed"})})
    commit = world.author.merge(stacked)
    world.author.git("push", "origin", f"{commit}:refs/heads/{trunk}")
    world.author.comment(stacked, "/backport to 8.0" if trunk == "main" else "/servicing verified")
    world.run()
    (row,) = world.status()
    assert (row["branch"], row["state"]) == (
        (STAGING_8, "open") if trunk == "main" else (STAGING_9, "merged")
    )
