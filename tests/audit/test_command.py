import re

import pytest

from bot.base.errors import ServicingError
from bot.git.engine import attempt
from tests.audit.conftest import NEW, OLD, report, run
from tests.git.project import numbered


def titles(found):
    return [fix["title"] for fix in found["fixes"]]


def clone(project, *options):
    path = project.path.with_name("clone")
    project.on("main")
    project.git("clone", "--quiet", *options, project.path.as_uri(), str(path))
    return path


def test_each_outcome_and_nothing_is_written(project):
    project.fix("Diverge", OLD, l10="theirs", l20="theirs")
    present = project.fix("Present", l2="a")
    project.fix("Clean", l2="a", l28="b")
    project.fix("Adaptable", l2="a", l28="b", l11="c")
    project.fix("Conflicting", l2="a", l28="b", l11="c", l20="d")
    pick = project.backport(present)
    before = sorted(project.path.rglob("*"))
    cells = {fix["title"]: fix["lines"][OLD] for fix in report(project.path)["fixes"]}
    assert {title: (cell["outcome"], cell["files"]) for title, cell in cells.items()} == {
        "Present": ("present", []),
        "Clean": ("clean", []),
        "Adaptable": ("adapted", ["code.txt"]),
        "Conflicting": ("conflict", ["code.txt"]),
    }
    assert cells["Present"]["evidence"] == {"kind": "trailer", "commit": pick, "conclusive": True}
    assert sorted(project.path.rglob("*")) == before


def test_table_leads_with_gaps_and_says_what_it_left_out(project):
    fix = project.fix()
    project.backport(fix)
    project.commit("main", {"new.txt": "new"}, "Add a feature")
    project.commit("main", {"pins.txt": "1.1"}, "Bump left-pad from 1.0 to 1.1")
    project.git("branch", "release/11.0-preview1")
    result = run(project.path, "--limit", "1")
    assert result.stdout.split("\n")[2:] == [
        "1 gap:",
        f"  {fix[:9]} Fix the crash on exit (#12)",
        "    missing from release/10.0, though release/9.0 has it; applies cleanly",
        "",
        "Commit     9.0        10.0       Fix",
        f"{fix[:9]}  ✓ trailer  clean      Fix the crash on exit (#12)",
        "",
        "✓ trailer  present: a commit there was cherry-picked from it",
        "",
        "Commits left out: 1 beyond this table, 1 housekeeping. --all lists them.",
        "Branches left out, which --branch can name:",
        "  previews: release/11.0-preview1",
        "To backport one: servicing-bot try COMMIT --onto BRANCH",
        "",
    ]
    assert "Looking for gaps" in result.stderr
    assert len(report(project.path, "--all")["fixes"]) == 3


def test_pr_that_was_picked_in_part(project):
    project.on("topic", "main")
    first = project.fix("One", "topic", l5="a")
    project.fix("Two", "topic", l5="a", l20="b")
    project.do("main", "merge", "--no-ff", "topic", "-m", "Merge pull request #7 from a/b\n\nFix")
    project.backport(first)
    assert "  in part    clean      Fix (#7)\n" in run(project.path).stdout


def test_subjects_stay_text(project):
    project.backport(project.fix("Fix [bold]it[/] \x1b[31m{{ 1 }}\u202e\x07 now"))
    assert "Fix [bold]it[/] [31m{{ 1 }} now" in run(project.path).stdout


def test_remote_tracking_branches_and_staging(project):
    first, second = project.fix(), project.commit("main", {"b.txt": "b"}, "Fix b")
    project.git("branch", f"{OLD}-staging", OLD)
    project.backport(first, f"{OLD}-staging")
    project.backport(second, OLD)
    path = clone(project)
    project.git("-C", str(path), "switch", "--create", "topic", "HEAD~2")
    found = report(path)
    assert found["mainline"] == {"branch": "main", "commit": second}
    assert [(line["branch"], line["target"]) for line in found["lines"]] == [
        (OLD, f"origin/{OLD}-staging"),
        (NEW, f"origin/{NEW}"),
    ]
    assert [(gap["commit"], gap["line"]) for gap in found["gaps"]] == [(second, NEW), (first, NEW)]
    for name in (NEW, f"origin/{NEW}", "10.0", "v10.0", "release/1*"):
        assert [line["branch"] for line in report(path, "--branch", name)["lines"]] == [NEW]


