"""`init` and `doctor` on projects with habits and tools of their own."""

import json
import random

import pytest

from bot.adopt.imports import backportrc, mergify, workflows
from bot.rules.lines import lines_of, request_labels
from tests.world import REPO, STAGING_8, STAGING_9

ACTION = """\
on: pull_request_target
jobs:
  port:
    steps:
      - uses: actions/checkout@v4
      - uses: korthout/backport-action@v3
"""


@pytest.fixture
def init(fresh, cli):
    def run(files=None, labels=()):
        if files:
            fresh.author.commit("main", files, "Configure")
        for name in labels:
            assert fresh.admin.request("POST", "labels", {"name": name}).ok
        fresh.config_file.unlink()
        options = ("--api-url", fresh.url, "--config", fresh.config_file)
        done = cli("init", REPO, *options, GITHUB_TOKEN="bot")
        assert done.status == 0, done.text
        return done.text

    return run


@pytest.fixture
def doctor(fresh, cli):
    return lambda: cli("doctor", "--config", fresh.config_file, GITHUB_TOKEN="bot")


def left_out(said):
    lines = said.splitlines()
    return [line.partition("over: ")[2] for line in lines if "Not carried over" in line]


def asking(world):
    (repo,) = world.config.repos
    return {line.version: request_labels(line, repo) for line in lines_of(repo, ())}


def go_active(world):
    text = world.config_file.read_text().replace('mode = "observe"', 'mode = "active"')
    world.config_file.write_text(text.replace("[github]", "[github]\nseconds_between_writes = 0"))


@pytest.mark.parametrize(
    ("branch", "tag", "label"),
    [
        ("release/{}.x", "llvmorg-{}.1.{}", "backport-{}"),
        ("REL_{}_STABLE", "REL_{}_{}", "needs backport to {}"),
        ("{}-x-y", "v{}.1.{}", "target/{}-x-y"),
        ("core/1.{}", "v1.{}.{}", "cherry-pick core/1.{}"),
        ("develop/v{}.x", "sdk-v{}.0.{}", "backport/v{}.x"),
        ("20{}.3/staging", "v{}.2.{}", "backport-20{}.3"),
    ],
)
def test_a_label_asks_and_a_tag_ships_with_no_hand_edit(fresh, init, branch, tag, label):
    for version in ("8.0", "9.0", "8.0-staging", "9.0-staging"):
        fresh.author.delete_branch(f"release/{version}")
    for number in (17, 18):
        fresh.author.commit(branch.format(number), {"v": str(number)}, "Brand", start="main")
        fresh.author.tag(tag.format(number, 0), branch.format(number))
    target = branch.format(18)
    assert f"{target}; last tagged {tag.format(18, 0)}" in init(labels=[label.format(18)])
    go_active(fresh)
    fresh.run()
    fix = fresh.fix()
    fresh.author.label(fix, label.format(18))
    fresh.run()
    fresh.author.merge(fresh.row(fix, target)["pr"])
    fresh.author.tag(tag.format(18, 1) + "-rc1", target)
    fresh.run()
    assert fresh.row(fix, target)["state"] == "merged"
    fresh.author.tag(tag.format(18, 1), target)
    fresh.run()
    assert [(row["state"], row["tag"]) for row in fresh.status()] == [
        ("shipped", tag.format(18, 1))
    ]


def test_backport_action(fresh, init, doctor):
    inputs = """\
        with:
          github_token: ${{ secrets.TOKEN }}
          label_pattern: ^ship/([^ ]+)$
          pull_title: "${pull_title} [${target_branch}]"
          pull_description: "${pull_description}"
          add_labels: ported, triage
          auto_merge_enabled: true
          auto_merge_method: squash
          copy_milestone: true
          copy_assignees: true
          copy_labels_pattern: ^area-.+
          add_author_as_reviewer: false
"""
    said = init({".github/workflows/port.yml": ACTION + inputs})
    assert left_out(said) == [
        "pull_description (the bot lacks one of its placeholders)",
        "copy_milestone",
    ]
    (repo,) = fresh.config.repos
    assert (repo.pr_title, repo.pr_body) == ("%source_pr_title% [%target_branch%]", None)
    assert (repo.pr_labels, repo.auto_merge) == (("ported", "triage"), "squash")
    assert (repo.copy_assignees, repo.copy_labels) == (True, ("area-*",))
    assert repo.labels.request == ("ship/{branch}",)
    assert "also opens backports" not in doctor().text
    go_active(fresh)
    assert "port.yml also opens backports" in doctor().text


