"""Signed commits, by both routes. tests/faults/test_signed.py disturbs their writes."""

import subprocess
from dataclasses import replace

import pytest

from bot.git import sshkey
from bot.git.authorship import is_own, mark
from bot.git.objects import Commit
from bot.git.repository import Identity
from bot.github.gitdata import GitData, Made
from tests.test_deadlines import carried, promotions
from tests.world import STAGING_8, STAGING_9, as_app, text, with_key

UNPROTECTED = dict.fromkeys(
    ("enforce_admins", "required_pull_request_reviews", "required_status_checks", "restrictions")
)


def head_of(world, number):
    return world.author.get(f"git/commits/{world.pull(number)['head']['sha']}")


def is_verified(world, number):
    commits = world.author.get(f"pulls/{number}/commits")
    return all(commit["commit"]["verification"]["verified"] for commit in commits)


def odd_fix(world):
    """Every mode, a swap of file and folder each way, and contents that only a merge gives."""

    def latin(changes=None):
        return b"caf\xe9\r\n" + text("latin", changes).encode()

    shared = {"latin": latin(), "was/folder": "x", "was-file": "x"}
    world.dev.commit("main", shared, "Prepare")
    moved = {"latin": latin({1: "release"}), "src/pdb.cs": text("pdb", {1: "né"})}
    world.dev.commit(STAGING_8, shared | moved, "Diverge")
    files = {"latin": latin({20: "fixed"}), "src/pdb.cs": text("pdb", {20: "fixed"}), "empty": ""}
    files |= {"src/gc.cs": None, "was/folder": None, "was": "y", "was-file/now": "y"}
    world.author.commit("odd", files, "Fix", start="main")
    git = world.author.git
    blob = git("rev-parse", "HEAD:was")
    for entry in (f"100755,{blob},run", f"120000,{blob},link", f"160000,{'1' * 40},module"):
        git("update-index", "--add", "--cacheinfo", entry)
    git("commit", "--amend", "-m", "Fix\n\nReviewed-by: rm <rm@example.com>")
    git("push", "--force", "origin", "HEAD:refs/heads/odd")
    fix = world.author.open_pr("odd", "main", "Fix")
    return fix, world.author.merge(fix, "rebase")


@pytest.mark.parametrize("route", [as_app, with_key])
def test_a_signed_backport_is_opened_and_refreshed(world, route):
    route(world)
    world.configure("dco = true")
    fix, landed = odd_fix(world)
    world.author.git("checkout", "--force", "--detach", f"origin/{STAGING_8}")
    world.author.git("cherry-pick", landed)
    expected = world.author.git("rev-parse", "HEAD^{tree}")
    world.admin.add_ruleset("required_signatures", include="backport/**/*")
    world.author.comment(fix, "/backport to 8.0")
    before = world.writes()
    assert world.run(dry_run=True).tasks and world.writes() == before
    world.run()
    pr = world.row(fix)["pr"]
    head = head_of(world, pr)
    assert is_verified(world, pr) and head["tree"]["sha"] == expected
    trailers = head["message"].split("\n\n")[-1].splitlines()
    assert trailers[:2] == [
        "Reviewed-by: rm <rm@example.com>",
        f"(cherry picked from commit {landed})",
    ]
    credit = "Co-authored-by: author <author@users.noreply.github.com>"
    assert credit in trailers if route is as_app else head["author"]["name"] == "author"
    assert trailers[-1].startswith("Signed-off-by: servicing")
    world.assert_quiet()

    tip = world.author.merge(world.propose(STAGING_8))
    world.author.comment(fix, "/backport to 8.0")
    world.run()
    assert is_verified(world, pr) and head_of(world, pr)["parents"][0]["sha"] == tip
    world.lose_database()
    world.author.comment(fix, "/backport to 8.0")
    refreshed = head_of(world, pr)
    world.run()
    assert head_of(world, pr) == refreshed


def test_two_lines_at_one_tip_get_a_head_each(world):
    as_app(world)
    world.configure("sign_commits = true")
    world.author.comment(world.fix(), "/backport to 8.0 9.0")
    world.run()
    (one,), (other,) = world.pulls(STAGING_8), world.pulls(STAGING_9)
    assert one["head"]["sha"] != other["head"]["sha"] and is_verified(world, one["number"])
    made = [
        write["path"].rpartition("/")[2] for write in world.writes() if "/git/" in write["path"]
    ]
    assert made == ["trees", "commits"] * 2


