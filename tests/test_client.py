"""Answers that GitHub gives and the sandbox does not, laid over the sandbox's own."""

import re
from contextlib import closing
from copy import deepcopy
from dataclasses import replace
from types import SimpleNamespace

import graphql
import pytest

from bot.base.errors import RateLimited
from bot.github.account import Account
from bot.github.batches import BATCH
from bot.github.checks import UNREADABLE
from bot.github.client import Client
from bot.github.neighbours import Neighbours
from bot.github.pulls import document
from bot.github.transport import GitHubError, Response, Transport
from bot.loop.runner import Runner
from tests.world import REPO, STAGING_8, as_app

TIMED_OUT = {"message": "Something went wrong while executing your query."}


@pytest.fixture
def rewrite(monkeypatch):
    """`change(response, body)` edits the answers for a path, or returns others."""

    def install(pattern, change):
        exchange = Transport._exchange

        def changed(self, method, path, query, headers, body):
            response = exchange(self, method, path, query, headers, body)
            return (re.search(pattern, path) and change(response, body)) or response

        monkeypatch.setattr(Transport, "_exchange", changed)

    monkeypatch.setattr("bot.github.transport.READ_PAUSES", (0, 0))
    return install


@pytest.fixture
def account(fresh):
    account = Account(fresh.config.github, fresh.environ, fresh.clock)
    yield account
    account.close()


@pytest.fixture
def client(account):
    return Client(account.transport(REPO), REPO)


def each_pull(change):
    """`change(node)` edits a PR, and may give the path of something refused."""

    def edit(response, _):
        for alias, node in response.data["data"]["repository"].items():
            if node and (path := change(node)):
                error = {"type": "FORBIDDEN", "message": "No", "path": ["repository", alias, *path]}
                response.data.setdefault("errors", []).append(error)

    return edit


def batch_size(body):
    return body["query"].count("pullRequest(")


def rollup(node):
    return node["commits"]["nodes"][0]["commit"]["statusCheckRollup"]


@pytest.mark.parametrize(("part", "most_nodes"), [("Timeline", 11_176), ("Stamp", 10_087)])
def test_a_full_batch_costs_one_point_and_far_fewer_nodes_than_the_limit(part, most_nodes):
    def cost(field, parents):
        """Requests and nodes, by GitHub's formula."""
        sizes = [
            a for a in getattr(field, "arguments", ()) or () if a.name.value in ("first", "last")
        ]
        count = parents * int(sizes[0].value.value) if sizes else parents
        inner = field.selection_set.selections if field.selection_set else ()
        parts = [(parents, count) if sizes else (0, 0), *(cost(each, count) for each in inner)]
        return tuple(map(sum, zip(*parts, strict=True)))

    fragments = graphql.parse(document({1: ["Pull", part]})).definitions[1:]
    requests, nodes = map(sum, zip(*(cost(each, BATCH) for each in fragments), strict=True))
    assert (round(requests / 100), nodes) == (1, most_nodes)


def out_of_resources(response):
    """A partial answer, in a field whose refusal would be harmless."""
    alias, node = next(iter(response.data["data"]["repository"].items()))
    node["closingIssuesReferences"] = None
    path = ["repository", alias, "closingIssuesReferences"]
    response.data["errors"] = [{"type": "RESOURCE_LIMITS_EXCEEDED", "message": "No", "path": path}]
    return response


@pytest.mark.parametrize(
    "spoil",
    [
        lambda _: Response(502, {}, None),
        lambda _: Response(200, {}, None),
        lambda _: Response(200, {}, {"data": None, "errors": [TIMED_OUT]}),
        out_of_resources,
    ],
)
def test_a_batch_that_is_too_heavy_is_halved_and_never_sent_again(fresh, client, rewrite, spoil):
    issue = fresh.author.request("POST", "issues", {"title": "Crash"}).json()["number"]
    fix, sizes = fresh.propose(body=f"Fixes #{issue}"), []

    def heavy(response, body):
        sizes.append(batch_size(body))
        return spoil(response) if sizes[-1] > 2 else None

    rewrite("graphql", heavy)
    numbers = list(range(fix, fix + 11))
    found = list(client.pulls(numbers))
    assert sizes == [11, 5, 2, 2, 2, 2, 2, 1]
    assert [number for number, _ in found] == numbers
    assert [linked.number for linked in found[0][1].issues] == [issue]