@pytest.mark.parametrize(
    ("pattern", "styles", "said"),
    [
        (None, ("backport {branch}",), []),
        ("''", (), []),
        ("'('", (), ["label_pattern (its pattern is invalid or too slow)"]),
        ("${{ vars.PATTERN }}", (), ["label_pattern"]),
    ],
)
def test_backport_actions_label_pattern(fresh, init, pattern, styles, said):
    inputs = f"        with:\n          label_pattern: {pattern}\n" if pattern else ""
    assert left_out(init({".github/workflows/port.yml": ACTION + inputs})) == said
    assert fresh.config.repos[0].labels.request_styles == styles


def test_backportrc(fresh, init):
    fresh.author.branch("production", "main")
    settings = {
        "repoOwner": "acme",
        "targetBranchChoices": ["main", {"name": "production", "checked": True}, "gone"],
        "targetPRLabels": ["backport"],
        "branchLabelMapping": {
            "^v9.0.9$": "main",
            r"^v(\d+).(\d+).\d+$": "release/$1.$2",
            "^to-(.+)$": "$1",
        },
        "prTitle": "{{ sourcePullRequest.title }} // {{targetBranch}}",
        "prDescription": "{{#each commits}}{{/each}}",
        "signoff": True,
        "copySourcePRLabels": ["^(a|b)$"],
        "commitConflicts": True,
    }
    text = "\ufeff// ours\r\n" + json.dumps(settings, indent=1).replace("\n", " /* , */\r\n")
    said = init({".backportrc.json": text}, labels=["v8.0.3", "v9.0.9", "v7.0.1"])
    assert [name.split(" (")[0] for name in left_out(said)] == [
        "prDescription",
        "copySourcePRLabels",
        "commitConflicts",
        "branchLabelMapping ^v9.0.9$",
        r"branchLabelMapping ^v(\d+).(\d+).\d+$",
    ]
    assert asking(fresh) == {
        "production": ("to-production",),
        "8.0": (f"to-{STAGING_8}", "v8.0.3"),
        "9.0": (f"to-{STAGING_9}",),
    }
    (repo,) = fresh.config.repos
    assert repo.pr_title == "%source_pr_title% // %target_branch%"
    assert (repo.pr_labels, repo.dco) == (("backport",), True)


def test_mergify(fresh, init):
    rules = """\
defaults:
  actions:
    backport:
      title: "{{ title }} ({{ destination_branch }}, #{{number}})"
shared:
  usual: &usual
    labels: [ported]
    assignees: ["{{ author }}"]
pull_request_rules:
  - name: greet
    conditions: []
    actions: {comment: {message: hello}}
  - name: old
    conditions: [merged, base=main, label = "S:old"]
    actions: {backport: {<<: *usual, branches: [release/8.0]}}
  - name: both
    conditions: [or: [label=everywhere, label=urgent]]
    actions: {backport: {<<: *usual, branches: [release/8.0, release/9.0]}}
  - name: docs only
    conditions: [label=docs, files~=^docs/]
    actions: {backport: {<<: *usual, branches: [release/9.0]}}
  - name: always
    conditions: [base=main]
    actions: {backport: {<<: *usual, branches: [release/9.0]}}
  - name: retired
    conditions: [label=ancient]
    actions: {backport: {<<: *usual, branches: [release/1.0]}}
"""
    said = init({".github/mergify.yml": rules})
    assert [name.split(" (")[0] for name in left_out(said)] == [
        "the rule 'docs only'",
        "the rule 'always'",
        "assignees",
        "the rule 'retired'",
    ]
    both = ("everywhere", "urgent")
    assert asking(fresh) == {"8.0": ("S:old", *both), "9.0": both}
    (repo,) = fresh.config.repos
    assert repo.pr_title == "%source_pr_title% (%target_branch%, #%source_pr_number%)"
    assert repo.pr_labels == ("ported",)


