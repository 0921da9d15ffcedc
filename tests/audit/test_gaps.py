from datetime import UTC, date, datetime, timedelta

import pytest

from bot.git.mirror import Mirror
from bot.model.backport import Gap
from tests.audit.conftest import NEW, OLD
from tests.git.project import ENV, numbered

SKIPPED = [(NEW, "older-line", OLD)]


def test_fix_on_an_older_line_is_a_gap_on_the_newer(project):
    fix = project.fix()
    project.backport(fix)
    title = "Fix the crash on exit (#12)"
    assert project.gaps() == [Gap(fix, 12, title, "10.0", NEW, "older-line", OLD)]


@pytest.mark.parametrize("branches", [(), (NEW,), (OLD, NEW)])
def test_no_gap_unless_a_newer_line_was_skipped(project, branches):
    fix = project.fix()
    for branch in branches:
        project.backport(fix, branch)
    assert project.gaps() == []


@pytest.mark.parametrize("message", ["Backport #12", "[9.0] Fix the crash on exit (#40)", "Oops"])
def test_backports_by_hand_count_on_either_line(project, message):
    project.fix()
    project.fix(message, OLD)
    assert project.reasons() == SKIPPED
    project.fix(message, NEW)
    assert project.gaps() == []


def test_line_branched_after_the_fix_has_it(project):
    project.backport(project.fix())
    project.git("branch", "--force", NEW, "main")
    assert project.gaps() == []


def test_merged_pr_backported_commit_by_commit(project):
    project.on("topic", "main")
    parts = [project.fix("One", "topic", l5="a"), project.fix("Two", "topic", l5="a", l20="b")]
    project.do("main", "merge", "--no-ff", "topic", "-m", "Merge pull request #7 from a/b\n\nFix")
    for part in parts:
        project.backport(part)
    assert [(gap.fix, gap.title, gap.line) for gap in project.gaps()] == [(7, "Fix", NEW)]


def test_line_that_never_had_the_fault_was_not_given_the_fix(project):
    project.fix("Speed up", l5="faulty")
    project.git("branch", "--force", NEW, "main")
    project.fix("Undo the speed-up", l5="line 5")
    project.fix("Unrelated", OLD, l25="other")
    assert project.gaps() == []


def test_a_shared_title_is_not_a_backport(project):
    fix = project.fix("Fix typo")
    project.fix("Fix typo", NEW, l25="another")
    project.backport(fix)
    assert project.reasons() == SKIPPED


def test_an_inherited_namesake_hides_no_gap(project):
    project.fix("Fix the flaky shutdown test", l25="first")
    project.git("branch", "--force", NEW, "main")
    project.backport(project.fix("Fix the flaky shutdown test", l25="first", l5="second"))
    assert project.reasons() == SKIPPED


def test_fix_that_the_older_line_reverted_is_no_gap(project):
    project.backport(project.fix())
    project.do(OLD, "revert", "--no-edit", "HEAD")
    assert project.gaps() == []


def test_once_the_mainline_reverts_a_fix_the_revert_is_what_lacks(project):
    project.backport(project.fix())
    revert = project.do("main", "revert", "--no-edit", "HEAD")
    found = [(gap.commit, gap.line, gap.kind, gap.corrects) for gap in project.gaps()]
    assert found == [(revert, OLD, "culprit", "#12")]


def test_backport_that_was_quietly_undone_is_a_gap(project):
    fix = project.fix()
    project.backport(fix)
    project.backport(fix, NEW)
    project.commit(NEW, {"code.txt": numbered()}, "Tidy")
    assert project.reasons() == SKIPPED


def test_housekeeping_is_no_gap(project):
    project.backport(project.fix("Bump left-pad from 1.0 to 1.1 (#3)"))
    assert project.gaps() == []


@pytest.mark.parametrize("line", [{"security_only": True}, {"end_of_support": date(2020, 1, 1)}])
def test_line_that_takes_no_ordinary_fix_has_no_gap(project, line):
    project.backport(project.fix())
    assert project.gaps(**line) == []