def test_a_sign_off_needs_no_signature(world):
    world.configure("dco = true")
    head = head_of(world, world.backport())
    assert (
        head["message"]
        .strip()
        .endswith("Signed-off-by: {name} <{email}>".format(**head["committer"]))
    )
    world.assert_quiet()


def test_a_bot_that_cannot_sign_says_so_until_it_is_mended(world, ported):
    fix, pr = ported
    path = f"branches/{STAGING_8}/protection"
    assert world.admin.request("PUT", path, UNPROTECTED).ok
    assert world.admin.request("POST", f"{path}/required_signatures").ok
    later = world.fix()
    world.run(failing=True)
    world.author.comment(later, "/backport to 8.0")
    world.run(failing=True)
    assert all(f"set {sshkey.VARIABLE}" in world.summary(number) for number in (fix, later))
    assert len(world.pulls()) == 1
    with_key(world)
    world.lose_database()
    world.run()
    assert is_verified(world, pr) and is_verified(world, world.row(later)["pr"])
    assert sshkey.VARIABLE not in world.summary(fix)
    world.assert_quiet()


@pytest.mark.parametrize(
    ("call", "answer", "words"),
    [("tree", "1" * 40, "did not reproduce"), ("commit", Made("1" * 40, "unsigned"), "not sign")],
)
def test_nothing_is_pushed_that_github_got_wrong(world, monkeypatch, call, answer, words):
    as_app(world)
    world.configure("sign_commits = true")
    monkeypatch.setattr(GitData, call, lambda *_: answer)
    fix = world.fix()
    world.author.comment(fix, "/backport to 8.0")
    world.run(failing=True)
    before = world.writes()
    world.run(failing=True)
    assert words in world.summary(fix) and world.writes() == before
    assert not [b for b in world.author.get("branches") if b["name"].startswith("backport/")]


@pytest.mark.parametrize("route", [as_app, with_key])
def test_a_promotions_exceptions_are_signed_once(fresh, route):
    world = fresh
    route(world)
    world.admin.add_ruleset("required_signatures", include="release/8.0")
    world.run()
    prs = [world.propose(STAGING_8, {name: "x\n"}) for name in ("late", "one", "two", "three")]
    world.clock.set("2024-01-15T17:00-08:00")
    for pr in prs:
        world.author.merge(pr)

    def grant(pr):
        world.rm.comment(pr, "/servicing exception it matters")
        world.run()
        world.assert_quiet()
        (promotion,) = promotions(world, "open")
        assert is_verified(world, promotion["number"])
        return promotion

    first, both = grant(prs[1]), grant(prs[2])
    assert head_of(world, both["number"])["parents"][0]["sha"] == first["head"]["sha"]
    world.rm.merge(both["number"], "merge")
    world.rm.request("DELETE", f"git/refs/heads/{both['head']['ref']}")
    world.lose_database()
    world.run()
    assert promotions(world, "open") == []
    assert carried(world, grant(prs[3])) == {"three"}


APP, GITHUB, PERSON = b"app[bot] <1+app[bot]@x> 1", b"GitHub <noreply@github.com> 1", b"p <p@x> 1"


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, True),
        ({"author": PERSON, "committer": b"servicing-bot <1+bot@x> 1"}, True),  # by its key
        ({"committer": PERSON}, False),  # amended, or rebased
        ({"author": PERSON}, False),  # edited on the web
        ({"tree": "b" * 40}, False),  # squashed with a person's work
        ({"parents": ("1", "2")}, False),
        ({"signed": False}, False),
        ({"message": b"Fix"}, False),
    ],
)
def test_whose_commit_it_is(changes, expected):
    message = f"Fix\n\n{mark('backport/x', 'a' * 40)}".encode()
    commit = replace(Commit("0", "a" * 40, ("1",), APP, GITHUB, None, message, True), **changes)
    assert is_own(commit, Identity("servicing-bot", "bot@x", "app[bot]")) == expected


def test_a_key_that_cannot_be_used_is_never_quoted(tmp_path):
    locked = tmp_path / "locked"
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-a1", "-N", "words", "-f", locked], check=True)
    for given in (str(locked), f"{locked}.pub", str(tmp_path / "absent"), locked.read_text()):
        with pytest.raises(sshkey.CannotSign, match=sshkey.VARIABLE) as refusal:
            sshkey.public_half(given)
        assert given not in str(refusal.value)
