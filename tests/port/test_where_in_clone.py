"""`where` without a configuration."""

import json

import pytest

from tests.git.project import numbered
from tests.port.conftest import git


def states(bot, clone, query):
    (fix,) = json.loads(bot(clone, "where", query, "--json"))["fixes"]
    return [(each["branch"], each["state"], each["tag"]) for each in fix["branches"]]


def test_each_line_says_what_became_of_the_fix(bot, clone, origin):
    origin.do("release/3.0", "tag", "v3.0.0")
    pick = origin.do("release/3.0", "cherry-pick", "-x", "main")
    origin.git("tag", "v3.0.1")
    origin.commit("release/2.0", {"code.txt": numbered(l5="own", l30="2.0")}, "Backport of #12")
    origin.git("tag", "2.0.4")
    origin.git("branch", "release/4.0", "main")
    origin.on("release/5.0", "main")
    revert = origin.do("release/5.0", "revert", "--no-edit", "HEAD")
    git(clone, "fetch", "--quiet")
    git(clone, "config", "--global", "user.name", "")  # reading needs no identity
    for query in ("12", "#12", "https://code.example/a/b/pull/12/files", origin.tip("main"), pick):
        assert states(bot, clone / "docs", query) == [
            ("main", "merged", None),
            ("release/5.0", "dropped", None),
            ("release/4.0", "merged", None),
            ("release/3.0", "shipped", "v3.0.1"),
            ("release/2.0", "probable", "2.0.4"),
            ("release/1.0", "absent", None),
        ]
    said = " ".join(bot(clone.parent, "where", "12", "--git-dir", clone).split())
    assert said.startswith(f"#12 Fix the crash main merged release/5.0 reverted in {revert[:12]}")
    assert f"shipped in v3.0.1 ({pick[:12]} was cherry-picked from it)" in said


@pytest.mark.parametrize("query", ["7", "https://code.example/a/b/issues/7", "uum-123"])
def test_an_issue_or_a_tracker_id_finds_its_fix(bot, origin, query):
    origin.commit("main", {"a.txt": "a\n"}, "Mend it (#13)\n\nFixes #7, UUM-123")
    origin.commit("main", {"b.txt": "b\n"}, "Other work (#14)\n\nSee #7. Fixes #70, UUM-1234")
    assert [
        fix["pr"] for fix in json.loads(bot(origin.path, "where", query, "--json"))["fixes"]
    ] == [13]


def test_no_match_and_no_clone(bot, clone):
    assert "no fix in this clone" in bot(clone, "where", "99", status=2)
    assert "--config" in bot(clone.parent, "where", "12", status=2)
    assert "missing.toml" in bot(clone, "where", "12", "--config", "missing.toml", status=2)


def test_another_repositorys_issue_is_not_this_ones(bot, origin):
    origin.git("remote", "add", "origin", "https://code.example/a/b.git")
    origin.commit("main", {"a.txt": "a\n"}, "Ours (#13)\n\nFixes #7")
    origin.commit(
        "main", {"b.txt": "b\n"}, "Theirs (#14)\n\nFixes https://code.example/a/c/issues/7"
    )
    for query, pr in [("7", 13), ("a/b#7", 13), ("https://code.example/a/c/issues/7", 14)]:
        (fix,) = json.loads(bot(origin.path, "where", query, "--json"))["fixes"]
        assert fix["pr"] == pr
    assert "#13 Ours" in bot(origin.path, "where", "a/b#13")
    bot(origin.path, "where", "a/c#13", status=2)


def test_a_pr_to_a_line_is_found_by_its_number(bot, origin):
    origin.commit("release/1.0", {"a.txt": "a\n"}, "Mend the old reader (#20)")
    found = states(bot, origin.path, "20")
    assert (found[0], found[-1]) == (("main", "absent", None), ("release/1.0", "merged", None))
    picked = f"Fix the crash (#21)\n\n(cherry picked from commit {origin.tip('main')})"
    origin.commit("release/3.0", {"code.txt": numbered(l5="fixed")}, picked)
    assert states(bot, origin.path, "#21") == states(bot, origin.path, "12")
