"""Turns the complaints of the TOML parser and of pydantic into what to do about them."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any

from pydantic_core import ErrorDetails

from bot.config.values import Table

_SYNTAX = (
    (r"\x00", "save the file as UTF-8"),
    (r"[\u2018\u2019\u201c\u201d]", "use straight quotes"),
    (r"[\xa0\u200b\u202f]", "it has an invisible character; type the line again"),
    (r'= *"[^"]*\\', "use forward slashes in a path, and single quotes around a pattern"),
    (r'^[^"]*("[^"]*"[^"]*)*"[^"]*$', "a quote is missing"),
    (r"= *(?i:true|false|yes|no) *(#|$)", "write true or false, in lower case"),
    (r"= *\[? *[^\s\d\"'\[{]", "put text in quotes"),
    (r"^ *[\w-]+ *:", "write key = value"),
)


def on_syntax(text: str, error: ValueError) -> str:
    """The line itself is not shown, since it may hold a secret."""
    if re.match("Cannot (overwrite|declare)", str(error)):
        return f"{error}; this key or table is given twice"
    place = re.search(r"at line (\d+)", str(error))
    lines = text.rstrip().split("\n")
    line = lines[min(int(place[1]), len(lines)) - 1 if place else -1].rstrip("\r")[:1000]
    hints = (hint for pattern, hint in _SYNTAX if re.search(pattern, line))
    return "; ".join([str(error), *filter(None, [next(hints, None)])])


def on_value(table: type[Table], detail: ErrorDetails) -> str:
    return f"{_key(detail)}: {_advice(table, detail)}"


def tables_of(table: type[Table]) -> dict[str, list[str]]:
    """Each table's dotted name and keys. `*` stands for a name that people choose."""
    return dict(_tables(table.model_json_schema()))


def _key(detail: ErrorDetails) -> str:
    parts = (f"[{p}]" if isinstance(p, int) else f".{p}" for p in detail["loc"] if p != "[key]")
    return "".join(parts).removeprefix(".") or "top level"


def _advice(table: type[Table], detail: ErrorDetails) -> str:
    match detail["type"]:
        case "extra_forbidden":
            return _unknown_key(table, detail["loc"])
        case "missing":
            return "is required; add it"
        case "tuple_type" if isinstance(detail["input"], dict):
            name = ".".join(part for part in detail["loc"] if isinstance(part, str))
            return f"is a list of tables; write [[{name}]], with double brackets"
        case "tuple_type":
            return "should be a list, in square brackets"
        case "model_type" | "dict_type":
            return "should be a table"
    return detail["msg"].removeprefix("Value error, ").removeprefix("Input ")


def _unknown_key(table: type[Table], location: tuple[int | str, ...]) -> str:
    key = str(location[-1])
    if any(word in key for word in ("token", "secret", "password", "private_key")):
        variable = "GITHUB_TOKEN" if "token" in key else "the variable that the docs name"
        return f"secrets come from the environment; remove it and set {variable}"
    tables = tables_of(table)
    here = ".".join(part for part in location[:-1] if isinstance(part, str))
    known = tables.get(here) or next(tables[n] for n in tables if "*" in n and fnmatchcase(here, n))
    if homes := sorted(name for name in tables if key in tables[name]):
        nearest = [name for name in homes if name.count(".") == min(h.count(".") for h in homes)]
        places = (f"under `{name}`" if name else "at the top" for name in nearest)
        return f"unknown key here; it belongs {' or '.join(places)}"
    if close := get_close_matches(key, known, n=1):
        return f"unknown key; did you mean `{close[0]}`?"
    return f"unknown key; this table takes {', '.join(known)}"


def _tables(schema: Any, node: Any = None, name: str = "") -> Iterator[tuple[str, list[str]]]:
    node = node or schema
    node = node.get("anyOf", [node])[0]
    node = node.get("items") or node
    node = schema["$defs"][node["$ref"].rsplit("/", 1)[1]] if "$ref" in node else node
    inner = node.get("properties", {})
    if inner:
        yield name, list(inner)
    elif node.get("additionalProperties"):
        inner = {"*": node["additionalProperties"]}
    for key, value in inner.items():
        yield from _tables(schema, value, f"{name}.{key}".lstrip("."))
