"""A failure stays small: partial answers, lagging reads, and GitHub's limits on writes."""

from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import pytest

from bot.github import batches
from bot.github.transport import GitHubError
from bot.loop import statuses
from bot.model.echo import Echo
from bot.model.pull import Batching, Check, Event, Pull
from bot.rules import echoes
from bot.serve.throttle import BURST, GAP, Throttle
from bot.store import creations
from bot.store.store import Store
from tests.world import STAGING_8, STAGING_9, Clock


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr("bot.github.transport.READ_PAUSES", (0, 0))


def spoil(world, field, error="INTERNAL"):
    world.fault("POST", "/graphql", "partial", 999, field=f"repository.{field}", error=error)


def test_a_pr_that_cannot_be_read_fails_alone_with_its_gate_shut(world, pr):
    world.make_ready(pr)
    other = world.fix()
    world.author.comment(other, "/backport to 8.0")
    before = world.said(pr)
    for error in ("RESOURCE_LIMITS_EXCEEDED", "NOT_FOUND"):
        spoil(world, f"pr{pr}" + ".timelineItems" * (error != "NOT_FOUND"), error)
        assert [failure.number for failure in world.run(failing=True)] == [pr]
        assert (world.gate(pr), world.said(pr)) == ("pending", before)
        world.sandbox("DELETE", "faults")
    assert world.gate(world.row(other)["pr"]) == "pending"
    world.run()
    assert (world.gate(pr), world.said(pr)) == ("success", before)


def test_an_unreadable_pr_that_is_new_to_the_bot_still_holds_its_fix_and_its_head(world, pr):
    world.make_ready(pr)
    twin = world.author.open_pr(world.pull(pr)["head"]["ref"], STAGING_9, "The same commit")
    fix = world.fix()
    manual = world.port(fix)
    world.author.comment(fix, "/backport to 8.0")
    spoil(world, f"pr[{twin}{manual}].labels")
    assert {failure.number for failure in world.run(failing=True)} == {twin, manual}
    assert (world.gate(pr), len(world.pulls())) == ("pending", 2)


def test_a_request_outlasts_an_answer_that_leaves_its_fix_out(world):
    fix = world.fix()
    world.author.comment(fix, "/backport to 8.0")
    spoil(world, f"pr{fix}", None)
    world.run(failing=True)
    world.sandbox("DELETE", "faults")
    world.run()
    assert world.row(fix)["pr"]


@pytest.mark.parametrize(
    ("heaviest", "broken", "sizes", "remembered"),
    [(11, None, [11, 1], None), (5, None, [11, 5, 5, 2], 5), (11, 1, [11, 5, 2, 1, 11], None)],
)
def test_a_batch_shrinks_for_weight_and_not_for_one_pr(heaviest, broken, sizes, remembered):
    batching, sent = Batching(), []

    def read(batch):
        sent.append(len(batch))
        if len(batch) > heaviest or broken in batch:
            raise GitHubError("too slow")
        return dict.fromkeys(batch, "whole")

    found = batches.in_batches(range(1, 13), batching, read, lambda: None)
    assert [number for number, one in found if one != "whole"] == [broken] * bool(broken)
    assert (sent, batching.size) == (sizes, remembered)


def test_a_shrunken_batch_outlasts_the_run_and_recovers(world, pr):
    world.propose(STAGING_8)
    world.run()
    world.clock.advance(minutes=5)
    world.run()
    world.fault("POST", "/graphql", "timeout")
    queries = []
    for _ in range(batches.CALM_PASSES + 1):
        before = len(world.requests())
        world.run()
        queries.append(sum(r["path"] == "/graphql" for r in world.requests()[before:]))
    assert queries == [3, 2, 2, 2, 2, 1]


@pytest.mark.parametrize("write", ["pulls", "statuses/*", "issues/*/labels", "issues/*/comments"])
def test_reads_that_lag_for_several_passes_repeat_nothing(world, write):
    fix = world.fix()
    world.author.comment(fix, "/backport to 8.0")
    before = len(world.writes())
    world.fault("POST", write, "read-lag", wait=8)
    for _ in range(3):
        world.run()
    kinds = sorted(
        w["path"].split("/")[4 if "/statuses/" in w["path"] else -1]
        for w in world.writes()[before:]
    )
    assert kinds == ["assignees", "comments", "comments", "labels", "labels", "pulls", "statuses"]


def test_a_merge_that_reads_do_not_show_yet_is_left_alone(world, pr):
    world.make_ready(pr)
    world.configure('auto_merge = "squash"\nnewer_lines_first = false')
    world.fault("PUT", f"pulls/{pr}/merge", "read-lag", wait=8)
    world.run()
    assert world.pull(pr)["merged"]
    world.assert_quiet()
    world.run()
    assert (world.row(pr)["state"], world.notices(pr)) == ("merged", [])


