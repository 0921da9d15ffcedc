"""A pick keeps everybody who wrote the change, and warns of a changelog entry in the past."""

import pytest

from bot.git.engine import attempt
from bot.model.change import Caution
from tests.git.project import numbered

ANN, BO = "writer-a <a@example.com>", "writer-b <b@example.com>"


def written(project, branch, files, message, author):
    project.commit(branch, files, message)
    return project.do(branch, "commit", "--amend", "--no-edit", f"--author={author}")


def shown(project, trial):
    return project.git("log", "-1", "--format=%an <%ae>%n%B", trial.commit)


def merged(project, message="Merge pull request #7 from acme/topic\n\nMend the lines"):
    return project.do("main", "merge", "--no-ff", "-m", message, "topic")


def test_a_merge_has_the_title_the_messages_and_everybody(project):
    project.on("topic", "main")
    written(project, "topic", {"a": "1"}, f"First\n\nWhy.\n\nSigned-off-by: {ANN}", ANN)
    helper = "helper <h@example.com>"
    written(project, "topic", {"b": "1"}, f"Second [skip ci]\n\nco-authored-by: {helper}", BO)
    written(project, "topic", {"c": "1"}, "Third", "writer-a <laptop@example.com>")
    merge = merged(project)
    trial = attempt(project.repo, [merge], project.tip("release"))
    assert shown(project, trial) == (
        f"{ANN}\nMend the lines (#7)\n\n* First\n\nWhy.\n\n* Second (skip ci)\n\n* Third\n\n"
        f"(cherry picked from commit {merge})\n"
        f"Co-authored-by: {helper}\nCo-authored-by: {BO}\nSigned-off-by: {ANN}"
    )
    as_git_reads_it = project.git("log", "-1", "--format=%(trailers:only)", trial.commit)
    assert as_git_reads_it.count("-by: ") == 3


@pytest.mark.parametrize(
    ("message", "known", "subject"),
    [
        ("Merge pull request #7 from acme/topic\n\nMend", {}, "Mend (#7)"),
        ("Merge pull request #7 from acme/topic", {"pr": 7, "title": "Mend"}, "Mend (#7)"),
        ("Auto merge of #7 - topic", {"pr": 7, "title": "Mend"}, "Mend (#7)"),
        ("Mend (#7)", {}, "Mend (#7)"),
    ],
)
def test_a_merge_of_one_commit_says_its_subject_once(project, message, known, subject):
    project.on("topic", "main")
    written(project, "topic", {"a": "1"}, "Mend\n\nWhy.", ANN)
    trial = attempt(project.repo, [merged(project, message)], project.tip("release"), **known)
    assert shown(project, trial).startswith(f"{ANN}\n{subject}\n\nWhy.\n\n(cherry picked")


def test_combined_commits_keep_each_author(project):
    onto = project.commit("release", {"code.txt": numbered(l5="release")})
    first = written(project, "main", {"code.txt": numbered(l5="try", l20="fix")}, "Try", ANN)
    signed = f"Undo\n\nSigned-off-by: {BO}"
    second = written(project, "main", {"code.txt": numbered(l20="fix")}, signed, BO)
    trial = attempt(project.repo, [first, second], onto)
    assert Caution("combined") in trial.cautions
    assert shown(project, trial).startswith(ANN)
    assert shown(project, trial).endswith(f"Co-authored-by: {BO}\nSigned-off-by: {BO}")


OLD = "- Old one.\n- Old two.\n- Old three.\n- Old four.\n"


@pytest.mark.parametrize(
    ("name", "on_main", "on_release", "tags", "warns"),
    [
        ("CHANGELOG.md", "## Unreleased", "## [8.0.1] - 2024-01-02", ["v8.0.1"], True),
        ("docs/Changes.rst", "Next\n----", "Version 8.0.1\n-------", ["REL_8_0_1"], True),
        ("NEWS", "Unreleased", "8.0.1 (2024-01-02)", ["8.0.1"], True),
        ("CHANGELOG.md", "## Unreleased", "## 8.0.1", ["v8.0.1-rc1", "v18.0.1"], False),
        ("CHANGELOG.md", "## 9.0", "## 8.0.1\n\n## Unreleased", ["v8.0.1"], False),
        ("history.py", "## Unreleased", "## 8.0.1", ["v8.0.1"], False),
    ],
)
def test_a_changelog_entry_under_a_shipped_version(project, name, on_main, on_release, tags, warns):
    rest = f"\n\n### Fixed\n\n{OLD}"
    project.cut({name: on_main + rest})
    onto = project.commit("release", {name: on_release + rest})
    fix = project.commit("main", {name: f"{on_main}{rest}- New, as in 8.0.1.\n"})
    for tag in tags:
        project.git("tag", tag, onto)
    expected = (Caution("changelog", (f"{name} (8.0.1)",)),) * warns
    assert attempt(project.repo, [fix], onto).cautions == expected


@pytest.mark.parametrize(
    "text", ["## 8.0.1\n\n" + OLD.replace("two", "2"), f"## 8.0.1\n\n{OLD}\n## 8.0.2\n\n- New.\n"]
)
def test_a_correction_or_a_new_section_is_no_misplaced_entry(project, text):
    onto = project.cut({"CHANGES": f"## 8.0.1\n\n{OLD}"})
    trial = attempt(project.repo, [project.commit("main", {"CHANGES": text})], onto, tags=["8.0.1"])
    assert (trial.outcome, trial.cautions) == ("clean", ())
