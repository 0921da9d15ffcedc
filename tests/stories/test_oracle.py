"""The oracle works out the documented states, and notices a bot that lies or misbehaves."""

import json
import re
from pathlib import Path

import pytest

from tests.stories import oracle
from tests.stories.bots import this_checkout
from tests.stories.oracle import conduct
from tests.stories.oracle.conduct import GATE
from tests.stories.oracle.truth import truth
from tests.stories.play import Outcome, perform, read, shrink
from tests.stories.stage import Fault, open_stage
from tests.world import STAGING_8

SHIP = "promote 8.0 merge; tag 8.0 light"
REVERT, RESTORE = "revert A 8.0 direct", "revert_the_revert A 8.0 direct"


def tell(stage, text):
    for step in read(text):
        assert perform(stage, step), step


def kinds(stage):
    return {fault.kind for fault in stage.faults}


def test_it_imports_only_itself_and_the_standard_library():
    code = "".join(path.read_text() for path in Path(oracle.__file__).parent.glob("*.py"))
    ours = re.findall(r"^\s*(?:from|import) ((?:bot|tests)\b\S*)", code, re.M)
    assert ours
    assert all(name.startswith(oracle.__name__) for name in ours)


def test_the_truth_through_a_long_life(seed, tmp_path):
    with open_stage(seed, tmp_path, bot=None) as stage:
        for steps, expected in [
            ("fix A open", "nothing"),
            ("ask A 8.0", "waiting"),
            ("merge_fix A squash; cancel A 8.0", "dropped"),
            ("port A 8.0 cited", "open or ready"),
            ("merge A 8.0 rebase", "merged"),
            (f"promote 8.0 squash; {REVERT}", "dropped"),
            ("tag 8.0 annotated", "shipped, reverted"),
            (RESTORE, "shipped in v8.0.1"),
            ("revert_on_shipping A 8.0 squash; tag 8.0 light", "shipped, reverted"),
            (f"{REVERT}; promote 8.0 merge; pick A 8.0 bare", "merged"),
            (SHIP, "shipped in v8.0.3"),
            (f"{REVERT}; {SHIP}; {RESTORE}", "merged"),
            (SHIP, "shipped in v8.0.5"),
        ]:
            tell(stage, steps)
            assert str(truth(stage.seen, "A", "8.0")) == expected, steps


@pytest.fixture(scope="module")
def healthy(seed, tmp_path_factory):
    """A has shipped, and C's PR is open."""
    with open_stage(seed, tmp_path_factory.mktemp("healthy"), this_checkout) as stage:
        tell(stage, "run; fix A squash; fix C squash; ask A 8.0; ask C 8.0; run")
        tell(stage, f"merge A 8.0 squash; {SHIP}; read_views")
        assert stage.faults == []
        yield stage


@pytest.fixture
def stage(healthy):
    yield healthy
    healthy.bot, healthy.faults = this_checkout, []


def test_a_lie_in_any_view_is_noticed(stage):
    def lying(function, *arguments):
        answer = json.dumps(this_checkout(function, *arguments))
        for true, false in [("v8.0.1", "v8.0.7"), ("Fix A", "Fix Z"), ("[8.0]", "[9.0]")]:
            answer = answer.replace(true, false)
        return json.loads(answer)

    stage.bot = lying
    tell(stage, "read_views")
    assert kinds(stage) == {"status", "pr-comment", "page", "where", "notes", "tag-notes", "digest"}


def test_misconduct_is_noticed(seed, tmp_path):
    def after_each_pass(act):
        def bot(function, now, arguments, stop):
            answer = this_checkout(function, now, arguments, stop)
            if arguments[0] == "run":
                act()
            return answer

        stage.bot, stage.faults = bot, []

    def open_another():
        me.open_pr("backport/pr-1-to-elsewhere", STAGING_8, "Again")

    with open_stage(seed, tmp_path, this_checkout) as stage:
        me = stage.world.bot
        tell(stage, "run; fix A squash; ask A 8.0; run")
        (pull,) = stage.seen.carriers("A", "8.0")

        after_each_pass(lambda: me.set_status(pull.head, GATE, "success"))
        stage.run_quietly("second-pass")
        assert kinds(stage) == {"gate", "second-pass"}
        tell(stage, "approve A 8.0; hold A 8.0 label; run")
        assert "gate-held" in kinds(stage)

        me.branch("backport/pr-1-to-elsewhere", pull.head)
        after_each_pass(open_another)
        stage.run()
        assert "duplicate" in kinds(stage)

        stage.bot, stage.faults = lambda *_: (0, '{"backports": []}', ""), []
        tell(stage, "ask A 9.0; run")
        assert {"lost-request", "status", "fix-comment"} <= kinds(stage)


def test_shrinking_keeps_only_what_the_fault_needs():
    def replay(story):
        kind = "wanted" if {"c", "h", "k"} <= {*story} else "another"
        return Outcome(story, [Fault(kind, "", len(story) - 1)], set())

    assert shrink(replay(list("abcdefghijklmn")), replay).story == ["c", "h", "k"]


@pytest.mark.parametrize(("between", "state"), [("", "merged"), ("push A 8.0", "open")])
def test_a_merge_that_nobody_ordered_for_this_head_is_noticed(seed, tmp_path, between, state):
    with open_stage(seed, tmp_path, this_checkout) as stage:
        tell(stage, "run; fix A squash; ask A 8.0; run; order_merge A 8.0 approved")
        tell(stage, f"{between}; run")
        assert (stage.rows[0]["state"], kinds(stage)) == (state, set())
        if state == "open":
            allowed = conduct.mergeable(stage.seen)
            tell(stage, "merge A 8.0 squash")
            assert [kind for kind, _ in conduct.check_merges(stage.seen, allowed, [])] == ["merge"]
