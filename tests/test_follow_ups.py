"""A backport whose fix was corrected later. 2024-02 closes on 15 January."""

import json

import pytest

from tests.test_deadlines import at, promotions
from tests.test_pushed import land
from tests.test_release import check, digest, page, promote
from tests.test_watching import accept, states
from tests.world import STAGING_8, text

FAULTY, CORRECTED = ({"src/gc.cs": text("gc", {5: line})} for line in ("faulty", "corrected"))


def warnings(world, *more):
    (release,) = json.loads(check(world, "--json", *more).stdout)["releases"]
    return [each["text"] for each in release["warnings"]]


def gaps(world):
    return [(gap.fix, gap.version, gap.kind) for _, gap in world.board().gaps if gap.corrects]


def merge(world, pr):
    world.make_ready(pr)
    world.author.merge(pr)
    world.run()


@pytest.fixture
def first(world):
    fix = world.fix(FAULTY, "Collect sooner")
    world.author.comment(fix, "/backport cancel 9.0 it collects otherwise")
    merge(world, world.backport(fix))
    return fix


def test_a_follow_up_is_suggested_and_warned_of_until_it_is_in(world, first):
    second = world.fix(CORRECTED, "Collect safely")
    world.run()
    assert states(world, second) == {STAGING_8: "suggested"}
    assert f"It seems to correct #{first}, which was backported" in world.summary(second)
    assert gaps(world) == [(second, "8.0", "follow-up")]
    assert "corrects a backport" in page(world, "/matrix")
    assert "New gaps" not in digest(world)
    assert warnings(world) == [
        f"#{second} `Collect safely` seems to correct #{first}, which 8.0 would ship without it. "
        f"Backport it, or comment `/backport cancel 8.0 REASON` on #{second}."
    ]
    world.lose_database()
    world.assert_quiet()
    accept(world, second)
    pr = world.row(second)["pr"]
    assert gaps(world) == [] and f"Its backport, #{pr}, has not merged." in warnings(world)[0]
    merge(world, pr)
    assert warnings(world) == []


def test_a_follow_up_that_a_script_pushed_is_suggested_on_its_pr(world, first):
    second = world.propose(files=CORRECTED)
    land(world, second, "Collect safely\n\nCloses #{n}", CORRECTED)
    world.admin.close(second)
    world.run()
    assert gaps(world) == [(second, "8.0", "follow-up")]
    assert states(world, second) == {STAGING_8: "suggested"}


def test_the_promotion_warns_but_the_release_may_go(world, first):
    at(world, "2024-01-16T09:00")
    second = world.fix(CORRECTED)
    world.run()
    assert f"seems to correct #{first}" in promotions(world)[0]["body"]
    world.lose_database()
    world.assert_quiet()
    promote(world)
    done = check(world)
    assert done.returncode == 0 and f"  - warning, follow-up: #{second} " in done.stdout


def test_cancel_declines_it_everywhere(world, first):
    second = world.fix(CORRECTED)
    at(world, "2024-01-16T09:00")
    world.author.comment(second, "/backport cancel 8.0 only a matter of style")
    world.run()
    assert (states(world, second), gaps(world), warnings(world)) == ({STAGING_8: "dropped"}, [], [])
    assert "seems to correct" not in promotions(world)[0]["body"]


def test_a_follow_up_that_merges_too_late_needs_an_exception(world, first):
    second = world.fix(CORRECTED)
    at(world, "2024-01-16T09:00")
    pr = world.backport(second)
    merge(world, pr)
    assert f"needs `/servicing exception` on #{pr}" in promotions(world)[0]["body"]
    world.rm.comment(pr, "/servicing exception it corrects this release")
    world.run()
    assert warnings(world) == []


@pytest.mark.parametrize("method", ["squash", "rebase"])
def test_a_later_backport_wakes_the_follow_up(world, method):
    first = world.propose("main", FAULTY)
    world.author.merge(first, method)
    second = world.propose("main", CORRECTED)
    world.author.merge(second, method)
    pr = world.backport(first)
    assert states(world, second) == {}
    merge(world, pr)
    assert f"It seems to correct #{first}," in world.row(second)["note"]


@pytest.mark.parametrize("labelled", ["first", "second"])
def test_nothing_public_tells_of_a_security_fix_without_its_correction(world, first, labelled):
    world.configure(top="[serve]\npublic = true")
    second = world.fix(CORRECTED, "Collect safely")
    world.rm.label({"first": first, "second": second}[labelled], "security")
    at(world, "2024-01-16T09:00")
    assert world.said(second) == []
    public = promotions(world)[0]["body"], check(world, "--public").stdout, page(world, "/matrix")
    assert not any("Collect safely" in each for each in (*public, page(world)))
    assert "Collect safely" in check(world).stdout


@pytest.mark.parametrize("rebuilt", [False, True])
def test_the_label_on_the_backport_keeps_its_correction_as_quiet(world, first, rebuilt):
    world.rm.label(world.row(first)["pr"], "security")
    second = world.fix(CORRECTED, "Collect safely")
    if rebuilt:
        world.lose_database()
    at(world, "2024-01-16T09:00")
    assert world.said(second) == []
    assert "Collect safely" not in promotions(world)[0]["body"] + check(world, "--public").stdout
