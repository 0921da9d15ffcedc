"""`port` at a terminal, without GitHub."""

import re
import shutil
import subprocess

import pytest

from bot.port.remotes import read_address
from bot.port.session import Records
from tests.git.project import numbered
from tests.port.conftest import desk_of, git


def branch(version):
    return f"backport/pr-12-to-release/{version}"


def branches(clone):
    return git(clone, "branch", "--list", "backport*", "--format=%(refname:short)").split()


def resolve(clone, version="2.0"):
    (desk_of(clone) / "code.txt").write_text(numbered(l5="old way, fixed", l30=version))


def hook(clone, name, script):
    file = clone / ".git/hooks" / name
    file.parent.mkdir(exist_ok=True)
    file.write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)
    return file


@pytest.fixture
def stopped(bot, clone):
    bot(clone, "port", "12", "--to", "2.0", status=1)
    return desk_of(clone)


def test_one_resolution_serves_every_line_and_the_checkout_is_untouched(bot, clone, origin):
    (clone / "code.txt").write_text("staged\n")
    git(clone, "add", "code.txt")
    (clone / "code.txt").write_text("not staged\n")

    def checkout():
        return git(clone, "status", "-sb"), git(clone, "diff", "HEAD"), git(clone, "diff")

    before = checkout()
    said = bot(clone / "docs", "port", "12", "--to", "1.0", "3.0,2.0", status=1)
    assert "resolve  code.txt:5" in said
    assert f"cd {desk_of(clone)}\n  servicing-bot port --continue" in said
    assert branches(clone) == [branch("3.0")]

    resolve(clone)  # and stages nothing
    said = bot(desk_of(clone) / "docs", "port", "--continue")
    assert "adapted from release/2.0" in said
    assert "set GITHUB_TOKEN" in said
    assert f"cd {clone}\n" in said
    for version in ("1.0", "2.0"):
        wanted = numbered(l5="old way, fixed", l30=version)
        assert git(clone, "show", f"{branch(version)}:code.txt") + "\n" == wanted
    for name in branches(clone):
        assert git(clone, "log", "-1", "--format=%an %cn", name) == "author porter"
        message = git(clone, "log", "-1", "--format=%B", name)
        assert f"# Why\n\n(cherry picked from commit {origin.tip('main')})" in message
    assert checkout() == before
    assert not desk_of(clone).exists()
    assert len(git(clone, "worktree", "list").splitlines()) == 1
    assert "backport" not in origin.git("branch")


@pytest.mark.parametrize(
    "steps", [[], [("add", "-u")], [("commit", "-am", "Oops")]], ids=["edited", "staged", "made"]
)
def test_markers_are_never_committed(bot, clone, stopped, steps):
    for step in steps:
        git(stopped, *step)
    assert "resolve  code.txt:5" in bot(clone, "port", "--continue", status=1)
    assert branches(clone) == []
    assert bool(git(stopped, "ls-files", "--unmerged")) == (not steps)
    resolve(clone)
    bot(clone, "port", "--continue")
    assert "<<<" not in git(clone, "log", "-p", branch("2.0"))


@pytest.mark.parametrize(
    "command",
    [
        ("commit", "--no-edit"),
        ("commit", "-m", "My own words"),
        ("-c", "core.editor=true", "cherry-pick", "--continue"),
    ],
)
def test_the_person_may_commit_with_git(bot, clone, origin, stopped, command):
    resolve(clone)
    git(stopped, "add", "code.txt")
    git(stopped, *command)
    bot(stopped, "port", "--continue")
    log = git(clone, "log", "--format=%an %B", f"origin/release/2.0..{branch('2.0')}")
    assert log.startswith("author ")
    assert log.count(f"cherry picked from commit {origin.tip('main')}") == 1


@pytest.mark.parametrize("undo", [lambda desk: git(desk, "cherry-pick", "--abort"), shutil.rmtree])
def test_a_conflict_that_was_undone_comes_back(bot, clone, stopped, undo):
    undo(stopped)
    assert "its conflict again" in bot(clone, "port", "--continue", status=1)
    assert "<<<<<<<" in (stopped / "code.txt").read_text()


def test_a_work_tree_that_left_the_line_is_refused(bot, clone, stopped):
    git(stopped, "checkout", "-f", "--detach", "origin/main")
    assert "has left the line" in bot(clone, "port", "--continue", status=2)
    bot(clone, "port", "--abort")
    assert not stopped.exists()


