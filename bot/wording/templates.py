"""Renders the templates that hold every word the bot says. docs/templates.md lists them."""

import re
import shlex
import traceback
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import CodeType

from jinja2 import (
    BytecodeCache,
    ChoiceLoader,
    DictLoader,
    Environment,
    FileSystemLoader,
    StrictUndefined,
    TemplateSyntaxError,
    select_autoescape,
)
from jinja2.bccache import Bucket
from jinja2.sandbox import ImmutableSandboxedEnvironment

from bot.base.errors import ServicingError

# GitHub's limits, in characters.
MAX_BODY = 65_536
MAX_TITLE = 256

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the templates inside the package; a checkout keeps them beside it.
BUILT_IN = (_PACKAGE / "templates", _PACKAGE.parent / "templates")


class _Files(FileSystemLoader):
    def get_source(
        self, environment: Environment, template: str
    ) -> tuple[str, str, Callable[[], bool]]:
        try:
            return super().get_source(environment, template)
        except UnicodeDecodeError:
            raise ServicingError(f"{template}: not UTF-8 text; save it as UTF-8") from None


class _Compiled(BytecodeCache):
    """The code of each template's latest text, since compiling costs far more than rendering."""

    def __init__(self) -> None:
        self._latest: dict[str, tuple[str, CodeType | None]] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        checksum, code = self._latest.get(bucket.key, ("", None))
        bucket.code = code if checksum == bucket.checksum else None

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._latest[bucket.key] = bucket.checksum, bucket.code


@cache
def _compiled_for(_kind: str) -> _Compiled:
    """Each kind of `Wording` has its own filters, and compiling checks for them."""
    return _Compiled()


class Wording:
    def __init__(self, overrides: Path | None = None, own: dict[str, str] | None = None) -> None:
        files = _Files([*filter(None, [overrides]), *BUILT_IN], encoding="utf-8-sig")
        self._jinja = ImmutableSandboxedEnvironment(
            loader=ChoiceLoader([DictLoader(own or {}), files]),
            undefined=StrictUndefined,
            autoescape=select_autoescape(["html"]),
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
            bytecode_cache=_compiled_for(type(self).__qualname__),
        )
        self._jinja.filters.update(md=as_text, code=as_code, fenced=as_fence, shell=shlex.quote)

    def render(self, template: str, /, **values: object) -> str:
        try:
            return self._jinja.get_template(template).render(values).strip()
        except ServicingError:
            raise
        except TemplateSyntaxError as error:
            raise ServicingError(
                f"{error.filename or template}, line {error.lineno}: {error.message}"
            ) from None
        except Exception as error:  # a template can raise whatever an expression can
            frames = traceback.extract_tb(error.__traceback__)
            inside = [frame for frame in frames if not frame.filename.endswith(".py")]
            where = f"{inside[-1].filename}, line {inside[-1].lineno}" if inside else template
            reason = str(error) or type(error).__name__
            raise ServicingError(f"{where.replace('<template>', template)}: {reason}") from error


def as_text(value: object) -> str:
    """One line of Markdown that shows the value as it is, and links to or mentions nobody."""
    text = re.sub(r"[\\`*_\[\]<>|~&$!]|^[#+-]", r"\\\g<0>", " ".join(str(value).split()))
    return re.sub(r"(@|://|\bwww\.)(?=\w)", "\\1\u200b", text)


def as_code(value: object) -> str:
    text = " ".join(str(value).splitlines())
    ticks = "`" * (_longest_run(text) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text or not text else f"`{text}`"


def as_fence(value: object, language: str = "") -> str:
    ticks = "`" * max(_longest_run(str(value)) + 1, 3)
    return f"{ticks}{language}\n{str(value).strip(chr(10))}\n{ticks}"


def shortened(text: str, limit: int) -> str:
    notice = "\n\n… (shortened to fit GitHub's limit)"
    return text if len(text) <= limit else text[: max(limit - len(notice), 0)] + notice


def _longest_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
