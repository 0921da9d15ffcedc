"""Which remote is the project and which the person's fork, and where those are."""

import re
from dataclasses import dataclass

from bot.base.errors import ServicingError
from bot.model.grammar import REPO
from bot.port.session import Options
from bot.port.terminal import Git

GITHUB = ("github.com", "www.github.com", "ssh.github.com")

_ADDRESS = re.compile(
    rf"""(?: (?P<web>https?)://(?:[^/]*@)?(?P<site>[^/]+)/
           | (?:git\+)?(?:ssh|git)://(?:[^/]*@)?(?P<server>[^/:]+)(?::\d+)?/
           | (?:[^/:]*@)?(?P<short>[^/:]+):/?
         )(?P<name>{REPO})/?""",
    re.I | re.X,
)


@dataclass(frozen=True)
class Address:
    """Without the credentials that a remote's URL may hold."""

    host: str
    name: str  # owner/name
    scheme: str = "https"

    @property
    def url(self) -> str:
        host = GITHUB[0] if self.host in GITHUB else self.host
        return f"{self.scheme}://{host}/{self.name}"


def read_address(url: str) -> Address | None:
    if not (match := _ADDRESS.fullmatch(url.strip())):
        return None
    host, name = match["site"] or match["server"] or match["short"], match["name"]
    return Address(host.lower(), name.removesuffix(".git"), (match["web"] or "https").lower())


def address_of(git: Git, remote: str, pushing: bool = False) -> Address | None:
    """`insteadOf` may spell out a short form, or may lead away from GitHub to a mirror."""
    key = f"remote.{remote}"
    written = (pushing and git.config(f"{key}.pushurl")) or git.config(f"{key}.url")
    used = git("remote", "get-url", *(["--push"] if pushing else []), "--", remote)
    found = [address for url in (used, written) if (address := read_address(url))]
    return next((a for a in found if a.host in GITHUB), found[0] if found else None)


def choose(git: Git, options: Options) -> tuple[str, str]:
    """The project's remote and the one to push to. Both are empty in a clone that has none."""
    known = git("remote").split()
    for option, name in (("--remote", options.remote), ("--fork", options.fork)):
        if name is not None and name not in known:
            raise ServicingError(
                f"{option} takes the name of a remote, and this clone has "
                f"{', '.join(known) or 'none'}; add one with `git remote add NAME URL`"
            )
    project = options.remote or next((n for n in ("upstream", "origin", *known) if n in known), "")
    usual = (git.config("remote.pushDefault"), "origin")
    return project, options.fork or next((name for name in usual if name in known), project)
