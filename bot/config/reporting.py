"""The `[serve]` and `[digest]` tables."""

import re

from pydantic import Field, field_validator

from bot.config.values import Table


class Serve(Table):
    port: int = Field(default=8080, ge=0, le=65535)
    poll_seconds: float = Field(default=60, ge=1)


class Digest(Table):
    issue: str | None = None

    @field_validator("issue")
    @classmethod
    def _issue_reference(cls, issue: str) -> str:
        if not re.fullmatch(r"[\w-]+/[\w.-]+#\d+", issue, re.ASCII):
            raise ValueError('write it like "acme/runtime#42"')
        return issue
