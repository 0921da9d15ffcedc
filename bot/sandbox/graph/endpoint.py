"""POST /graphql. Whatever goes wrong in a query, the status is 200."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

import graphql
from pydantic import BaseModel, ValidationError

from bot.sandbox.faults import Fault
from bot.sandbox.graph.connections import failure
from bot.sandbox.graph.cost import MAX_NODES, Cost, measure
from bot.sandbox.graph.nodes import Nodes
from bot.sandbox.messages import Json, Refusal, Request, Response, reply
from bot.sandbox.model import Hub, User


class Query(BaseModel):
    query: str
    variables: Json | None = None
    operationName: str | None = None


@cache
def schema() -> graphql.GraphQLSchema:
    return graphql.build_schema(files(__package__).joinpath("schema.graphql").read_text())


@lru_cache(maxsize=512)
def prepare(source: str) -> graphql.DocumentNode | list[graphql.GraphQLError]:
    try:
        document = graphql.parse(source)
    except graphql.GraphQLError as error:
        return [error]
    return graphql.validate(schema(), document) or document


class Survey(NamedTuple):
    is_mutation: bool = False
    cost: Cost = Cost()


@lru_cache(maxsize=512)
def survey(body: bytes) -> Survey:
    """What a request would do and cost, whether or not it gets to run."""
    try:
        query = Query.model_validate_json(body)
    except ValidationError:
        return Survey()
    document = prepare(query.query)
    if isinstance(document, list):
        return Survey()
    operation = graphql.get_operation_ast(document, query.operationName)
    if operation is None:
        return Survey()
    is_mutation = operation.operation is graphql.OperationType.MUTATION
    return Survey(is_mutation, measure(document, operation, query.variables or {}))


def answer(hub: Hub, request: Request, user: User | None, fault: Fault | None = None) -> Response:
    if request.method != "POST":
        raise Refusal(404, "Not Found")
    if user is None:
        raise Refusal(401, "This endpoint requires you to be authenticated.")
    try:
        query = Query.model_validate(request.json())
    except ValidationError:
        return reply({"errors": [{"message": "A query must be given, as a string."}]})
    document = prepare(query.query)
    if isinstance(document, list):
        return reply({"errors": [show(error) for error in document]})
    if (nodes := survey(request.body).cost.nodes) > MAX_NODES:
        message = (
            f"This query requests up to {nodes:,} possible nodes "
            f"which exceeds the maximum limit of {MAX_NODES:,}."
        )
        return reply({"errors": [{"type": "MAX_NODE_LIMIT_EXCEEDED", "message": message}]})
    result = graphql.execute_sync(
        schema(),
        document,
        Nodes(hub, user, request.origin).root(),
        variable_values=query.variables,
        operation_name=query.operationName,
        middleware=[withholding(fault)] if fault else None,
    )
    data: Json = {"data": result.data}
    if result.errors:
        data["errors"] = [show(error) for error in result.errors]
    return reply(data)


def withholding(fault: Fault) -> Callable[..., object]:
    """A null takes the field's place or, where the schema forbids one, its nearest parent's."""

    def spoiled(value: object, path: list[str | int]) -> object:
        if fnmatchcase(".".join(map(str, path)), fault.field):
            return fault.error and failure(fault.error, f"GitHub withheld this ({fault.error}).")
        if isinstance(value, list):
            return [spoiled(item, [*path, index]) for index, item in enumerate(value)]
        return value

    def middleware(resolve: Any, parent: object, info: Any, /, **arguments: object) -> object:
        return spoiled(resolve(parent, info, **arguments), info.path.as_list())

    return middleware


def show(error: graphql.GraphQLError) -> Json:
    """GitHub puts an error's `type` beside its message, not under `extensions`."""
    data: Json = dict(error.formatted)
    return {**data.pop("extensions", {}), **data}