def test_a_single_pr_is_tried_three_times_and_a_refusal_once(client, rewrite):
    sizes, errors = [], [TIMED_OUT]

    def failing(_, body):
        sizes.append(batch_size(body))
        return Response(200, {}, {"data": None, "errors": errors})

    rewrite("graphql", failing)
    with pytest.raises(GitHubError, match="Something went wrong"):
        list(client.pulls([1, 2]))
    errors[:] = [{"type": "FORBIDDEN", "message": "SAML", "path": ["repository"]}]
    with pytest.raises(GitHubError, match="SAML"):
        list(client.pulls([1, 2]))
    assert sizes == [2, 1, 1, 1, 0, 2]  # the empty query shows that no one PR is at fault


def test_a_secondary_rate_limit_with_status_200_is_honoured(world, rewrite):
    world.author.comment(world.fix(), "/backport 8.0")
    limited = {"errors": [{"message": "You have exceeded a secondary rate limit."}]}
    rewrite("graphql", lambda *_: Response(200, {"retry-after": "600"}, limited))
    assert "work resumes at 17:10" in world.run(failing=True)[0].message


def test_checks_that_a_token_may_not_read_hold_up_readiness_and_nothing_else(world, rewrite):
    def refuse(node):
        if rollup(node):
            rollup(node)["contexts"]["nodes"].insert(0, None)
            return ["commits", "nodes", 0, "commit", "statusCheckRollup", "contexts", "nodes", 0]
        return None

    rewrite("graphql", each_pull(refuse))
    pr = world.backport()
    world.make_ready(pr)
    assert world.gate(pr) == "success"
    assert UNREADABLE.name in world.blockers(pr)["checks"]["text"]
    world.assert_quiet()


def test_the_checks_of_an_earlier_commit_are_not_taken_for_the_heads(fresh, client, rewrite):
    pr = fresh.propose(STAGING_8)
    fresh.dev.set_status(fresh.pull(pr)["head"]["sha"], "ci", "success")
    rewrite("graphql", each_pull(lambda node: node.update(headRefOid="1" * 40)))
    assert dict(client.pulls([pr]))[pr].checks == (UNREADABLE,)


@pytest.mark.parametrize(
    ("conclusions", "blocked"),
    [
        (["CANCELLED", "SUCCESS"], False),
        (["SUCCESS", "CANCELLED"], False),
        (["CANCELLED", "CANCELLED"], True),
        (["CANCELLED", "FAILURE"], True),
    ],
)
def test_a_cancelled_run_gives_way_to_its_replacement(world, rewrite, conclusions, blocked):
    def add_runs(node):
        if rollup(node):
            run = {"__typename": "CheckRun", "name": "build", "status": "COMPLETED"}
            run["checkSuite"] = {"databaseId": 1, "app": None, "workflowRun": None}
            rollup(node)["contexts"]["nodes"] += [run | {"conclusion": c} for c in conclusions]

    rewrite("graphql", each_pull(add_runs))
    pr = world.backport()
    world.run()
    assert ("checks" in world.blockers(pr)) == blocked


def paths(value, path):
    """Of everything in an answer, with the first entry of each kind standing for a list."""
    yield path, value
    if isinstance(value, list):
        kinds = [each.get("__typename") if isinstance(each, dict) else None for each in value]
        value = {kinds.index(kind): value[kinds.index(kind)] for kind in kinds}
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield from paths(inner, (*path, key))


