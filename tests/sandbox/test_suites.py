import pytest

from tests.sandbox.conftest import requiring

RUNS = """commits(last: 1) { nodes { commit { statusCheckRollup { state contexts(first: 9) { nodes {
  ... on CheckRun {
    databaseId startedAt conclusion isRequired(pullRequestNumber: 1)
    checkSuite { databaseId app { databaseId } workflowRun { event workflow { name } } }
  }
} } } } } }"""


@pytest.fixture
def run(site):
    site.open_pr()
    site.admin.add_ruleset(requiring("build", integration_id=15368))
    return lambda result, workflow="CI", job="build", **more: site.box.run_workflow(
        "acme/runtime", "fix", workflow, {job: result}, **more
    )


def rollup(site):
    data = site.pull(RUNS)["commits"]["nodes"][0]["commit"]["statusCheckRollup"]
    return data["state"], data["contexts"]["nodes"]


def test_a_rerun_replaces_a_failure(site, run):
    suite = run("failure")
    run("success", rerun=suite)
    state, (only,) = rollup(site)
    assert (state, only["isRequired"], site.merge_state()) == ("SUCCESS", True, "CLEAN")
    assert only["checkSuite"] == {
        "databaseId": suite,
        "app": {"databaseId": 15368},
        "workflowRun": {"event": "pull_request", "workflow": {"name": "CI"}},
    }


def test_a_separate_run_counts_but_the_failure_stays_listed(site, run):
    old = run("failure")
    run("success")
    run("failure", rerun=old)
    state, runs = rollup(site)
    assert (state, [each["conclusion"] for each in runs]) == ("FAILURE", ["FAILURE", "SUCCESS"])
    assert site.author.get("commits/fix/check-runs")["total_count"] == 2
    site.author.merge(1)


@pytest.mark.parametrize(
    "later", [{"workflow": "Other"}, {"event": "workflow_dispatch"}, {"job": "lint"}]
)
def test_what_does_not_make_up_for_a_failure(site, run, later):
    run("failure")
    run("success", **later)
    assert site.merge_state() == "BLOCKED"


def test_an_app_has_one_suite_on_a_commit(site, run):
    app = site.app()
    for conclusion in ("failure", "success"):
        fields = {"name": "build", "head_sha": site.tip("fix"), "conclusion": conclusion}
        app.request("POST", "check-runs", fields)
    state, (only,) = rollup(site)
    assert (state, only["checkSuite"]["workflowRun"]) == ("SUCCESS", None)
    assert (only["isRequired"], site.merge_state()) == (False, "BLOCKED")
