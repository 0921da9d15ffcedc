import pytest

from bot.git.engine import attempt
from bot.model.change import Caution, Place, Prerequisite
from tests.git.project import numbered


def test_a_fix_beside_a_different_line_is_adapted_unless_that_is_off(project):
    onto = project.commit("release", {"code.txt": "top\n" + numbered(l4="release")})
    fix = project.commit("main", {"code.txt": numbered(l5="fixed", l20="fixed too")})
    trial = attempt(project.repo, [fix], onto)
    assert (trial.outcome, trial.files) == ("adapted", ("code.txt",))
    assert trial.places == (Place("code.txt", 6),)
    assert project.file(trial.commit) == "top\n" + numbered(
        l4="release", l5="fixed", l20="fixed too"
    )
    assert attempt(project.repo, [fix], onto, adapt=False).outcome == "conflict"


def test_places_are_counted_in_the_final_result(project):
    onto = project.commit("release", {"code.txt": numbered(l14="release")})
    first = project.commit("main", {"code.txt": numbered(l15="fixed")})
    second = project.commit("main", {"code.txt": "top\n" + numbered(l15="fixed")})
    assert attempt(project.repo, [first, second], onto).places == (Place("code.txt", 16),)


@pytest.mark.parametrize(
    ("base", "target", "fixed"),
    [
        pytest.param("a\nb\nc\nd\n", "a\nd\n", "a\nb\nnew\nc\nd\n", id="inside absent code"),
        pytest.param("a\nb\nc\n", "a\nc\n", "a\nB\nc\n", id="its line is gone"),
        pytest.param("a\nb\n", "a\nx\nb\n", "c\n", id="a line amid those it removes"),
        pytest.param("a\nb\n", "a\nB", "a\nb\nc\n", id="no final newline"),
        pytest.param("a\n", "a\nnew\nmore\n", "a\nnew\n", id="already inserted"),
        pytest.param("new_name = 1\n", "old = 1\n", "new_name = 1\nuse(new_name)\n", id="name"),
        pytest.param("f(x: int)\n", "f(x)\n", "g(y: int)\nf(x: int)\n", id="mainline's style"),
        pytest.param("a\nb\n", "a\r\nb\r\n", "a\nB\n", id="line endings"),
        pytest.param(b"\0\na\nb\n", b"\0\nA\nb\n", b"\0\na\nB\n", id="binary"),
        pytest.param("a\n", "b\n", None, id="deletes a changed file"),
    ],
)
def test_what_needs_judgement_stays_a_conflict(project, base, target, fixed):
    project.cut({"file": base})
    onto = project.commit("release", {"file": target})
    trial = attempt(project.repo, [project.commit("main", {"file": fixed})], onto)
    assert (trial.outcome, trial.commit) == ("conflict", None)


def test_a_file_that_the_target_never_had_is_left_out_never_added(project):
    onto = project.tip("release")
    creation = project.commit("main", {"new/file": "one\n"})
    only_there = project.commit("main", {"new/file": "two\n"})
    trial = attempt(project.repo, [only_there], onto)
    assert (trial.outcome, [p.commit for p in trial.prerequisites]) == ("conflict", [creation])
    fix = project.commit("main", {"new/file": "three\n", "code.txt": numbered(l5="fixed")})
    trial = attempt(project.repo, [fix], onto)
    assert (trial.outcome, trial.left_out) == ("adapted", ("new/file",))
    assert project.git("ls-tree", "--name-only", trial.commit) == "code.txt"


def test_a_file_that_the_target_deleted_is_a_conflict(project):
    onto = project.commit("release", {"code.txt": None})
    fix = project.commit("main", {"code.txt": numbered(l5="fixed"), "test": "new"})
    assert attempt(project.repo, [fix], onto).outcome == "conflict"


def test_a_new_file_follows_a_renamed_directory_with_a_warning(project):
    project.cut({"old/a": numbered(l1="a")})
    onto = project.commit("release", {"old/a": None, "new/a": numbered(l1="a")})
    trial = attempt(project.repo, [project.commit("main", {"old/b": "b\n"})], onto)
    assert (trial.outcome, trial.cautions) == ("adapted", (Caution("moved", ("new/b",)),))
    assert project.file(trial.commit, "new/b") == "b\n"


def test_a_prerequisite_is_named_and_the_conflict_clears_once_it_lands(project):
    onto = project.commit("release", {"version": "1"})
    needed = project.commit("main", {"code.txt": numbered(l5="first"), "a": "a\n"}, "First (#7)")
    project.commit("main", {"code.txt": "unrelated\n" + numbered(l5="first")})
    fix = project.commit("main", {"code.txt": "unrelated\n" + numbered(l5="second")})
    trial = attempt(project.repo, [fix], onto)
    assert trial.prerequisites == (Prerequisite(needed, "First (#7)", 7, 2, 1),)
    together = attempt(project.repo, [needed, fix], onto)
    assert project.tree(together.commit) == project.cherry_picked(onto, needed, fix)
    moved = project.do("release", "cherry-pick", needed)
    assert attempt(project.repo, [fix], moved).outcome == "clean"


def test_chains_are_in_order_and_at_most_three_long(project):
    onto = project.tip("release")
    steps = [project.commit("main", {"code.txt": numbered(l5=f"take {n}")}) for n in range(5)]
    assert [p.commit for p in attempt(project.repo, [steps[3]], onto).prerequisites] == steps[:3]
    assert attempt(project.repo, [steps[4]], onto).prerequisites == ()


def test_a_chain_that_does_not_work_is_not_named(project):
    onto = project.commit("release", {"code.txt": numbered(l5="release")})
    project.commit("main", {"code.txt": numbered(l5="first")})
    fix = project.commit("main", {"code.txt": numbered(l5="second")})
    assert attempt(project.repo, [fix], onto).prerequisites == ()
