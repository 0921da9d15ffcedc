"""Which lines lack a security fix, and who may know."""

import json
from unittest.mock import patch

import pytest

from tests.openings import opening
from tests.report.signing_in import submitted
from tests.test_deadlines import at, promotions
from tests.test_notes import SHIP, merge_internal, release, texts, undo
from tests.test_release import check, digest, page, reasons
from tests.world import REPO, STAGING_8, STAGING_9, cli

TITLE, FILES = "Check the length (CVE-2027-0001)", {"auth": "safe\n"}


def exposed(world):
    return [(entry.fix, entry.backport.version) for entry in world.board().exposed]


def secure(world):
    fix = world.fix(FILES, TITLE)
    world.rm.label(fix, "security")
    return fix


@opening
def on_nine(world):
    """A security fix that has shipped on 9.0 alone."""
    fix = secure(world)
    world.author.merge(world.backport(fix, STAGING_9))
    world.rm.merge(world.rm.open_pr(STAGING_9, "release/9.0", "Ship it"), "merge")
    world.rm.tag("v9.0.1", "release/9.0")
    world.run()
    return fix


def test_private_views_name_the_line_until_somebody_declines(world, on_nine):
    world.lose_database()
    world.run()
    with patch("bot.cli.status.system_clock", world.clock):
        status, as_json = cli(world, "status").stdout, cli(world, "status", "--json").stdout
    for text in (digest(world), status):
        assert f"Lacking a security fix (1)\n  - {REPO}#{on_nine} [8.0] {TITLE}" in text
    assert [each["line"] for each in json.loads(as_json)["security"]] == ["8.0"]
    assert "1 security gap" in page(world)
    assert "Nobody has asked for it on 8.0" in page(world, "/security")
    assert (reasons(world), reasons(world, line="9.0")) == (["security"], [])
    hidden = check(world, "--public")
    assert (hidden.returncode, "security" in hidden.stdout) == (1, False)
    world.author.comment(on_nine, "/backport cancel 8.0 not affected")
    world.run()
    assert (reasons(world), "Lacking" in digest(world)) == ([], False)
    assert "not affected" in page(world, "/security")


@pytest.mark.parametrize("serve", ["public = true", 'url = "https://servicing.example"'])
def test_an_unprotected_page_shows_it_only_once_every_line_has_it(world, on_nine, serve):
    world.configure(top=f"[serve]\n{serve}")
    pr = world.backport(on_nine)
    world.rm.label(pr, "release-blocker")
    at(world, "2024-01-16T09:00")
    paths = "/ /backports /matrix /approvals /releases/2024-02 /api/backports /backports.csv"
    for path in (*paths.split(), "/security", f"/fix/{REPO}/{on_nine}"):
        assert [word for word in ("CVE", "security gap") if word in page(world, path)] == [], path
    assert 'state="open"' not in page(world, "/metrics")
    cli(world, "status", "--html", str(world.dir / "site"))
    assert "CVE" not in (world.dir / "site/index.html").read_text()
    world.author.merge(pr)
    world.run()
    assert "CVE" not in page(world, "/matrix")
    release(world, "v8.0.1")
    world.run()
    assert "CVE" in page(world, "/matrix")


def test_a_failure_to_backport_it_names_no_line_on_an_unprotected_page(world, on_nine):
    world.configure(top='[serve]\nurl = "https://servicing.example"')
    world.author.comment(on_nine, "/backport to 8.0")
    world.fault("POST", "pulls", "forbidden", times=5)
    world.run(failing=True)
    assert ("is failing" in page(world), "8.0-staging" in page(world)) == (True, False)


def test_under_embargo_the_private_copy_is_checked_and_never_shown(world, seed):
    world.box.add_repo("acme/internal", seed, private=True)
    world.configure('[[repos]]\nname = "acme/internal"', "[serve]\npublic = true")
    insider = world.person("author", "acme/internal")
    insider.commit("hole", FILES, TITLE, start="main")
    fix = insider.open_pr("hole", "main", TITLE)
    insider.label(fix, "security")
    insider.merge(fix)
    world.run()
    assert (reasons(world, "--repo", "internal"), reasons(world, "--repo", REPO)) == (
        ["security"],
        [],
    )
    shown = page(world) + check(world, "--public").stdout
    assert ("NO-GO" in shown, "internal" in shown, "CVE" in shown) == (True, False, False)


def test_no_promotion_or_comment_names_a_line_that_lacks_it(world):
    fix = world.fix(FILES, TITLE, "Backport to 9.0.")
    pr = world.backport(fix)
    world.rm.label(pr, "security", "release-blocker")  # on the backport alone
    for target in ("release/8.0-staging", STAGING_9):
        world.author.merge(world.propose(target))
    at(world, "2024-01-16T09:00")
    assert exposed(world) == [(fix, "8.0"), (fix, "9.0")]
    assert "9.0" not in world.summary(fix) + world.summary(pr)
    assert f"#{pr} " not in promotions(world)[0]["body"]
    world.author.merge(pr)
    world.rm.comment(pr, "/servicing exception it matters")
    world.run()
    assert "CVE" not in world.pulls("release/9.0")[0]["body"]
    assert "security" in reasons(world, line="9.0")


@pytest.mark.parametrize("when", ["2024-01-10T09:00", "2024-01-16T09:00"])
def test_nothing_public_says_that_it_was_reverted(world, when):
    world.configure(top="[serve]\npublic = true")
    pr = world.backport(secure(world))
    for number in (pr, world.propose(STAGING_8)):
        world.author.merge(number)
    at(world, when)
    revert = undo(world, pr)
    at(world, "2024-01-17T09:00")
    assert "evert" not in promotions(world)[0]["body"]
    for path in ("/api/backports", "/matrix", "/releases/2024-02", f"/fix/{REPO}/{revert}"):
        assert "CVE" not in page(world, path), path
    assert "security" in reasons(world)


