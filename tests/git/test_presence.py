import pytest

from bot.git.engine import attempt, find_present, reverted_by
from bot.git.history import BranchIndex
from bot.git.messages import read_clues
from bot.model.change import Caution, Evidence
from tests.git.project import numbered

FIXED = {"code.txt": numbered(l5="fixed")}
BY_HAND = {"code.txt": numbered(l5="fixed another way")}


@pytest.fixture
def fix(project):
    project.commit("release", {"version": "1"})
    return project.commit("main", FIXED, "Stop the crash (#12)")


def test_by_ancestry(project, fix):
    onto = project.do("release", "merge", "main")
    assert find_present(project.repo, [fix], onto) == Evidence("ancestry", fix)
    assert find_present(project.repo, [fix], fix) == Evidence("ancestry", fix)


def test_the_same_change_is_present_not_a_conflict_even_when_insisting(project, fix):
    trial = attempt(project.repo, [fix], project.commit("release", FIXED), insist=True)
    assert (trial.outcome, trial.evidence) == ("present", Evidence("empty-pick"))


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("Other words\n\n(cherry picked from commit {fix})", "trailer"),
        ("Other words (#40)\n\nBackport of #12 to release", "reference"),
        ("Merge pull request #40 from acme/backport-12-to-1.x\n\nOther words", "reference"),
        ("[release/1.0] Stop the crash. (#40)", "title"),
    ],
)
def test_a_port_by_hand(project, fix, message, kind):
    port = project.commit("release", BY_HAND, message.format(fix=fix))
    assert attempt(project.repo, [fix], port).evidence == Evidence(kind, port)
    insisted = attempt(project.repo, [fix], port, insist=True)
    assert insisted.outcome == ("present" if kind == "trailer" else "conflict")


def test_an_unrelated_namesake_only_earns_a_warning(project, fix):
    namesake = project.commit("release", {"version": "2"}, "Stop the crash (#3)")
    trial = attempt(project.repo, [fix], namesake)
    assert (trial.outcome, trial.cautions) == ("clean", (Caution("similar", (namesake[:12],)),))


def test_a_reverted_backport_is_absent_until_the_revert_is_reverted(project, fix):
    port = project.do("release", "cherry-pick", "-x", fix)
    revert = project.do("release", "revert", "--no-edit", port)
    trial = attempt(project.repo, [fix], revert)
    assert (trial.outcome, trial.cautions) == ("clean", (Caution("reverted", (revert[:12],)),))
    assert reverted_by(project.repo, [port], revert) == revert
    restored = project.do("release", "revert", "--no-edit", revert)
    assert find_present(project.repo, [fix], restored) == Evidence("trailer", port)
    assert reverted_by(project.repo, [port], restored) is None


@pytest.mark.parametrize("message", ['Revert "Stop the crash" (#13)', "Undo\n\nReverts a/b#12"])
def test_githubs_reverts_are_recognised(project, fix, message):
    revert = project.commit("main", {"code.txt": numbered()}, message)
    assert reverted_by(project.repo, [fix], revert) == revert
    assert find_present(project.repo, [fix], revert) is None


def test_a_revert_inside_a_pr_does_not_revert_the_pr(project, fix):
    commits = [fix, project.do("main", "revert", "--no-edit", fix), project.commit("main", BY_HAND)]
    assert reverted_by(project.repo, commits, commits[-1]) is None


def test_a_backport_undone_without_a_word_is_absent(project, fix):
    project.do("release", "cherry-pick", "-x", fix)
    undone = project.commit("release", {"code.txt": numbered()}, "Tidy up")
    assert attempt(project.repo, [fix], undone).outcome == "clean"


def test_present_members_are_skipped_but_a_shared_title_skips_nothing(project, fix):
    second = project.commit("main", {"b": "one\ntwo\n"}, "Add tests")
    third = project.commit("main", {"c": "c"})
    project.commit("release", BY_HAND, f"Port\n\n(cherry picked from commit {fix})")
    onto = project.commit("release", {"other": "one\n"}, "Add tests")
    trial = attempt(project.repo, [fix, second, third], onto)
    assert project.git("diff", "--name-only", onto, trial.commit).split() == ["b", "c"]
    assert Caution("skipped", (fix[:12],)) in trial.cautions


def test_a_merged_pr_that_was_ported_commit_by_commit(project):
    project.on("topic", "main")
    own = project.commit("topic", FIXED)
    merge = project.do("main", "merge", "--no-ff", "topic")
    port = project.commit("release", BY_HAND, f"Port\n\n(cherry picked from commit {own})")
    assert find_present(project.repo, [merge], port) == Evidence("trailer", port)


def test_one_index_answers_for_many_fixes(project, fix):
    project.do("release", "merge", "main")
    ported, missing = (project.commit("main", {name: name}, name) for name in "ab")
    onto = project.do("release", "cherry-pick", "-x", ported)
    fixes = [missing, ported, fix]
    index = BranchIndex(project.repo, onto, fixes)
    found = [find_present(project.repo, [commit], onto, index=index) for commit in fixes]
    assert found == [None, Evidence("trailer", onto), Evidence("ancestry", fix)]


def test_a_mention_is_no_claim_to_be_a_backport():
    clues = read_clues("Work around other/repo#7 (#9)\n\nSee #8.")
    assert (clues.pr, clues.references) == (9, (9,))
