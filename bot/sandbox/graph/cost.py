"""What a query asks of GitHub, judged before it runs as if every page were full."""

from collections.abc import Iterator
from dataclasses import dataclass

import graphql

from bot.sandbox.messages import Json

MAX_NODES = 500_000


@dataclass(frozen=True)
class Cost:
    requests: int = 0
    nodes: int = 0

    @property
    def points(self) -> int:
        return max((self.requests + 50) // 100, 1)


def measure(
    document: graphql.DocumentNode, operation: graphql.OperationDefinitionNode, variables: Json
) -> Cost:
    fragments = {
        each.name.value: each
        for each in document.definitions
        if isinstance(each, graphql.FragmentDefinitionNode)
    }
    defaults = {
        each.variable.name.value: graphql.value_from_ast_untyped(each.default_value)
        for each in operation.variable_definitions or ()
        if each.default_value
    }

    def page_size(field: graphql.FieldNode) -> int | None:
        values = (
            graphql.value_from_ast_untyped(each.value, defaults | variables)
            for each in field.arguments or ()
            if each.name.value in ("first", "last")
        )
        return next((value for value in values if isinstance(value, int)), None)

    def connections(within: graphql.SelectionSetNode | None, parents: int) -> Iterator[Cost]:
        for each in within.selections if within else ():
            if isinstance(each, graphql.FragmentSpreadNode):
                yield from connections(fragments[each.name.value].selection_set, parents)
            elif isinstance(each, graphql.InlineFragmentNode):
                yield from connections(each.selection_set, parents)
            elif isinstance(each, graphql.FieldNode):
                if size := page_size(each):
                    yield Cost(parents, parents * size)
                yield from connections(each.selection_set, parents * (size or 1))

    costs = list(connections(operation.selection_set, 1))
    return Cost(sum(cost.requests for cost in costs), sum(cost.nodes for cost in costs))