def test_no_null_anywhere_in_an_answer_passes_for_absent(world, pr, rewrite):
    issue = world.author.request("POST", "issues", {"title": "Crash"}).json()["number"]
    world.author.comment(issue, "Me too")
    world.make_ready(pr)
    fix = world.propose(body=f"Fixes #{issue}")
    answers = []
    rewrite("graphql", lambda response, _: answers.append(deepcopy(response.data["data"])))
    with closing(Account(world.config.github, world.environ, world.clock)) as account:
        wholes = dict(Client(account.transport(REPO), REPO).pulls([pr, fix]))

    def read(number, path, kind):
        data = holder = deepcopy(answers[0])
        for step in path[:-1]:
            holder = holder[step]
        holder[path[-1]] = None
        errors = [{"type": kind, "message": "No", "path": list(path)}] if kind else []
        transport = SimpleNamespace(query=lambda *_, **__: (data, errors))
        return dict(Client(transport, REPO).pulls([number]))[number]

    def decisive(pull):
        reviews = pull.approving_reviewers, pull.objecting_reviewers
        return pull.timeline, pull.labels, reviews, pull.author, pull.base, pull.head, pull.state

    for number, whole in wholes.items():
        root = ("repository", f"pr{number}")
        for path, value in paths(answers[0][root[0]][root[1]], root):
            assert isinstance(read(number, path, "INTERNAL"), GitHubError), path
            # With no error, a null account is a deleted one, and the schema forbids a null scalar.
            silent = isinstance(value, dict | list) and "login" not in value
            for kind in ["FORBIDDEN"] + [None] * silent:
                if not isinstance(pull := read(number, path, kind), GitHubError):
                    assert decisive(pull) == decisive(whole), (path, kind)
                    unchecked = not kind and path[-1] == "statusCheckRollup"  # as a new commit is
                    assert unchecked or pull.checks == whole.checks or UNREADABLE in pull.checks


def test_every_list_that_can_decide_is_read_to_its_end(fresh, client, monkeypatch):
    pr = fresh.propose(STAGING_8)
    for person in (fresh.rm, fresh.dev, fresh.reviewer):
        person.label(pr, person.login)
        person.request("POST", f"pulls/{pr}/reviews", {"event": "APPROVE", "body": "Fine"})
        person.set_status(fresh.pull(pr)["head"]["sha"], person.login, "success")
    whole = dict(client.pulls([pr]))[pr]
    monkeypatch.setattr(
        "bot.github.pulls.document", lambda *a: document(*a).replace("first: 100", "first: 2")
    )
    assert dict(client.pulls([pr]))[pr] == whole
    assert {len(part) for part in (whole.labels, whole.approving_reviewers, whole.checks)} == {3}
    fresh.fault("POST", "/graphql", "partial", 9, skip=1, field="*.pageInfo", error=None)
    assert isinstance(dict(client.pulls([pr]))[pr], GitHubError)


def test_a_hidden_fork_or_issue_breaks_nothing(fresh, client):
    issue = fresh.author.request("POST", "issues", {"title": "Crash"}).json()["number"]
    pr = fresh.propose(body=f"Fixes #{issue}")
    before = dict(client.pulls([pr]))[pr]
    for field, lost in [
        ("*.headRepository", {"head_repo": None}),
        ("*.closingIssuesReferences.nodes.0", {"issues": ()}),
    ]:
        fresh.fault("POST", "/graphql", "partial", field=field, error="FORBIDDEN")
        assert dict(client.pulls([pr]))[pr] == replace(before, merge_state="mergeable", **lost)


def test_a_pr_that_github_has_removed_is_dropped(world, pr, rewrite):
    world.run()
    rewrite(f"pulls/{pr}$", lambda *_: Response(404, {}, None))
    world.fault("POST", "/graphql", "partial", 99, field=f"repository.pr{pr}", error="NOT_FOUND")
    world.run(failing=True)  # so new a PR may only be missing from a replica
    world.clock.advance(hours=1)
    world.run()
    assert world.row(pr)["state"] == "dropped"


def test_an_answer_older_than_the_last_withdraws_nothing(world, pr, rewrite):
    def older(node):
        node["updatedAt"] = node["createdAt"]
        node["timelineItems"]["nodes"].clear()

    world.make_ready(pr)
    rewrite("graphql", each_pull(older))
    world.assert_quiet()


def test_githubs_own_retargeting_of_a_stacked_pr_is_a_change_of_base(fresh, client):
    lower = fresh.propose(STAGING_8)
    branch = fresh.pull(lower)["head"]["ref"]
    upper = fresh.propose(branch)
    fresh.admin.request("PATCH", "", {"delete_branch_on_merge": True})
    fresh.author.merge(lower)
    pull = dict(client.pulls([upper]))[upper]
    assert (pull.base, len(pull.events("retargeted"))) == (STAGING_8, 1)


