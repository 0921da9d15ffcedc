"""Who a request comes from."""

import base64
import time

import jwt

from bot.sandbox.messages import Refusal, Request
from bot.sandbox.model import Hub, User

JWT_LIFETIME = 600


def token_of(request: Request) -> str | None:
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "basic":
        return value if scheme else None
    try:
        return base64.b64decode(value).decode().partition(":")[2]
    except ValueError:
        return ""


def identify(hub: Hub, request: Request) -> User | None:
    """A person's token is their login; an App's is issued and expires. None is anonymous."""
    token = token_of(request)
    if token is None:
        return None
    if token in hub.tokens:
        holder, expiry = hub.tokens[token]
        if hub.now() < expiry and not holder.deleted:
            return holder
    elif (user := hub.user(token)) and not user.app and user.kind != "Organization":
        return user
    raise Refusal(401, "Bad credentials")


def identify_app(hub: Hub, request: Request) -> User:
    """The account of the App that signed the request. Signers use real time, so this does too."""
    token = token_of(request) or ""
    try:
        issuer = str(jwt.decode(token, options={"verify_signature": False}).get("iss"))
        user = next((u for u in hub.users.values() if u.app and str(u.app.id) == issuer), None)
        if user is None or user.app is None:
            raise Refusal(401, "Integration not found")
        claims = jwt.decode(
            token, user.app.public_key, ["RS256"], options={"require": ["exp", "iat"]}
        )
    except jwt.PyJWTError:
        raise Refusal(401, "A JSON web token could not be decoded") from None
    if claims["exp"] > time.time() + JWT_LIFETIME:
        raise Refusal(401, "'Expiration time' claim ('exp') is too far in the future")
    return user