def test_only_fixes_since_the_date_count(project):
    project.backport(project.fix())
    assert project.gaps(since=datetime.now(UTC) + timedelta(days=1)) == []


@pytest.mark.parametrize("by_number", [True, False])
def test_culprit_marks_the_lines_that_have_it(project, monkeypatch, by_number):
    with monkeypatch.context() as earlier:
        earlier.setitem(ENV, "GIT_COMMITTER_DATE", "1999-01-01T00:00:00Z")
        culprit = project.fix("Speed up (#5)", l5="faulty")
    project.git("branch", "--force", NEW, "main")
    name = "#5" if by_number else culprit[:7]
    fix = project.fix(f"Fix the crash (#12)\n\nThis started with {name}.")
    assert project.reasons() == [(NEW, "culprit", name)]
    project.backport(culprit)
    assert project.reasons() == [(OLD, "culprit", name), (NEW, "culprit", name)]
    project.backport(fix, NEW)
    project.do(OLD, "revert", "--no-edit", "HEAD")
    assert project.gaps() == []


def test_culprit_named_inside_a_merged_pr(project):
    project.backport(project.fix("Speed up (#5)", l5="faulty"), NEW)
    project.on("topic", "main")
    project.fix("Fix it\n\nRegressed in #5.", "topic")
    project.do("main", "merge", "--no-ff", "topic", "-m", "Merge pull request #7 from a/b")
    assert project.reasons() == [(NEW, "culprit", "#5")]


@pytest.mark.parametrize(
    ("culprit", "expected"),
    [
        ("https://github.com/acme/runtime/pull/5", [(NEW, "culprit", "#5")]),
        ("acme/sdk#5", []),
        ("#55", []),
        ("abcdef0", []),
    ],
)
def test_culprit_must_be_in_this_repository(project, culprit, expected):
    project.git("remote", "add", "origin", "git@example.com:fork/runtime.git")
    project.backport(project.fix("Speed up (#5)", l5="faulty"), NEW)
    project.fix(f"Fix the crash\n\nCaused by {culprit}.", l5="faulty", l20="guard")
    assert project.reasons() == expected


def test_mirror_fetches_files_only_to_confirm_a_gap(project, tmp_path):
    project.git("config", "uploadpack.allowFilter", "true")
    project.commit("main", {"feature.txt": "feature"}, "Add a feature")
    everywhere = project.commit("main", {"done.txt": "done"}, "Fix something everywhere")
    project.backport(everywhere)
    project.backport(everywhere, NEW)
    project.fix("Diverge", NEW, l25="other")
    project.backport(project.fix())
    with Mirror(tmp_path / "mirror", project.path.as_uri(), lambda: "token") as mirror:
        mirror.fetch(map(project.tip, ("main", OLD, NEW)))
        assert project.reasons(repo=mirror) == SKIPPED
        files = ("feature.txt", "done.txt", "code.txt")
        fetched = [name for name in files if mirror.workshop.look_up(project.tip(f"main:{name}"))]
    assert fetched == ["code.txt"]


@pytest.mark.parametrize("settled_on_top", [False, True])
def test_merging_a_line_back_leaves_no_gap_on_it(project, settled_on_top):
    project.backport(project.fix("Speed up (#5)", l5="faulty"))
    project.fix("Fix the crash\n\nRegressed in #5.", OLD)
    project.on("topic", OLD)
    if settled_on_top:
        project.commit("topic", {"version.txt": "11"}, "Keep the mainline's version")
    project.commit(OLD, {"code.txt": numbered(l5="fixed again")})
    project.do("main", "merge", "--no-ff", "-Xtheirs", "topic", "-m", "Post 9.0.1 (#20)")
    assert [gap for gap in project.gaps() if gap.line == OLD] == []


def days_ago(monkeypatch, days):
    when = datetime.now(UTC) - timedelta(days=days)
    monkeypatch.setitem(ENV, "GIT_COMMITTER_DATE", when.isoformat(timespec="seconds"))