def test_reviews_count_in_the_order_of_their_submission(fresh, client, rewrite):
    pr = fresh.propose()
    for body in ("first", "second"):
        fresh.clock.advance(minutes=1)
        assert fresh.rm.request(
            "POST", f"pulls/{pr}/reviews", {"event": "COMMENT", "body": body}
        ).ok
    rewrite("graphql", each_pull(lambda node: node["reviews"]["nodes"].reverse()))
    assert [event.text for event in dict(client.pulls([pr]))[pr].timeline] == ["first", "second"]


@pytest.mark.parametrize(
    ("errors", "reason"),
    [
        ("Description is too long", "Description is too long"),
        (["Locked"], "Locked"),
        ([{"resource": "PullRequest", "field": "base", "code": "invalid"}], "base invalid"),
        ([{"code": "custom", "field": "base", "message": "No commits"}], "No commits"),
    ],
)
def test_each_shape_of_a_refusal_gives_its_reason(client, rewrite, errors, reason):
    rewrite("comments", lambda *_: Response(422, {}, {"message": "Failed", "errors": errors}))
    with pytest.raises(GitHubError, match=f": Failed; {reason}$"):
        client.comment(1, "Hello")


def test_a_custom_role_counts_as_the_one_that_it_extends(client, rewrite):
    rewrite("permission", lambda response, _: response.data.update(role_name="shepherd"))
    roles = [client.role(login) for login in ("admin", "rm", "dev", "triager")]
    assert roles == ["admin", "maintain", "write", "read"]


def test_a_pr_in_the_parent_repository_is_not_taken_for_one_here(fresh, client, rewrite):
    fix = fresh.fix()
    commit = fresh.pull(fix)["merge_commit_sha"]
    assert client.merged_pulls_with(commit) == [fix]
    rewrite("pulls", lambda r, _: r.data[0]["base"]["repo"].update(full_name="upstream/runtime"))
    assert client.merged_pulls_with(commit) == []


def test_an_issue_transferred_to_a_private_repository_is_private(fresh, account, rewrite):
    fresh.box.add_repo("acme/secrets", private=True)
    number = fresh.author.request("POST", "issues", {"title": "Crash"}).json()["number"]
    rewrite("issues", lambda r, _: r.data.update(repository_url=f"{fresh.url}/repos/acme/secrets"))
    assert Neighbours(account, REPO).read(REPO, number, None).link.private


def test_an_app_that_is_installed_again_carries_on_without_a_restart(fresh, rewrite):
    as_app(fresh)
    ids = [999_999]
    rewrite("/installation$", lambda r, _: r.data.update(id=ids.pop()) if ids else None)
    with Runner(fresh.config, fresh.environ, fresh.clock) as runner:
        assert not runner.run()[0].failures


def test_a_limit_that_names_no_time_is_waited_out_for_longer_each_time(fresh, client, rewrite):
    rewrite("labels", lambda *_: Response(429, {}, None))
    until = []
    for _ in range(3):
        with pytest.raises(RateLimited) as caught:
            client.add_label(1, "x")
        until.append(str(caught.value).split()[-2])
        fresh.clock.advance(minutes=10)
    assert until == ["17:01", "17:12", "17:24"]


def test_a_status_that_does_not_read_back_is_reported_and_sent_again_later(world, rewrite):
    def hide(node):
        node["commits"]["nodes"][0]["commit"]["statusCheckRollup"] = None

    world.propose(STAGING_8)
    rewrite("graphql", each_pull(hide))
    world.run()
    world.assert_quiet()
    world.clock.advance(minutes=2)
    assert "does not show it" in world.run(failing=True)[0].message
    assert sum("/statuses/" in write["path"] for write in world.writes()) == 2


def test_an_emoji_in_the_gates_template_does_not_stop_the_gate(world):
    (world.dir / "wording").mkdir()
    (world.dir / "wording/gate.txt").write_text("\N{ROCKET} {{ verdict.standing }}")
    world.configure(top='templates = "wording"')
    assert world.gate(world.backport()) == "pending"