def test_path_and_keyword_narrow_the_table_and_the_gaps(project):
    project.backport(project.fix())
    project.commit("main", {"src/pdb/writer.cs": "a"}, "Write symbols")
    project.commit("main", {"other.cs": "a"}, "Guard the calls\n\nThey go to ETW.")
    project.commit("main", {"net.cs": "a"}, "Retry the network")
    found = report(project.path, "--path", "./src/pdb", "--keyword", "etw")
    assert titles(found) == ["Guard the calls", "Write symbols"]
    assert (found["gaps"], found["left_out"]["commits"]) == ([], {"unmatched": 2})


def test_configured_lines_and_watch_rules(project, tmp_path):
    project.git("branch", "lts")
    project.backport(project.fix(), "lts")
    project.commit("main", {"etw.cs": "if (IsEnabled()) Write();\n"}, "Guard the calls")
    project.commit("main", {"other.cs": "other\n"}, "Something else")
    (tmp_path / "servicing.toml").write_text(f"""
        [[repos]]
        name = "acme/runtime"
        lines = [
            {{ version = "10.0", branch = "{NEW}" }},
            {{ version = "6.0", branch = "lts" }},
            {{ version = "5.0", branch = "gone" }},
        ]
        watch = [{{ name = "ETW", patterns = ["IsEnabled"] }}]
    """)
    found = report(project.path)
    assert [line["branch"] for line in found["lines"]] == ["lts", NEW]
    assert titles(found) == ["Fix the crash on exit (#12)", "Guard the calls"]
    assert found["fixes"][1]["matched"] == {"rule": "ETW", "kind": "pattern", "found": "IsEnabled"}
    assert found["left_out"]["branches"] == {"gone": "missing"}
    assert [line["branch"] for line in report(project.path, "--branch=6.0")["lines"]] == ["lts"]


def test_culprit_option(project):
    culprit = project.fix("Speed up (#5)")
    project.backport(culprit, NEW)
    found = report(project.path, "--culprit", "#5")["culprits"]
    assert found == [{"name": "#5", "commit": culprit, "lines": {OLD: False, NEW: True}}]
    assert f"  not on {OLD}\n  on {NEW}\n" in run(project.path, "--culprit", culprit[:7]).stdout


def test_missing_file_costs_one_cell(project):
    project.commit(NEW, {"code.txt": numbered(l25="lost")})
    project.backport(project.fix())
    blob = project.tip(f"{NEW}:code.txt")
    (project.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    found = report(project.path)
    assert [cell["outcome"] for cell in found["fixes"][0]["lines"].values()] == [
        "present",
        "unknown",
    ]
    assert [gap["line"] for gap in found["gaps"]] == [NEW]
    with pytest.raises(ServicingError):  # the bot must not take a failure for an answer
        project.gaps()


def test_shallow_clone_is_flagged(project):
    project.fix()
    output = run(clone(project, "--depth=1", "--no-single-branch")).stdout
    assert "git fetch --unshallow" in output


def test_single_branch_clone_says_how_to_get_the_rest(project):
    with pytest.raises(ServicingError, match="git remote set-branches"):
        run(clone(project, "--single-branch"))


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--branch=--output=x", "nothing in this clone matches '--output=x'"),
        ("--branch=,", "--branch"),
        ("--mainline=--all", "'--all' is not a commit"),
        ("--culprit=#9", "landed #9"),
        ("--keyword= ", "--keyword: ' ' cannot match"),
        ("--repo=acme/other", "--repo"),
        ("--config=absent.toml", "absent.toml"),
    ],
)
def test_bad_option(project, option, message):
    with pytest.raises(ServicingError, match=re.escape(message)):
        run(project.path, option)


def test_not_a_repository(tmp_path):
    with pytest.raises(ServicingError, match="not a git repository"):
        run(tmp_path)


def cells_on(path, branch=OLD, *options):
    return {fix["title"]: fix["lines"][branch] for fix in report(path, *options)["fixes"]}


def test_limit_zero_lists_every_gap_and_no_table(project):
    fixes = [project.commit("main", {f"{n}.txt": "new"}, f"Fix part {n}") for n in range(2)]
    for fix in fixes:
        project.backport(fix)
    output = run(project.path, "--limit", "0").stdout
    assert output.count("missing from release/10.0, though release/9.0 has it; applies") == 2
    assert "more" not in output and "Commit " not in output
    assert "  and 1 more; --limit 0 lists them\n" in run(project.path, "--limit", "1").stdout


@pytest.mark.parametrize(
    ("by_hand", "expected"),
    [
        ({"l5": "a", "l6": "b", "l7": "c", "l8": "nearly d"}, "present"),
        ({"l5": "w", "l6": "x", "l7": "y", "l8": "z"}, "conflict"),
    ],
)
def test_backport_by_hand_is_known_by_its_lines(project, by_hand, expected):
    project.fix("Fix the parser", l5="a", l6="b", l7="c", l8="d")
    copy = project.fix("Accept empty input", OLD, **by_hand)
    cell = cells_on(project.path)["Fix the parser"]
    assert cell["outcome"] == expected
    if expected == "present":
        assert cell["evidence"] == {"kind": "lines", "commit": copy, "conclusive": False}
        assert "✓ lines    present: probably" in run(project.path).stdout


