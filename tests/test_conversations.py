"""A long conversation costs an idle pass nothing, and no change to it goes unseen."""

from dataclasses import replace

import pytest

from bot.github.client import Client
from bot.model.pull import Event, Issue, Pull
from bot.rules.chatter import Sieve
from bot.store.store import Store
from tests.chatter import add_chatter
from tests.openings import play_once
from tests.world import STAGING_8, Clock

APPROVE = "/servicing approve"


@pytest.fixture(params=["moves the PR's date", "leaves the PR's date"])
def either_way(request, monkeypatch):
    """GitHub does not say whether editing or deleting a comment updates its PR."""
    if request.param == "leaves the PR's date":
        monkeypatch.setattr("bot.sandbox.tracker.touch", lambda _: None)
    return request.param


def bury(world, pr, count=101):
    """Adds over a page of comments, and runs until the bot is only checking the timeline."""
    add_chatter(world, pr, count)
    world.run()
    world.clock.advance(minutes=5)
    world.author.request("POST", "issues", {"title": "Another matter"})
    world.run()


def cost_of_a_pass(world):
    before = len(world.requests())
    world.run()
    return sum(r["login"] == "bot" and r["status"] != 304 for r in world.requests()[before:])


def held(world, pr):
    with Store(world.config) as store:
        return store.tracked(world.author.get("")["id"], [pr])[pr].pull


def freeze_lists(monkeypatch):
    for name in ("changed_pulls", "changed_comments"):
        monkeypatch.setattr(Client, name, lambda _, cursor: ([], cursor))


def edit(person, comment, text):
    assert person.request("PATCH", f"issues/comments/{comment}", {"body": text}).ok


def test_an_idle_pass_takes_one_request_and_chatter_is_not_stored(world):
    prs = [world.propose(STAGING_8) for _ in range(3)]
    for _ in range(51):  # more entries than can be asked for in one list
        add_chatter(world, prs[0], 1)
        world.dev.label(prs[0], "area")
        world.dev.unlabel(prs[0], "area")
    bury(world, prs[1])
    assert cost_of_a_pass(world) == 1
    assert {comment.actor for comment in held(world, prs[1]).events("comment")} == {"bot"}
    assert len(held(world, prs[0]).events("labeled", "unlabeled")) > 100


def buried_approval(world, _):
    pr = world.propose(STAGING_8)
    world.run()
    approval = world.rm.comment(pr, APPROVE)
    bury(world, pr)
    return pr, approval


def buried_remark(world, _):
    pr = world.propose(STAGING_8)
    early = world.rm.comment(pr, "Let me think.")
    bury(world, pr)
    return pr, early


@pytest.mark.parametrize("undo", ["delete", "edit", "edit as another"])
def test_a_buried_approval_can_be_taken_back(world, either_way, undo):
    pr, approval = play_once(world, buried_approval, either_way)
    assert world.gate(pr) == "success"
    if undo == "delete":
        assert world.rm.request("DELETE", f"issues/comments/{approval}").ok
    elif undo == "edit":
        edit(world.rm, approval, "Let me think.")
    else:
        edit(world.dev, approval, f"{APPROVE}\n\nThanks!")
    world.run()
    assert world.gate(pr) == "pending"


def test_a_deleted_account_is_seen_on_comments_and_on_labels(world):
    pr = world.propose(STAGING_8)
    world.run()
    world.rm.comment(pr, APPROVE)
    world.rm.label(pr, "area")
    bury(world, pr)
    world.box.remove_user("rm")
    world.run()
    actors = {event.text: event.actor for event in held(world, pr).timeline}
    assert actors[APPROVE] == actors["area"] == "ghost"


@pytest.mark.parametrize("how", ["comment", "label", "edit"])
@pytest.mark.parametrize("lists", ["show it", "lag"])
def test_an_approval_is_seen_in_a_long_conversation(world, either_way, monkeypatch, how, lists):
    pr, early = play_once(world, buried_remark, either_way)
    if lists == "lag":
        freeze_lists(monkeypatch)
    if how == "comment":
        world.rm.comment(pr, APPROVE)
    elif how == "label":
        world.rm.label(pr, "Servicing-approved")
    else:
        edit(world.rm, early, APPROVE)
    world.run()
    assert world.gate(pr) == "success"


def test_an_edit_in_the_second_of_the_last_reading_is_seen(world):
    pr = world.propose(STAGING_8)
    early = world.rm.comment(pr, "Let me think.")
    bury(world, pr)
    second = world.clock.now
    add_chatter(world, pr, 1)
    world.run()
    later, world.clock.now = world.clock.now, second
    edit(world.rm, early, "/servicing blocker")
    world.clock.now = later
    world.run()
    assert "/servicing blocker" in [event.text for event in held(world, pr).timeline]


def test_a_new_alias_brings_back_a_comment_that_was_left_out(world, monkeypatch):
    pr = world.propose(STAGING_8)
    world.dev.comment(pr, "/port status")
    bury(world, pr)
    world.configure('aliases = ["/port"]')
    freeze_lists(monkeypatch)
    world.run()
    assert "/port status" in [event.text for event in held(world, pr).timeline]


@pytest.mark.parametrize(
    ("text", "places"),
    [
        ("Looks good.", []),
        ("Type `/backport to 8.0` when it is merged.", ["fix"]),
        ("We should backport this to 8.0.", ["fix"]),
        ("This regressed in #12.", ["issue"]),
        ("Thanks!\n/servicing verified", ["fix", "backport", "issue"]),
        ("/bakport 8.0", ["fix", "backport", "issue"]),
        ("/port 8.0", ["fix", "backport", "issue"]),
        ('<!-- servicing-bot:1 notice ["a"] -->', ["fix", "backport", "issue"]),
    ],
)
def test_what_is_kept_where(text, places):
    now, sieve = Clock().now, Sieve(("/port",), "main")
    said = (Event("1", "comment", "dev", now, text),)
    fix = Pull(1, "", "", "", "dev", "open", "main", "", "", None, now, now, timeline=said)
    closing = replace(fix, issues=(Issue("acme/runtime", 2, "dev", "", said),))
    kept = {
        "fix": sieve.sift(fix).timeline,
        "backport": sieve.sift(replace(fix, base=STAGING_8)).timeline,
        "issue": sieve.sift(closing).issues[0].comments,
    }
    assert [place for place in kept if kept[place]] == places
