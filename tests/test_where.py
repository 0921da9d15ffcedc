"""Where a fix is, for somebody who has only an issue or a tracker id."""

import json

import pytest

from tests.test_meetings import answer, issue
from tests.test_pushed import PDB, land
from tests.world import STAGING_8, STAGING_9, cli


def found(world, query):
    return [fix["pr"] for fix in json.loads(cli(world, "where", query, "--json").stdout)["fixes"]]


def test_an_issue_leads_to_the_tags_that_hold_its_fix(world):
    report, other = issue(world, "A crash", world.visitor), issue(world)
    world.admin.close(world.propose(body=f"Fixes #{report}"))
    fix = world.fix(body=f"Fixes #{report}")
    assert found(world, str(report)) == [fix]  # before the bot has seen either
    world.author.merge(world.backport(fix))
    world.rm.tag("v8.0.2", STAGING_8)
    world.visitor.comment(report, "/backport status")
    world.visitor.comment(other, f"/backport status #{report}")
    world.dev.comment(fix, f"/backport status {world.pull(fix)['merge_commit_sha']}")
    world.run()
    for place in (report, other, fix):
        assert "`release/8.0`: shipped in `v8.0.2`" in answer(world, place)
    assert found(world, f"https://github.com/{world.repo}/issues/{report}") == [fix]
    assert "no fix matches" in cli(world, "where", str(other)).stderr
    world.lose_database()
    world.assert_quiet()


@pytest.mark.parametrize(
    ("described", "committed"),
    [("", "Fixes #{0}"), ("", "fixes: {1}/issues/{0}"), ("Fixes #{0}", "")],
)
def test_an_issue_leads_to_a_fix_that_a_script_landed(world, described, committed):
    report, other = issue(world, "A crash", world.visitor), issue(world)
    fix = world.propose(files=PDB, body=described.format(report))
    closing = committed.format(report, f"{world.url}/{world.repo}")
    aside = f"See #{other}. Fixes #{other}0, fixes acme/sdk#{other}."
    land(world, fix, f"Mend CVE-2027-0001\n\n{aside}\n{closing}\nPR-URL: {{url}}")
    world.admin.close(fix)
    assert found(world, str(report)) == found(world, "CVE-2027-0001") == [fix]
    assert "no fix matches" in cli(world, "where", str(other)).stderr
    world.visitor.comment(report, "/backport status")
    world.run()
    assert f"`main`: merged (#{fix})" in answer(world, report)


def test_an_issue_leads_to_a_fix_that_began_on_a_line(world):
    """GitHub heeds closing keywords only on the way into the default branch."""
    report = issue(world, "A crash", world.visitor)
    fix = world.propose(STAGING_8, body=f"Fixes #{report}")
    world.author.merge(fix, "rebase")
    world.visitor.comment(report, "/backport status")
    world.run()
    assert f"`{STAGING_8}`: merged (#{fix})" in answer(world, report)
    assert found(world, str(report)) == [fix]


@pytest.mark.parametrize("name", ["CVE-2027-0001", "GHSA-cfgh-jmpq-rvwx", "JDK-8301234"])
def test_a_tracker_id_leads_to_its_fix(world, name):
    world.fix(title=f"Another ({name}1)")
    fix = world.fix(title=f"Check the length ({name})")
    assert found(world, name) == [fix]  # from git alone
    world.run()
    assert found(world, name.lower()) == [fix]


def test_a_tracker_id_may_be_on_the_issue_alone(world):
    report = issue(world, "CVE-2027-0001: an overflow")
    fix = world.fix(body=f"Fixes #{report}")
    world.run()
    assert found(world, "CVE-2027-0001") == [fix]


@pytest.mark.parametrize("how", ["direct", "squash", "merge", "rebase"])
def test_a_fix_that_was_reverted_on_the_mainline_says_so(world, how):
    fix = world.fix(files={"src/new.cs": "one\ntwo\nthree\n"}, title="Add it")
    world.backport(fix)
    if how == "direct":
        message = f'Revert "Add it"\n\nThis reverts commit {world.tip("main")}.'
        world.rm.commit("main", {"src/new.cs": None}, message)
    else:
        body = f"Reverts {world.repo}#{fix}"
        world.rm.merge(world.propose("main", {"src/new.cs": None}, 'Revert "Add it"', body), how)
    world.author.comment(fix, "/backport cancel 8.0 it was wrong")
    world.run()
    _, on_main, on_line = cli(world, "where", str(fix)).stdout.splitlines()
    assert "dropped: reverted in " in on_main
    assert "dropped: cancelled by author: it was wrong" in on_line


def test_a_fix_that_was_closed_says_so(world):
    fix = world.propose()
    world.author.close(fix)
    assert "closed without merging" in cli(world, "where", str(fix)).stdout.lower()


@pytest.mark.parametrize("labelled", ["fix", "backport"])
def test_no_reply_names_a_line_that_lacks_a_security_fix(world, labelled):
    report = issue(world, "A crash", world.visitor)
    fix = world.fix(body=f"Fixes #{report}")
    lacking, holding = world.backport(fix), world.backport(fix, STAGING_9)
    world.rm.label(fix if labelled == "fix" else lacking, "Security")
    world.author.merge(holding)
    world.run()
    for place in (report, fix, holding):
        world.visitor.comment(place, "/backport status")
    world.run()
    for place in (report, fix, holding):
        (said,) = world.notices(place, "@visitor")
        assert STAGING_9 in said
        assert "8.0" not in said
        assert f"#{lacking}" not in said
    assert STAGING_8 in cli(world, "where", str(fix)).stdout
