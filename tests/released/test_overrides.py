"""Release 0.1.0's own templates, copied as overrides, meet what the bot has learnt since."""

import json
import shutil
from pathlib import Path

import pytest

from tests.audit.conftest import OLD, Serviced, run
from tests.stories.bots import this_checkout
from tests.test_linking import GC, PDB
from tests.world import REPO, STAGING_8

PAGES = "/ /backports /matrix /approvals /releases /releases/2024-02 /calendar.ics /backports.csv"


@pytest.fixture(scope="module")
def copies(released):
    return Path(released("location")).parents[1] / "templates"


@pytest.fixture
def reworded(world, copies):
    shutil.copytree(copies, world.dir / "wording")
    world.configure(top='templates = "wording"')
    return world


def command(world, *arguments):
    world.clock.advance(seconds=5)
    arguments = [*arguments, "--config", str(world.config_file)]
    status, output, errors = this_checkout("command", world.clock().isoformat(), arguments)
    world.clock.advance(seconds=5)
    assert status == 0, errors
    return output


def test_a_pass_and_every_view(reworded):
    world, own = reworded, reworded.dir / "wording/pass.txt"
    own.write_text(own.read_text().replace("assign #", "hand #"))
    fix = world.propose()
    world.reviewer.review(fix)
    world.author.merge(fix)
    world.author.comment(fix, "/backport to 8.0")
    output = command(world, "run", "--once")
    pr = world.row(fix)["pr"]
    assert f"hand #{pr}" in output and f"ask reviewer to review #{pr}" in output

    for view in (["status"], ["digest"], ["calendar"], ["where", str(fix)]):
        assert "2024-02" in command(world, *view)
    paths = [*PAGES.split(), f"/fix/{REPO}/{fix}"]
    pages = this_checkout("pages", world.clock().isoformat(), str(world.config_file), paths)
    assert [status for status, _ in pages] == [200] * len(paths)


def test_a_mistake_in_a_copy_is_still_an_error(reworded):
    (reworded.dir / "wording/pass.txt").write_text("{{ nope }}")
    with pytest.raises(AssertionError, match=r"pass\.txt, line 1"):
        command(reworded, "run", "--once")


@pytest.mark.parametrize(
    ("words", "reply"),
    [
        ("/servicing approve if CI passes", "no condition"),
        ("/servicing approve #99", "no PR"),
    ],
)
def test_a_reply_that_the_copy_lacks(reworded, words, reply):
    pr = reworded.port(reworded.fix())
    reworded.rm.comment(pr, words)
    reworded.run()
    assert reply in str(reworded.said(pr))


def test_a_single_request_label_is_still_text_in_a_template(world):
    words = "Add {{ config.labels.request.replace('{version}', '8.0') }}"
    (world.dir / "help.md").write_text(words)
    world.configure('labels.request = "to-{version}"', top='templates = "."')
    fix = world.fix()
    world.author.comment(fix, "/backport help")
    world.run()
    assert "Add to-8.0" in str(world.said(fix))


def test_a_lookalike(reworded):
    world = reworded
    fix = world.fix(PDB)
    pr = world.propose(STAGING_8, GC, "Service it", f"Backport of #{fix}", by=world.dev)
    world.author.comment(fix, "/backport to 8.0")
    world.run()
    assert f"#{pr} may be this backport" in str(world.said(fix))
    world.assert_quiet()


def test_an_audit_with_evidence_that_the_copy_lacks(copies, tmp_path):
    config = tmp_path / "servicing.toml"
    config.write_text(f"templates = {json.dumps(str(copies))}")
    project = Serviced(tmp_path / "project")
    with project.repo:
        project.fix("Fix the parser", l5="a", l6="b", l7="c", l8="d")
        assert "Fix the parser" in run(project.path, "--config", str(config)).stdout
        project.fix("Accept empty input", OLD, l5="a", l6="b", l7="c", l8="nearly d")
        assert "✓ lines" in run(project.path, "--config", str(config)).stdout
