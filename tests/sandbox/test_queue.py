import pytest
from requests import HTTPError

from bot.sandbox.people import rule
from tests.sandbox.conftest import requiring

ENTRIES = """mergeQueue(branch: "main") { entries(first: 9) { nodes {
  position state headCommit { oid } baseCommit { oid } pullRequest { number }
} } }"""
REMOVAL = "... on RemovedFromMergeQueueEvent { id reason actor { login } }"


def queue_up(site, second_file="b", **settings):
    site.admin.add_ruleset(rule("merge_queue", **settings), requiring("ci"))
    for branch, file in (("one", "a"), ("two", second_file)):
        sha = site.author.commit(branch, {file: branch}, "Change", start="main")
        site.author.set_status(sha, "ci", "success")
        site.rm.enqueue(site.open_pr(branch))
    return [entry["headCommit"] and entry["headCommit"]["oid"] for entry in entries(site)]


def entries(site):
    return site.ask(ENTRIES)["mergeQueue"]["entries"]["nodes"]


def removal(site, number):
    kind = "REMOVED_FROM_MERGE_QUEUE_EVENT"
    items = f"timelineItems(last: 1, itemTypes: {kind}) {{ nodes {{ {REMOVAL} }} }}"
    return site.pull(items, number)["timelineItems"]["nodes"][0]


def groups(site):
    return {e["ref"]: e["object"]["sha"] for e in site.rm.get("git/matching-refs/heads/gh-")}


@pytest.mark.parametrize("method", ["MERGE", "SQUASH", "REBASE"])
def test_groups_hold_those_ahead_and_merge_once_all_pass(site, method):
    base = site.tip("main")
    first, second = queue_up(site, merge_method=method)
    prefix = "refs/heads/gh-readonly-queue/main"
    assert groups(site) == {f"{prefix}/pr-1-{base}": first, f"{prefix}/pr-2-{first}": second}
    with pytest.raises(HTTPError, match="read-only"):
        site.admin.delete_branch(f"gh-readonly-queue/main/pr-1-{base}")
    site.author.set_status(second, "ci", "success")
    assert [entry["state"] for entry in entries(site)] == ["AWAITING_CHECKS", "MERGEABLE"]
    assert site.pull("isInMergeQueue mergeQueueEntry { position }", 2) == {
        "isInMergeQueue": True,
        "mergeQueueEntry": {"position": 2},
    }
    site.box.run_workflow("acme/runtime", first, "CI", {"ci": "success"}, "merge_group")
    assert [site.rm.get(f"pulls/{n}")["merge_commit_sha"] for n in (1, 2)] == [first, second]
    assert (site.tip("main"), groups(site), removal(site, 1)["reason"]) == (second, {}, "merged")
    assert {"a", "b"} < {each["name"] for each in site.rm.get("contents")}


@pytest.mark.parametrize(
    ("mishap", "reason"),
    [
        (lambda site, sha: site.author.set_status(sha, "ci", "failure"), "failed_checks"),
        (lambda site, _: site.clock.advance(hours=1), "checks_timed_out"),
        (lambda site, _: site.author.commit("one", {"a": "2"}, "More"), "manual"),
        (lambda site, _: site.rm.dequeue(1), "manual"),
    ],
)
def test_an_ejection_rebuilds_those_behind(site, mishap, reason):
    first, second = queue_up(site)
    mishap(site, first)
    (left,) = entries(site)
    assert (left["pullRequest"]["number"], left["baseCommit"]["oid"]) == (2, site.tip("main"))
    assert list(groups(site).values()) == [left["headCommit"]["oid"]] != [second]
    event = removal(site, 1)
    assert event["reason"] == reason
    assert site.graphql(f'{{ nodes(ids: ["{event["id"]}"]) {{ {REMOVAL} }} }}')["data"] == {
        "nodes": [event]
    }


def test_a_conflict_with_an_entry_ahead_ejects(site):
    assert len(queue_up(site, second_file="a")) == 1
    assert removal(site, 2)["reason"] == "merge_conflict"


def test_a_green_head_carries_a_failure_ahead(site):
    first, second = queue_up(site, grouping_strategy="HEADGREEN")
    site.author.set_status(first, "ci", "failure")
    assert entries(site)[0]["state"] == "UNMERGEABLE"
    site.author.set_status(second, "ci", "success")
    assert site.tip("main") == second


def test_group_sizes_make_entries_wait(site):
    first, unbuilt = queue_up(site, max_entries_to_build=1, min_entries_to_merge=2)
    site.author.set_status(first, "ci", "success")
    assert (unbuilt, [e["state"] for e in entries(site)]) == (None, ["MERGEABLE", "QUEUED"])
    site.clock.advance(minutes=5)
    assert site.tip("main") == first


def test_only_a_writer_enqueues_and_only_a_head_that_could_merge(site):
    def refusal(head, token="rm"):
        query = """mutation($id: ID!, $head: GitObjectID) {
          enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { __typename }
        }"""
        answer = site.graphql(query, token, id=site.pull("id")["id"], head=head)
        return answer.get("errors", [{}])[0].get("message")

    site.open_pr()
    head = site.tip("fix")
    assert "No merge queue" in refusal(head)
    site.admin.add_ruleset("merge_queue", requiring("ci"))
    assert '"ci" is expected' in refusal(head)
    site.author.set_status(head, "ci", "success")
    assert "may not" in refusal(head, "triager")
    assert "modified" in refusal(site.tip("main"))
    assert refusal(head) is None
    assert "already" in refusal(head)
