"""`Wording`, with the filters that carry people's text safely into pages, mail and chat."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

from markupsafe import Markup

from bot.config.schema import Config
from bot.wording import Wording, as_code, as_text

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
            line=one_line, prose_html=prose_html, prose_md=prose_md, chat=for_chat, local=local
        )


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


def prose_md(text: str) -> str:
    """The same in Markdown, where a bare #12 would link to the wrong repository's issue."""

    def plain(part: str) -> str:
        inert = re.sub(r"#(?=\d)", "#\u200b", as_text(part))
        return part.replace(part.strip(), inert) if inert else part

    return "".join(as_code(part) if is_code else plain(part) for is_code, part in _spans(text))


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
