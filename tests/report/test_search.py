"""What a search finds."""

from random import Random

import pytest

from bot.config.schema import Repo
from bot.report.board import RepoView
from bot.report.search import Subject, finds, terms

COMMIT = "a5f97001" * 5
TITLE = "Fix a `GC` crash when a policy closes the handle"
SUBJECT = Subject(
    RepoView("acme/core", Repo(name="acme/old-name")),
    [6, 120],
    [TITLE, "8.0", "It needs acme/sdk#61."],
    [COMMIT, "acme/core#33", "acme/issues#44"],
    ["case 1230447", "AB#77", "UUM-512"],
)
SITE = "https://github.example"
FOUND = f"""
6 | #6 | #120, | (#6) | PR 6 | pr#6 | PR #6 | pull request 120 | GH-6 | core#6 | ACME/Core#6
old-name#6 | 33 | #33 | issue 33 | issues#44 | acme/issues#44 | {SITE}/acme/issues/issues/44
{SITE}/acme/core/pull/6#issuecomment-1 | {SITE}/acme/core/pull/6?w=1 | <{SITE}/acme/core/pull/6>
{SITE}/acme/core/pull/120/files | github.example/acme/core/issues/33 | /pull/6
{SITE}/api/v3/repos/acme/core/pulls/6 | a5f9700 | {COMMIT.upper()} | commit a5f9700
acme/core@a5f9700 | {SITE}/acme/core/commit/{COMMIT}?diff=split | 1230447 | case 1230447
case1230447 | ab#77 | https://tracker.example/browse/UUM-512?focus=1 | "gc crash" | “a  policy”
"closes the | crashes | policies | handles | handle fix | \ufeffcrash | "#6" | ""
"""
MISSED = f"""
#61 | 12 | #44 | sdk#6 | aspnetcore#6 | ore#6 | other/core#6 | {SITE}/other/core/pull/6 | a5f9701
"crash gc" | "handle 8.0" | crash leak | uum-51x | {SITE}/acme/core/commit/1234567 | closets
"""


def each(table):
    return [typed.strip(" ") for row in table.strip().splitlines() for typed in row.split("|")]


@pytest.mark.parametrize("typed", each(FOUND))
def test_it_is_found(typed):
    assert finds(typed, SUBJECT)


@pytest.mark.parametrize("typed", each(MISSED))
def test_it_is_not_found(typed):
    assert not finds(typed, SUBJECT)


def test_a_name_is_not_the_end_of_a_longer_one():
    longer = Subject(RepoView("acme/aspnetcore", Repo(name="acme/aspnetcore")), [6], [])
    assert (finds("core#6", longer), finds("aspnetcore#6", longer)) == (False, True)


def test_whatever_a_word_finds_holds_its_stem():
    """The store is asked for the stems, before the terms judge what it gives."""
    rng, marks = Random(0), ['"', "#", "/", " ", "(", "\\", "*", "y", "ies", "es", "s", "a", "1"]
    for _ in range(2000):
        typed, text = ("".join(rng.choices(marks, k=rng.randint(0, n))) for n in (5, 30))
        for term in terms(typed):
            assert not (term.pattern and term.pattern.search(text)) or term.stem in text
