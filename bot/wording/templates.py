"""Renders the templates that hold every word the bot says. docs/templates.md lists them."""

import re
import shlex
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from pickle import UnpicklingError
from types import CodeType

from jinja2 import (
    BytecodeCache,
    ChoiceLoader,
    DictLoader,
    Environment,
    FileSystemBytecodeCache,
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
SHARED = ("_parts.md", "page/_ui.html", "page/_words.txt")  # files of macros, none inside another

_MARK = r"[\\`*_\[\]<>|~&$!]"
_ADDRESS = r"https?://[\w-]+(?:\.[\w-]+)+(?::\d+)?(?:[/?\#](?:[^\s<>`\[\]()\\]|\([\w.,%-]*\))*)?"
_INLINE = re.compile(
    rf"""(?P<kept>(?<!`)(?P<ticks>`+)(?!`).+?(?<!`)(?P=ticks)(?!`)
          | <{_ADDRESS}> | (?<![^\s(]){_ADDRESS}
          | (?<=[^\W_])_(?=[^\W_]) | &(?=\s) | !(?!\[))  # none of these three formats anything
      | \[(?P<label>[^\[\]]+)\]\((?P<target>{_ADDRESS})\)
      | \*\*(?P<bold>\w[^*`]*(?<!\s))\*\*
      | (?<![A-Za-z0-9])@(?=\w) | {_MARK} | ^[\#+-]""",
    re.VERBOSE,
)
_MACRO = re.compile(r"\{%[-+]?\s*macro\s+(\w+).*?\bendmacro\s*[-+]?%\}", re.S)


class _Files(FileSystemLoader):
    def get_source(
        self, environment: Environment, template: str
    ) -> tuple[str, str, Callable[[], bool]]:
        try:
            text, path, is_current = super().get_source(environment, template)
        except UnicodeDecodeError:
            raise ServicingError(f"{template}: not UTF-8 text; save it as UTF-8") from None
        return text + _macros_missing_from(text, template), path, is_current


def _macros_missing_from(text: str, template: str) -> str:
    """An operator's copy of a shared file lacks the macros that a later release added to it."""
    files = (root / template for root in BUILT_IN if template in SHARED)
    built_in = next((file.read_text(encoding="utf-8") for file in files if file.is_file()), "")
    own = _MACRO.findall(text)
    return "".join(macro[0] for macro in _MACRO.finditer(built_in) if macro[1] not in own)


class _Compiled(BytecodeCache):
    """The code of each template's latest text, since compiling costs far more than rendering."""

    def __init__(self) -> None:
        self._latest: dict[str, tuple[str, CodeType | None]] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        checksum, code = self._latest.get(bucket.key, ("", None))
        bucket.code = code if checksum == bucket.checksum else None

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._latest[bucket.key] = bucket.checksum, bucket.code


class _OnDisk(FileSystemBytecodeCache):
    """Jinja checks each file against its template's text. One that fails only costs time."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError, EOFError, UnpicklingError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            Path(self.directory).mkdir(mode=0o700, exist_ok=True)
            super().dump_bytecode(bucket)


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
        self._jinja.filters.update(
            md=as_text, inline=as_inline, code=as_code, fenced=as_fence, shell=shlex.quote
        )
        self._jinja.filters.update(passages=passages)

    def keep_compiled_in(self, folder: Path) -> None:
        """For a command that would spend more on compiling than on its work."""
        self._jinja.bytecode_cache = _OnDisk(str(folder), f"{version('servicing-bot')}-%s")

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
    text = re.sub(rf"{_MARK}|^[#+-]", r"\\\g<0>", " ".join(str(value).split()))
    return re.sub(r"(@|://|\bwww\.)(?=\w)", "\\1\u200b", text)


def as_inline(value: object) -> str:
    """Like `md`, for publishing: code spans, bold and links to the web stay as they were typed."""

    def shown(match: re.Match[str]) -> str:
        if match["label"]:
            return f"[{as_inline(match['label'])}]({match['target']})"
        if match["bold"]:
            return f"**{as_inline(match['bold'])}**"
        return match["kept"] or ("@\u200b" if match[0] == "@" else f"\\{match[0]}")

    return _INLINE.sub(shown, " ".join(str(value).split()))


def passages(text: str) -> list[str]:
    """Its paragraphs and bullets, without their marks."""
    parts = re.split(r"\n\s*\n(?:[-*+] )?|\n\s*[-*+] |^[-*+] ", text.strip())
    return [part for part in parts if part.strip()] or [""]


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
