"""The `[serve]` and `[digest]` tables. docs/page.md and docs/digest.md describe them."""

import datetime
import ipaddress
import re
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, field_validator, model_validator

from bot.config.calendar import WEEKDAYS
from bot.config.values import Many, Table, Text, TimeOfDay, Version, Zone, listed_once


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Serve(Table):
    host: Text = "127.0.0.1"
    port: int = Field(default=8080, ge=0, le=65535)
    url: str | None = None
    public: bool = False
    poll_seconds: float = Field(default=60, ge=1, le=86_400)
    stale_minutes: float = Field(default=30, gt=0, le=100_000)

    @field_validator("url")
    @classmethod
    def _web_address(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.username:
            raise ValueError("take the credentials out of the URL and set SERVICING_PAGE_PASSWORD")
        if parts.scheme not in ("http", "https") or not parts.hostname or re.search(r"[\s?#]", url):
            raise ValueError('write it like "https://servicing.example.com"')
        return parts.geturl().rstrip("/") + "/"

    @property
    def stale_after(self) -> datetime.timedelta:
        return datetime.timedelta(seconds=max(self.stale_minutes * 60, 3 * self.poll_seconds))


def _read_address(address: str) -> str:
    if not re.fullmatch(r"[\w.+'=-]+@[\w.-]+", address, re.ASCII):
        raise ValueError(f'{address!r} is not one address; write it like "releases@example.com"')
    return address


def _read_weekday(name: str) -> str:
    for day in WEEKDAYS:
        if len(name) >= 3 and day.startswith(name.lower()):
            return day
    raise ValueError(f'{name!r} is not a day of the week; list them like ["mon", "thu"]')


Address = Annotated[str, AfterValidator(_read_address)]


class Destination(Table):
    issue: str | None = None
    email: Many[Address] = ()
    apprise: str | None = None  # the name of an environment variable, since the URL is a secret
    repos: Many[Text] = ()
    lines: Many[Version] = ()
    public: bool = False
    private: bool = False  # it may be told which lines lack a security fix

    @field_validator("issue")
    @classmethod
    def _issue_reference(cls, issue: str) -> str:
        pattern = r"(?:https?://[^/]+/)?([\w-]+/[\w.-]+)(?: ?#|/issues/)(\d{1,9})/?"
        if not (match := re.fullmatch(pattern, issue, re.ASCII)):
            raise ValueError('write it like "acme/runtime#42"')
        return f"{match[1]}#{int(match[2])}"

    @field_validator("apprise")
    @classmethod
    def _variable_name(cls, name: str) -> str:
        if not (match := re.fullmatch(r"\$?\{?([A-Za-z_]\w{0,63})\}?", name, re.ASCII)):
            raise ValueError(
                "the URL is a secret: put it in an environment variable, "
                'and give that name here, like "SLACK_URL"'
            )
        return match[1]

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(map(bool, (self.issue, self.email, self.apprise))) != 1:
            raise ValueError("give exactly one of `issue`, `email` and `apprise`")
        if self.private and (self.public or self.issue):
            other = "`public`" if self.public else "an `issue`, whose readers can change"
            raise ValueError(f"`private` is for mail or chat, and cannot go with {other}")
        return self

    @property
    def name(self) -> str:
        """Identifies it in messages and in the record of what was sent. Holds no secret."""
        scope = ", ".join([*self.repos, *self.lines])
        address = self.issue or self.apprise or ", ".join(self.email)
        return f"{address} ({scope})" if scope else address


class Digest(Table):
    time: TimeOfDay = datetime.time(9)
    timezone: Zone | None = None
    days: Many[Annotated[str, AfterValidator(_read_weekday)]] = Field(
        default=WEEKDAYS, min_length=1
    )
    send_empty: bool = False
    rows: int = Field(default=6, ge=1, le=500)
    sender: Address | None = None
    to: tuple[Destination, ...] = ()

    @model_validator(mode="after")
    def _deliverable(self) -> Self:
        if not self.sender and any(destination.email for destination in self.to):
            raise ValueError('e-mail needs a sender; add sender = "servicing@example.com"')
        listed_once([destination.name.casefold() for destination in self.to])
        return self
