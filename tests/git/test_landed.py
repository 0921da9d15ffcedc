import pytest

from bot.git.engine import attempt
from bot.git.landed import UnsureSelection, landed_commits, squashed
from tests.git.project import numbered


@pytest.fixture
def head(project):
    """A PR of two commits, under which main has moved."""
    project.on("topic", "main")
    project.commit("topic", {"code.txt": numbered(l5="fixed")}, "One")
    project.commit("main", {"code.txt": numbered(l7="moved")})
    return project.commit("topic", {"test": "test\n"}, "Two")


def never(commit):
    raise AssertionError("asked GitHub needlessly")


def squash(project, files=None):
    project.do("main", "merge", "--squash", "topic")
    return project.commit("main", files or {}, "Squashed")


def test_a_squash(project, head):
    landed = squash(project)
    assert landed_commits(project.repo, landed, head, never, 2) == (landed,)


def test_a_merge_commit(project, head):
    landed = project.do("main", "merge", "topic")
    assert landed_commits(project.repo, landed, head, never, 2) == (landed,)


def test_a_rebase_merge_carries_every_commit_in_order(project, head):
    run = tuple(project.do("main", "cherry-pick", commit) for commit in ("topic^", "topic"))
    # The count includes an empty commit that GitHub dropped.
    assert landed_commits(project.repo, run[1], head, run.__contains__, 3) == run
    trial = attempt(project.repo, run, project.tip("release"))
    assert project.git("log", "--format=%s", f"release..{trial.commit}").split() == ["Two", "One"]


def test_the_tail_of_a_rebase_merge_is_refused_when_github_does_not_know(project, head):
    landed = project.do("main", "cherry-pick", "topic^", "topic")
    with pytest.raises(UnsureSelection):
        landed_commits(project.repo, landed, head, lambda _: False, 2)


def test_a_squash_of_which_the_mainline_had_part_already(project, head):
    project.commit("main", {"test": "test\n"}, "The same test, from another PR")
    landed = squash(project)
    assert landed_commits(project.repo, landed, head, lambda _: False, 2) == (landed,)


def test_a_fast_forward_or_an_indirect_merge_gives_the_prs_own_commits(project, head):
    own = (project.tip("topic^"), head)
    assert landed_commits(project.repo, head, head, never, 2) == own
    project.commit("topic", {"more": "other work"})
    assert landed_commits(project.repo, project.do("main", "merge", "topic"), head, never, 2) == own


def test_a_commit_with_more_than_the_pr_is_refused(project, head):
    landed = squash(project, {"extra": "x"})
    with pytest.raises(UnsureSelection, match="whole diff"):
        landed_commits(project.repo, landed, head, lambda _: False, 2)


def test_an_open_pr_is_tried_as_its_net_change(project):
    onto = project.commit("release", {"code.txt": numbered(l5="release")})
    project.on("topic", "main")
    project.commit("topic", {"code.txt": numbered(l5="detour")})
    head = project.commit("topic", {"code.txt": numbered(l20="fixed")})
    commit = squashed(project.repo, head, project.tip("main"), "Fix")
    assert commit == squashed(project.repo, head, project.commit("main", {"a": "a"}), "Fix")
    assert attempt(project.repo, [commit], onto).outcome == "clean"


def test_the_top_of_a_squashed_stack_is_its_own_change(project, head):
    squash(project)
    top = project.commit("topic", {"test": "better test\n"}, "Three")
    landed = project.commit("main", {"test": "better test\n"}, "Squashed top")
    assert landed_commits(project.repo, landed, top, never, 1) == (landed,)
    more = project.commit("main", {"other": "other\n"}, "Something else")
    with pytest.raises(UnsureSelection):
        landed_commits(project.repo, more, top, never, 1)
