"""From a request to a handler.

A handler's parameters are all that its route accepts: the placeholders of its path, then the query
(for GET) or the fields of the body. Anything else, or a value of the wrong type, is refused.
In place of a number in `SUBJECTS`, it gets the thing that has that number.
"""

import inspect
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import unquote

from pydantic import TypeAdapter, ValidationError

from bot.sandbox.messages import APP_REFUSED, Json, Refusal, Request, Response, found, reply
from bot.sandbox.model import Hub, Repo, User
from bot.sandbox.rest.call import Call

Handler = TypeVar("Handler", bound=Callable[..., object])

REPO = "/repos/{owner}/{repo}"
IN_REPO = re.compile(r"/(?:repos/([^/]+/[^/]+)|repositories/(\d{1,19}))(/.*)?")
SIGNED_BY_APP = re.compile(r"/app(/.*)?|/(repos/[^/]+/[^/]+|repositories/\d+)/installation")
SPANS_SLASHES = ("branch", "ref", "basehead", "path")
SUBJECTS: dict[str, Callable[[Repo, int], object]] = {
    "issue_number": lambda repo, number: repo.issues.get(number),
    "pull_number": Repo.pull,
    "comment_id": lambda repo, number: repo.comments.get(number),
    "milestone_number": lambda repo, number: repo.milestones.get(number),
}
PAGING = ("per_page", "page")


@dataclass
class Route:
    method: str
    template: str  # as GitHub's OpenAPI description spells it
    handler: Callable[..., object]
    role: str | None
    paging: tuple[str, ...]

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        def group(match: re.Match[str]) -> str:
            name = match[1]
            if name.endswith(("_number", "_id")):
                return rf"(?P<{name}>\d{{1,19}})"
            return f"(?P<{name}>{'.*' if name in SPANS_SLASHES else '[^/]+'})"

        # The root folder's contents need no final slash.
        template = self.template.replace(REPO, "~").replace("/{path}", "(?:/|$){path}")
        return re.compile(re.sub(r"\{(\w+)\}", group, template))

    @cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        supplied = 1 + len(self.pattern.groupindex.keys() & SUBJECTS)
        return dict(list(inspect.signature(self.handler).parameters.items())[supplied:])

    @cached_property
    def types(self) -> dict[str, TypeAdapter[Any]]:
        return {name: TypeAdapter(each.annotation) for name, each in self.parameters.items()}

    def arguments(self, request: Request, placeholders: dict[str, str]) -> Json:
        query = {name: value for name, value in request.query.items() if name not in self.paging}
        if query and request.method != "GET":
            raise bad_request(f'"{next(iter(query))}" is not a permitted query parameter.')
        fields = query if request.method == "GET" else request.json() or {}
        if isinstance(fields, list) and self.template.endswith("_number}/labels"):
            fields = {"labels": fields}  # The only bodies that may be bare lists.
        if not isinstance(fields, dict):
            raise Refusal(400, "Body should be a JSON object")
        for name in fields:
            if name not in self.parameters or name in placeholders:
                raise bad_request(f'"{name}" is not a permitted key.')
        given = {name: unquote(value) for name, value in placeholders.items()} | fields
        arguments = {}
        for name, parameter in self.parameters.items():
            if name not in given:
                if parameter.default is parameter.empty:
                    raise bad_request(f'"{name}" wasn\'t supplied.')
                continue
            try:
                # A path and a query hold only text, but a body must have the right types.
                strict = name in fields and request.method != "GET"
                value = json.dumps(given[name])
                arguments[name] = self.types[name].validate_json(value, strict=strict)
            except ValidationError as error:
                problem = error.errors()[0]
                place = "/".join(map(str, [name, *problem["loc"]]))
                raise bad_request(f"For '{place}': {problem['msg']}.") from None
        return arguments


ROUTES: list[Route] = []


def route(
    method: str, template: str, role: str | None = None, paging: tuple[str, ...] = ()
) -> Callable[[Handler], Handler]:
    """Register a handler. Below `role`, a person gets 404 and an App 403."""

    def register(handler: Handler) -> Handler:
        ROUTES.append(Route(method, template, handler, role, paging))
        # Longer first, so that `commits/{ref}` does not swallow `commits/{ref}/status`.
        ROUTES.sort(key=lambda each: -each.template.count("/"))
        return handler

    return register


def bad_request(problem: str) -> Refusal:
    return Refusal(422, f"Invalid request.\n\n{problem}")


def signed_by_app(request: Request) -> bool:
    return SIGNED_BY_APP.fullmatch(request.path) is not None


def answer(hub: Hub, request: Request, user: User | None) -> Response:
    repo, path = None, request.path
    if match := IN_REPO.fullmatch(path):
        name, number, rest = match.groups("")
        repo = found(hub.names.get(name.lower()) if name else hub.repos.get(int(number)))
        if not repo.visible_to(user):
            raise Refusal(404, "Not Found")
        if name and name.lower() != repo.full_name.lower():
            return redirect(Call(hub, request, user, repo, rest))
        path = rest
    chosen, placeholders = find(request.method, f"~{path}" if repo else path)
    call = Call(hub, request, user, repo, path)
    admit(call, chosen, repo)
    call.sent = chosen.arguments(request, placeholders)
    if not chosen.paging:
        return run(chosen, call, placeholders)
    key = (user, call.through, call.address(request.query), request.headers.get("accept"))
    if key not in hub.rendered:
        hub.rendered[key] = run(chosen, call, placeholders)
    return hub.rendered[key]


def run(chosen: Route, call: Call, placeholders: dict[str, str]) -> Response:
    numbered = placeholders.keys() & SUBJECTS
    subjects = [found(SUBJECTS[name](call.repo, int(placeholders[name]))) for name in numbered]
    result = chosen.handler(call, *subjects, **call.sent)
    if isinstance(result, Response):
        return result
    return Response(204) if result is None else reply(result, headers=call.headers)


def find(method: str, path: str) -> tuple[Route, dict[str, str]]:
    for each in ROUTES:
        if each.method == method and (match := each.pattern.fullmatch(path)):
            return each, match.groupdict()
    raise Refusal(404, "Not Found")


def admit(call: Call, chosen: Route, repo: Repo | None) -> None:
    if repo and (app := call.through):  # such a token can do only what both of them can
        if not repo.visible_to(app):
            raise Refusal(404, "Not Found")
        if chosen.method != "GET" and (chosen.role == "admin" or not repo.grants(app, "write")):
            raise Refusal(403, APP_REFUSED)
    if chosen.role and not call.has(chosen.role):
        is_token = call.user.app and not signed_by_app(call.request)
        raise Refusal(403, APP_REFUSED) if is_token else Refusal(404, "Not Found")
    if chosen.method == "GET":
        return
    if call.viewer is None:
        raise Refusal(401, "Requires authentication")
    if repo and repo.archived and chosen.template not in (REPO, f"{REPO}/forks"):
        raise Refusal(403, "Repository was archived so is read-only.")


def redirect(call: Call) -> Response:
    url, reading = call.address(call.request.query), call.request.method == "GET"
    data = {"message": "Moved Permanently" if reading else "Temporary Redirect", "url": url}
    return reply(data, 301 if reading else 307, {"Location": url})
