"""Who may see the page."""

import base64
import hmac
import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from fastapi import HTTPException, Request

from bot.base.errors import ServicingError
from bot.config.reporting import Serve

POLICY = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'"
HEADERS = {
    "Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True, repr=False)
class Guard:
    settings: Serve
    password: str

    @classmethod
    def of(cls, settings: Serve, environ: Mapping[str, str]) -> Self:
        password = environ.get("SERVICING_PAGE_PASSWORD", "").strip()
        if not (password or settings.public or _is_loopback(settings.host)):
            raise ServicingError(
                f"serve.host: {settings.host} can be reached from other machines. Set "
                "SERVICING_PAGE_PASSWORD, or serve.public = true to show public repositories to all"
            )
        return cls(settings, password)

    def check(self, request: Request) -> None:
        if self.password:
            if not hmac.compare_digest(_password_in(request), self.password.encode()):
                challenge = {"WWW-Authenticate": 'Basic realm="servicing-bot", charset="UTF-8"'}
                raise HTTPException(401, "Give the page's password, with any user name.", challenge)
        elif not self.settings.public:
            # Any web site can point a name of its own at 127.0.0.1, and so read what is there.
            host = re.sub(r":\d*$", "", request.headers.get("host", "")).strip("[]").lower()
            if not _is_loopback(host) and host != urlsplit(self.settings.url or "").hostname:
                raise HTTPException(403, "To serve the page under this name, put it in serve.url.")


def _password_in(request: Request) -> bytes:
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    try:
        return base64.b64decode(encoded).partition(b":")[2] if scheme.lower() == "basic" else b""
    except ValueError:
        return b""


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
