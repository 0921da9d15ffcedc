"""A fix's page and the search, after what people really do."""

import re
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from bot.store.store import Store
from tests.report.conftest import served
from tests.report.test_page import in_order, words
from tests.test_notes import SHIP, release, undo
from tests.test_release import page
from tests.world import REPO, STAGING_8, STAGING_9


@contextmanager
def searching(world):
    """Gives the fixes that a search links to."""
    with Store(world.config) as store:
        sample = SimpleNamespace(store=store, config=world.config, clock=world.clock)
        with served(sample) as site:

            def search(words, view="backports"):
                found = site.get(view, params={"q": words}).text.partition('id="results"')[2]
                return {int(number) for number in re.findall(rf"fix/{REPO}/(\d+)", found)}

            yield search


def read(world, number):
    return words(page(world, f"/fix/{REPO}/{number}").partition("<main")[2])


def timeline(world, number):
    return read(world, number).partition("Timeline")[2]


def later(world):
    world.clock.advance(minutes=5)
    world.run()


def undo_on_main(world, commit):
    world.rm.git("fetch", "origin")
    world.rm.git("switch", "-C", "undo", "origin/main")
    world.rm.git("revert", "--no-edit", commit)
    world.rm.git("push", "origin", "undo:main")
    later(world)
    return world.tip("main")


def test_a_fix_that_is_only_on_the_mainline_has_a_page(world):
    fix, unmerged = world.fix(title="Mend the lexer"), world.propose()
    world.run()
    assert in_order(read(world, fix), "Mend the lexer", "Merged main", "9.0", "Not asked for")
    assert in_order(timeline(world, fix), "main PR opened by author", "main Merged by author")
    assert "It has not merged" in read(world, unmerged)


def test_a_line_has_what_merged_before_it_was_cut(world, pr):
    (followed,), before = world.row(pr)["sources"], world.fix()
    world.run()
    for name in ("release/10.0", "release/10.0-staging"):
        world.rm.branch(name, "main")
    world.clock.advance(minutes=5)
    after = world.fix()
    later(world)
    assert in_order(read(world, before), "10.0", "cut after the fix merged", "9.0", "Not asked")
    assert in_order(read(world, followed), "Merged 10.0", "Already there", "Blocked 8.0")
    assert "cut after" not in read(world, after)


def test_a_fix_that_began_on_a_line_shows_the_mainline_too(world):
    fix = world.propose(STAGING_8)
    world.author.merge(fix)
    world.run()
    assert in_order(read(world, fix), "Gap main", "Merged 8.0", "The fix began here")
    world.author.comment(fix, "/backport to main")
    later(world)
    pr = world.pulls("main", "open")[0]["number"]
    assert in_order(read(world, pr), f"{REPO}#{fix}", f"main main {REPO}#{pr}", "Merged 8.0")
    assert f"#{pr}<" in page(world, "/matrix")


def test_the_timeline_has_every_decision_even_between_two_passes(world, pr):
    def step(act, *arguments):
        world.clock.advance(minutes=1)
        act(pr, *arguments)

    step(world.rm.comment, "/servicing reject no customer")
    step(world.rm.label, "Servicing-approved")
    later(world)
    step(world.push, {"more.txt": "x\n"})
    later(world)
    step(world.admin.comment, "/servicing approve")
    later(world)
    step(world.admin.unlabel, "Servicing-approved")
    later(world)
    step(world.admin.label, "Servicing-approved")
    step(world.rm.comment, "/servicing approve")
    step(world.admin.merge)
    later(world)
    assert in_order(
        timeline(world, pr),
        "Rejected by rm: no customer",
        "Approved by rm",
        "Approval withdrawn : a push changed what was approved",
        "Approved by admin",
        "Approval withdrawn by admin",
        "Label added by admin: Servicing-approved",
        "Approved by rm",
        "8.0 Merged by admin",
    )
    assert timeline(world, pr).count("Label") == 1


def test_a_deferred_backport_is_not_at_risk_in_any_view(world, pr):
    world.rm.comment(pr, "/servicing defer 2024-03")
    world.run()
    assert "0 at risk 1 deferred to it" in words(page(world, "/releases/2024-03"))
    assert "at risk" not in words(page(world, "/releases"))
    assert "nothing at risk" in words(page(world))


def test_a_tag_has_its_own_date_and_is_forgotten_once_deleted(world, pr):
    world.author.merge(pr)
    world.rm.merge(world.rm.open_pr(STAGING_8, SHIP, "Ship it"), "merge")
    world.clock.set("2024-02-13T10:00-08:00")
    shipped = world.tip(SHIP)
    world.rm.git("fetch", "origin")
    world.rm.git("tag", "--annotate", "--message=Out", "v8.0.1", shipped)
    world.rm.git("push", "origin", "v8.0.1")
    world.clock.advance(days=3)
    world.run()
    assert "Shipped in v8.0.1 . That tag is dated Tue 13 Feb 2024, 10:00 PST" in read(world, pr)
    assert "Tue 13 Feb 2024, 10:00 PST 8.0 Shipped : v8.0.1" in timeline(world, pr)
    assert world.rm.request("DELETE", "git/refs/tags/v8.0.1").ok
    later(world)
    assert "v8.0.1" not in read(world, pr)


