import json

import pytest

from tests.adopt.conftest import WORKFLOW
from tests.world import REPO, STAGING_8, STAGING_9


@pytest.fixture
def init(fresh, cli):
    fresh.config_file.unlink()

    def run(name=REPO, token="bot"):
        options = ("--api-url", fresh.url, "--config", fresh.config_file)
        return cli("init", name, *options, GITHUB_TOKEN=token)

    return run


def add_workflow(world, text):
    files = {".github/workflows/ci.yml": "on: push\n", ".github/workflows/port.yaml": text}
    world.author.commit("main", files, "Add workflows")


def test_it_proposes_the_active_lines_with_or_without_staging(fresh, init, cli):
    fresh.author.branch("release/6.0", "main")
    fresh.clock.advance(days=200)
    for branch in ("main", STAGING_8, STAGING_9):
        fresh.author.commit(branch, {"new.txt": branch}, "Work")
    for branch in ("release/10.0", "release/11.0-preview1", "fix-1.2"):
        fresh.author.branch(branch, "main")

    assert init().status == 0

    (repo,) = fresh.config.repos
    assert [(line.version, line.branch, line.staging) for line in repo.lines] == [
        ("8.0", "release/8.0", STAGING_8),
        ("9.0", "release/9.0", STAGING_9),
        ("10.0", "release/10.0", None),
    ]
    assert "# Left out: release/6.0, release/11.0-preview1\n" in fresh.config_file.read_text()
    assert cli("doctor", "--config", fresh.config_file, GITHUB_TOKEN="bot").status == 0
    fresh.author.comment(fresh.fix(), "/backport 10.0")
    fresh.run()
    assert [row["branch"] for row in fresh.status()] == ["release/10.0"]
    assert fresh.writes() == []


def test_with_no_release_branch_it_shows_how_to_list_one(fresh, init):
    for version in ("8.0", "9.0", "8.0-staging", "9.0-staging"):
        fresh.author.delete_branch(f"release/{version}")
    assert "No release branch was found" in init().text
    assert fresh.config.repos[0].lines == ()
    assert "# [[repos.lines]]" in fresh.config_file.read_text()


def test_it_carries_over_arcades_settings(fresh, init):
    inputs = """\
    with:
      pr_title_template: '%source_pr_title% (%target_branch%)'
      pr_labels: ported, needs triage,
      repository_owners: acme
      conflict_resolution_command: make regenerate
      pr_description_template: |
        Port of #%source_pr_number% for %cc_users%

        ## Customer Impact
        [Who is hit?]
        ## Risk
"""
    add_workflow(fresh, "\ufeff" + (WORKFLOW + inputs).replace("\n", "\r\n"))
    said = init().text
    assert [line for line in said.splitlines() if "Not carried" in line] == [
        "  Not carried over: conflict_resolution_command"
    ]
    fresh.config_file.write_text(
        fresh.config_file.read_text().replace('mode = "observe"', 'mode = "active"')
    )
    fix = fresh.fix(title="Fix it")
    pr = fresh.backport(fix)
    assert fresh.pull(pr)["title"] == f"Fix it ({STAGING_8})"
    assert fresh.pull(pr)["body"].startswith(f"Port of #{fix} for @author\n\n## Customer Impact\n")
    assert fresh.labels(pr) >= {"ported", "needs triage"}
    assert fresh.config.repos[0].sections == ("Customer Impact", "Risk")


def test_text_from_the_workflow_stays_text(fresh, init):
    nasty = 'a """"" \'\'\' \\n \\\n{{ 7 * 7 }} \x1b\x7f\r é\n"""\nmode = "active"\nend"'
    names = ("pr_title_template", "pr_description_template", "pr_labels")
    inputs = "".join(f"      {name}: {json.dumps(nasty)}\n" for name in names)
    add_workflow(fresh, f"{WORKFLOW}    with:\n{inputs}")
    init()
    (repo,) = fresh.config.repos
    assert (repo.pr_title, repo.pr_body, repo.pr_labels) == (nasty, nasty, (nasty,))
    assert repo.mode == "observe"


@pytest.mark.parametrize(
    ("ending", "said"),
    [
        ("    with:\n      pr_labels: ${{ vars.LABELS }}\n", "Not carried over: pr_labels"),
        ("    with: [\n", "not valid YAML"),
        ("", "calls arcade's backport workflow"),
    ],
)
def test_what_it_cannot_read_is_left_at_the_default(fresh, init, ending, said):
    add_workflow(fresh, WORKFLOW + ending)
    assert said in init().text
    assert "pr_" not in fresh.config_file.read_text()


def test_it_never_overwrites(fresh, init):
    fresh.config_file.write_text("mine")
    assert "exists already" in init().text
    assert fresh.config_file.read_text() == "mine"


def test_bad_input_is_explained_and_leaves_no_file(fresh, init):
    fresh.box.add_repo("acme/empty")
    for name, token, said in [
        ("runtime", "bot", "is not OWNER/NAME"),
        ("acme/nothing", "bot", "does not exist, or the bot may not read it"),
        ("acme/empty", "bot", "is empty"),
        (REPO, "", "set GITHUB_TOKEN"),
        (REPO, "expired", "Bad credentials"),
    ]:
        done = init(name, token)
        assert (done.status, said in done.text) == (2, True), done.text
    assert not fresh.config_file.exists()