def test_an_empty_resolution_can_only_be_skipped(bot, clone):
    bot(clone, "port", "12", "--to", "2.0", "1.0", status=1)
    git(desk_of(clone), "checkout", "--ours", "code.txt")
    assert "--skip" in bot(clone, "port", "--continue", status=2)
    said = bot(clone, "port", "--skip", status=1)
    assert "release/2.0  skipped\n  release/1.0  conflict" in said


def test_a_new_file_is_neither_lost_nor_slipped_in(bot, clone):
    bot(clone, "port", "12", "--to", "2.0", "1.0", status=1)
    resolve(clone)
    (desk_of(clone) / "helper.txt").write_text("needed\n")
    (desk_of(clone) / "code.txt.orig").write_text("a merge tool's\n")
    assert "decide   helper.txt (new" in bot(clone, "port", "--continue", status=1)
    git(desk_of(clone), "add", "helper.txt")
    bot(clone, "port", "--continue")
    for name in (branch("2.0"), branch("1.0")):
        assert git(clone, "show", "--format=", "--name-only", name) == "code.txt\nhelper.txt"


def test_it_starts_from_what_can_be_adapted(bot, clone, origin):
    origin.commit("release/2.0", {"docs/notes.txt": numbered(l10="near"), "gone.txt": "x\n"})
    origin.commit("release/2.0", {"gone.txt": None})
    origin.commit("main", {"gone.txt": "x\n", "main only.txt": "x\n"})
    files = {"docs/notes.txt": numbered(l11="told"), "gone.txt": "y\n", "main only.txt": "y\n"}
    origin.commit("main", files | {"code.txt": numbered(l5="better")}, "Fix more (#13)")
    said = bot(clone, "port", "13", "--to", "2.0", status=1)  # which it has to fetch
    desk = desk_of(clone)
    assert "check    docs/notes.txt (the fix's lines" in said
    assert "check    main only.txt (left out" in said
    assert (desk / "docs/notes.txt").read_text() == numbered(l10="near", l11="told")
    assert not (desk / "main only.txt").exists()
    resolve(clone)
    assert "decide   gone.txt (conflicts without" in bot(desk, "port", "--continue", status=1)
    git(desk, "rm", "gone.txt")
    bot(desk, "port", "--continue")


def test_what_the_line_rules_fit_in_waits_to_be_seen(bot, clone, origin):
    origin.commit("main", {"code.txt": numbered(l5="fixed", l29="near")}, "Fix the end (#13)")
    assert "Nothing is left to resolve" in bot(clone, "port", "13", "--to", "2.0", status=1)
    bot(clone, "port", "--continue")
    assert "near\n2.0" in git(clone, "show", "backport/pr-13-to-release/2.0:code.txt")


def test_a_resolution_that_fits_in_part_is_the_next_start(bot, clone, origin):
    origin.commit("release/2.0", {"docs/notes.txt": numbered(l9="two")})
    origin.commit("release/1.0", {"docs/notes.txt": numbered(l9="one")})
    files = {"code.txt": numbered(l5="better"), "docs/notes.txt": numbered(l9="told")}
    origin.commit("main", files, "Fix more (#13)")
    bot(clone, "port", "13", "--to", "2.0", "1.0", status=1)
    resolve(clone)
    (desk_of(clone) / "docs/notes.txt").write_text(numbered(l9="two, told"))
    said = bot(clone, "port", "--continue", status=1)
    assert "check    code.txt (as on release/2.0)\n  resolve  docs/notes.txt:9" in said
    assert (desk_of(clone) / "code.txt").read_text() == numbered(l5="old way, fixed", l30="1.0")


def test_prerequisites_are_offered_and_go_first(bot, clone, origin):
    first = origin.tip("main")
    origin.commit("main", {"code.txt": numbered(l5="better")}, "Fix more (#13)")
    said = bot(clone, "port", "13", "--to", "3.0", status=1)
    assert f"servicing-bot port 13 --to 3.0 --with {first[:12]}" in said
    bot(clone, "port", "--abort")

    said = bot(clone, "port", "13", "--with", "12", "--to", "3.0", "2.0", "1.0", status=1)
    assert "Commit 1 of 2" in said
    resolve(clone)
    assert "Commit 2 of 2" in bot(clone, "port", "--continue", status=1)
    (desk_of(clone) / "code.txt").write_text(numbered(l5="old way, better", l30="2.0"))
    bot(clone, "port", "--continue")
    for name in branches(clone):
        assert git(clone, "log", "-2", "--format=%s", name) == "Fix more (#13)\nFix the crash (#12)"
    assert "old way, better" in git(clone, "show", "backport/pr-13-to-release/1.0:code.txt")