def test_the_bots_promotion_branches_are_no_lines(project):
    project.git("branch", f"promote/{OLD}/2024-02")
    assert not any("promote" in name for name in report(project.path)["left_out"]["branches"])


def test_recurring_commit_is_housekeeping(project):
    for n in range(3):
        project.commit("main", {"strings.json": f"{n}"}, f"Loc drop 2024.{n} (#{n + 1})")
    project.fix()
    found = report(project.path)
    assert (len(found["fixes"]), found["left_out"]["commits"]) == (1, {"housekeeping": 3})


def test_cures_that_apply_cleanly_lead_as_candidates(project):
    project.fix("Diverge", NEW, l5="theirs")
    crash = project.fix()
    project.commit("main", {"tests/test_a.py": "a"}, "Fix a hang in the runner")
    project.backport(project.commit("main", {"b.txt": "b"}, "Fix a leak"), NEW)
    project.backport(project.tip("main"))
    assert run(project.path).stdout.split("\n")[2:5] == [
        "1 candidate for a backport:",
        f"  {crash[:9]} Fix the crash on exit (#12)",
        '    says "crash", and applies cleanly to release/9.0',
    ]
    assert [(c["fix"], c["lines"]) for c in report(project.path)["candidates"]] == [(12, [OLD])]


def test_line_without_the_named_culprit_has_no_candidate(project):
    project.commit("main", {"fast.txt": "fast"}, "Speed up (#5)")
    project.fix("Fix the crash\n\nRegressed in #5.")
    assert report(project.path)["candidates"] == []


def test_renamed_file_is_found_although_the_clone_lacks_another(project):
    moved = {"code.txt": None, "moved.txt": numbered(l25="edited"), "big.txt": numbered() * 2}
    project.commit(OLD, moved)
    project.fix()
    blob = project.tip(f"{OLD}:big.txt")
    (project.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    assert cells_on(project.path)["Fix the crash on exit (#12)"]["outcome"] == "clean"


def test_quick_tries_a_sweeping_change_only_until_it_is_sure_to_conflict(project):
    names = [f"{n:02}.txt" for n in range(25)]
    project.commit("main", dict.fromkeys(names, numbered()), "Start")
    for branch in (OLD, NEW):
        project.git("branch", "--force", branch, "main")
    project.commit(OLD, dict.fromkeys(names, numbered(l5="theirs")))
    project.commit(NEW, dict.fromkeys(names, numbered(l25="theirs")))
    project.commit("main", dict.fromkeys(names, numbered(l5="ours")), "Rename it")
    assert cells_on(project.path)["Rename it"]["files"] == names
    old, new = (cells_on(project.path, branch, "--quick")["Rename it"] for branch in (OLD, NEW))
    assert (old["outcome"], old["files"], old["more_files"]) == ("conflict", names[:5], True)
    assert (new["outcome"], new["more_files"]) == ("clean", False)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({"src/a": None, "lib/a": numbered(l9="x")}, {"src/new": "new"}),
        ({"src/a": None, "lib/a": numbered(l9="x"), "src/kept": "k"}, {"src/new": "new"}),
        ({"src/a": None}, {"src/a": numbered(l5="y")}),
        ({"new": "a file"}, {"new/b": "b"}),
        ({"new/b": "b"}, {"new": "a file"}),
        ({"src/a": numbered(l5="x")}, {"src/a": None, "lib/a": numbered(l25="y")}),
        (
            {"src/a": numbered(l5="x"), ".gitattributes": "a merge=union"},
            {"src/a": numbered(l5="y")},
        ),
    ],
)
def test_cell_agrees_with_the_engine(project, theirs, ours):
    project.commit("main", {"src/a": numbered(), "code.txt": "other"}, "Start")
    project.git("branch", "--force", OLD, "main")
    tip = project.commit(OLD, theirs)
    trial = attempt(project.repo, [project.commit("main", ours, "The change")], tip)
    cell = cells_on(project.path)["The change"]
    assert (cell["outcome"], cell["files"]) == (trial.outcome, list(trial.files))


def test_default_branch_may_be_named_after_a_version(project):
    project.fix()
    project.git("branch", "--move", "main", "11.0")
    project.git("clone", "--quiet", "--bare", ".", "../bare")
    assert report(project.path.with_name("bare"))["mainline"]["branch"] == "11.0"
