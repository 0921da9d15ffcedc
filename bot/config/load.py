"""Reads servicing.toml. Every mistake is reported with its file, its key and a fix."""

import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from bot.base.errors import ServicingError
from bot.config import advice
from bot.config.calendar import Calendar
from bot.config.releases import impossibility
from bot.config.schema import Config, Line, OwnFile, Policy, Repo
from bot.config.values import Table

MAX_LENGTH = 1_000_000
MAX_DATES = 2000  # in one repository's calendars
OWN_FILE = ".github/servicing.toml"

T = TypeVar("T", bound=Table)


class ConfigError(ServicingError):
    pass


def load(path: Path, needs_repos: bool = False) -> Config:
    config = _parse(Config, _read(path), str(path))
    if needs_repos and not config.repos:
        raise ConfigError(f'{path}: repos: add a [[repos]] table with name = "OWNER/NAME"')
    templates = config.templates and path.parent / config.templates.expanduser()
    if templates and not templates.is_dir():
        raise ConfigError(f"{path}: templates: {templates} is not a directory; create it")
    _check_calendar(f"{path}: ", config.calendar)
    repos = tuple(_under(config, repo) for repo in config.repos)
    for index, repo in enumerate(repos):
        _check_calendars(f"{path}: repos[{index}].", repo)
    data_dir = (path.parent / config.data_dir.expanduser()).absolute()
    ca_file = config.github.ca_file and (path.parent / config.github.ca_file.expanduser())
    github = config.github.model_copy(update={"ca_file": ca_file and ca_file.absolute()})
    return config.model_copy(
        update={"repos": repos, "data_dir": data_dir, "templates": templates, "github": github}
    )


def with_own(repo: Repo, text: str) -> Repo:
    """The repository's settings, after those that it keeps for itself."""
    if not (text and repo.own_settings):
        return repo
    own = _parse(OwnFile, text, OWN_FILE)
    given = {key: _inherit(getattr(own, key), getattr(repo, key)) for key in own.model_fields_set}
    merged = repo.model_copy(update=given)
    if "lines" in given:
        merged = _with_calendars(merged, lambda line: _inherit(line.calendar, merged.calendar))
    else:
        merged = _with_calendars(merged, lambda line: _inherit(own.calendar, line.calendar))
    _check_calendars(f"{OWN_FILE}: ", merged)
    return merged


def _read(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_LENGTH + 1)
    except OSError as error:
        raise ConfigError(
            f"{path}: {error.strerror}. Write it with `servicing-bot init OWNER/NAME`, "
            "or name another file with --config."
        ) from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    if len(text) > MAX_LENGTH:
        raise ConfigError(f"{path}: longer than the limit of {MAX_LENGTH:,} characters")
    return text


def _parse(table: type[T], text: str, file: str) -> T:
    try:
        return table.model_validate(tomllib.loads(text))
    except ValidationError as error:
        mistakes = (f"{file}: {advice.on_value(table, d)}" for d in error.errors()[:20])
        raise ConfigError("\n".join(mistakes)) from None
    except ValueError as error:
        raise ConfigError(f"{file}: not valid TOML: {advice.on_syntax(text, error)}") from None
    except RecursionError:
        raise ConfigError(f"{file}: nested too deeply to be a configuration") from None


def _under(config: Config, repo: Repo) -> Repo:
    """The repository, with the defaults from the top of the file."""
    own = {key: getattr(repo, key) for key in repo.model_fields_set}
    merged = repo.model_copy(
        update={key: _inherit(own.get(key), getattr(config, key)) for key in Policy.model_fields}
    )
    return _with_calendars(merged, lambda line: _inherit(line.calendar, merged.calendar))


def _with_calendars(repo: Repo, calendar_of: Callable[[Line], Calendar | None]) -> Repo:
    lines = tuple(line.model_copy(update={"calendar": calendar_of(line)}) for line in repo.lines)
    return repo.model_copy(update={"lines": lines})


def _inherit(own: Any, default: Any) -> Any:
    """Tables merge key by key; any other value replaces the default."""
    if own is None:
        return default
    if isinstance(own, Table) and isinstance(default, Table):
        keys = own.model_fields_set
        return default.model_copy(
            update={key: _inherit(getattr(own, key), getattr(default, key)) for key in keys}
        )
    if isinstance(own, dict):
        return default | {key: _inherit(own[key], default.get(key)) for key in own}
    return own


def _check_calendars(where: str, repo: Repo) -> None:
    own = {n: line.calendar for n, line in enumerate(repo.lines) if line.calendar != repo.calendar}
    if sum(calendar.size for calendar in (repo.calendar, *own.values()) if calendar) > MAX_DATES:
        raise ConfigError(
            f"{where}calendar: more than {MAX_DATES:,} entries, counting again those that a line "
            "with a calendar of its own inherits; remove the past ones"
        )
    _check_calendar(where, repo.calendar)
    for index, calendar in own.items():
        _check_calendar(f"{where}lines[{index}].", calendar)


def _check_calendar(where: str, calendar: Calendar | None) -> None:
    if calendar and (problem := impossibility(calendar)):
        raise ConfigError(f"{where}calendar.{problem}")