def test_a_second_port_waits_and_abort_keeps_what_is_finished(bot, clone):
    assert "no port is in progress" in bot(clone, "port", "--continue", status=2)
    first = bot(clone, "port", "12", "--to", "3.0", "2.0", status=1)
    assert first.endswith(bot(clone, "port", status=1))
    assert "a port is in progress" in bot(clone, "port", "12", "--to", "1.0", status=2)
    with Records(clone / ".git").locked():
        assert "is running" in bot(clone, "port", "--abort", status=2)
    resolve(clone)
    git(desk_of(clone), "commit", "-am", "Mine")
    mine = git(desk_of(clone), "rev-parse", "--short=12", "HEAD")
    assert f"git branch NAME {mine}" in bot(desk_of(clone), "port", "--abort")
    assert branches(clone) == [branch("3.0")]
    assert not desk_of(clone).exists()


def test_ctrl_c_loses_nothing(bot, clone, stopped, monkeypatch):
    resolve(clone)
    with monkeypatch.context() as patch:

        def interrupted(*_):  # after git has committed, and before that is written down
            raise KeyboardInterrupt

        patch.setattr(Records, "save", interrupted)
        assert "--continue" in bot(clone, "port", "--continue", status=130)
    bot(clone, "port", "--continue")
    assert git(clone, "rev-list", "--count", f"origin/release/2.0..{branch('2.0')}") == "1"


def test_branches_are_used_again_or_left_alone(bot, clone, stopped):
    resolve(clone)
    bot(clone, "port", "--continue")
    git(clone, "branch", branch("3.0"), "origin/release/1.0")
    tips = git(clone, "rev-parse", branch("2.0"), branch("3.0"))
    for _ in range(2):
        said = bot(clone, "port", "12", "--to", "1.0", "2.0", "3.0")
        assert "release/1.0  adapted from release/2.0" in said
        assert branches(clone) == [*map(branch, ("1.0", "2.0", "3.0", "3.0-2"))]
    assert git(clone, "rev-parse", branch("2.0"), branch("3.0")) == tips


def test_unpushed_commits_on_the_line_stay_out(bot, clone):
    git(clone, "switch", "release/3.0")
    git(clone, "commit", "--allow-empty", "--date=2099-01-01", "-m", "Private")
    bot(clone, "port", "--to", "origin/release/3.0", "12")
    assert "Private" not in git(clone, "log", branch("3.0"))


def test_a_fix_that_is_there_or_was_reverted(bot, clone, origin):
    origin.do("release/3.0", "cherry-pick", "-x", "main")
    origin.commit("release/2.0", {"code.txt": numbered(l5="own", l30="2.0")}, "Backport of #12")
    said = bot(clone, "port", "12", "--to", "3.0", "2.0")
    assert "release/3.0  there already" in said
    assert "release/2.0  probably there already" in said
    assert branches(clone) == []
    origin.do("main", "revert", "--no-edit", "HEAD")
    assert "main reverted this fix" in bot(clone, "port", "12", "--to", "1.0", status=2)
    assert "adapted from release/2.0" in bot(clone, "port", "12", "--to", "1.0", "--insist")


def test_the_resolver_goes_first_and_a_refusal_leaves_the_conflict(bot, clone):
    said = bot(clone, "port", "12", "--to", "2.0", "--resolver", "echo x > new.txt", status=1)
    assert "may not edit new.txt" in said
    assert "resolve  code.txt:5" in said
    bot(clone, "port", "--abort")
    said = bot(clone, "port", "12", "--to", "2.0", "--resolver", "git checkout --theirs code.txt")
    assert "adapted by the resolver" in said


def test_the_persons_hooks_and_signing_key_apply(bot, clone, tmp_path):
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    settings = {"gpg.format": "ssh", "user.signingKey": tmp_path / "key", "commit.gpgSign": "yes"}
    for key, value in settings.items():
        git(clone, "config", key, value)
    hook(clone, "post-checkout", "exit 1")
    strict = hook(clone, "pre-commit", "echo the linter objects; exit 1")
    bot(clone, "port", "12", "--to", "all", "--signoff", status=1)
    resolve(clone)
    assert "the linter objects" in bot(clone, "port", "--continue", status=2)
    strict.unlink()
    bot(clone, "port", "--continue")
    assert len(branches(clone)) == 3
    for name in branches(clone):
        commit = git(clone, "cat-file", "commit", name)
        assert "gpgsig" in commit
        assert commit.count("Signed-off-by: porter <porter@example.com>") == 1


