"""HTTP requests, responses and refusals, apart from any server."""

import json
from dataclasses import dataclass, field
from typing import Any, TypeVar

Json = dict[str, Any]
T = TypeVar("T")

APP_REFUSED = "Resource not accessible by integration"
NO_ANSWER = 0  # in place of a status


@dataclass
class Request:
    method: str
    path: str  # still percent-encoded
    query: dict[str, str]
    headers: dict[str, str]  # names in lower case
    body: bytes
    origin: str  # http://host:port
    api: str  # the root of the REST API

    def json(self) -> Any:
        try:
            return json.loads(self.body) if self.body else None
        except ValueError:
            raise Refusal(400, "Problems parsing JSON") from None


@dataclass
class Response:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    silence: int = 0  # with NO_ANSWER, the real seconds before the connection closes


def reply(data: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    body = json.dumps(data, separators=(",", ":")).encode()
    kind = {"Content-Type": "application/json; charset=utf-8"}
    return Response(status, body, kind | (headers or {}))


class Refusal(Exception):
    """An error answer in GitHub's format."""

    def __init__(self, status: int, message: str, errors: list[Any] | None = None) -> None:
        super().__init__(message)
        self.status, self.message, self.errors = status, message, errors

    def response(self, headers: dict[str, str] | None = None) -> Response:
        data: Json = {"message": self.message}
        if self.errors:
            data["errors"] = self.errors
        data |= {"documentation_url": "https://docs.github.com/rest", "status": str(self.status)}
        return reply(data, self.status, headers)


def invalid(resource: str, code: str, **details: str) -> Refusal:
    return Refusal(422, "Validation Failed", [{"resource": resource, "code": code, **details}])


def found(thing: T | None, message: str = "Not Found") -> T:
    if thing is None:
        raise Refusal(404, message)
    return thing
