"""`doctor`'s checks of an operator's templates."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from difflib import get_close_matches
from pathlib import Path

from jinja2 import TemplateSyntaxError

from bot.adopt.findings import Finding, fault, ok, warning
from bot.base.errors import ServicingError
from bot.config.schema import Config, Line, Repo
from bot.model.change import Trial
from bot.model.pull import Pull, RepoInfo
from bot.report.wording import ReportWording
from bot.rules import placeholders
from bot.rules.sections import answers
from bot.wording.own import OwnWording
from bot.wording.templates import BUILT_IN, Wording


class _Compiler(ReportWording):
    def check(self, name: str) -> Finding:
        try:
            self._jinja.get_template(name)
        except TemplateSyntaxError as error:
            return fault("template-syntax", name=name, line=error.lineno, error=error.message)
        except (ServicingError, OSError):
            return fault("template-unreadable", name=name)
        return ok("template", name=name)


def check_files(config: Config) -> Iterator[Finding]:
    compiler, known = _Compiler(config), [name for root in BUILT_IN for name in _names(root)]
    for name in _names(config.templates) if config.templates else ():
        if name in known or Path(name).name.startswith("_"):
            yield compiler.check(name)
        else:
            yield warning("template-unused", name=name, close=get_close_matches(name, known, n=1))


def check_opening(
    config: Config, repo: Repo, own: dict[str, str], now: datetime
) -> Iterator[Finding]:
    """Words a made-up backport, since an unknown variable shows only when it is used."""
    fix = Pull(1, "Fix", "", "", "dev", "merged", "main", "", "fix", repo.name, now, now, now, now)
    line = Line(version="1.0", branch="release/1.0")
    values = {
        "repo": RepoInfo(1, repo.name, "", "", "main", private=False, archived=False),
        "config": repo,
        "lines": (line,),
        "now": now,
        "fix": fix,
        "line": line,
        "branch": line.target,
        "requester": fix.author,
        "rule": None,
        "release_note": "",
        "trial": Trial("clean"),
        "also": (),
        "earlier": (),
    }
    with OwnWording(config.templates, own) as confined:
        wording = confined if own else Wording(config.templates)
        for template in ("pr_title.txt", "pr_body.md"):
            wording.render(template, **values)
    yield fault("own-broken", problem=confined.failure) if confined.failure else ok("opening")
    words = placeholders.values_for(fix, line.target, fix.author)
    if unknown := placeholders.unknown(f"{repo.pr_title or ''} {repo.pr_body or ''}", words):
        yield warning("placeholder", unknown=unknown, known=list(words))
    if repo.pr_body and repo.approval:
        present = sections_in(repo.pr_body, repo.sections)
        if missing := [name for name in repo.sections if name not in present]:
            yield warning("sections", missing=missing)


def _names(root: Path) -> list[str]:
    paths = (path.relative_to(root) for path in root.rglob("*") if path.is_file())
    return sorted(str(path) for path in paths if not any(p.startswith(".") for p in path.parts))


def sections_in(body: str, names: Sequence[str]) -> tuple[str, ...]:
    """Those that a template asks for: the ones that are answered once every line has an answer."""
    answered = answers("".join(f"{line}\n\nanswer\n\n" for line in body.splitlines()), names)
    return tuple(name for name in names if answered[name])
