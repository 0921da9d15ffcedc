"""Where a fix landed on a line, with real git. `release` ships, and `staging` collects."""

from itertools import count

import pytest

from bot.git.arrivals import Landed
from bot.git.holdings import LineRefs
from bot.git.landings import landings
from bot.git.queries import read_tags
from tests.git import project as module
from tests.git.project import numbered

A, B = {"code.txt": numbered(l5="a")}, {"code.txt": numbered(l5="b")}


class Line:
    """#1 changes a line of the file, and #2 changes that line again. Each step takes a minute."""

    def __init__(self, project, monkeypatch):
        self.project, self._patch, self._minutes = project, monkeypatch, count(1)
        self.tick()
        project.git("branch", "staging")
        self.fixes = {1: project.commit("main", A, "One (#1)")}
        self.fixes[2] = project.commit("main", B, "Two (#2)")
        self.tags, self.picked, self.reverted = [], {}, None

    def tick(self):
        date = f"{4_000_000_000 + 60 * next(self._minutes)} +0000"
        self._patch.setitem(module.ENV, "GIT_COMMITTER_DATE", f"@{date}")

    def play(self, steps):
        for name, *arguments in map(str.split, steps.split(", ")):
            self.tick()
            getattr(self, name)(*arguments)

    def pick(self, fix="1", branch="staging"):
        self.picked[fix] = self.project.do(branch, "cherry-pick", "-x", self.fixes[int(fix)])

    def plain(self):
        self.picked["1"] = self.project.do("staging", "cherry-pick", self.fixes[1])

    def retype(self):
        self.project.commit("staging", A, "Something")

    def undo(self):
        self.project.commit("staging", {"code.txt": numbered()}, "Something else")

    def namesake(self):
        self.project.commit("staging", {"other.txt": "x\n"}, "One (#1)")

    def mention(self):
        message = f"Prepare the backport of {self.fixes[1]}"
        self.project.commit("staging", {"other.txt": "x\n"}, message)

    def revert(self, branch="staging"):
        self.reverted = self.project.do(branch, "revert", "--no-edit", self.picked["1"])

    def restore(self):
        self.project.do("staging", "revert", "--no-edit", self.reverted)

    def again(self):
        """Reverts staging's last commit."""
        self.project.do("staging", "revert", "--no-edit", "HEAD")

    def back_out(self):
        """Reverts the last commit of the shipping branch."""
        self.project.do("release", "revert", "--no-edit", "HEAD")

    def merge(self):
        self.project.do("release", "merge", "--no-ff", "--no-edit", "staging")

    def squash(self):
        """GitHub's message repeats those of the commits."""
        message = self.project.git("log", "--format=* %B", "release..staging")
        tree = self.project.tree("staging")
        commit = self.project.git(
            "commit-tree", tree, "-p", "release", "-m", f"Promote\n\n{message}"
        )
        self.project.do("release", "merge", "--ff-only", commit)

    def tag(self):
        self.tags.append((f"v{len(self.tags) + 1}", self.project.tip("release")))

    def found(self, carriers=()):
        repo, tip = self.project.repo, self.project.tip
        refs = LineRefs(tip("staging"), tip("release"), read_tags(repo, tuple(self.tags)))
        return landings(repo, Landed(1, "One", (self.fixes[1],)), refs, carriers)


@pytest.fixture
def line(project, monkeypatch):
    return Line(project, monkeypatch)


