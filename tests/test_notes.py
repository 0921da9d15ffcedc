"""A tag's notes, from git and GitHub as they are."""

import json

import pytest

from tests.world import REPO, STAGING_8, cli

SHIP = "release/8.0"


def block(text):
    return f"Why.\r\n\r\n```release-note\r\n{text}\r\n```\r\n"


def landed(world, title, body="", label=None):
    """A fix, and its merged backport."""
    fix = world.fix(title=title, body=body)
    if label:
        world.rm.label(fix, label)
    pr = world.backport(fix)
    world.author.merge(pr)
    return fix, pr


def release(world, tag, method="merge"):
    world.clock.advance(minutes=1)
    world.rm.merge(world.rm.open_pr(STAGING_8, SHIP, "Ship it"), method)
    world.rm.tag(tag, SHIP)
    world.clock.advance(minutes=1)


def undo(world, pr, body=""):
    commit = world.pull(pr)["merge_commit_sha"]
    world.clock.advance(minutes=1)
    world.rm.git("switch", "-C", "undo", f"origin/{STAGING_8}")
    world.rm.git("revert", "--no-edit", commit)
    world.rm.git("push", "origin", f"undo:undo-{pr}")
    title = f'Revert "{world.pull(pr)["title"]}"'
    number = world.rm.open_pr(f"undo-{pr}", STAGING_8, title, body)
    world.rm.merge(number)
    return number


def merge_internal(world, files, message, method="merge", branch=SHIP):
    name = f"internal/{branch}"
    world.dev.commit(name, {"eng/Versions.props": "2\n"}, "Update dependencies from sdk", branch)
    world.dev.commit(name, files, message)
    number = world.rm.open_pr(name, branch, f"Merging internal commits for {branch}")
    world.rm.merge(number, method)
    return number


def notes(world, tag, *more):
    done = cli(world, "notes", "--line", "8.0", "--tag", tag, *more)
    assert not done.returncode, done.stderr
    return done.stdout


def texts(world, tag):
    return [(n["text"], n["group"]) for n in json.loads(notes(world, tag, "--json"))["notes"]]


def test_notes_are_grouped_credited_and_as_typed(world):
    world.configure('note_groups = { "Bug fixes" = ["Bug"], Speed = "perf" }')
    title = "Keep `List<T>` as https://example.com/a_b says, for @dev (CVE-2027-0001)"
    pairs = [
        landed(world, "Tidy up"),
        landed(world, "A crash", block("Nothing crashes.\r\n- on Linux\r\n- on\r\nmacOS"), "bug"),
        landed(world, "A test", block("none")),
        landed(world, title),
        landed(world, "A flag", block("ACTION REQUIRED: rename `--old`."), "bug"),
    ]
    release(world, "v8.0.1")  # with no pass since
    url = world.pull(1)["html_url"].removesuffix("/1")
    by = [f"([#{fix}]({url}/{fix}) via [#{pr}]({url}/{pr}), by author)" for fix, pr in pairs]
    assert notes(world, "8.0.1").replace("\n\n", "\n").splitlines() == [
        "## v8.0.1",
        "Changes since 8.0 left the mainline.",
        "### Action required",
        f"- ACTION REQUIRED: rename `--old`. {by[4]}",
        "### Security",
        f"- {title.replace('@', '@' + chr(0x200B))} {by[3]}",
        "### Bug fixes",
        f"- Nothing crashes. {by[1]}",
        "  - on Linux",
        "  - on macOS",
        "### Other changes",
        f"- Tidy up {by[0]}",
    ]
    world.run()
    monthly = cli(world, "notes", "--line", "8.0").stdout
    assert (monthly.count("CVE-2027-0001"), "A test" in monthly) == (1, False)
    assert f"- Tidy up {by[0].replace(', by author', '')}\n" in monthly


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_a_revert_cancels_its_fix_unless_that_had_shipped(world, method):
    _, shipped = landed(world, "Shipped")
    undo(world, landed(world, "Regretted")[1])
    world.dev.commit(STAGING_8, {"direct": "x\n"}, "Pushed directly")
    release(world, "v8.0.1", method)
    world.run()
    assert "Regretted" not in cli(world, "notes", "--line", "8.0").stdout
    if method != "merge":
        world.rm.merge(world.rm.open_pr(SHIP, STAGING_8, "Catch up"), "merge")
    undo(world, shipped, block("Shipped is withdrawn."))
    landed(world, "Next")
    release(world, "v8.0.2", "merge" if method == "rebase" else method)
    world.lose_database()
    assert texts(world, "v8.0.1") == [("Shipped", "other"), ("Pushed directly", "other")]
    assert texts(world, "v8.0.2") == [("Next", "other"), ("Shipped is withdrawn.", "reverted")]


def test_a_hotfix_is_noted_once_and_alone(world):
    world.rm.tag("v8.0.0", SHIP)
    landed(world, "Routine")
    _, pr = landed(world, "Urgent")
    world.clock.advance(minutes=1)
    world.rm.git("switch", "-C", "hot", f"origin/{SHIP}")
    world.rm.git("cherry-pick", "-x", world.pull(pr)["merge_commit_sha"])
    world.rm.git("push", "origin", f"hot:{SHIP}")
    world.rm.tag("v8.0.1", SHIP)
    release(world, "v8.0.2")
    world.run()
    found = [texts(world, f"v8.0.{patch}") for patch in range(3)]
    assert found == [[], [("Urgent", "other")], [("Routine", "other")]]


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_fixes_in_a_merge_from_an_internal_branch_are_noted(world, method):
    merge_internal(world, {"auth": "safe\n"}, "Check the length (CVE-2027-0001)", method)
    world.rm.tag("v8.0.1", SHIP)
    (note,) = json.loads(notes(world, "v8.0.1", "--json"))["notes"]
    assert (note["title"], note["author"]) == ("Check the length (CVE-2027-0001)", "dev")
    assert (note["repo"], note["fix"], note["tracker_ids"]) == (REPO, None, ["CVE-2027-0001"])
    assert note["group"] == "security"


def test_a_candidate_comes_before_its_release_and_a_merge_back_hides_nothing(world):
    world.configure(
        f'lines = [{{version = "8.0", branch = "{SHIP}", staging = "{STAGING_8}", tags = "v8*"}}]'
    )
    for title, tag in (("One", "v8.0.0-rc1"), ("Two", "v8.0.0"), ("Three", "v8.0.1")):
        world.dev.commit(SHIP, {title: "x\n"}, title)
        world.rm.tag(tag, SHIP)
    world.rm.merge(world.rm.open_pr(SHIP, "main", "Merge back"), "merge")
    found = [texts(world, tag) for tag in ("v8.0.0-rc1", "v8.0.0", "v8.0.1")]
    assert found == [[(title, "other")] for title in ("One", "Two", "Three")]


def test_a_wrong_tag_or_line_is_explained(world):
    world.rm.tag("v8.0.0", SHIP)
    world.rm.tag("v9.0.0", "release/9.0")
    for arguments, said in {
        "--line 8.0 --tag v9.0.0": "Choose from: v8.0.0.",
        "--line 7 --tag v8.0.0": "Choose from: 8.0, 9.0.",
        "--line 8.0 --tag v8.0.0 --release 2024-02": "not both",
        "--line 8.0 --json": "goes with --tag",
    }.items():
        done = cli(world, "notes", *arguments.split())
        assert (done.returncode, said in done.stderr) == (2, True), done.stderr