FAULTY = {"l5": "faulty", "l6": "wrong", "l7": "right"}
CORRECTED = {"l5": "fixed", "l6": "mended", "l7": "right"}


@pytest.mark.parametrize(("days", "expected"), [(59, [(NEW, "follow-up", "#5")]), (61, [])])
def test_follow_up_to_a_recent_backport(project, monkeypatch, days, expected):
    days_ago(monkeypatch, 200)
    first = project.fix("Speed up (#5)", **FAULTY)
    days_ago(monkeypatch, days)
    project.backport(first, NEW)
    days_ago(monkeypatch, 0)
    project.fix(**CORRECTED)
    assert project.reasons(since=datetime.now(UTC) - timedelta(days=1)) == expected


def test_a_follow_up_that_an_older_line_has_keeps_that_kind(project):
    first = project.fix("Speed up (#5)", **FAULTY)
    project.backport(first, OLD)
    project.backport(first, NEW)
    project.backport(project.fix(**CORRECTED), OLD)
    (gap,) = project.gaps()
    assert (gap.kind, gap.because, gap.corrects) == ("older-line", OLD, "#5")
    assert gap.is_follow_up


def test_backport_that_lands_after_its_correction_lacks_it(project):
    project.fix("Speed up (#5)", **FAULTY)
    second = project.fix(**CORRECTED)
    assert project.gaps() == []
    project.fix("By hand, with no clue", NEW, **FAULTY)
    assert [(g.commit, g.line, g.corrects) for g in project.gaps()] == [(second, NEW, "#5")]
    project.backport(second, NEW)
    assert project.gaps() == []


@pytest.mark.parametrize(
    "later",
    [
        FAULTY | {"l20": "older", "l21": "lines", "l5": "fixed"},  # mostly other lines
        FAULTY | {"l5": "    faulty"},
    ],
)
def test_change_that_hardly_removes_a_backports_lines_is_no_follow_up(project, later):
    project.backport(project.fix("Speed up (#5)", **FAULTY), NEW)
    project.fix(**later)
    assert project.gaps() == []


@pytest.mark.parametrize("how", ["branched", "merged back", "reverted", "corrected there"])
def test_follow_up_needs_a_backport_that_still_has_the_fault(project, how):
    if how == "merged back":
        project.fix("Speed up (#5)", NEW, **FAULTY)
        project.do("main", "merge", "--no-ff", NEW, "-m", "Take the hotfix")
    elif how == "branched":
        project.fix("Speed up (#5)", **FAULTY)
        project.git("branch", "--force", NEW, "main")
    else:
        project.backport(project.fix("Speed up (#5)", **FAULTY), NEW)
        project.fix("Rework", NEW, **{"l1": "line 1"} if how == "reverted" else {"l5": "own way"})
    project.fix(**CORRECTED)
    assert project.gaps() == []


@pytest.mark.parametrize(
    "words", ['Fixes: {sha} ("Speed up")', "Reverts https://github.com/acme/runtime/pull/5"]
)
def test_named_culprit_that_was_backported_is_corrected(project, words):
    project.git("remote", "add", "origin", "https://github.com/acme/runtime")
    first = project.fix("Speed up (#5)", l5="faulty")
    project.backport(first, NEW)
    project.fix(f"Fix it\n\n{words.format(sha=first[:12])}", l5="faulty", l20="guard")
    assert [(g.line, g.kind, g.corrects) for g in project.gaps()] == [(NEW, "culprit", "#5")]


@pytest.mark.parametrize("landings", [1, 2])
def test_a_culprit_that_a_script_landed(project, landings):
    message = "Add a cache\n\nPR-URL: https://github.com/acme/runtime/pull/11"
    project.fix(message, l5="cached")
    if landings > 1:
        project.do("main", "revert", "--no-edit", "HEAD")
        project.fix(message, l5="cached, at last")
    project.git("branch", "--force", NEW, "main")
    project.fix("Mend the cache (#12)\n\nRegressed in #11")
    assert project.reasons() == [(NEW, "culprit", "#11")]
