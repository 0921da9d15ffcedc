"""`doctor`'s checks of where the digest goes. Nothing is sent."""

from collections.abc import Iterator, Mapping

from apprise import Apprise

from bot.adopt.findings import Finding, fault, ok, unchecked, warning
from bot.base.clock import Clock
from bot.config.reporting import Destination
from bot.config.schema import Config
from bot.model.pull import same_name

# Importing `chat` also keeps Apprise from logging the URL, which is a secret.
from bot.report.destinations import chat, issue, mail  # noqa: F401


def check_destination(
    config: Config, to: Destination, environ: Mapping[str, str], clock: Clock
) -> Iterator[Finding]:
    for name in to.repos:
        if not any(same_name(name, repo.name) for repo in config.repos):
            yield fault("digest-scope", to=to.name, name=name)
    if to.issue:
        yield _issue(config, to, environ, clock)
    elif to.apprise:
        yield _chat(to.apprise, environ)
    else:
        yield _mail(to, environ)


def _issue(config: Config, to: Destination, environ: Mapping[str, str], clock: Clock) -> Finding:
    with issue.opened(config, to, environ, clock) as target:
        if target.github.is_locked(target.number):
            return warning("issue-locked", to=to.name)
        return warning("issue-observed", to=to.name) if target.observed else ok("issue", to=to.name)


def _chat(variable: str, environ: Mapping[str, str]) -> Finding:
    apprise = Apprise()
    if not apprise.add(environ.get(variable, "").strip()) or len(apprise) != 1:
        return fault("chat-url", variable=variable)
    return unchecked("chat", variable=variable, service=str(apprise[0].service_name))


def _mail(to: Destination, environ: Mapping[str, str]) -> Finding:
    try:
        with mail.logged_in(environ):
            return ok("mail", to=to.name)
    except (OSError, UnicodeError) as error:  # the server's own words can quote the login
        return fault("mail-server", to=to.name, reason=type(error).__name__)
