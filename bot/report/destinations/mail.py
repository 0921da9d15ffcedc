"""The digest as e-mail, in plain text and HTML."""

import smtplib
import ssl
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from email.message import EmailMessage
from email.utils import format_datetime
from urllib.parse import SplitResult, unquote, urlsplit

from bot.base.errors import ServicingError
from bot.base.hashing import short_hash
from bot.config.reporting import Destination
from bot.report.digest import Letter

PORTS = {"smtp": 25, "smtp+starttls": 587, "smtps": 465}
MAX_HTML = 100_000  # bytes; Gmail clips a longer message
TIMEOUT = 30


def send(
    letter: Letter, destination: Destination, environ: Mapping[str, str], key: str
) -> list[str]:
    """The recipients that the server refused, if it took any other.

    The same `key` gives the same Message-ID, by which mail systems drop a repeat.
    """
    message = _message(letter, destination, key)
    try:
        with logged_in(environ) as smtp:
            return list(smtp.send_message(message))
    # A server's own words can quote the login, so only its code is passed on.
    except smtplib.SMTPAuthenticationError:
        raise ServicingError("the mail server refused the login; check SMTP_URL") from None
    except smtplib.SMTPRecipientsRefused:
        raise ServicingError("the mail server refused every recipient") from None
    except smtplib.SMTPResponseException as error:
        raise ServicingError(f"the mail server answered {error.smtp_code}") from None
    except (OSError, UnicodeError) as error:
        reason = type(error).__name__
        raise ServicingError(f"cannot use the mail server ({reason}); check SMTP_URL") from None


@contextmanager
def logged_in(environ: Mapping[str, str]) -> Iterator[smtplib.SMTP]:
    server, port = _server(environ)
    with closing(_connect(server, port)) as smtp:
        if server.scheme == "smtp+starttls":
            smtp.starttls(context=ssl.create_default_context())
        if server.username:
            smtp.login(unquote(server.username), unquote(server.password or ""))
        yield smtp
        with suppress(OSError):  # the work is done, however the goodbye goes
            smtp.quit()


def _message(letter: Letter, destination: Destination, key: str) -> EmailMessage:
    sender, repos = str(letter.config.digest.sender), [repo.name for repo in letter.config.repos]
    message = EmailMessage()
    message["Subject"] = letter.subject
    message["From"], message["To"] = sender, ", ".join(destination.email)
    message["Date"] = format_datetime(letter.digest.board.now)
    unique = short_hash(f"{destination.name} {key} {repos}", 24)
    message["Message-ID"] = f"<digest.{unique}@{sender.partition('@')[2]}>"
    message["Auto-Submitted"] = "auto-generated"
    html = letter.body("mail.html", lambda text: len(text.encode()) <= MAX_HTML)
    message.set_content(letter.body("plain.txt"), cte="quoted-printable")
    message.add_alternative(html, subtype="html", cte="quoted-printable")
    return message


def _server(environ: Mapping[str, str]) -> tuple[SplitResult, int]:
    advice = "set SMTP_URL like smtp+starttls://USER:PASSWORD@mail.example.com, percent-encoded"
    try:
        url = urlsplit(environ.get("SMTP_URL", "").strip())
        port = url.port or PORTS[url.scheme]
    except (ValueError, KeyError):
        raise ServicingError(advice) from None
    if url.scheme not in PORTS or not url.hostname or url.path.strip("/"):
        raise ServicingError(advice)
    if url.scheme == "smtp" and url.username:
        raise ServicingError("SMTP_URL: smtp:// is not encrypted; log in with smtp+starttls://")
    return url, port


def _connect(server: SplitResult, port: int) -> smtplib.SMTP:
    host = str(server.hostname)
    if server.scheme == "smtps":
        return smtplib.SMTP_SSL(host, port, timeout=TIMEOUT, context=ssl.create_default_context())
    return smtplib.SMTP(host, port, timeout=TIMEOUT)
