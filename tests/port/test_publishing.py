"""`port` with a token, and the bot beside it."""

import os
import re
import shlex
import shutil

import pytest

from tests.port.conftest import desk_of, git
from tests.world import STAGING_8, STAGING_9, text


@pytest.fixture
def clone(world, tmp_path, monkeypatch):
    git(tmp_path, "clone", "--quiet", "--template=", world.author.get("")["clone_url"], "clone")
    monkeypatch.setenv("GITHUB_TOKEN", "dev")
    monkeypatch.setenv("GITHUB_API_URL", world.url)
    return tmp_path / "clone"


def conflicting_fix(world):
    for branch in (STAGING_8, STAGING_9):
        world.admin.commit(branch, {"src/pdb.cs": text("pdb", {5: "old way", 20: branch})}, "Work")
    return world.fix({"src/pdb.cs": text("pdb", {5: "fixed"})}, "Fix the lines")


def resolve(clone):
    (desk_of(clone) / "src/pdb.cs").write_text(text("pdb", {5: "old way, fixed", 20: STAGING_9}))


def test_from_the_bots_offer_to_prs_that_it_links(world, bot, clone):
    fix = conflicting_fix(world)
    world.author.comment(fix, "/backport to 8.0 9.0")
    world.run()
    offers = set(re.findall(r"(?m)^servicing-bot (port .*)", "\n".join(world.said(fix))))
    (offer,) = offers
    bot(clone, *shlex.split(offer), status=1)
    assert world.pulls(STAGING_9) == []
    resolve(clone)
    said = bot(clone, "port", "--continue")

    (by_hand,), (derived,) = world.pulls(STAGING_9), world.pulls(STAGING_8)
    assert f"resolved by you: {by_hand['html_url']}\n" in said
    assert f"{derived['html_url']} (draft)" in said
    assert (by_hand["draft"], derived["draft"]) == (False, True)
    assert by_hand["title"] == f"[{STAGING_9}] Fix the lines"
    assert by_hand["body"].startswith(f"Backport of #{fix} to {STAGING_9}\n\n/cc @author @dev\n")
    assert "resolved by hand" in by_hand["body"]
    assert "## Customer Impact" in by_hand["body"]
    assert f"backport to `{STAGING_9}`, #{by_hand['number']}. Check it" in derived["body"]
    world.run()
    for pull in (by_hand, derived):
        row = world.row(fix, pull["base"]["ref"])
        assert (row["pr"], row["state"], row["owner"]) == (pull["number"], "open", "dev")
    world.assert_quiet()
    assert world.pull(derived["number"])["head"]["sha"] == derived["head"]["sha"]

    assert bot(clone, *shlex.split(offer)).count("/pull/") == 2
    assert len(world.pulls(STAGING_8) + world.pulls(STAGING_9)) == 2


def test_the_repositorys_own_wording_is_the_bots(world, bot, clone):
    own = {".github/servicing/pr_title.txt": "{{ fix.title }} for {{ line.version }}"}
    world.admin.commit("main", own, "Word it")
    world.configure(repo='sections = ["Why"]')
    fix = world.fix(title="Fix it", body="```release-note\nIt works.\n```")
    theirs = world.pull(world.backport(fix))
    bot(clone, "port", world.pull(fix)["html_url"], "--to", "9.0", "--config", world.config_file)
    (ours,) = world.pulls(STAGING_9)
    assert (theirs["title"], ours["title"]) == ("Fix it for 8.0", "Fix it for 9.0")
    assert ours["body"].replace(" @dev", "").replace("9.0", "8.0") == theirs["body"]


def test_a_draft_stays_one_when_it_is_published_later(world, bot, clone, monkeypatch):
    fix = conflicting_fix(world)
    with monkeypatch.context() as without:
        without.delenv("GITHUB_TOKEN")
        bot(clone, "port", fix, "--to", "8.0", "9.0", status=1)
        resolve(clone)
        bot(clone, "port", "--continue")
    bot(clone, "port", fix, "--to", "8.0", "9.0", "--no-push")
    assert "backport/" not in git(clone, "ls-remote", "origin")
    bot(clone, "port", fix, "--to", "8.0", "9.0")
    assert [world.pulls(base)[0]["draft"] for base in (STAGING_8, STAGING_9)] == [True, False]
    world.dev.close(world.pulls()[0]["number"])
    bot(clone, "port", fix, "--to", "8.0")
    assert [pull["draft"] for pull in world.pulls()] == [True, True]


