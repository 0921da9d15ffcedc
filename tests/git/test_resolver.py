"""What a resolver is given, and what is made of its answer."""

import pytest

from bot.git.engine import attempt
from bot.git.resolver import Command
from bot.wording.templates import Wording
from tests.git.project import numbered

THEIRS = "git checkout --theirs code.txt"


@pytest.fixture
def fix(project):
    files = {"other.txt": "1\n", ".gitignore": "*.log\n", ".github/ci.yml": "1\n"}
    project.cut({"code.txt": numbered(l7="old", l1="======="), **files})
    project.commit("main", {"code.txt": numbered(l7="new", l1="=======")}, "Respell")
    files = {"code.txt": numbered(l7="fixed", l1="======="), ".github/ci.yml": "2\n"}
    return project.commit("main", files, "Fix the crash")


def resolve(project, commits, command, timeout=30):
    onto = project.tip("release")
    return attempt(project.repo, commits, onto, resolver=Command(command, timeout))


@pytest.mark.parametrize("more", ["true", "git commit -qanm x --author='a <a@b>'", "date > a.log"])
def test_an_accepted_result_is_adapted_and_says_how_it_differs(project, fix, more):
    trial = resolve(project, [fix], f"{THEIRS}; sed -i s/fixed/mended/ code.txt; {more}; true")
    assert (trial.outcome, trial.resolved) == ("adapted", True)
    assert project.file(trial.commit) == numbered(l7="mended", l1="=======")
    assert project.file(trial.commit, ".github/ci.yml") == "2\n"
    assert "+mended" in trial.differences[0].only_here
    assert project.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("command", "refusal"),
    [
        ("true", "markers"),
        ("sed -i '/^[<>|]/d' code.txt", "markers"),
        ("git checkout HEAD -- code.txt; git checkout HEAD -- .github", "outside"),
        (f"{THEIRS}; echo 2 > other.txt", "outside"),
        (f"{THEIRS}; rm other.txt", "outside"),
        (f"{THEIRS}; echo 2 > new.txt", "outside"),
        (f"{THEIRS}; chmod +x other.txt", "outside"),
        ("rm code.txt; ln -s other.txt code.txt", "unreadable"),
        ("printf '\\0' >> code.txt", "unreadable"),
        (f"{THEIRS}; exit 3", "failed"),
        ("no-such-program", "failed"),
    ],
)
def test_a_refused_result_stays_a_conflict(project, fix, command, refusal):
    trial = resolve(project, [fix], command)
    assert (trial.outcome, trial.commit) == ("conflict", None)
    assert [caution.kind for caution in trial.cautions] == [f"resolver-{refusal}"]
    assert Wording().render("caution.txt", caution=trial.cautions[0]).startswith("The resolver")


def test_an_empty_change_is_refused(project, fix):
    fix = project.commit("main", {"code.txt": numbered(l7="again", l1="=======")})
    trial = resolve(project, [fix], "git checkout --ours code.txt")
    assert (trial.outcome, trial.cautions[0].kind) == ("conflict", "resolver-empty")


def test_a_slow_resolver_is_stopped(project, fix):
    trial = resolve(project, [fix], f"{THEIRS}; sleep 60", timeout=0.2)
    assert (trial.outcome, trial.cautions[0].kind) == ("conflict", "resolver-slow")


def test_a_conflict_in_a_workflow_is_never_offered(project, fix, tmp_path):
    project.commit("release", {".github/ci.yml": "3\n"})
    trial = resolve(project, [fix], f"touch {tmp_path}/ran")
    assert (trial.cautions[0].kind, (tmp_path / "ran").exists()) == ("resolver-guarded", False)


def test_it_gets_the_conflict_and_the_fix_but_no_secret(project, fix, tmp_path, monkeypatch):
    monkeypatch.setenv("ANY_NAME", "the bot's secret")
    monkeypatch.setenv("RESOLVER_KEY", "its own key")
    show = 'env; cat "$SERVICING_FIX" code.txt; git status --short'
    trial = resolve(project, [fix], f"({show}) > {tmp_path}/seen; echo $RESOLVER_KEY; exit 1")
    seen = (tmp_path / "seen").read_text()
    for text in ("Fix the crash", "+fixed", "|||||||", "UU code.txt", "RESOLVER_KEY=its own key"):
        assert text in seen
    assert "SERVICING_CONFLICTS=code.txt\n" in seen
    assert "the bot's secret" not in seen
    assert trial.cautions[0].subjects == ("1", "$RESOLVER_KEY")


def test_a_conflict_after_an_earlier_pick_is_resolved_on_top_of_it(project, fix):
    first = project.commit("main", {"other.txt": "2\n"})
    trial = resolve(project, [first, fix], f"grep -q 2 other.txt && {THEIRS}")
    assert (trial.outcome, project.file(trial.commit, "other.txt")) == ("adapted", "2\n")
