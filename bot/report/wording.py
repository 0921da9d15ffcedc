"""`Wording`, with the filters that carry people's text safely into pages, mail and chat."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

from jinja2 import Environment
from markupsafe import Markup

from bot.config.schema import Config
from bot.report import markdown
from bot.wording.templates import Wording, as_code, as_text

_CODE_SPAN = re.compile(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)")
# Control characters, and those that reverse the direction of the text after them.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class ReportWording(Wording):
    def __init__(self, config: Config) -> None:
        super().__init__(config.templates)
        zone = home_zone(config)

        def local(instant: datetime) -> datetime:
            return instant.astimezone(zone)

        self._jinja.filters.update(
            line=one_line,
            text_md=text_md,
            prose_md=prose_md,
            prose_html=prose_html,
            markdown=markdown.as_html,
            chat=for_chat,
            local=local,
        )
        self.words = _TextMacros(self._jinja, "page/_words.txt")
        self._jinja.globals.update(words=self.words, parts=_TextMacros(self._jinja, "_parts.md"))


@dataclass(frozen=True)
class _TextMacros:
    """Macros whose result stays text. With `import`, an HTML template would take it for HTML."""

    _jinja: Environment
    _template: str

    def __getattr__(self, name: str) -> Callable[..., str]:
        return partial(getattr(self._jinja.get_template(self._template).module, name))


def home_zone(config: Config) -> ZoneInfo:
    """The zone of the digest's day, and of times that belong to no release."""
    calendars = (policy.calendar for policy in (config, *config.repos) if policy.calendar)
    return ZoneInfo(config.digest.timezone or next((c.timezone for c in calendars), "UTC"))


def one_line(text: str) -> str:
    """Safe in a terminal and in a mail header."""
    return " ".join(_UNPRINTABLE.sub(" ", str(text)).split())


def prose_html(text: str) -> Markup:
    """A blocker or a note, whose only markup is code spans."""
    return Markup().join(
        Markup("<code>{}</code>").format(part) if is_code else part
        for is_code, part in _spans(text)
    )


def text_md(text: str) -> str:
    """For an issue in any repository, where a bare #12 would link to the wrong thing."""
    return re.sub(r"(?<![^\W_])#(?=\d)", "#\u200b", as_text(one_line(text)))


def prose_md(text: str) -> str:
    return "".join(
        as_code(part) if is_code else re.sub(r"\S.*\S|\S", lambda words: text_md(words[0]), part)
        for is_code, part in _spans(text)
    )


def for_chat(text: str) -> str:
    """Chat services agree on no way to escape, so their marks become look-alikes."""
    marks = str.maketrans("<>[]*`~|", "\u2039\u203a()\u2217'\u223c\u00a6")
    plain = re.sub(r"(?<![^\W_])_|_(?![^\W_])", "\u02cd", one_line(text).translate(marks))
    return re.sub(r"@|:(?=//)|\bwww(?=\.)|&(?=#?\w+;)", "\\g<0>\u200b", plain)


def _spans(text: str) -> list[tuple[bool, str]]:
    parts = _CODE_SPAN.split(one_line(text))  # text, backticks, code, text...
    return [
        (True, part.strip()) if index % 3 else (False, part)
        for index, part in enumerate(parts)
        if index % 3 != 1
    ]