def test_an_outsider_goes_through_a_fork(world, bot, clone, monkeypatch):
    fix = world.fix()
    monkeypatch.setenv("GITHUB_TOKEN", "visitor")
    assert "--fork REMOTE" in bot(clone, "port", fix, "--to", "8.0", status=2)
    git(clone, "remote", "add", "mine", world.visitor.fork().get("")["clone_url"])
    bot(clone, "port", "--continue", "--fork", "mine")

    # The usual layout needs no option, and an SSH address says as much as any other.
    git(clone, "remote", "rename", "origin", "upstream")
    git(clone, "config", f"url.{world.url}/.insteadOf", "git@code.example:")
    git(clone, "remote", "add", "origin", "git@code.example:visitor/runtime.git")
    bot(clone, "port", fix, "--to", "8.0", "9.0")
    world.run()
    for base in (STAGING_8, STAGING_9):
        (pull,) = world.pulls(base)
        assert pull["head"]["repo"]["full_name"] == "visitor/runtime"
        assert world.row(fix, base)["pr"] == pull["number"]


def test_an_open_pr_is_not_doubled_even_if_it_came_meanwhile(world, bot, clone):
    fix = conflicting_fix(world)
    early = world.port(fix, to=STAGING_8)
    bot(clone, "port", fix, "--to", "8.0", "9.0", status=1)
    late = world.port(fix, to=STAGING_9)
    resolve(clone)
    said = bot(clone, "port", "--continue")
    assert re.findall(r"open already: \S+/(\d+)", said) == [str(late), str(early)]
    assert "backport/" not in git(clone, "ls-remote", "origin")
    bot(clone, "port", fix, "--to", "9.0", "--insist")
    assert len(world.pulls(STAGING_9)) == 2


def test_a_lost_answer_opens_no_second_pr(world, bot, clone):
    fix = world.fix()
    world.fault("POST", "pulls", "lose-response")
    args = ("--to", "8.0", "9.0", "--config", world.config_file)
    assert "--continue" in bot(clone, "port", fix, *args, status=2)
    bot(clone, "port", "--continue")
    assert len(world.pulls(STAGING_8)) == len(world.pulls(STAGING_9)) == 1


def test_github_says_what_a_pr_landed_as(world, bot, clone):
    fix = world.propose(title="Two steps")
    world.push(fix, {"src/second.cs": "second\n"})
    assert "has not merged" in bot(clone, "port", fix, "--to", "8.0", status=2)
    assert "has no PR #999" in bot(clone, "port", "999", "--to", "8.0", status=2)
    elsewhere = "https://code.example/acme/other/pull/1"
    assert "is in acme/other" in bot(clone, "port", elsewhere, "--to", "8.0", status=2)
    last = world.author.merge(fix, "rebase")
    bot(clone, "port", fix, "--to", "8.0")
    assert world.pull(world.pulls()[0]["number"])["commits"] == 2

    assert f"one of the 2 commits of #{fix}" in bot(clone, "port", last, "--to", "9.0")
    (part,) = world.pulls(STAGING_9)
    assert part["body"].startswith(f"Backport of {last} to")


def test_prerequisites_are_named_and_linked(world, bot, clone):
    first = world.fix({"src/gc.cs": text("gc", {5: "one"})})
    fix = world.fix({"src/gc.cs": text("gc", {5: "one", 6: "two"})})
    bot(clone, "port", fix, "--to", "8.0", "--with", world.pull(first)["merge_commit_sha"])
    (pull,) = world.pulls()
    assert re.search(rf"earlier work that the fix needs: \w+ \(#{first}\)", pull["body"])
    world.run()
    assert sorted(world.row(pull["number"])["sources"]) == [first, fix]


def test_the_token_is_in_no_argument_file_or_message(world, bot, clone, tmp_path, monkeypatch):
    token = "tokenbearer"
    world.box.add_user(token, "write")
    fix, spy = world.fix(), tmp_path / "bin/git"
    spy.parent.mkdir()
    spy.write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/argv\nexec {shutil.which("git")} "$@"\n')
    spy.chmod(0o755)
    monkeypatch.setenv("GITHUB_TOKEN", token)
    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "argv"))
    monkeypatch.setenv("PATH", f"{spy.parent}:{os.environ['PATH']}")
    said = bot(clone, "port", fix, "--to", "8.0")
    assert world.pulls()[0]["user"]["login"] == token
    assert " push " in (tmp_path / "argv").read_text()
    files = [tmp_path / "argv", *filter(os.path.isfile, (clone / ".git").rglob("*"))]
    assert token not in said + "".join(file.read_text("latin-1") for file in files)

    # A helper of the person's own is asked instead, and is not given the token to keep.
    kept = tmp_path / "kept"
    kept.write_text(world.url.replace("://", "://dev:dev@") + "\n")
    git(clone, "config", "credential.helper", f"store --file={kept}")
    bot(clone, "port", fix, "--to", "9.0")
    assert token not in kept.read_text()


def test_a_configuration_that_came_with_the_clone_is_not_read(world, bot, clone, monkeypatch):
    fix = world.fix()
    monkeypatch.delenv("GITHUB_API_URL")
    shutil.copy(world.config_file, clone)
    git(clone, "add", "servicing.toml")
    assert "the token was not used" in bot(clone, "port", fix, "--to", "8.0")
    git(clone, "reset")
    assert "/pull/" in bot(clone, "port", fix, "--to", "8.0")
