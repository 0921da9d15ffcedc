"""Users, teams, Apps and the rate limit."""

import base64
import secrets
from datetime import timedelta
from typing import Annotated

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_ssh_public_key
from pydantic import Field

from bot.sandbox.clock import stamp
from bot.sandbox.messages import APP_REFUSED, Json, Refusal, Response, found, invalid, reply
from bot.sandbox.model import Repo, User
from bot.sandbox.rest.call import Call
from bot.sandbox.rest.repos import flags
from bot.sandbox.rest.routing import PAGING, REPO, route

# Tokens with fewer permissions are not modelled, but clients send an empty object.
Unrestricted = Annotated[dict[str, str], Field(max_length=0)]


def profile(call: Call, user: User) -> Json:
    return {
        **call.show.user(user),
        **dict.fromkeys(("bio", "blog", "company", "email", "hireable", "location", "name")),
        **dict.fromkeys(("followers", "following", "public_gists", "public_repos"), 0),
        "created_at": user.created_at,
        "updated_at": user.created_at,
    }


@route("GET", "/user")
def get_self(call: Call) -> Json:
    if call.user.app:
        raise Refusal(403, APP_REFUSED)
    return profile(call, call.user)


@route("POST", "/user/ssh_signing_keys")
def add_signing_key(call: Call, key: str, title: str = "") -> Response:
    if call.user.app:
        raise Refusal(403, APP_REFUSED)
    try:
        load_ssh_public_key(key.encode())
    except (ValueError, UnsupportedAlgorithm):
        raise invalid("PublicKey", "custom", field="key", message="key is invalid") from None
    kind, encoded, *_ = key.split()
    blob = base64.b64decode(encoded)
    if any(blob in user.signing_keys for user in call.hub.users.values()):
        raise invalid("PublicKey", "custom", field="key", message="key is already in use")
    data = {"id": call.hub.new_id("key"), "key": f"{kind} {encoded}", "title": title}
    call.user.signing_keys[blob] = {**data, "created_at": call.hub.now()}
    return reply(call.user.signing_keys[blob], 201)


@route("GET", "/users/{username}/ssh_signing_keys", paging=PAGING)
def list_signing_keys(call: Call, username: str) -> list[Json]:
    return call.page(list(found(call.hub.user(username)).signing_keys.values()), dict)


@route("GET", "/users/{username}")
def get_user(call: Call, username: str) -> Json:
    return profile(call, found(call.hub.user(username)))


@route("GET", "/rate_limit")
def get_rate_limit(call: Call) -> Json:
    login = call.viewer.login if call.viewer else None
    resources = {
        name: call.hub.quota.window(login, name).report() for name in ("core", "graphql", "search")
    }
    return {"resources": resources, "rate": resources["core"]}


def team(call: Call, org: str, slug: str) -> list[User]:
    members = found(call.hub.teams.get(f"{org}/{slug}".lower()))
    return [member for member in members if not member.deleted]


@route("GET", "/orgs/{org}/teams/{team_slug}/members", "read", PAGING)
def list_members(call: Call, org: str, team_slug: str) -> list[Json]:
    direct = {"role": "member", "inherited": False}
    return call.page(team(call, org, team_slug), lambda user: call.show.user(user) | direct)


@route("GET", "/orgs/{org}/teams/{team_slug}/memberships/{username}", "read")
def get_membership(call: Call, org: str, team_slug: str, username: str) -> Json:
    if call.hub.user(username) not in team(call, org, team_slug):
        raise Refusal(404, "Not Found")
    return {"url": call.address({}), "role": "member", "state": "active"}


@route("GET", "/app")
def get_app(call: Call) -> Json:
    return call.show.app(call.user)


@route("GET", REPO + "/installation", "read")
def get_installation(call: Call) -> Json:
    return installation(call, call.user, call.repo.owner)


def installation(call: Call, account: User, owner: User) -> Json:
    app, api = found(account.app), call.request.api
    return {
        "id": app.installation,
        "app_id": app.id,
        "app_slug": app.slug,
        "account": call.show.user(owner),
        "target_id": owner.id,
        "target_type": owner.kind,
        "repository_selection": "all",
        "access_tokens_url": f"{api}/app/installations/{app.installation}/access_tokens",
        "repositories_url": f"{api}/installation/repositories",
        "html_url": f"{call.request.origin}/settings/installations/{app.installation}",
        "permissions": app.permissions,
        "events": [],
        "created_at": account.created_at,
        "updated_at": account.created_at,
        **dict.fromkeys(("single_file_name", "suspended_by", "suspended_at")),
    }


def shared_with_app(call: Call) -> tuple[User, list[Repo]]:
    """A token's App, and its repositories in which the person has a role."""
    both = call.user, call.through
    if not (app := call.through):
        raise Refusal(403, "You must authenticate with an access token authorized to a GitHub App")
    return app, [r for r in call.hub.repos.values() if all(r.grants(u, "read") for u in both)]


@route("GET", "/user/installations", paging=PAGING)
def list_own_installations(call: Call) -> Json:
    app, repos = shared_with_app(call)
    shown = call.page(repos[:1], lambda repo: installation(call, app, repo.owner))
    return {"total_count": len(repos[:1]), "installations": shown}


@route("GET", "/user/installations/{installation_id}/repositories", paging=PAGING)
def list_own_repositories(call: Call, installation_id: int) -> Json:
    app, repos = shared_with_app(call)
    if not repos or installation_id != found(app.app).installation:
        raise Refusal(404, "Not Found")
    shown = call.page(repos, lambda r: call.show.repo(r) | {"permissions": flags(r, call.user)})
    return {"total_count": len(repos), "repository_selection": "all", "repositories": shown}


@route("POST", "/app/installations/{installation_id}/access_tokens")
def create_token(
    call: Call, installation_id: int, permissions: Unrestricted | None = None
) -> Response:
    app = found(call.user.app)
    if installation_id != app.installation:
        raise Refusal(404, "Not Found")
    # Shaped like GitHub's `ghs_APPID_JWT`, which has no fixed length.
    token = f"ghs_{app.id}_" + ".".join(secrets.token_urlsafe(24) for _ in range(3))
    expiry = stamp(call.hub.clock() + timedelta(hours=1))
    call.hub.tokens[token] = (call.user, expiry)
    grant = {"permissions": app.permissions, "repository_selection": "all"}
    return reply({"token": token, "expires_at": expiry, **grant}, 201)
