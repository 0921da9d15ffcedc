"""GraphQL's paging, and errors that carry GitHub's `type`."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from graphql import GraphQLError, GraphQLResolveInfo

from bot.sandbox.messages import Json

T = TypeVar("T")
MAX_PAGE = 100


def failure(kind: str, message: str) -> GraphQLError:
    return GraphQLError(message, extensions={"type": kind})


def connection(items: Callable[..., Sequence[T]], show: Callable[[T], Any]) -> Callable[..., Json]:
    """A resolver that pages through `items`, which gets the field's other arguments."""

    def resolve(
        info: "GraphQLResolveInfo[None]",
        first: int | None = None,
        last: int | None = None,
        after: str | None = None,
        before: str | None = None,
        **filters: object,
    ) -> Json:
        name, every = info.field_name, items(**filters)
        sizes = [size for size in (first, last) if size is not None]
        if len(sizes) != 1:
            # Counting needs no page size; the error surfaces only if more is selected.
            message = f"You must provide one of `first` and `last` to paginate `{name}`."
            error = failure("MISSING_PAGINATION_BOUNDARIES", message)
            return {"totalCount": len(every), "nodes": error, "pageInfo": error}
        if not 1 <= sizes[0] <= MAX_PAGE:
            message = f"Requesting {sizes[0]} records on `{name}` is outside 1 to {MAX_PAGE}."
            raise failure("EXCESSIVE_PAGINATION", message)
        window = range(len(every))[
            position(after) + 1 if after else None : position(before) if before else None
        ]
        window = window[:first] if first else window[-sizes[0] :]
        return {
            "totalCount": len(every),
            "nodes": [show(every[index]) for index in window],
            "pageInfo": {
                "hasPreviousPage": window.start > 0,
                "hasNextPage": window.stop < len(every),
                "startCursor": f"cursor:{window[0]}" if window else None,
                "endCursor": f"cursor:{window[-1]}" if window else None,
            },
        }

    return resolve


def position(cursor: str) -> int:
    prefix, _, index = cursor.partition(":")
    if prefix != "cursor" or not index.isdecimal():
        raise failure("INVALID_CURSOR_ARGUMENTS", f"`{cursor}` is not a valid cursor.")
    return int(index)
