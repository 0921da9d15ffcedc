"""The REST API against GitHub's published OpenAPI description."""

import json

import pytest
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from jsonschema import Draft4Validator

from bot.sandbox.people import rule
from bot.sandbox.rest import routing
from tests.sandbox.conftest import UNPROTECTED, description

# The description mentions this address only in the prose of the newer one.
ALIASES = {"/repos/{owner}/{repo}/statuses/{ref}": "/repos/{owner}/{repo}/commits/{ref}/statuses"}


@pytest.fixture(scope="module")
def spec():
    def plain_json_schema(node):
        return {"anyOf": [{"type": "null"}, node]} if node.get("nullable") is True else node

    text = description("openapi/generated/api.github.com.json")
    spec = json.loads(text, object_hook=plain_json_schema)
    # As published, an installation's account must be a user and an enterprise at once.
    schemas = spec["components"]["schemas"]
    schemas["installation"]["properties"]["account"] = schemas["simple-user"]
    return spec


def follow(spec, node):
    if "$ref" not in node:
        return node
    _, _, section, name = node["$ref"].split("/")
    return spec["components"][section][name]


def operation(spec, route):
    return spec["paths"][ALIASES.get(route.template, route.template)][route.method.lower()]


def json_schema(holder):
    return holder.get("content", {}).get("application/json", {}).get("schema", {})


def field_names(schema):
    choices = schema.get("anyOf", []) + schema.get("oneOf", [])
    return set(schema.get("properties", {})).union(*map(field_names, choices))


def test_every_route_and_parameter_is_githubs(spec):
    for route in routing.ROUTES:
        documented = operation(spec, route)
        known = {follow(spec, each)["name"] for each in documented.get("parameters", [])}
        known |= field_names(json_schema(documented.get("requestBody", {})))
        assert {*route.parameters, *route.paging} <= known, (route.method, route.template)


