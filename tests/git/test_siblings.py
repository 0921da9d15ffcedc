"""A conflict that somebody resolved on one line, used on another."""

import pytest

from bot.git.engine import attempt
from bot.git.siblings import sibling_at
from bot.model.change import Sibling
from tests.git.project import numbered

ELSEWHERE = numbered(l7="old spelling", l20="other work")
RESOLVED = numbered(l7="old spelling, fixed")


def picked(title, *commits):
    return f"{title}\n\n" + "".join(f"(cherry picked from commit {c})\n" for c in commits)


@pytest.fixture
def fix(project):
    """It conflicts alike on `release` and `newer`."""
    project.cut({"code.txt": numbered(l7="old spelling"), "notes.txt": numbered(), "v.txt": "1\n"})
    project.git("branch", "newer")
    project.commit("main", {"code.txt": numbered(l7="new spelling")}, "Respell")
    return project.commit("main", {"code.txt": numbered(l7="new spelling, fixed")}, "Fix (#5)")


def like(project, commits, sibling, **options):
    sibling = sibling_at(project.repo, sibling) if isinstance(sibling, str) else sibling
    return attempt(project.repo, commits, project.tip("release"), siblings=[sibling], **options)


def changed(project, trial):
    return project.git("diff", "--name-only", "release", trial.commit).split()


def cautions(trial):
    return {caution.kind: caution.subjects for caution in trial.cautions}


def test_a_siblings_resolution_is_used_and_its_maker_credited(project, fix):
    sibling = project.commit("newer", {"code.txt": RESOLVED}, picked("Fix", fix))
    assert attempt(project.repo, [fix], project.tip("release")).outcome == "conflict"
    trial = like(project, [fix], sibling)
    assert (trial.outcome, trial.files, trial.like.head) == ("adapted", ("code.txt",), sibling)
    assert project.file(trial.commit) == RESOLVED
    assert project.git("log", "-1", "--format=%B", trial.commit) == (
        picked("Fix (#5)", fix)
        + f"Resolved-like: {sibling}\nCo-authored-by: maintainer <maintainer@example.com>"
    )
    assert "+old spelling, fixed" in trial.differences[0].only_here


def test_a_clean_pick_ignores_siblings(project, fix):
    easy = project.commit("main", {"v.txt": "2\n"})
    trial = like(project, [easy], project.commit("newer", {"v.txt": "3\n"}))
    assert (trial.outcome, trial.like, project.file(trial.commit, "v.txt")) == (
        "clean",
        None,
        "2\n",
    )


@pytest.mark.parametrize(
    "files", [{"v.txt": "2\n"}, {"code.txt": RESOLVED}, {"code.txt": ELSEWHERE}]
)
def test_an_unrelated_or_conflicting_sibling_settles_nothing(project, fix, files):
    project.commit("release", {"code.txt": numbered(l7="oldest spelling")})
    assert like(project, [fix], project.commit("newer", files)).outcome == "conflict"


def test_other_files_are_not_taken_unless_the_sibling_is_known_to_be_whole(project, fix):
    sibling = project.commit("newer", {"code.txt": RESOLVED, "v.txt": "2\n"})
    trial = like(project, [fix], sibling)
    assert (changed(project, trial), cautions(trial)) == (["code.txt"], {"not-taken": ("v.txt",)})
    whole = like(project, [fix], sibling_at(project.repo, sibling, whole=True))
    assert changed(project, whole) == ["code.txt", "v.txt"]


def test_an_edit_elsewhere_in_the_file_is_taken_if_it_has_to_do_with_the_fix(project, fix):
    needed = {"l1": "import shim", "l7": "old spelling, fixed by shim"}
    sibling = project.commit("newer", {"code.txt": numbered(**needed, l20="other work")})
    trial = like(project, [fix], sibling)
    assert project.file(trial.commit) == numbered(**needed)
    assert cautions(trial) == {"not-taken": ("code.txt",)}


def test_a_file_does_not_pass_for_its_namesake(project, fix):
    files = {"code.txt": numbered(l7="new spelling, better"), "sub/code.txt": "new\n"}
    fix = project.commit("main", files)
    trial = like(project, [fix], project.commit("newer", {"code.txt": RESOLVED}))
    assert cautions(trial) == {"omitted": ("sub/code.txt",)}


def test_a_helper_that_the_resolution_calls_comes_along(project, fix):
    files = {"code.txt": numbered(l7="shim()"), "compat.txt": "def shim(): ...\n", "v.txt": "2\n"}
    trial = like(project, [fix], project.commit("newer", files))
    assert changed(project, trial) == ["code.txt", "compat.txt"]


@pytest.mark.parametrize("told_by", ["trailer", "commits", "caller"])
def test_another_fix_in_the_same_file_is_left_behind(project, fix, told_by):
    other = project.commit("main", {"code.txt": numbered(l7="new spelling, fixed", l20="other")})
    base = project.tip("newer")
    if told_by == "commits":
        project.commit("newer", {"code.txt": RESOLVED}, picked("Fix", fix))
    named = {"trailer": (fix, other), "commits": (other,), "caller": ()}[told_by]
    both = {"code.txt": numbered(l7="old spelling, fixed", l20="other")}
    head = project.commit("newer", both, picked("Backports", *named))
    sibling = Sibling(base, head, others=(other,) if told_by == "caller" else ())
    assert project.file(like(project, [fix], sibling).commit) == RESOLVED