def test_a_label_that_comes_late_or_is_newly_configured_counts(world):
    fix = world.fix(FILES, TITLE, "We should backport this to 8.0.")
    world.run()
    assert "8.0" in world.summary(fix)
    world.rm.label(fix, "vulnerability")
    world.author.merge(world.backport(fix, STAGING_9))
    world.run()
    world.configure('labels.security = "Vulnerability"')
    world.run()
    assert (exposed(world), "8.0" in world.summary(fix)) == ([(fix, "8.0")], False)
    world.assert_quiet()


def test_a_fix_from_before_the_first_import_is_covered(fresh):
    fix = secure(fresh)
    fresh.clock.advance(days=30)
    fresh.run()
    assert (exposed(fresh), fresh.writes()) == ([(fix, "8.0"), (fix, "9.0")], [])


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_a_fix_in_a_merge_from_an_internal_branch_counts_as_shipped(world, method):
    at(world, "2024-02-13T08:00")
    merge = merge_internal(world, FILES, "Merged PR 41: Fix CVE-2027-0001", method)
    world.run()
    world.rm.tag("v8.0.1", SHIP)
    world.run()
    assert (world.row(merge)["tag"], world.row(merge)["release"]) == ("v8.0.1", "2024-02")
    assert "- Merged PR 41: Fix CVE-2027-0001 (" in cli(world, "notes", "--line", "8.0").stdout
    assert "v8.0.1" in cli(world, "where", "cve-2027-0001").stdout
    assert world.said(merge) == []
    world.clock.advance(minutes=5)
    fix = secure(world)  # the embargo is over
    world.run()
    assert (exposed(world), world.row(fix, SHIP)["tag"]) == ([(fix, "9.0")], "v8.0.1")
    assert cli(world, "notes", "--line", "8.0").stdout.count("CVE") == 1
    assert texts(world, "v8.0.1") == [(TITLE, "security")]
    merge_internal(world, FILES, "Merged PR 42: Harden", method, "release/9.0")
    world.run()
    assert (exposed(world), reasons(world, line="9.0")) == ([], [])


@pytest.mark.parametrize("labelled", ["fix", "backport"])
def test_a_public_page_does_not_name_a_security_prerequisite(world, labelled):
    world.configure(top="[serve]\npublic = true")
    secret, other = (world.fix({"src/token.cs": content}) for content in ("safe\n", "better\n"))
    pr = world.backport(secret)
    world.rm.label(secret if labelled == "fix" else pr, "security")
    world.author.comment(other, "/backport to 8.0")
    world.run()
    assert "prerequisite" in world.blockers(other)
    assert "builds on" not in page(world) + "".join(world.said(other))


def test_a_public_page_does_not_name_a_security_companion(world):
    world.configure(top="[serve]\npublic = true")
    secret = secure(world)
    pr, other = world.backport(secret), world.fix(body=f"Depends on #{secret}")
    assert f"#{pr}," in world.blockers(world.backport(other))["companion"]["text"]
    for path in ("/", "/api/backports", "/backports.csv", f"/fix/{REPO}/{other}"):
        shown = page(world, path)
        assert "has not merged" in shown
        assert [word for word in ("CVE", f"#{pr}", f"pull/{pr}") if word in shown] == [], path


def test_no_promotion_warns_that_a_security_companion_is_missing(world):
    secret = secure(world)
    pr = world.backport(secret)
    world.author.merge(world.backport(world.fix(body=f"Depends on #{secret}")))
    at(world, "2024-01-16T09:00")
    assert "companion" in reasons(world)
    assert f"#{pr}" not in promotions(world)[0]["body"] + check(world, "--public").stdout


def test_the_approvers_queue_names_no_line_for_a_security_fix(world):
    (_, first), (fix, pr) = submitted(world, "8.0"), submitted(world, "8.0", title=TITLE)
    world.rm.label(fix, "security")
    at(world, "2024-01-12T18:00")
    (queue,) = world.notices(first, "wait for an approver")
    assert f"- #{pr}\n" in queue and "CVE" not in queue


def test_a_fix_that_shares_its_pr_is_hidden_only_as_long_as_the_security_fix(world, on_nine):
    world.configure(top="[serve]\npublic = true")
    other = world.fix(title="Mend the lexer")
    world.author.merge(world.port(on_nine, other))
    world.run()
    assert "lexer" not in page(world, "/matrix") + page(world, f"/fix/{REPO}/{other}")
    release(world, "v8.0.1")
    world.run()
    assert "lexer" in page(world, "/matrix") and "lexer" in page(world, f"/fix/{REPO}/{other}")


def test_no_issue_is_told_when_only_the_backport_has_the_label(world):
    world.configure(repo="tell_issues = true")
    issue = world.visitor.request("POST", "issues", {"title": "Crash"}).json()["number"]
    pr = world.backport(world.fix(FILES, TITLE, f"Fixes #{issue}"))
    world.rm.label(pr, "security")
    world.author.merge(pr)
    release(world, "v8.0.1")
    world.run()
    assert (world.row(pr)["state"], world.said(issue)) == ("shipped", [])


def test_each_fix_of_a_batch_is_named_for_its_own_reason(world):
    plain, secret = world.fix(title="Plain"), secure(world)
    batch = world.port(plain, secret)
    world.run()
    assert f"security: #{secret} `{TITLE}` is a security fix" in check(world).stdout
    world.author.merge(batch)
    world.run()
    said = check(world, line="9.0").stdout
    assert f"older-line: #{plain} `Plain` ships" in said and said.count(TITLE) == 1