def shown(landing):
    words = [
        landing.tag and landing.tag.name,
        "reverted" if landing.revert else "stands",
        landing.staged and landing.stands and "staged",
        landing.still_ships and "still ships",
    ]
    return " ".join(filter(None, words))


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("namesake", []),
        ("mention", []),
        ("pick", ["stands staged"]),
        ("plain", ["stands staged"]),
        ("retype", ["stands staged"]),
        ("plain, revert", ["reverted"]),
        ("pick, undo", ["reverted"]),
        ("pick, revert, restore", ["stands staged"]),
        ("pick, revert, retype", ["reverted", "stands staged"]),
        ("pick, merge", ["stands"]),
        ("pick, merge, tag, tag", ["v1 stands"]),
        ("tag, pick, squash, tag", ["v2 stands"]),
        ("pick, pick 2, squash, tag", ["v1 stands"]),
        ("pick, revert, squash, tag", ["reverted"]),
        ("pick, merge, revert", ["reverted still ships"]),
        ("pick, squash, revert", ["reverted still ships"]),
        ("pick, merge, revert, tag", ["v1 reverted"]),
        ("pick, merge, revert release", ["reverted"]),
        ("pick, squash, revert release", ["reverted"]),
        ("pick, merge, revert, merge, pick", ["reverted", "stands staged"]),
        ("pick, merge, revert, merge, restore", ["stands staged"]),
        ("pick, revert, pick, squash, tag", ["reverted", "v1 stands"]),
        ("pick, merge, tag, revert, restore", ["v1 stands"]),
        ("pick, merge, tag, revert, merge, tag, pick", ["v1 reverted", "stands staged"]),
        ("pick, squash, tag, revert, squash, tag, pick", ["v1 reverted", "stands staged"]),
        ("pick, merge, tag, revert, merge, tag, restore, merge, tag", ["v1 reverted", "v3 stands"]),
        ("pick, squash, tag, back_out, tag, squash", ["v1 reverted", "stands"]),
        ("pick, squash, tag, back_out, tag, squash, tag", ["v1 reverted", "v3 stands"]),
        ("pick, squash, tag, back_out, squash, tag", ["v1 stands"]),
        ("pick, pick 2, squash, tag, back_out", ["v1 reverted"]),
        ("plain, squash, tag, back_out, pick 1 release", ["v1 reverted", "stands"]),
        ("pick, squash, revert, pick, back_out", ["reverted", "stands staged"]),
        ("plain, pick 1 release, tag, undo", ["reverted", "v1 stands"]),
        ("pick, again, merge, tag, again, merge, tag, again", ["reverted", "v2 reverted"]),
        ("pick, squash, revert, merge, tag", ["v1 reverted"]),
        ("pick 1 release, tag", ["v1 stands"]),
        ("pick, pick 1 release, tag", ["v1 stands"]),
    ],
)
def test_what_became_of_the_fix(line, steps, expected):
    line.play(steps)
    assert list(map(shown, line.found())) == expected


def test_a_line_that_was_cut_with_the_fix_inherits_it(line):
    line.project.git("branch", "--force", "staging", "main")
    (landing,) = line.found()
    assert (landing.inherited, landing.evidence.kind) == (True, "ancestry")


@pytest.mark.parametrize(("squashed", "names"), [(False, "pick"), (True, "original")])
def test_reverting_another_fix_of_the_same_pr_leaves_this_one(line, squashed, names):
    project = line.project
    other = project.commit("main", {"other.txt": "x\n"}, "Three (#3)")
    line.play("pick")
    commits = (line.picked["1"], project.do("staging", "cherry-pick", "-x", other))
    if squashed:
        message = project.git("log", "--format=%B", "release..staging")
        project.git("reset", "--soft", "release")
        commits = (project.commit("staging", {}, f"Both (#4)\n\n{message}"),)
    project.do("staging", "revert", "--no-edit", other if names == "original" else commits[-1])
    (landing,) = line.found((Landed(4, "Both", commits),))
    assert (landing.pr, landing.stands) == (4, True)


def test_the_first_of_two_reverts_is_the_one_that_counts(line):
    line.play("pick, squash, back_out, revert")
    (landing,) = line.found()
    assert landing.revert.commit == line.project.tip("release")


def test_a_pr_that_changes_nothing_does_not_undo_a_revert_on_the_shipping_branch(line):
    line.play("pick, squash, back_out, tick")
    empty = line.project.do("staging", "commit", "--allow-empty", "-m", "Port (#3)")
    assert [landing.stands for landing in line.found((Landed(3, "Port", (empty,)),))] == [False] * 2


