"""The digest in Slack, Teams or any other service that Apprise knows."""

import logging
import re
from collections.abc import Mapping

from apprise import Apprise, NotifyFormat
from apprise.conversion import convert_between

from bot.base.errors import ServicingError
from bot.report.digest import Letter
from bot.report.wording import for_chat

# Their messages can quote the URL, which is a secret.
for _name in ("apprise", "urllib3"):
    logging.getLogger(_name).propagate = False

TITLE_MARKUP = 16  # characters, for services that put the title into the body


def send(letter: Letter, variable: str, environ: Mapping[str, str]) -> None:
    if not (url := environ.get(variable, "").strip()):
        raise ServicingError(f"set {variable} to an Apprise URL, such as slack://TOKEN/#channel")
    apprise = Apprise()
    if not apprise.add(url):
        raise ServicingError(f"{variable} does not hold a URL that Apprise can use")
    if len(apprise) > 1:  # a retry would repeat those that had worked
        raise ServicingError(f"{variable} holds several URLs; give each its own [[digest.to]]")
    service, title = apprise[0], for_chat(letter.subject)

    def fits(text: str) -> bool:
        """Escaping for the service makes the text longer."""
        sent = convert_between(  # type: ignore[no-untyped-call]
            NotifyFormat.TEXT, service.resolve_format(NotifyFormat.TEXT), f"{title}\n{text}"
        )
        return bool(len(sent) + TITLE_MARKUP <= service.body_maxlen)

    body = letter.body("chat.txt", fits)
    result = apprise.notify(body, title, body_format=NotifyFormat.TEXT)
    if not result:
        status = re.search(r"error=(\d{3})\b", " ".join(line.message for line in result.logs()))
        answer = f"answered {status[1]}" if status else "did not take it"
        raise ServicingError(f"{service.service_name} {answer}; check {variable}")