def test_fixes_that_cannot_be_told_apart_are_not_taken(project, fix):
    other = project.commit("main", {"code.txt": numbered(l7="new spelling, fixed twice")})
    both = {"code.txt": numbered(l7="old spelling, fixed twice")}
    sibling = project.commit("newer", both, picked("Backports", fix, other))
    assert like(project, [fix], sibling).outcome == "conflict"


@pytest.mark.parametrize("sibling_has_it", [True, False])
def test_a_file_is_dropped_only_if_the_sibling_chose_to(project, fix, sibling_has_it):
    files = {"code.txt": numbered(l7="new spelling, better"), "notes.txt": numbered(l3="noted")}
    fix = project.commit("main", files)
    if not sibling_has_it:
        project.commit("newer", {"notes.txt": None})
    trial = like(project, [fix], project.commit("newer", {"code.txt": RESOLVED}))
    if sibling_has_it:
        assert changed(project, trial) == ["code.txt"]
        assert cautions(trial) == {"omitted": ("notes.txt",)}
    else:
        assert changed(project, trial) == ["code.txt", "notes.txt"]


def test_a_fix_of_several_commits_is_resolved_as_a_whole(project, fix):
    more = project.commit("main", {"v.txt": "2\n"})
    sibling = project.commit("newer", {"code.txt": RESOLVED, "v.txt": "2\n"})
    trial = like(project, [fix, more], sibling)
    assert changed(project, trial) == ["code.txt", "v.txt"]
    assert project.tip(f"{trial.commit}^") == project.tip("release")


@pytest.mark.parametrize(
    ("before", "after"),
    [("patch = 3", "patch = 4"), ("while i < n", "while i <= n"), ("go", "if other: return None")],
)
def test_a_digit_a_sign_or_a_keyword_ties_no_edit_to_the_fix(project, fix, before, after):
    for branch in ("release", "newer"):
        project.commit(branch, {"code.txt": numbered(l7="old spelling", l20=before)})
    resolved = "if old spelling: return None"
    sibling = project.commit("newer", {"code.txt": numbered(l7=resolved, l20=after)})
    trial = like(project, [fix], sibling)
    assert project.file(trial.commit) == numbered(l7=resolved, l20=before)


def test_other_work_stays_behind_in_a_file_that_needed_no_change_there(project, fix):
    files = {"code.txt": numbered(l7="new spelling, better"), "notes.txt": numbered(l3="noted")}
    fix = project.commit("main", files)
    project.commit("newer", {"notes.txt": numbered(l3="noted")})
    files = {"code.txt": RESOLVED, "notes.txt": numbered(l3="noted", l20="other work")}
    trial = like(project, [fix], project.commit("newer", files))
    assert project.file(trial.commit, "notes.txt") == numbered(l3="noted")


@pytest.mark.parametrize(
    ("there", "wanted"), [("guarded", "guarded"), ("gone", "guarded"), ("line 20", "line 20")]
)
def test_a_hunk_is_dropped_only_if_the_sibling_chose_to(project, fix, there, wanted):
    fix = project.commit("main", {"code.txt": numbered(l7="new spelling, better", l20="guarded")})
    project.commit("newer", {"code.txt": numbered(l7="old spelling", l20=there)})
    sibling = project.commit("newer", {"code.txt": numbered(l7="old spelling, better", l20=there)})
    trial = like(project, [fix], sibling)
    assert project.file(trial.commit) == numbered(l7="old spelling, better", l20=wanted)


def test_a_sibling_with_conflict_markers_is_not_copied(project, fix):
    marked = numbered(l7="<<<<<<< HEAD\nold spelling\n=======\nnew spelling, fixed\n>>>>>>> fix")
    assert like(project, [fix], project.commit("newer", {"code.txt": marked})).outcome == "conflict"


def test_a_helper_comes_with_its_import_and_without_other_work(project, fix):
    for branch in ("release", "newer"):
        project.commit(branch, {"compat.txt": numbered()})
    needed = {"l1": "import backend", "l15": "def shim(): backend.go()"}
    files = {"code.txt": numbered(l7="shim()"), "compat.txt": numbered(**needed, l25="other work")}
    trial = like(project, [fix], project.commit("newer", files))
    assert project.file(trial.commit, "compat.txt") == numbered(**needed)


def test_the_fixs_own_line_is_taken_wherever_the_sibling_has_it(project, fix):
    before, after = "while index < size", "while index <= size"
    project.commit("main", {"code.txt": numbered(l7=before)})
    fix = project.commit("main", {"code.txt": numbered(l7=after)})
    for branch in ("release", "newer"):
        project.commit(branch, {"code.txt": numbered(l7="old spelling", l25=before)})
    moved = numbered(l7="old spelling", l25=after)
    trial = like(project, [fix], project.commit("newer", {"code.txt": moved}))
    assert trial.commit and project.file(trial.commit) == moved
