"""Reads servicing.toml. Every mistake is reported with its file, its key and a fix."""

import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from bot.config.calendar import Calendar
from bot.config.schema import Config, Policy, Repo
from bot.config.values import Table
from bot.errors import ServicingError
from bot.rules.calendar import impossibility

MAX_BYTES = 1_000_000


class ConfigError(ServicingError):
    pass


def load(path: Path, needs_repos: bool = False) -> Config:
    try:
        config = Config.model_validate(_read(path))
    except ValidationError as error:
        mistakes = (f"{path}: {_key(detail)}: {_advice(detail)}" for detail in error.errors())
        raise ConfigError("\n".join(mistakes)) from None
    if needs_repos and not config.repos:
        raise ConfigError(f'{path}: repos: add a [[repos]] table with name = "OWNER/NAME"')
    repos = tuple(_inherit_all(repo, config) for repo in config.repos)
    templates = config.templates and path.parent / config.templates.expanduser()
    if templates and not templates.is_dir():
        raise ConfigError(f"{path}: templates: {templates} is not a directory; create it")
    _check_calendar(path, "calendar", config.calendar)
    for index, repo in enumerate(repos):
        _check_calendar(path, f"repos[{index}].calendar", repo.calendar)
        for position, line in enumerate(repo.lines):
            _check_calendar(path, f"repos[{index}].lines[{position}].calendar", line.calendar)
    data_dir = (path.parent / config.data_dir.expanduser()).absolute()
    return config.model_copy(update={"repos": repos, "data_dir": data_dir, "templates": templates})


def _read(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ConfigError(f"{path}: larger than the limit of {MAX_BYTES:,} bytes")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ConfigError(
            f"{path}: {error.strerror}. Create it, with a [[repos]] table that has "
            'name = "OWNER/NAME", or name another file with --config.'
        ) from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path}: not valid TOML: {error}") from None
    except RecursionError:
        raise ConfigError(f"{path}: nested too deeply to be a configuration") from None


def _inherit_all(repo: Repo, config: Config) -> Repo:
    repo = repo.model_copy(
        update={
            key: _inherit(getattr(repo, key), getattr(config, key), key in repo.model_fields_set)
            for key in Policy.model_fields
        }
    )
    lines = tuple(
        line.model_copy(
            update={"calendar": _inherit(line.calendar, repo.calendar, bool(line.calendar))}
        )
        for line in repo.lines
    )
    return repo.model_copy(update={"lines": lines})


def _inherit(own: Any, default: Any, given: bool = True) -> Any:
    """Tables merge key by key; any other value replaces the default."""
    if not given:
        return default
    if isinstance(own, Table) and isinstance(default, Table):
        keys = own.model_fields_set
        return default.model_copy(
            update={key: _inherit(getattr(own, key), getattr(default, key)) for key in keys}
        )
    if isinstance(own, dict):
        return default | {key: _inherit(own[key], default.get(key)) for key in own}
    return own


def _check_calendar(path: Path, key: str, calendar: Calendar | None) -> None:
    if calendar and (problem := impossibility(calendar)):
        raise ConfigError(f"{path}: {key}.{problem}")


def _key(detail: ErrorDetails) -> str:
    parts = (f"[{p}]" if isinstance(p, int) else f".{p}" for p in detail["loc"] if p != "[key]")
    return "".join(parts).removeprefix(".") or "top level"


def _advice(detail: ErrorDetails) -> str:
    match detail["type"]:
        case "extra_forbidden":
            return _unknown_key(detail["loc"])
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


def _unknown_key(location: tuple[int | str, ...]) -> str:
    key = str(location[-1])
    if any(word in key for word in ("token", "secret", "password", "private_key")):
        return "secrets come from the environment; remove it and set GITHUB_TOKEN"
    schema = Config.model_json_schema()
    node = schema
    for part in location[:-1]:
        node = (
            node.get("properties", {}).get(part)
            or node.get("items")
            or node["additionalProperties"]
        )
        node = node.get("anyOf", [node])[0]
        node = schema["$defs"][node["$ref"].rsplit("/", 1)[1]] if "$ref" in node else node
    known = list(node["properties"])
    if close := get_close_matches(key, known, n=1):
        return f"unknown key; did you mean `{close[0]}`?"
    return f"unknown key; this table takes {', '.join(known)}"
