"""What a backport keeps of its fix: its people, its messages, its labels and its note."""

import pytest

from bot.config.load import ConfigError, load
from tests.world import ANSWERS, STAGING_8


def head_commit(world, pr):
    (commit,) = world.author.get(f"pulls/{pr}/commits")
    return commit["commit"]


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_the_writer_and_the_sign_off_survive_any_merge(world, method):
    sign_off = "Signed-off-by: dev <dev@example.com>"
    world.dev.commit("topic", {"a.cs": "x\n"}, f"Mend it\n\n{sign_off}", start="main")
    fix = world.author.open_pr("topic", "main", "Mend the lines")
    bare = {"merge_method": method, "commit_message": ""}
    assert world.rm.request("PUT", f"pulls/{fix}/merge", bare).ok
    commit = head_commit(world, world.backport(fix))
    people = commit["author"]["name"] + commit["message"].rpartition("\n\n")[2]
    assert ("dev" in people.replace(sign_off, ""), "rm" in people) == (True, False)
    assert commit["message"].count(sign_off) == 1
    assert commit["message"].startswith("Mend it" if method == "rebase" else "Mend the lines (#")


def test_a_revert_inside_the_fix_does_not_pass_for_a_revert_of_it(world):
    world.dev.commit("topic", {"a.cs": "x\n"}, "Mend it", start="main")
    wrong = world.dev.commit("topic", {"b.cs": "x\n"}, "Try")
    world.dev.commit("topic", {"b.cs": None}, f'Revert "Try"\n\nThis reverts commit {wrong}.')
    fix = world.dev.open_pr("topic", "main", "Mend the lines")
    world.rm.merge(fix, "merge")
    pr = world.backport(fix)
    assert '* Revert "Try"' in head_commit(world, pr)["message"]
    world.rm.merge(pr, "rebase")
    world.run()
    assert world.row(pr)["state"] == "merged"


def test_the_description_warns_of_an_entry_under_a_shipped_version(world):
    entries = "\n\n- One.\n- Two.\n- Three.\n- Four.\n"
    world.author.commit("main", {"CHANGELOG.md": f"## Unreleased{entries}"}, "Begin")
    world.author.commit(STAGING_8, {"CHANGELOG.md": f"## 8.0.1{entries}"}, "Release")
    world.rm.tag("v8.0.1", STAGING_8)
    pr = world.backport(world.fix({"CHANGELOG.md": f"## Unreleased{entries}- Five.\n"}))
    assert "a version that has shipped: CHANGELOG.md (8.0.1)" in world.pull(pr)["body"]


@pytest.mark.parametrize("settings", ["", 'pr_body = "## Risk"'])
def test_the_release_note_is_carried_and_answers_no_section(world, settings):
    world.configure(settings)
    block = "```release-note\nLine numbers are right again.\n```"
    pr = world.backport(world.fix(body=f"Words.\r\n\r\n{block}"))
    assert block in world.pull(pr)["body"]
    assert "Risk" in world.blockers(pr)["template"]["text"]


def reviewers(world, pr):
    return [user["login"] for user in world.pull(pr)["requested_reviewers"]]


@pytest.mark.parametrize(
    ("settings", "labels", "assignees", "asked"),
    [
        ("", set(), ["author"], ["reviewer"]),
        ('copy_labels = "AREA-*"\nrequest_reviews = false', {"area-gc"}, ["author"], []),
        (
            'copy_labels = "*"\ncopy_assignees = true',
            {"area-gc", "bug"},
            ["author", "dev"],
            ["reviewer"],
        ),
    ],
)
def test_labels_assignees_and_reviewers_come_along_once(world, settings, labels, assignees, asked):
    world.configure(settings)
    fix = world.propose()
    world.reviewer.review(fix)
    world.rm.edit_pr(fix, labels=["area-gc", "bug", "Servicing-approved"], assignees=["dev"])
    world.author.merge(fix)
    pr = world.backport(fix)
    assert world.labels(pr) == labels | {"Servicing-consider"}
    assert [user["login"] for user in world.pull(pr)["assignees"]] == assignees
    assert reviewers(world, pr) == asked
    world.reviewer.review(pr, "COMMENT")
    world.rm.edit_pr(pr, labels=[], assignees=[])
    world.lose_database()
    world.run()
    assert (world.labels(pr), world.pull(pr)["assignees"], reviewers(world, pr)) == (set(), [], [])


def test_a_persons_draft_gets_its_reviewers_once_it_is_ready(world):
    fix = world.propose(files={"a.cs": "x\n"})
    for person in (world.dev, world.reviewer):
        person.review(fix)
    world.author.merge(fix)
    pr = world.propose(
        STAGING_8, {"a.cs": "x\n"}, body=f"Backport of #{fix}", by=world.dev, draft=True
    )
    world.run()
    assert reviewers(world, pr) == []
    world.dev.mark_ready(pr)
    world.run()
    assert reviewers(world, pr) == ["reviewer"]
    world.assert_quiet()


@pytest.mark.parametrize(
    "path", [".github/pull_request_template.md", "docs/PULL_REQUEST_TEMPLATE/servicing.md"]
)
def test_the_repositorys_own_template_is_no_answer(world, path):
    world.configure('headings.Risk = "Blast radius"')
    world.author.commit("main", {path: f"\ufeff{ANSWERS}"}, "Add a template")
    pr = world.propose(STAGING_8, body=f"{ANSWERS}\n## Blast radius\nSmall.")
    world.run()
    assert "Answer Customer Impact, Regression, Testing in" in world.summary(pr)


@pytest.mark.parametrize(
    "branch", ["backport", "backport/pr-1-to-release", f"backport/pr-1-to-{STAGING_8}/mine"]
)
def test_a_branch_in_the_way_of_the_bots_own_does_not_stop_it(world, branch):
    world.dev.branch(branch, "main")
    pr = world.backport()
    world.lose_database()
    world.assert_quiet()
    world.author.merge(pr)
    world.run()
    assert (world.row(pr)["state"], world.row(pr)["sources"]) == ("merged", [1])
    names = [each["name"] for each in world.author.get("branches")]
    assert [name for name in names if name.startswith("backport")] == [branch]


def test_a_heading_for_no_section_is_an_error(tmp_path):
    file = tmp_path / "servicing.toml"
    file.write_text('headings.Tseting = "QA"\n[[repos]]\nname = "acme/runtime"\n')
    with pytest.raises(ConfigError, match="'Tseting' is not in `sections`"):
        load(file)


def test_a_branch_in_the_way_of_a_promotion_does_not_stop_it(world, pr):
    world.dev.branch("promote", "main")
    world.author.merge(pr)
    world.clock.set("2024-01-16T09:00-08:00")
    world.run()
    (promotion,) = world.pulls("release/8.0")
    assert world.gate(promotion["number"]) == "success"
    world.dev.delete_branch("promote")
    world.lose_database()
    world.assert_quiet()
