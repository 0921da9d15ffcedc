import os
import random
from datetime import UTC, datetime

import pytest

from bot.git.engine import attempt, only_committed_by
from bot.git.process import GitError
from bot.git.repository import Identity
from bot.model.change import Caution
from tests.git.project import numbered

BOT = Identity("bot", "bot@example.com")


def test_a_pick_keeps_author_and_message_and_is_repeatable(project):
    onto = project.commit("release", {"code.txt": numbered(l1="release")})
    fix = project.commit("main", {"code.txt": numbered(l20="fixed")}, "Fix it\n\nBecause.")
    refs = project.git("for-each-ref")
    when = datetime(2024, 1, 2, tzinfo=UTC)
    trial, again = (attempt(project.repo, [fix], onto, committer=BOT, when=when) for _ in "12")
    assert trial == again and trial.outcome == "clean" and not trial.cautions
    assert project.git("log", "-1", "--format=%P|%an|%cn|%ct|%B", trial.commit) == (
        f"{onto}|author|bot|{when.timestamp():.0f}|"
        f"Fix it\n\nBecause.\n\n(cherry picked from commit {fix})"
    )
    assert project.git("for-each-ref") == refs
    assert "commit" not in project.git("fsck", "--strict").replace(f"commit {trial.commit}", "")


def test_odd_files_come_through_as_git_picks_them(project):
    odd = ["-x", "a b\tc", 'q"\n', os.fsdecode(b"caf\xe9"), ":(glob)*"]
    crlf = numbered().replace("\n", "\r\n")
    project.cut({"dir/old.txt": numbered(l2="x"), "crlf": crlf, "bin": b"\0a", "run": "x"})
    onto = project.commit(
        "release",
        {"dir/old.txt": None, "lib/new.txt": numbered(l2="x"), "crlf": "top\r\n" + crlf},
    )
    project.on("main")
    (project.path / "run").chmod(0o755)
    (project.path / "link").symlink_to("run")
    files = {"dir/old.txt": numbered(l2="x", l9="y"), "crlf": crlf + "end", "bin": b"\0b"}
    project.commit("main", files | dict.fromkeys(odd, "odd"))
    project.git("update-index", "--add", "--cacheinfo", f"160000,{onto},module")
    fix = project.do("main", "commit", "--amend", "--no-edit")
    trial = attempt(project.repo, [fix], onto)
    assert project.tree(trial.commit) == project.cherry_picked(onto, fix)
    assert trial.cautions == (Caution("renamed", ("lib/new.txt",)),)


@pytest.mark.parametrize("seed", range(4))
def test_random_edits_match_git_and_adapting_invents_nothing(project, seed):
    rng = random.Random(seed)
    base = numbered().splitlines(keepends=True)[:12]
    start = project.cut({"code.txt": "".join(base)})

    def edited(side):
        lines = list(base)
        for n in range(2):
            at = rng.randrange(len(lines))
            lines[at : at + rng.randrange(2)] = [f"{side}{n}\n"] * rng.randrange(n, 2)
        return lines

    for _ in range(8):
        ours, theirs = edited("release"), edited("fix")
        project.on("release", start)
        onto = project.commit("release", {"code.txt": "".join(ours)})
        project.on("main", start)
        fix = project.commit("main", {"code.txt": "".join(theirs)})
        trial, expected = attempt(project.repo, [fix], onto), project.cherry_picked(onto, fix)
        assert (project.tree(trial.commit) if trial.outcome == "clean" else None) == expected
        if trial.outcome == "adapted":
            result = project.file(trial.commit).splitlines(keepends=True)
            assert set(result) == set(ours) - (set(base) - set(theirs)) | set(theirs) - set(base)
            for side in (ours, theirs):
                assert [x for x in result if x in side] == [x for x in side if x in result]


def test_one_conflicting_hunk_of_two_is_a_conflict_and_no_side_is_chosen(project):
    onto = project.commit("release", {"code.txt": numbered(l5="release")})
    fix = project.commit("main", {"code.txt": numbered(l5="fixed", l20="fixed too")})
    trial = attempt(project.repo, [fix], onto)
    assert (trial.outcome, trial.commit, trial.files) == ("conflict", None, ("code.txt",))


def test_a_merge_commit_is_picked_against_its_first_parent(project):
    project.on("topic", "main")
    project.commit("topic", {"a": "a"})
    project.commit("main", {"other": "other"})
    merge = project.do("main", "merge", "topic")
    trial = attempt(project.repo, [merge], project.tip("release"))
    assert project.git("ls-tree", "--name-only", trial.commit).split() == ["a", "code.txt"]