def test_without_a_token_it_pushes_only_when_asked(bot, clone, origin, monkeypatch):
    git(clone, "remote", "set-url", "origin", "git@code.example:acme/tool.git")
    git(clone, "config", f"url.{origin.path}.insteadOf", "git@code.example:acme/tool.git")
    monkeypatch.setenv("GITHUB_TOKEN", "not-for-this-host")
    assert "the token was not used" in bot(clone, "port", "12", "--to", "3.0")
    said = bot(clone, "port", "12", "--to", "3.0", "--push")
    assert f"https://code.example/acme/tool/compare/release/3.0...{branch('3.0')}" in said
    assert origin.tip(branch("3.0")) == git(clone, "rev-parse", branch("3.0"))


def test_a_sparse_checkout_a_bare_clone_and_a_taken_folder(bot, clone, origin, tmp_path):
    origin.commit("release/2.0", {"docs/notes.txt": numbered(l9="two")})
    origin.commit("main", {"docs/notes.txt": numbered(l9="told")}, "Tell (#13)")
    git(clone, "sparse-checkout", "set", "elsewhere")
    git(tmp_path, "clone", "--quiet", "--bare", origin.path, "clone.git")
    desk_of(clone).mkdir()
    for where in (clone, tmp_path / "clone.git"):
        bot(tmp_path, "port", "13", "--to", "2.0", "--git-dir", where, status=1)
        (tmp_path / "clone-port-2/docs/notes.txt").write_text("resolved\n")
        bot(tmp_path / "clone-port-2", "port", "--continue")
        assert git(where, "show", "backport/pr-13-to-release/2.0:docs/notes.txt") == "resolved"
    assert desk_of(clone).exists()


def test_the_command_to_run_again_keeps_its_options(bot, clone, origin):
    git(clone, "remote", "add", "mine", origin.path)
    said = bot(clone, "port", "#12", "--to", "3.0", "--fork", "mine", "--signoff", "--no-push")
    assert "  servicing-bot port '#12' --to 3.0 --fork mine --signoff\n" in said


def test_a_clone_of_one_branch_is_told_how_to_get_the_others(bot, origin, tmp_path):
    git(tmp_path, "clone", "--quiet", "--single-branch", origin.path, "one")
    said = bot(tmp_path / "one", "port", "12", "--to", "3.0", status=2)
    assert "git remote set-branches origin '*' && git fetch origin" in said


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["12"], "give either"),
        (["12", "--to", "3.0", "--abort"], "give either"),
        (["99", "--to", "3.0"], "set GITHUB_TOKEN"),
        (["12", "--to", "3.0", "7.0"], "the lines: 1.0, 2.0, 3.0"),
        (["12", "--to", "3.0", "--with", "nothing"], "'nothing' is not a commit"),
        (["12", "--to", "3.0", "--fork", "mine"], "git remote add"),
    ],
)
def test_a_mistake_changes_nothing(bot, clone, args, cause):
    assert cause in bot(clone, "port", *args, status=2)
    assert branches(clone) == []
    assert Records(clone / ".git").load() is None


@pytest.mark.parametrize(
    ("url", "page"),
    [
        ("git@github.com:acme/tool.git", "https://github.com/acme/tool"),
        ("ssh://git@ssh.github.com:443/acme/tool", "https://github.com/acme/tool"),
        ("https://me:secret@GitHub.com/acme/tool.js.git/", "https://github.com/acme/tool.js"),
        ("https://github.com@code.example/acme/tool", "https://code.example/acme/tool"),
        ("http://localhost:8000/acme/tool", "http://localhost:8000/acme/tool"),
        ("/srv/acme/tool.git", None),
        ("file:///acme/tool", None),
    ],
)
def test_a_remotes_address(url, page):
    address = read_address(url)
    assert (address and address.url) == page


@pytest.mark.parametrize("how", ["--skip", "--abort"])
def test_a_resolution_that_is_given_up_can_be_had_back(bot, clone, stopped, how):
    assert "git branch" not in bot(clone, "port", how)
    bot(clone, "port", "12", "--to", "2.0", status=1)
    resolve(clone)
    (kept,) = re.findall(r"git branch NAME (\w+)", bot(clone, "port", how))
    assert "old way, fixed" in git(clone, "show", f"{kept}:code.txt")


def test_an_edit_after_a_refused_push_is_not_lost(bot, clone, stopped):
    resolve(clone)
    strict = hook(clone, "pre-push", "exit 1")
    bot(clone, "port", "--continue", "--push", status=2)
    (stopped / "code.txt").write_text("tidied\n")
    strict.unlink()
    (kept,) = re.findall(r"git branch NAME (\w+)", bot(clone, "port", "--continue"))
    assert git(clone, "show", f"{kept}:code.txt") == "tidied"


