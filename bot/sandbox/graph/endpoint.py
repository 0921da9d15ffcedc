"""POST /graphql. Whatever goes wrong in a query, the status is 200."""

from functools import cache, lru_cache
from importlib.resources import files

import graphql
from pydantic import BaseModel, ValidationError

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


def is_mutation(request: Request) -> bool:
    try:
        query = Query.model_validate_json(request.body)
    except ValidationError:
        return False
    document = prepare(query.query)
    if isinstance(document, list):
        return False
    operation = graphql.get_operation_ast(document, query.operationName)
    return operation is not None and operation.operation is graphql.OperationType.MUTATION


def answer(hub: Hub, request: Request, user: User | None) -> Response:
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
    result = graphql.execute_sync(
        schema(),
        document,
        Nodes(hub, user, request.origin).root(),
        variable_values=query.variables,
        operation_name=query.operationName,
    )
    data: Json = {"data": result.data}
    if result.errors:
        data["errors"] = [show(error) for error in result.errors]
    return reply(data)


def show(error: graphql.GraphQLError) -> Json:
    """GitHub puts an error's `type` beside its message, not under `extensions`."""
    data: Json = dict(error.formatted)
    return {**data.pop("extensions", {}), **data}
