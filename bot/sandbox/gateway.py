"""What every request passes through: faults, identity, ETags, quota and the request log."""

import hashlib
import logging
import threading
from dataclasses import replace
from datetime import UTC
from email.utils import format_datetime

from pydantic import ValidationError

from bot.sandbox import auth, faults, githttp, oauth, pages
from bot.sandbox.graph import endpoint as graph
from bot.sandbox.lag import Replica
from bot.sandbox.messages import Json, Refusal, Request, Response, reply
from bot.sandbox.model import Hub, User
from bot.sandbox.rest import routing as rest

API_VERSION = "2022-11-28"
log = logging.getLogger(__name__)


class Gateway:
    def __init__(self, hub: Hub) -> None:
        self.hub = hub
        self.lock = threading.Lock()  # guards the hub and everything here
        self.requests: list[Json] = []
        self.faults: list[faults.Fault] = []
        self.replica: Replica | None = None

    def answer(self, request: Request) -> Response:
        try:
            response = self.route(request)
        except Exception as error:
            response = failed(request, error)
        response.headers["Date"] = format_datetime(self.hub.clock().astimezone(UTC), usegmt=True)
        return response

    def route(self, request: Request) -> Response:
        if githttp.ENDPOINT.fullmatch(request.path):
            return self.git(request)
        prefix = request.api.removeprefix(request.origin)
        with self.lock:
            if request.path.removeprefix(prefix).startswith("/_sandbox/"):
                return self.control(replace(request, path=request.path.removeprefix(prefix)))
            if request.path.startswith("/login/oauth/"):
                return oauth.answer(self.hub, request)
            if request.method == "GET" and (match := pages.PATH.fullmatch(request.path)):
                return pages.answer(self.hub, *match.groups())
            if request.path == f"{prefix.removesuffix('/v3')}/graphql":
                return self.api(replace(request, path="/graphql"), graphql=True)
            if request.path.startswith(f"{prefix}/"):
                return self.api(replace(request, path=request.path[len(prefix) :]), graphql=False)
        raise Refusal(404, "Not Found")

    def control(self, request: Request) -> Response:
        match request.method, request.path.removeprefix("/_sandbox/"):
            case "GET", "requests":
                return reply(self.requests)
            case "POST", "faults":
                try:
                    self.faults.append(faults.Fault.model_validate(request.json()))
                except ValidationError as error:
                    problems = [f"{each['loc']}: {each['msg']}" for each in error.errors()]
                    raise Refusal(422, "Validation Failed", problems) from None
                return reply(self.faults[-1].model_dump(), 201)
            case "DELETE", "faults":
                self.faults.clear()
                self.replica = None
                return Response(204)
        raise Refusal(404, "Not Found")

    def git(self, request: Request) -> Response:
        with self.lock:
            fault = faults.take(self.faults, request)
        if fault is None:
            return githttp.answer(self.hub, self.lock, request)
        if fault.after_the_fact:
            githttp.answer(self.hub, self.lock, request)
        return fault.silence() or githttp.refuse(fault.refusal())

    def api(self, request: Request, graphql: bool) -> Response:
        fault = faults.take(self.faults, request)
        write = graph.survey(request.body).is_mutation if graphql else request.method != "GET"
        user = None
        try:
            by_app = rest.signed_by_app(request)
            user = (auth.identify_app if by_app else auth.identify)(self.hub, request)
            if fault and fault.fault == "read-lag" and user:
                self.replica = Replica(self.hub, user, fault.wait)
            hub, viewer = self.hub, user
            if self.replica and user and not write and self.replica.serves(user):
                hub, viewer = self.replica.hub, self.replica.hub.user(user.login)
            if fault is None or fault.after_the_fact:
                response = perform(hub, request, viewer, graphql, fault)
        except Exception as error:
            response = failed(request, error)
        if fault and fault.fault not in faults.MISLEADING:
            now = int(self.hub.clock().timestamp())
            response = fault.silence() or fault.response(now, graphql)
        if request.method == "GET" and response.status == 200:
            response = conditional(request, response)

        if write:
            self.hub.rendered.clear()
        login = user.login if user else None
        free = request.path == "/rate_limit" or (response.status == 304 and user is not None)
        cost = graph.survey(request.body).cost.points if graphql else 0 if free else 1
        quota = self.hub.quota.charge(login, "graphql" if graphql else "core", cost)
        self.requests.append(
            {
                "login": login,
                "method": request.method,
                "path": request.path,
                "status": response.status,
                "write": write,
            }
        )
        return replace(response, headers=quota | response.headers)


def perform(
    hub: Hub, request: Request, user: User | None, graphql: bool, fault: faults.Fault | None
) -> Response:
    if not request.headers.get("user-agent"):
        raise Refusal(403, "Please make sure your request has a User-Agent header")
    version = request.headers.get("x-github-api-version", API_VERSION)
    if version != API_VERSION:
        raise Refusal(400, f"The sandbox serves API version {API_VERSION}, not {version}.")
    if not graphql:
        return rest.answer(hub, request, user)
    return graph.answer(hub, request, user, fault if fault and fault.fault == "partial" else None)


def failed(request: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        return error.response()
    log.error("The sandbox failed on %s %s", request.method, request.path, exc_info=error)
    return Refusal(500, f"The sandbox failed: {error}").response()


def conditional(request: Request, response: Response) -> Response:
    """An ETag is only good with the token that fetched it, so renewing a token loses it."""
    token = request.headers.get("authorization", "").encode()
    tag = f'"{hashlib.sha256(token + response.body).hexdigest()}"'
    headers = {"ETag": f"W/{tag}", "Vary": "Accept, Authorization"}
    if tag in request.headers.get("if-none-match", ""):
        return Response(304, b"", headers)
    return replace(response, headers=response.headers | headers)
