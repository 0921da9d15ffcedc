import os

import pytest

from bot.git.compare import differences, span_of, summarise
from bot.model.change import Difference, Span
from tests.git.project import numbered


def change(project, files, before=None):
    """A span on a branch of its own, after `before` changed its base."""
    project.on("topic", "release")
    base = project.commit("topic", before or {})
    return Span(base, project.commit("topic", files))


@pytest.fixture
def original(project):
    return change(project, {"code.txt": numbered(l15="line 15\nguard")})


def test_the_same_change_survives_new_context_a_rename_and_a_merge(project, original):
    text = numbered(l13="other", l15="line 15\nguard")
    moved = change(project, {"new": text}, {"code.txt": None, "new": numbered(l13="other")})
    assert differences(project.repo, original, moved) == ()
    base = project.commit("main", {"code.txt": "top\n" + numbered()})
    project.on("topic", original.head)
    merged = span_of(project.repo, project.do("topic", "merge", "main"), base)
    assert differences(project.repo, original, merged) == ()
    assert summarise(project.repo, merged) == summarise(project.repo, original)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (numbered(l15="line 15\n  guard"), ("changed", ("+guard",), ("+  guard",))),
        (numbered(l15="line 15\nguard\r"), ("changed", ("+guard",), ("+guard\\r",))),
        (numbered(l25="line 25\nguard"), ("placement",)),
        (numbered(), ("missing", ("+guard",))),
    ],
)
def test_any_other_change_differs(project, original, text, expected):
    other = change(project, {"code.txt": text})
    assert differences(project.repo, original, other) == (Difference("code.txt", *expected),)
    assert summarise(project.repo, other) != summarise(project.repo, original)


def test_an_extra_commit_is_listed_within_bounds(project, original):
    other = Span(original.base, project.commit("topic", {"extra": numbered()}))
    (found,) = differences(project.repo, original, other)
    assert (found.path, found.kind, len(found.only_here), found.more) == ("extra", "extra", 20, 10)


def test_a_port_whose_replay_conflicts_is_never_called_the_same(project, original):
    text = numbered(l15="other\nguard")
    port = change(project, {"code.txt": text}, {"code.txt": numbered(l15="other")})
    assert differences(project.repo, original, port) == (Difference("code.txt", "placement"),)


def test_the_fingerprint_sees_binary_content_and_modes(project):
    spans = [change(project, {"bin": content}) for content in (b"\0a", b"\0b")]
    (project.path / "bin").chmod(0o755)
    spans.append(Span(spans[1].base, project.commit("topic", {"bin": b"\0b"})))
    assert len({summarise(project.repo, span).fingerprint for span in spans}) == 3
    assert differences(project.repo, spans[1], spans[2])[0].only_here == ("+(mode 100755)",)


def test_a_summary_names_files_and_added_markers(project):
    files = {"code.txt": None, "moved": numbered(), "title.rst": "Heading\n=======\n"}
    marked = dict.fromkeys(["a b", os.fsdecode(b"caf\xe9")], "<<<<<<< HEAD\n++ x\n")
    diff = summarise(project.repo, change(project, files | marked))
    assert diff.paths == ("a b", "caf\\xe9", "code.txt", "moved", "title.rst")
    assert (diff.additions, diff.deletions, diff.conflict_markers) == (6, 0, ("a b", "caf\\xe9"))
    assert diff.fingerprint.startswith("1:") and len(diff.fingerprint) == 22
