"""Spoiled requests, ordered through /_sandbox/faults."""

from fnmatch import fnmatchcase

from pydantic import BaseModel, Field, field_validator

from bot.sandbox.messages import APP_REFUSED, NO_ANSWER, Refusal, Request, Response, reply
from bot.sandbox.quota import LIMIT

REFUSALS = {
    "lose-response": (502, "Server Error"),
    "timeout": (504, "We couldn't respond to your request in time."),
    "server-error": (500, "Server Error"),
    "rate-limit": (403, "API rate limit exceeded"),
    "secondary-rate-limit": (403, "You have exceeded a secondary rate limit."),
    "unauthorized": (401, "Bad credentials"),
    "forbidden": (403, APP_REFUSED),
}
SILENT = ("drop", "hang")
MISLEADING = ("partial", "read-lag")  # the request itself succeeds


class Fault(BaseModel, extra="forbid"):
    method: str = "*"
    path: str
    fault: str
    times: int = Field(default=1, ge=0)
    skip: int = Field(default=0, ge=0)  # matching requests to let through first
    wait: int = Field(
        default=1, ge=0
    )  # the seconds that a rate limit asks for, or a hang or lag lasts
    # What a partial answer lacks: a glob for a GraphQL path, and its error's type, if it has one.
    field: str = "repository.*.timelineItems"
    error: str | None = "RESOURCE_LIMITS_EXCEEDED"

    @field_validator("fault")
    @classmethod
    def known(cls, name: str) -> str:
        if name not in (*REFUSALS, *SILENT, *MISLEADING):
            raise ValueError(f"choose from {', '.join([*REFUSALS, *SILENT, *MISLEADING])}")
        return name

    def matches(self, request: Request) -> bool:
        path_matches = request.path == self.path or fnmatchcase(request.path, self.path)
        if self.fault in MISLEADING and ".git/" in request.path:
            return False
        return self.times > 0 and path_matches and self.method.upper() in ("*", request.method)

    @property
    def after_the_fact(self) -> bool:
        return self.fault in ("lose-response", "timeout", *SILENT, *MISLEADING)

    def silence(self) -> Response | None:
        if self.fault not in SILENT:
            return None
        return Response(NO_ANSWER, silence=self.wait if self.fault == "hang" else 0)

    def refusal(self) -> Refusal:
        return Refusal(*REFUSALS[self.fault])

    def response(self, now: int, graphql: bool) -> Response:
        refusal = self.refusal()
        if self.fault == "secondary-rate-limit":
            return refusal.response({"Retry-After": str(self.wait)})
        if self.fault != "rate-limit":
            return refusal.response()
        headers = {
            "X-RateLimit-Remaining": "0",
            "X-RateLimit-Used": str(LIMIT),
            "X-RateLimit-Reset": str(now + self.wait),
        }
        if graphql:
            errors = [{"type": "RATE_LIMITED", "message": refusal.message}]
            return reply({"errors": errors}, 200, headers)
        return refusal.response(headers)


def take(faults: list[Fault], request: Request) -> Fault | None:
    """The fault that spoils this request, which uses up one of its times."""
    for fault in faults:
        if fault.matches(request):
            if fault.skip == 0:
                fault.times -= 1
                return fault
            fault.skip -= 1
    return None