def test_a_new_file_outlasts_starting_again(bot, clone, stopped):
    (stopped / "helper.txt").write_text("needed\n")
    git(stopped, "cherry-pick", "--abort")
    assert "decide   helper.txt (new" in bot(clone, "port", "--continue", status=1)


def test_a_merged_sibling_does_not_stand_in_for_a_prerequisite(bot, clone, origin):
    fix = origin.commit("main", {"code.txt": numbered(l5="fixed", l15="more")}, "Fix more (#13)")
    files = {"code.txt": numbered(l5="old way", l15="more", l30="2.0")}
    origin.commit("release/2.0", files, f"Fix more\n\n(cherry picked from commit {fix})")
    assert "Commit 1 of 2" in bot(clone, "port", "13", "--with", "12", "--to", "1.0", status=1)


def test_a_backport_that_was_merged_back_is_no_part_of_the_fix(bot, clone, origin):
    files = {"code.txt": numbered(l5="old way, fixed", l30="2.0"), "only-2.0.txt": "x\n"}
    origin.commit("release/2.0", files, "Fix the crash (#12)")
    origin.do("main", "merge", "--strategy=ours", "release/2.0")
    bot(clone, "port", "12", "--to", "3.0")
    assert git(clone, "diff", "--name-only", "origin/release/3.0", branch("3.0")) == "code.txt"


def test_a_pr_that_landed_again_is_its_last_landing(bot, clone, origin):
    origin.do("main", "revert", "--no-edit", "HEAD")
    origin.commit("main", {"code.txt": numbered(l5="fixed well")}, "Fix the crash (#12)")
    bot(clone, "port", "12", "--to", "3.0")
    assert git(clone, "rev-list", "--count", f"origin/release/3.0..{branch('3.0')}") == "1"
    assert "fixed well" in git(clone, "show", f"{branch('3.0')}:code.txt")


def test_an_earlier_branch_does_not_serve_once_a_prerequisite_is_added(bot, clone, origin):
    origin.commit("main", {"helper.txt": "needed\n"}, "Add a helper (#13)")
    origin.commit("main", {"caller.txt": "calls it\n"}, "Call the helper (#14)")
    bot(clone, "port", "14", "--to", "3.0")
    for how in ("clean", "ported earlier"):
        said = bot(clone, "port", "14", "--to", "3.0", "--with", "13")
        assert f"{how}, on backport/pr-14-to-release/3.0-2" in said
    assert git(clone, "show", "backport/pr-14-to-release/3.0-2:helper.txt") == "needed"


@pytest.mark.parametrize("how", ["rebase", "merge", "reset"])
def test_the_lines_later_work_is_no_part_of_the_resolution(bot, clone, origin, how):
    bot(clone, "port", "12", "--to", "2.0", "1.0", status=1)
    later = origin.commit("release/2.0", {"only-2.0.txt": "x\n"}, "Later work")
    git(desk := desk_of(clone), "fetch")
    if how == "reset":
        git(desk, "reset", "--hard", later)
        resolve(clone)
    else:
        resolve(clone)
        git(desk, "commit", "--all", "--no-edit")
        git(desk, how, later)
    assert "adapted from release/2.0" in bot(clone, "port", "--continue")
    for version in ("1.0", "2.0"):
        changed = git(clone, "diff", "--name-only", f"origin/release/{version}...{branch(version)}")
        assert changed == "code.txt"


def test_markers_are_found_in_a_file_too_large_to_adapt(bot, clone, origin, monkeypatch):
    monkeypatch.setattr("bot.git.workshop.MAX_TEXT", 200)
    assert "resolve  code.txt:5" in bot(clone, "port", "12", "--to", "2.0", status=1)
    git(desk_of(clone), "add", "code.txt")
    assert "resolve  code.txt:5" in bot(clone, "port", "--continue", status=1)
    resolve(clone)
    bot(clone, "port", "--continue")


def test_a_new_file_outlasts_an_abort(bot, clone, stopped):
    (stopped / "helper.txt").write_text("needed\n")
    (commit,) = re.findall(r"git branch NAME (\w+)", bot(clone, "port", "--abort"))
    assert git(clone, "show", f"{commit}:helper.txt") == "needed"


def test_an_earlier_branch_warns_that_the_line_has_reverted_it(bot, clone, origin):
    bot(clone, "port", "12", "--to", "3.0")
    origin.do("release/3.0", "cherry-pick", "-x", "main")
    revert = origin.do("release/3.0", "revert", "--no-edit", "HEAD")
    said = bot(clone, "port", "12", "--to", "3.0")
    assert "ported earlier" in said
    assert f"reverted it in {revert[:12]}" in said