def test_reverts_show_on_the_line_and_where_the_fix_began(world, pr):
    (fix,) = world.row(pr)["sources"]
    world.author.merge(pr)
    release(world, "v8.0.1")
    revert = undo(world, pr)
    later(world)
    assert in_order(read(world, fix), "Shipped 8.0", "Reverted", "Timeline", "8.0 Reverted")
    undo(world, revert)
    world.backport(fix, STAGING_9)
    undo_on_main(world, world.pull(fix)["merge_commit_sha"])
    assert in_order(read(world, fix), "main Reverted", "Reverted in", "Timeline", "main Reverted")
    assert "(the line has the fix again)" in timeline(world, fix)


@pytest.mark.parametrize("shipped", [True, False])
def test_a_revert_on_the_mainline_shows_for_a_fix_that_was_asleep(world, shipped):
    fix = world.fix()
    if shipped:
        world.author.merge(world.backport(fix))
        release(world, "v8.0.1")
    later(world)
    written = world.writes()
    revert = undo_on_main(world, world.pull(fix)["merge_commit_sha"])
    assert f"Reverted in {revert[:12]}" in read(world, fix)
    world.lose_database()
    world.run()
    assert f"Reverted in {revert[:12]}" in read(world, fix)
    undo_on_main(world, revert)
    assert ("Reverted" in read(world, fix), world.writes()) == (False, written)


def test_a_fix_that_was_picked_by_hand_shows_on_its_line(world):
    fix = world.fix()
    world.run()
    world.rm.git("switch", "-C", "pick", f"origin/{STAGING_9}")
    world.rm.git("cherry-pick", "-x", world.pull(fix)["merge_commit_sha"])
    world.rm.git("push", "origin", f"pick:{STAGING_9}")
    later(world)
    assert in_order(read(world, fix), "Merged 9.0", "cherry-picked from it", "8.0", "Not asked")


@pytest.mark.parametrize("backported", [True, False])
def test_search_finds_a_fix_by_what_people_have_in_hand(world, backported):
    issue = world.visitor.request("POST", "issues", {"title": "A crash"}).json()
    fix = world.fix(title="Mend the lexer (CVE-2024-12345)", body=f"Fixes #{issue['number']}")
    world.backport(world.fix(title="Another matter"))
    commit = world.pull(fix)["merge_commit_sha"]
    typed = [f"#{fix}", f"issue {issue['number']}", issue["html_url"], commit[:8], "cve-2024-12345"]
    typed += [f"{world.pull(fix)['html_url']}#issuecomment-1", '"the lexer"', "lexers"]
    if backported:
        closed = world.port(fix)
        world.author.close(closed)
        later(world)
        pr = world.backport(fix)
        typed += [f"#{closed}", f"#{pr}", world.author.merge(pr)]
        release(world, "v8.0.1")
    later(world)
    with searching(world) as search:
        assert {each: search(each) for each in typed} == {each: {fix} for each in typed}
        assert (search("lexer", ""), search('"lexer the"')) == ({fix}, set())


@pytest.mark.parametrize("labelled", ["fix", "unmerged fix", "backport"])
def test_a_public_page_neither_finds_nor_shows_a_security_fix(world, labelled):
    fix = (world.propose if labelled == "unmerged fix" else world.fix)(title="Check the length")
    number = world.backport(fix) if labelled == "backport" else fix
    world.rm.label(number, "security")
    later(world)
    assert in_order(read(world, number), "Check the length", "9.0")
    world.configure(top="[serve]\npublic = true")
    assert "is no fix or backport that the bot follows" in read(world, number)
    with searching(world) as search:
        assert search("length") == search(f"#{fix}") == set()


def test_an_approval_is_told_once(world, pr):
    world.rm.comment(pr, "/servicing approve")
    later(world)
    assert [moment.kind for moment in world.board().entries[0].backport.decisions] == ["approved"]
    assert timeline(world, pr).count("Approved by rm") == 1


def test_the_matrix_does_not_say_that_the_mainline_lacks_its_own_fix(world, pr):
    world.author.merge(world.propose(STAGING_8, title="Made on a line"))
    world.run()
    rows = map(words, page(world, "/matrix").split("<tr>")[2:])
    assert [("Made on a line" in row, "Began here" in row) for row in rows] == [
        (False, True),
        (True, False),
    ]


def test_a_line_that_lacks_a_security_fix_is_shown_once(world):
    fix = world.propose(STAGING_9)
    world.rm.label(fix, "security")
    world.author.merge(fix)
    world.run()
    assert re.findall(r"Gap (\S+)", read(world, fix)) == ["main", "8.0"]
