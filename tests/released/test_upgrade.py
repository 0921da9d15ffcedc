"""Release 0.1.0, really installed, services a sandbox. Then the present code takes over."""

import pytest

from tests.openings import Copy
from tests.stories.bots import this_checkout
from tests.stories.play import perform, read
from tests.stories.stage import open_stage

# On 9.0 and 10.0 too, because there are only three fixes.
MONTH = """
run; fix C squash; cut_line; fix A squash; fix B squash;
ask A 8.0; ask C 8.0; ask C 9.0; ask A 9.0; ask B 9.0; pick A 10.0 -x; ask A 10.0; run;
merge A 8.0 squash; promote 8.0 merge; tag 8.0 annotated;
merge C 8.0 merge; revert C 8.0 direct; ask B 8.0; ask B 10.0;
approve C 9.0; reject A 9.0; run;
merge B 8.0 squash; wait reminder; run; wait code-complete; run
"""
STATES = {
    ("A", "8.0"): "shipped",
    ("B", "8.0"): "merged",
    ("C", "8.0"): "dropped",  # reverted
    ("A", "9.0"): "dropped",  # rejected
    ("B", "9.0"): "conflict",
    ("C", "9.0"): "open",  # approved
    ("A", "10.0"): "merged",  # picked directly
    ("B", "10.0"): "open",
}


def standing(stage):
    """All that an upgrade must keep. The bot may reword a comment, but not add one."""
    seen = stage.seen
    marks = {pull.number: fix for fix, pull in seen.fixes.items()}
    rows = {(marks[n], row["line"]): row for row in stage.rows for n in row["sources"]}
    return {
        "rows": len(stage.rows),
        "states": {key: row["state"] for key, row in rows.items()},
        "approvals": {key: row["approval"] for key, row in rows.items()},
        "tags": {key: row["tag"] for key, row in rows.items()},
        "pulls": {n: (pull.state, pull.head, pull.labels) for n, pull in seen.pulls.items()},
        "gates": {n: stage.world.gate(n) for n, p in seen.pulls.items() if p.state == "open"},
        "comments": {comment["id"] for comment in seen.api.every("issues/comments")},
    }


@pytest.fixture(scope="module")
def month(released, seed, tmp_path_factory):
    """A stage, and a copy of it as the old release left it."""
    with open_stage(seed, tmp_path_factory.mktemp("month"), released) as stage:
        for step in read(MONTH):
            assert perform(stage, step), step
        yield stage, Copy(stage.world, stage.memory())


@pytest.mark.parametrize("database", ["kept", "lost"])
def test_the_first_pass_after_an_upgrade_repeats_nothing(month, database):
    stage, copy = month
    stage.resume(*copy.restore(stage.world))
    before, seen = standing(stage), stage.seen
    assert before["states"] == STATES
    assert {"approved", "rejected"} <= {*before["approvals"].values()}
    assert {"success", "failure", "pending"} == {*before["gates"].values()}
    assert any("reminder:" in text for _, _, text in seen.comments.values())
    assert any(pull.is_promotion and pull.state == "open" for pull in seen.pulls.values())

    stage.bot, stage.faults = this_checkout, []  # the old release's own are not on trial
    if database == "lost":
        stage.lose_database()
    stage.run()
    assert standing(stage) == before
    stage.run_quietly("second-pass")
    assert stage.faults == []