def test_of_two_tools_the_first_keeps_a_setting(fresh, init):
    files = {
        ".github/workflows/port.yml": ACTION + "        with: {add_labels: one}\n",
        ".backportrc.json": '{"targetPRLabels": ["other"]}',
        ".mergify.yml": "backport: [",
    }
    said = init(files)
    assert left_out(said) == ["pr_labels (an earlier file sets it)"]
    assert "not valid YAML" in said
    assert fresh.config.repos[0].pr_labels == ("one",)


def test_no_shape_of_file_breaks_a_reader():
    draw = random.Random(0)
    keys = "jobs steps with pull_request_rules actions backport conditions or and branches <<"
    keys += " name title labels defaults branchLabelMapping targetBranchChoices autoMerge uses"

    def value(depth):
        if depth == 0 or draw.random() < 0.15:
            return draw.choice([None, True, 3, "", "label=a", "korthout/backport-action@v3"])
        if draw.random() < 0.3:
            return [value(depth - 1) for _ in range(2)]
        return {key: value(depth - 1) for key in draw.sample(keys.split(), 4)}

    for _ in range(30):
        rule = {"actions": {"backport": value(2)}, "conditions": value(3), "name": value(1)}
        text = json.dumps(draw.choice([value(3), {"pull_request_rules": [rule]}]))
        found = [*mergify.read("", text, "main"), *backportrc.read("", text, "main")]
        for each in [*found, *workflows.read("", text)]:
            assert all(isinstance(name, str) for name in (*each.branches, *each.left_out))


def test_nested_aliases_are_never_spelt_out():
    levels = "".join(f"a{n + 1}: &a{n + 1} [x, *a{n}, *a{n}]\n" for n in range(60))
    text = f"a0: &a0 korthout/backport-action@v3\n{levels}jobs: {{j: {{uses: *a60}}}}\n"
    text += "pull_request_rules: [{name: *a60, conditions: *a60, actions: {backport: {}}}]"
    assert list(workflows.read("", text)) == []
    assert mergify.read("", text, "main")[0].left_out == {"the rule 'x'": "conditions"}


def test_doctor_warns_of_a_line_that_no_tag_matches(fresh, doctor):
    fresh.author.tag("runtime_8_0_1", "release/8.0")
    old, new = [line for line in doctor().lines("warning") if "No tag matches" in line]
    assert 'tags = ["runtime_8_0_*", ' in old
    assert "before its first release" in new
    fresh.configure(
        'lines = [{version = "8.0", branch = "release/8.0", tags = "runtime_8_0_*"},'
        '{version = "9.0", branch = "release/9.0", tags = []}]'
    )
    assert "No tag matches" not in doctor().text


def test_doctor_points_out_a_label_that_the_bot_would_ignore(fresh, doctor):
    fresh.configure('labels.request = "backport-{version}"')
    for name in ("backport-8.0", "needs backport to 8.0", "backported to 8.0"):
        fresh.admin.request("POST", "labels", {"name": name})
    (idle,) = [line for line in doctor().lines("warning") if "ignores it" in line]
    assert idle.endswith('labels.request = ["backport-{version}", "needs backport to {version}"]')


@pytest.mark.parametrize("spelt", [str.lower, str.title, str.upper])
def test_a_workflow_may_spell_its_booleans_as_yaml_allows(spelt):
    inputs = {"auto_merge_enabled": "true", "copy_assignees": "true", "copy_milestone": "false"}
    given = "".join(f"          {name}: {spelt(value)}\n" for name, value in inputs.items())
    (found,) = workflows.read("", f"{ACTION}        with:\n{given}")
    assert (found.settings, found.left_out) == ({"auto_merge": "merge", "copy_assignees": True}, {})