def test_every_route_answers_as_described(spec, site):
    visited = set()

    def call(method, path, body=None, by=site.admin):
        response = by.request(method, path, body)
        assert response.ok, (method, path, response.text)
        bare = path.partition("?")[0]
        route, _ = routing.find(method, bare if bare[:1] == "/" else f"~/{bare}".removesuffix("/"))
        visited.add((route.method, route.template))
        described = follow(spec, operation(spec, route)["responses"][str(response.status_code)])
        if response.status_code == 204:
            return None
        data = response.json()
        assert data, f"{path} is empty, which proves nothing"
        schema = {"allOf": [json_schema(described)], "components": spec["components"]}
        Draft4Validator(schema).validate(data)
        return data

    signed = site.person(site.install_app())
    call("GET", "/app", by=signed)
    installation = call("GET", "installation", by=signed)["id"]
    grant = call("POST", f"/app/installations/{installation}/access_tokens", by=signed)
    app = site.person(grant["token"])
    call("GET", "/user/installations", by=site.signed_in("rm"))
    call("GET", f"/user/installations/{installation}/repositories", by=site.signed_in("rm"))

    fields = {"title": "Fix it", "head": "fix", "base": "release", "body": "Fixes #2"}
    sha = call("POST", "pulls", fields, by=site.author)["head"]["sha"]
    call("POST", "labels", {"name": "bug", "color": "ff0000", "description": "Broken"})
    call("PATCH", "labels/bug", {"description": "Wrong"})
    call("POST", "milestones", {"title": "8.0.x", "due_on": "2024-02-13T00:00:00Z"})
    call("PATCH", "milestones/1", {"description": "Next"})
    call("POST", "issues", {"title": "Crash", "labels": ["bug"], "milestone": 1})
    call("PATCH", "issues/1", {"milestone": 1})
    call("PATCH", "pulls/1", {"title": "Fix the crash", "base": "main"})
    call("POST", "issues/1/labels", {"labels": ["bug"]})
    call("PUT", "issues/1/labels", {"labels": [{"name": "bug"}, {"name": "area/gc"}]})
    call("DELETE", "issues/1/labels/area%2Fgc")
    call("POST", "issues/1/assignees", {"assignees": ["author", "rm"]})
    call("DELETE", "issues/1/assignees", {"assignees": ["rm"]})
    call("POST", "pulls/1/requested_reviewers", {"reviewers": ["rm"]})
    call("POST", "pulls/1/reviews", {"event": "APPROVE"})
    comment = f"issues/comments/{call('POST', 'issues/1/comments', {'body': 'Hi'}, by=app)['id']}"
    call("PATCH", comment, {"body": "Hello"})
    call("POST", f"{comment}/reactions", {"content": "+1"})
    call("PUT", "issues/1/lock", {"lock_reason": "resolved"})
    call("DELETE", "issues/1/lock")
    call("POST", f"statuses/{sha}", {"state": "success", "context": "ci"})
    call("POST", "check-runs", {"name": "build", "head_sha": sha, "conclusion": "neutral"}, by=app)
    rules = {
        "required_status_checks": {"strict": False, "contexts": ["ci"]},
        "required_pull_request_reviews": {"required_approving_review_count": 1},
    }
    call("PUT", "branches/main/protection", UNPROTECTED | rules)
    call("POST", "branches/main/protection/required_signatures")
    ruleset = {
        "name": "Releases",
        "enforcement": "active",
        "bypass_actors": [{"actor_type": "OrganizationAdmin"}],
        "conditions": {"ref_name": {"include": ["~ALL"]}},
        "rules": [
            *map(rule, ["update", "deletion", "pull_request", "merge_queue"]),
            rule("required_status_checks", required_status_checks=[{"context": "ci"}]),
            rule("branch_name_pattern", operator="regex", pattern="."),
            rule("required_deployments", required_deployment_environments=["lab"]),
        ],
    }
    ruleset_id = call("POST", "rulesets", ruleset)["id"]
    call("PATCH", "", {"delete_branch_on_merge": True})

    call("GET", "")
    for path in f"""
        /user /users/rm /rate_limit collaborators collaborators/rm/permission
        /orgs/acme/teams/tactics/members /orgs/acme/teams/tactics/memberships/rm
        pulls pulls/1 pulls/1 pulls/1/commits pulls/1/files pulls/1/reviews
        pulls/1/requested_reviewers issues issues/1 issues/1/events issues/1/labels
        issues/1/comments issues/comments {comment} {comment}/reactions
        labels labels/bug milestones milestones/1
        commits commits/fix commits/{sha}/pulls commits/fix/status commits/fix/statuses
        statuses/{sha} commits/fix/check-runs compare/main...fix git/commits/{sha}
        branches branches/main branches/main/protection tags git/ref/tags/v1
        git/matching-refs/heads/ contents/src contents/src/app.txt rules/branches/main
    """.split():
        call("GET", path)

    call("DELETE", f"rulesets/{ruleset_id}")
    call("DELETE", "branches/main/protection/required_signatures")
    call("DELETE", "branches/main/protection")
    blob = call("POST", "git/blobs", {"content": "x"})["sha"]
    entry = {"path": "a", "mode": "100644", "type": "blob", "sha": blob}
    tree = call("POST", "git/trees", {"tree": [entry]})["sha"]
    call("POST", "git/commits", {"message": "Sign", "tree": tree, "parents": [sha]}, by=app)
    key = site.app_key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
    call("POST", "/user/ssh_signing_keys", {"key": key.decode()})
    call("GET", "/users/admin/ssh_signing_keys")
    call("POST", "git/refs", {"ref": "refs/heads/copy", "sha": sha})
    moved = site.author.commit("main", {"other.txt": "x"}, "Move on")
    call("PATCH", "git/refs/heads/copy", {"sha": moved, "force": True})
    call("DELETE", "git/refs/heads/copy")
    call("PUT", "pulls/1/update-branch")
    call("PUT", "pulls/1/merge", {"merge_method": "squash"})
    for path in ("pulls/1/merge", "pulls/1", "issues/events", "issues/1/events", "activity"):
        call("GET", path)
    call("DELETE", comment)
    call("DELETE", "labels/bug")
    call("POST", "forks")
    call("DELETE", "")

    assert visited == {(route.method, route.template) for route in routing.ROUTES}
