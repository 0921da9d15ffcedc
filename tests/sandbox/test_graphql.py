import graphql
import pytest

from bot.sandbox.graph.endpoint import schema
from tests.sandbox.conftest import description


def ask(site, fields, token="author"):
    query = '{ repository(owner: "acme", name: "runtime") { pullRequest(number: 1) { %s } } }'
    return site.graphql(query % fields, token)


def pull(site, fields, token="author"):
    answer = ask(site, fields, token)
    assert "errors" not in answer
    return answer["data"]["repository"]["pullRequest"]


def signature(field):
    default = getattr(field.ast_node, "default_value", None)
    return str(field.type), default and graphql.print_ast(default)


def test_the_schema_is_a_subset_of_githubs():
    text = description("graphql-schema/schema.graphql")
    theirs = graphql.build_schema(text, assume_valid=True, no_location=True)
    for name, ours in schema().type_map.items():
        original = theirs.type_map[name]
        assert type(ours) is type(original), name
        assert getattr(ours, "values", {}).keys() <= getattr(original, "values", {}).keys(), name
        for relation in ("types", "interfaces"):
            related = [set(map(str, getattr(each, relation, []))) for each in (ours, original)]
            assert related[0] <= related[1], name
        for key, field in getattr(ours, "fields", {}).items():
            assert signature(field) == signature(original.fields[key]), (name, key)
            arguments = getattr(original.fields[key], "args", {})
            for argument, declared in getattr(field, "args", {}).items():
                assert signature(declared) == signature(arguments[argument]), (name, key, argument)
            required = {a for a, each in arguments.items() if graphql.is_required_argument(each)}
            assert required <= getattr(field, "args", {}).keys(), (name, key)


def test_a_missing_pull_request_leaves_partial_data(site):
    site.open_pr()
    answer = site.graphql("""{ repository(owner: "acme", name: "runtime") {
        one: pullRequest(number: 1) { title additions deletions changedFiles }
        two: pullRequest(number: 2) { title }
        issue(number: 1) { title }
    } }""")
    one = {"title": "Fix it", "additions": 2, "deletions": 1, "changedFiles": 2}
    assert answer["data"]["repository"] == {"one": one, "two": None, "issue": None}
    assert [(error["type"], error["path"]) for error in answer["errors"]] == [
        ("NOT_FOUND", ["repository", "two"]),
        ("NOT_FOUND", ["repository", "issue"]),
    ]


@pytest.mark.parametrize("size", ["", "(first: 0)", "(first: 101)", "(first: 1, last: 1)"])
def test_a_connection_needs_one_size_from_1_to_100(site, size):
    site.open_pr()
    assert "PAGINATION" in ask(site, f"labels{size} {{ nodes {{ name }} }}")["errors"][0]["type"]


def test_an_unknown_field_is_an_error_without_data(site):
    assert ask(site, "colour").keys() == {"errors"}


def test_the_timeline_pages_in_order(site):
    site.open_pr(draft=True)
    site.author.label(1, "bug")
    site.author.comment(1, "Hello")
    site.author.mark_ready(1)
    site.author.edit_pr(1, base="release")
    site.rm.merge(1)
    kinds, after = [], "null"
    while after:
        fields = "nodes { __typename } pageInfo { hasNextPage endCursor }"
        page = pull(site, f"timelineItems(first: 4, after: {after}) {{ {fields} }}")[
            "timelineItems"
        ]
        kinds += [node["__typename"].removesuffix("Event") for node in page["nodes"]]
        after = page["pageInfo"]["hasNextPage"] and f'"{page["pageInfo"]["endCursor"]}"'
    assert kinds == [
        "Labeled",
        "IssueComment",
        "ReadyForReview",
        "BaseRefChanged",
        "Merged",
        "Closed",
    ]

    change = "... on BaseRefChangedEvent { previousRefName currentRefName }"
    only = f"timelineItems(last: 9, itemTypes: [BASE_REF_CHANGED_EVENT]) {{ nodes {{ {change} }} }}"
    assert pull(site, only)["timelineItems"]["nodes"] == [
        {"previousRefName": "main", "currentRefName": "release"}
    ]


def test_a_comment_names_its_editor_and_a_bot_loses_its_suffix(site):
    site.open_pr()
    number = site.app().comment(1, "Status")
    site.rm.request("PATCH", f"issues/comments/{number}", {"body": "Forged"})
    fields = "fullDatabaseId lastEditedAt author { __typename login } editor { login }"
    assert pull(site, f"comments(last: 1) {{ nodes {{ {fields} }} }}")["comments"]["nodes"] == [
        {
            "fullDatabaseId": str(number),
            "lastEditedAt": "2024-01-08T12:00:00Z",
            "author": {"__typename": "Bot", "login": "servicing"},
            "editor": {"login": "rm"},
        }
    ]


def test_mergeable_is_unknown_at_first_and_again_after_the_base_moves(site):
    site.open_pr()
    answers = [pull(site, "mergeable")["mergeable"] for _ in range(2)]
    site.author.commit("main", {"src/app.txt": "other\n"}, "Disagree")
    answers += [pull(site, "mergeable")["mergeable"] for _ in range(2)]
    assert answers == ["UNKNOWN", "MERGEABLE", "UNKNOWN", "CONFLICTING"]


def test_only_writers_reviews_decide(site):
    site.open_pr()

    def decision():
        return pull(site, "reviewDecision")["reviewDecision"]

    assert decision() is None
    site.protect(required_pull_request_reviews={"required_approving_review_count": 1})
    site.reader.review(1)
    assert decision() == "REVIEW_REQUIRED"
    site.rm.review(1, "REQUEST_CHANGES")
    site.rm.review(1, "COMMENT")
    assert decision() == "CHANGES_REQUESTED"
    site.rm.review(1)
    assert decision() == "APPROVED"
    fields = "latestOpinionatedReviews(first: 9, writersOnly: true) { nodes { author { login } } }"
    assert pull(site, fields)["latestOpinionatedReviews"]["nodes"] == [{"author": {"login": "rm"}}]


