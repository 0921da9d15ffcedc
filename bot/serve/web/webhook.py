"""A webhook only says "look at this repository now"."""

import hmac
import json
from tempfile import SpooledTemporaryFile
from urllib.parse import parse_qs

from fastapi import HTTPException, Request

from bot.config.schema import Config, Repo
from bot.model.pull import same_name
from bot.store.store import Store

MAX_BYTES = 25 * 2**20  # GitHub sends nothing larger


async def verified_body(request: Request, secret: str) -> bytes:
    if not secret:
        raise HTTPException(403, "The webhook is off; set GITHUB_WEBHOOK_SECRET.")
    too_large = HTTPException(413, f"The body is larger than {MAX_BYTES:,} bytes.")
    if int(request.headers.get("content-length", 0)) > MAX_BYTES:
        raise too_large
    if not (signature := request.headers.get("x-hub-signature-256")):
        raise HTTPException(401, "There is no signature; give the webhook its secret on GitHub.")
    expected = hmac.new(secret.encode(), digestmod="sha256")
    # Anybody can send many at once, so a large one stays out of memory until it is trusted.
    with SpooledTemporaryFile(2**18) as body:
        async for chunk in request.stream():
            expected.update(chunk)
            body.write(chunk)
            if body.tell() > MAX_BYTES:
                raise too_large
        if not hmac.compare_digest(signature.encode(), f"sha256={expected.hexdigest()}".encode()):
            raise HTTPException(401, "The signature does not match GITHUB_WEBHOOK_SECRET.")
        body.seek(0)
        return body.read()


def repository_in(body: bytes, config: Config, store: Store) -> Repo | None:
    """The configured repository that the event is about, even if it has been renamed since."""
    try:
        # GitHub's default for a new webhook is a form with the JSON in one field.
        text = parse_qs(body.decode())["payload"][0] if body.startswith(b"payload=") else body
        about = json.loads(text).get("repository") or {}
        name, repo_id = str(about.get("full_name")), about.get("id")
    except (ValueError, KeyError, AttributeError, RecursionError):
        raise HTTPException(400, "The body is not one of GitHub's events.") from None
    if named := next((repo for repo in config.repos if same_name(repo.name, name)), None):
        return named
    passes = store.last_passes().values()
    names = [last.name for last in passes if last.state and last.state.info.id == repo_id]
    return next((repo for repo in config.repos if repo.name.casefold() in names), None)