NOW = Clock()()
SECOND = timedelta(seconds=1)
PULL = Pull(1, "", "", "", "dev", "open", "base", "head", "topic", None, NOW, NOW)
SHUT, OPEN = (Check("gate", result, "bot") for result in ("pending", "success"))
FORGED = replace(OPEN, creator="dev")
SAID = Event("7", "comment", "bot", NOW, "new")
EDITED = replace(SAID, text="theirs", editor="dev", edited_at=NOW + SECOND)


@pytest.mark.parametrize(
    ("written", "read", "stands"),
    [
        ({"event": SAID}, {}, True),
        ({"event": SAID}, {"timeline": (replace(SAID, text="old"),)}, True),
        ({"event": SAID}, {"timeline": (SAID,)}, False),
        ({"event": SAID}, {"timeline": (EDITED,)}, False),
        ({"event": SAID}, {"updated_at": NOW + SECOND}, False),  # somebody deleted it
        ({"event": Event("", "unlabeled", "bot", NOW, "x")}, {"labels": ("X",)}, True),
        ({"fields": {"base": "staging"}}, {}, True),
        ({"fields": {"base": "staging"}}, {"state": "merged"}, False),
        ({"fields": {"head": "ours"}, "head": "head"}, {}, True),
        ({"fields": {"head": "ours"}, "head": "head"}, {"head": "theirs"}, False),
        ({"status": SHUT}, {"checks": (OPEN,), "updated_at": NOW + SECOND}, True),
        ({"status": SHUT}, {"checks": (FORGED,)}, False),
        ({"status": SHUT, "replaced": FORGED}, {"checks": (FORGED,)}, True),
        ({"status": OPEN, "head": "head"}, {"head": "theirs"}, False),
    ],
)
def test_a_write_stands_until_a_read_shows_it_or_something_later(written, read, stands):
    echo, pull = Echo(1, NOW, **written), replace(PULL, **read)
    standing = echoes.unshown(pull, [echo])
    assert bool(standing) == stands
    assert not echoes.unshown(echoes.overlaid(pull, standing), standing)


def test_the_last_status_on_a_commit_shuts_the_gate_and_says_why(world, pr, monkeypatch):
    monkeypatch.setattr(statuses, "MAX_STATUSES", 3)
    world.make_ready(pr)
    world.dev.label(pr, "NO-MERGE")
    world.run(failing=True)
    world.dev.request("DELETE", f"issues/{pr}/labels/NO-MERGE")
    world.lose_database()
    assert world.run(failing=True)[0].message == statuses.FULL
    posted = world.dev.get(f"commits/{world.pull(pr)['head']['sha']}/statuses")
    assert [status["state"] for status in posted] == ["failure", "success", "pending"]
    assert posted[0]["description"] == statuses.FULL
    world.push(pr, {"more.txt": "x\n"})
    world.run()


def test_when_the_hours_creations_are_spent_only_a_gate_shuts(world, pr, monkeypatch):
    world.make_ready(pr)
    with Store(world.config) as store:
        monkeypatch.setattr(creations, "ORDINARY", len(world.writes()) + 1)
        creations.Creations(store, "", world.clock).count()
    fix, before = world.fix(), len(world.writes())
    world.author.comment(fix, "/backport to 8.0")
    world.dev.label(pr, "NO-MERGE")
    (said,) = world.run(failing=True)
    assert "must wait" in said.message and "resumes at 18:01" in said.message
    assert (world.gate(pr), len(world.writes()) - before) == ("pending", 1)
    world.clock.advance(minutes=61)
    world.run()
    assert world.row(fix)["pr"]


def test_a_storm_of_webhooks_causes_few_passes_and_one_after_its_last_event():
    clock, passes, timers = Clock(), [], []
    busy, calm = SimpleNamespace(name="busy"), SimpleNamespace(name="calm")
    throttle = Throttle(
        lambda repo: passes.append((repo.name, clock())),
        lambda delay, job: timers.append((clock() + delay, job)),
        clock,
    )
    for second in range(700):
        if timers and timers[0][0] <= clock():
            timers.pop()[1]()
        if second < 600:
            throttle.request_pass(busy)
        clock.advance(seconds=1)
    assert len(passes) == BURST + 600 * SECOND / GAP
    assert passes[-1][1] >= NOW + 599 * SECOND and not timers
    throttle.request_pass(calm)
    assert passes[-1] == ("calm", clock())


def test_only_a_named_apps_request_label_counts(world):
    world.configure('labelers = ["labeler"]\nlabels.request = "backport {branch}"')
    fixes = {}
    for login in ("labeler[bot]", "other[bot]", "labeler"):
        world.box.add_user(login, "triage")
        fixes[login] = world.fix()
        world.person(login, world.repo).label(fixes[login], f"backport {STAGING_8}")
    world.run()
    (pull,) = world.pulls()
    assert pull["number"] == world.row(fixes["labeler[bot]"])["pr"]
    assert [user["login"] for user in pull["assignees"]] == ["author"]
    assert world.notices(fixes["other[bot]"], "`labelers`")
    world.person("labeler[bot]", world.repo).label(pull["number"], "Servicing-approved")
    world.run()
    assert world.gate(pull["number"]) == "pending"