def test_the_rollup_joins_statuses_and_check_runs(site):
    site.open_pr()
    sha = site.author.get("pulls/1")["head"]["sha"]

    def rollup():
        fields = """commits(last: 1) { nodes { commit { statusCheckRollup {
            state
            contexts(first: 9) { nodes {
                ... on CheckRun { conclusion isRequired(pullRequestNumber: 1) }
                ... on StatusContext { state isRequired(pullRequestNumber: 1) }
            } }
        } } } }"""
        return pull(site, fields)["commits"]["nodes"][0]["commit"]["statusCheckRollup"]

    assert rollup() is None
    site.protect(required_status_checks={"strict": False, "contexts": ["ci"]})
    site.author.set_status(sha, "ci", "success")
    site.app().request(
        "POST", "check-runs", {"name": "a", "head_sha": sha, "conclusion": "failure"}
    )
    nodes = [
        {"conclusion": "FAILURE", "isRequired": False},
        {"state": "SUCCESS", "isRequired": True},
    ]
    assert rollup() == {"state": "FAILURE", "contexts": {"nodes": nodes}}


def test_what_protection_shows_depends_on_the_viewer(site):
    site.open_pr()
    site.protect(lock_branch=True, required_status_checks={"strict": False, "contexts": ["ci"]})
    fields = """baseRef {
        binding: refUpdateRule { requiredStatusCheckContexts }
        whole: branchProtectionRule { lockBranch }
    }"""
    binding, whole = {"requiredStatusCheckContexts": ["ci"]}, {"lockBranch": True}
    assert pull(site, fields)["baseRef"] == {"binding": binding, "whole": None}
    assert pull(site, fields, "admin")["baseRef"] == {"binding": None, "whole": whole}
    assert ask(site, fields, site.app().login)["errors"][0]["type"] == "FORBIDDEN"
    token = site.app(administration=True).login
    assert pull(site, fields, token)["baseRef"] == {"binding": binding, "whole": whole}


def test_closing_keywords_count_only_on_the_default_branch(site):
    site.open_pr(body="Fixes #2, and see #3. Closes #99")
    for title in ("Crash", "Other"):
        site.reader.request("POST", "issues", {"title": title})
    fields = "closingIssuesReferences(first: 9) { nodes { number } }"
    assert pull(site, fields)["closingIssuesReferences"]["nodes"] == [{"number": 2}]
    site.author.edit_pr(1, base="release")
    assert pull(site, fields)["closingIssuesReferences"]["nodes"] == []


def test_a_mutation_needs_permission_and_is_logged_as_a_write(site):
    site.open_pr()
    mutation = """mutation($id: ID!) {
        convertPullRequestToDraft(input: {pullRequestId: $id}) { pullRequest { isDraft } }
    }"""
    node = pull(site, "id")["id"]
    assert site.graphql(mutation, "reader", id=node)["errors"][0]["type"] == "FORBIDDEN"
    assert site.graphql(mutation, id=node)["data"]["convertPullRequestToDraft"] == {
        "pullRequest": {"isDraft": True}
    }
    log = site.admin.get("/_sandbox/requests")
    assert [each["write"] for each in log if each["path"] == "/graphql"] == [False, True, True]


def test_a_query_costs_a_point_for_each_hundred_connections(site):
    query = """query($size: Int) { repository(owner: "acme", name: "runtime") {
        pullRequest(number: 1) { closingIssuesReferences(first: $size) { nodes { ...Lists } } }
    } }
    fragment Lists on Issue {
        labels(first: 9) { totalCount } comments(last: 9) { totalCount }
        assignees(first: 9) { totalCount }
    }"""
    for size, used in ((1, "1"), (100, "4")):
        response = site.rm.request(
            "POST", "/graphql", {"query": query, "variables": {"size": size}}
        )
        assert response.headers["X-RateLimit-Used"] == used


def test_a_query_for_too_many_nodes_does_not_run(site):
    issues = "closingIssuesReferences(first: 100) { nodes { %s } }"
    deeper = "repository { pullRequest(number: 1) { %s } }" % (
        issues % "labels(first: 50) { totalCount }"
    )
    answer = ask(site, issues % deeper)
    assert (answer.keys(), answer["errors"][0]["type"]) == ({"errors"}, "MAX_NODE_LIMIT_EXCEEDED")


def test_labels_come_in_the_order_of_their_creation(site):
    site.open_pr()
    site.author.request("POST", "labels", {"name": "old"})
    site.author.label(1, "new", "old")
    nodes = pull(site, "labels(first: 9) { nodes { name } }")["labels"]["nodes"]
    assert nodes == [{"name": "old"}, {"name": "new"}]


def test_an_automatic_change_of_base_is_an_event_of_its_own(site):
    site.author.commit("next", {"a": "1"}, "Build on it", start="fix")
    site.open_pr("next", "fix")
    site.admin.request("PATCH", "", {"delete_branch_on_merge": True})
    site.rm.merge(site.open_pr(), "merge")
    change = "__typename ... on AutomaticBaseChangeSucceededEvent { oldBase newBase }"
    nodes = pull(site, f"timelineItems(last: 9) {{ nodes {{ {change} }} }}")["timelineItems"][
        "nodes"
    ]
    assert nodes == [
        {"__typename": "AutomaticBaseChangeSucceededEvent", "oldBase": "fix", "newBase": "main"}
    ]