def test_commits_that_conflict_singly_but_not_together_become_one(project):
    onto = project.commit("release", {"code.txt": numbered(l5="release")})
    first = project.commit("main", {"code.txt": numbered(l5="detour")})
    second = project.commit("main", {"code.txt": numbered(l20="fixed")})
    trial = attempt(project.repo, [first, second], onto)
    assert project.file(trial.commit) == numbered(l5="release", l20="fixed")
    assert trial.cautions == (Caution("combined"),)
    assert attempt(project.repo, [first, second], trial.commit).outcome == "present"


def test_configuration_drivers_and_replace_refs_change_nothing(project, monkeypatch):
    project.cut({".gitattributes": "* merge=mine\n"})
    onto = project.commit("release", {"code.txt": numbered(l5="release")})
    fix = project.commit("main", {"code.txt": numbered(l5="fixed")})
    project.git("config", "merge.mine.driver", f"touch {project.path}/ran")
    project.git("replace", fix, project.commit("main", {"other": "x"}))
    monkeypatch.setenv("GIT_CONFIG_PARAMETERS", "'merge.mine.driver=true'")
    monkeypatch.setenv("GIT_DIR", "/nowhere")
    assert attempt(project.repo, [fix], onto).outcome == "conflict"
    assert not (project.path / "ran").exists()


def test_committed_attributes_count_as_in_a_real_pick(project):
    project.cut({"doc/.gitattributes": "NEWS merge=union\n", "doc/NEWS": "old\n"})
    onto = project.commit("release", {"doc/NEWS": "release\nold\n"})
    fix = project.commit("main", {"doc/NEWS": "fix\nold\n"})
    trial = attempt(project.repo, [fix], onto)
    assert project.tree(trial.commit) == project.cherry_picked(onto, fix)
    assert trial.cautions == (Caution("union", ("doc/NEWS",)),)


def test_a_file_marked_unmergeable_is_not_adapted(project):
    project.cut({".gitattributes": "code.txt -merge\n"})
    onto = project.commit("release", {"code.txt": numbered(l5="release")})
    fix = project.commit("main", {"code.txt": numbered(l20="fixed")})
    assert attempt(project.repo, [fix], onto).outcome == "conflict"


def test_a_clean_pick_warns_of_names_that_the_target_lacks_and_of_markers(project):
    project.commit("main", {"code.txt": numbered(l1="def new_helper():")})
    text = numbered(l1="def new_helper():", l20="new_helper()")
    fix = project.commit("main", {"code.txt": text, "notes": "<<<<<<< HEAD\n"})
    assert attempt(project.repo, [fix], project.tip("release")).cautions == (
        Caution("unknown-names", ("new_helper",)),
        Caution("markers", ("notes",)),
    )


def test_a_persons_commit_on_the_bots_branch_is_noticed(project):
    base = project.tip("release")
    head = attempt(project.repo, [project.commit("main", {"a": "a"})], base, committer=BOT).commit
    assert only_committed_by(project.repo, head, base, BOT)
    project.on("backport", head)
    amended = project.do("backport", "commit", "--amend", "--no-edit")
    assert not only_committed_by(project.repo, amended, base, BOT)


def test_text_never_becomes_an_option(project):
    for call in (project.repo.resolve, project.repo.has, lambda c: attempt(project.repo, [c], c)):
        with pytest.raises(GitError, match="--all"):
            call("--all")


@pytest.mark.parametrize(
    ("on_release", "on_main"),
    [
        ({"other": "1"}, {"dir/a": "changed", "dir/new": "new"}),
        ({"dir/a": None, "moved/a": numbered()}, {"dir/new": "new"}),
        ({"dir/new/inner": "1"}, {"dir/new": "new"}),
        ({"dir/b": "1"}, {"dir/a": None, "moved/a": numbered()}),
        ({"fresh": "a file"}, {"fresh/new": "new"}),
    ],
)
def test_a_fix_whose_files_the_target_left_alone_is_still_as_git_picks_it(
    project, on_release, on_main
):
    project.cut({"dir/a": numbered()})
    onto, fix = project.commit("release", on_release), project.commit("main", on_main)
    trial = attempt(project.repo, [fix], onto, adapt=False)
    assert (trial.commit and project.tree(trial.commit)) == project.cherry_picked(onto, fix)
