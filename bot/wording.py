"""Renders the templates that hold every word the bot says."""

from pathlib import Path

from jinja2 import FileSystemLoader, StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment

_PACKAGE = Path(__file__).parent
# A wheel carries the templates inside the package; a checkout keeps them beside it.
BUILT_IN = (_PACKAGE / "templates", _PACKAGE.parent / "templates")


class Wording:
    def __init__(self, overrides: Path | None = None) -> None:
        self._jinja = ImmutableSandboxedEnvironment(
            loader=FileSystemLoader([*filter(None, [overrides]), *BUILT_IN]),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )

    def render(self, template: str, /, **values: object) -> str:
        return self._jinja.get_template(template).render(values).strip()
