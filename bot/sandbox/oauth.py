"""An App's web flow: a person authorizes it, and it trades their code for a token of theirs."""

import base64
import hashlib
import secrets
from datetime import timedelta
from urllib.parse import parse_qsl, urlencode

from jinja2 import Template

from bot.sandbox.clock import stamp
from bot.sandbox.messages import Json, Refusal, Request, Response, found, reply
from bot.sandbox.model import Grant, Hub, User

CODE_SECONDS, TOKEN_SECONDS, REFRESH_SECONDS = 600, 28_800, 15_897_600
PAGE = Template(
    """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>Authorize {{ app.slug }}</title>
<h1>Authorize {{ app.slug }}</h1>
<p>This is the sandbox, so an account needs no password.</p>
<form method="post">
<label>Account <select name="login">
{% for login in logins %}<option>{{ login }}</option>{% endfor %}
</select></label>
<button>Authorize</button> <button name="cancel" value="1">Cancel</button>
</form>
</html>
""",
    autoescape=True,
)


def answer(hub: Hub, request: Request) -> Response:
    match request.method, request.path.removeprefix("/login/oauth/"):
        case "GET" | "POST", "authorize":
            return authorize(hub, request)
        case "POST", "access_token":
            data = exchange(hub, request.query | fields_of(request))
            if "application/json" in request.headers.get("accept", ""):
                return reply(data)  # even an error has status 200
            form = {"Content-Type": "application/x-www-form-urlencoded"}
            return Response(200, urlencode(data).encode(), form)
    raise Refusal(404, "Not Found")


def authorize(hub: Hub, request: Request) -> Response:
    query, form = request.query, fields_of(request)
    account = found(app_account(hub, query))
    app = found(account.app)
    callback = query.get("redirect_uri", next(iter(app.callbacks), ""))
    if callback not in app.callbacks:
        raise Refusal(400, "The redirect_uri is not associated with this application.")
    challenge = query.get("code_challenge", "")
    if query.get("code_challenge_method") != ("S256" if challenge else None):
        raise Refusal(400, "PKCE needs a code_challenge, and the method S256.")
    people = {user.login: user for user in hub.users.values() if user.kind == "User"}
    if request.method == "GET":
        html = PAGE.render(app=app, logins=people).encode()
        return Response(200, html, {"Content-Type": "text/html; charset=utf-8"})
    result = {"error": "access_denied"}
    if "cancel" not in form:
        person, code = found(people.get(form.get("login", ""))), secrets.token_hex(10)
        hub.codes[code] = Grant(account, person, later(hub, CODE_SECONDS), challenge)
        result = {"code": code}
    state = {"state": query["state"]} if "state" in query else {}
    return Response(302, b"", {"Location": f"{callback}?{urlencode(result | state)}"})


def exchange(hub: Hub, given: dict[str, str]) -> Json:
    account = app_account(hub, given)
    if not (account and account.app and given.get("client_secret") == account.app.client_secret):
        return error("incorrect_client_credentials", "The client id or secret is wrong.")
    if "redirect_uri" in given and given["redirect_uri"] not in account.app.callbacks:
        return error("redirect_uri_mismatch", "That is not a callback URL of this App.")
    if given.get("grant_type") == "refresh_token":
        grant = hub.refresh_tokens.pop(given.get("refresh_token", ""), None)
        if not (grant and grant.holds_for(account, hub.now())):
            return error("bad_refresh_token", "The refresh token is wrong, or has expired.")
        hub.tokens.pop(grant.token, None)
    else:
        grant = hub.codes.pop(given.get("code", ""), None)
        digest = hashlib.sha256(given.get("code_verifier", "").encode()).digest()
        proof = base64.urlsafe_b64encode(digest).decode().rstrip("=")
        if not (grant and grant.holds_for(account, hub.now()) and grant.challenge in ("", proof)):
            return error("bad_verification_code", "The code is wrong, or has expired.")
    token, refresh = f"ghu_{secrets.token_hex(18)}", f"ghr_{secrets.token_hex(38)}"
    hub.tokens[token] = grant.person, later(hub, TOKEN_SECONDS)
    hub.apps_of_tokens[token] = account
    hub.refresh_tokens[refresh] = Grant(
        account, grant.person, later(hub, REFRESH_SECONDS), token=token
    )
    return {
        "access_token": token,
        "expires_in": TOKEN_SECONDS,
        "refresh_token": refresh,
        "refresh_token_expires_in": REFRESH_SECONDS,
        "scope": "",
        "token_type": "bearer",
    }


def app_account(hub: Hub, given: dict[str, str]) -> User | None:
    wanted = given.get("client_id")
    return next((u for u in hub.users.values() if u.app and u.app.client_id == wanted), None)


def fields_of(request: Request) -> dict[str, str]:
    if "json" in request.headers.get("content-type", ""):
        return dict(request.json() or {})
    return dict(parse_qsl(request.body.decode(errors="replace")))


def later(hub: Hub, seconds: int) -> str:
    return stamp(hub.clock() + timedelta(seconds=seconds))


def error(name: str, description: str) -> Json:
    return {"error": name, "error_description": description, "error_uri": "https://docs.github.com"}