def test_a_fix_is_gone_once_its_lines_are_as_they_were(line):
    ported = line.project.commit("staging", {"code.txt": numbered(l5="ported")}, "Port (#3)")
    line.play("retype, undo")
    assert not any(landing.stands for landing in line.found((Landed(3, "Port", (ported,)),)))


def test_an_annotated_tag_has_its_own_date(line):
    line.play("pick, merge")
    line.tick()
    line.project.git("tag", "-am", "One", "v1", "release")
    line.tags.append(("v1", line.project.tip("v1")))
    (landing,) = line.found()
    assert (landing.tag.annotated, (landing.tag.at - landing.at).seconds) == (True, 120)


def found_for(project, *commits, carriers=()):
    refs = LineRefs(project.tip("release"), project.tip("release"), ())
    return landings(project.repo, Landed(1, "Fix", commits), refs, carriers)


def test_a_part_of_a_fix_is_no_landing_and_proves_no_claim(project):
    fix = [project.commit("main", {name: "x\n"}, f"Add {name}") for name in "abc"]
    picks = tuple(project.do("release", "cherry-pick", "-x", commit) for commit in fix[:2])
    assert found_for(project, *fix) == ()
    (claim,) = found_for(project, *fix, carriers=(Landed(2, "Port", picks),))
    assert (claim.stands, claim.evidence) == (True, None)

    rest = Landed(2, "Port", (project.do("release", "cherry-pick", "-x", fix[2]),))
    project.do("release", "revert", "--no-edit", picks[0])
    assert [landing.stands for landing in found_for(project, *fix, carriers=(rest,))] == [False]


def test_a_revert_within_the_fix_is_part_of_it(project):
    fix = [project.commit("main", {name: "x\n"}, f"Add {name}") for name in "ab"]
    fix += [project.do("main", "revert", "--no-edit", "HEAD"), project.commit("main", A)]
    project.do("release", "cherry-pick", "-x", *fix)
    assert [landing.stands for landing in found_for(project, *fix)] == [True]


def test_a_renamed_file_is_neither_deleted_nor_reverted(project):
    project.commit("main", {"code.txt": None, "moved.txt": numbered()})
    assert found_for(project, project.commit("main", {"moved.txt": None})) == ()
    fix = project.commit("main", {"new.txt": numbered(l1="new")})
    project.do("release", "cherry-pick", "-x", fix)
    project.commit("release", {"new.txt": None, "newer.txt": numbered(l1="new")})
    assert [landing.stands for landing in found_for(project, fix)] == [True]


def test_reverting_a_prs_unrelated_commit_leaves_its_fix(project):
    fix = project.commit("main", A)
    commits = project.commit("release", B, "Port"), project.commit("release", {"version": "2\n"})
    project.do("release", "revert", "--no-edit", "HEAD")
    (landing,) = found_for(project, fix, carriers=(Landed(2, "Port", commits),))
    assert landing.stands


def test_two_fixes_to_one_line_in_one_pr_are_reverted_apart(line):
    project = line.project
    commits = project.commit("staging", A, "Port"), project.commit("staging", B, "Port")
    carriers = (Landed(3, "Port", commits),)
    line.play("squash, tag")
    assert list(map(shown, line.found(carriers))) == ["v1 stands"]
    line.play("again")
    assert list(map(shown, line.found(carriers))) == ["v1 stands"]


def test_a_forced_push_takes_a_landing_away_whatever_follows(project):
    fix = project.commit("main", A)
    carrier = Landed(2, "Port", (project.do("release", "cherry-pick", "-x", fix),))
    project.git("reset", "--hard", "HEAD^")
    project.commit("release", B)
    (landing,) = found_for(project, fix, carriers=(carrier,))
    assert not landing.revert.is_commit
