"""A first configuration, from a look at the repository."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bot.adopt.history import fetch_commits, scratch_mirror, tags_on
from bot.adopt.imports import find_imports
from bot.adopt.imports.imported import Imported
from bot.adopt.requests import learn_requests
from bot.adopt.tags import with_tags
from bot.adopt.templates import sections_in
from bot.audit.branches import QUIET, Branch, configured, discovered, paired
from bot.audit.names import release_names
from bot.base.errors import ServicingError
from bot.config.schema import GitHub, Line, Policy
from bot.github.probe import Probe
from bot.rules.lines import age, line_of, release_tags
from bot.wording.templates import Wording


@dataclass(frozen=True)
class Proposal:
    name: str
    lines: list[Line]
    left_out: list[str]  # other release branches: those most like a line first
    last_tags: dict[str, str]  # by branch
    request_labels: list[str]
    imports: list[Imported]


def propose(probe: Probe, ca_file: Path | None) -> Proposal:
    mainline = probe.info.default_branch
    with scratch_mirror(probe, ca_file) as mirror:
        refs = mirror.remote_refs()
        if mainline not in refs.branches:
            raise ServicingError(f"{probe.info.name} is empty; push its default branch first")
        imports = find_imports(probe)
        listed = refs.branches.keys() & {name for found in imports for name in found.branches}
        wanted = {mainline, *listed, *release_names(refs.branches.keys() - {mainline})}
        branches = fetch_commits(mirror, {name: refs.branches[name] for name in wanted})
        lines, left_out = _lines(dict(branches), mainline, listed)
        shipping = (mainline, *(line.branch for line in lines))
        held = {name: tags_on(mirror, branches[name]) for name in shipping}
    lines = with_tags(lines, refs.tags, held, mainline)
    last = {ln.branch: max(release_tags(ln, refs.tags), key=age, default="") for ln in lines}
    styles, lines = learn_requests(lines, probe.labels(), imports)
    _settle(imports)
    return Proposal(probe.info.name, lines, left_out, last, styles, imports)


def _lines(
    branches: dict[str, Branch], mainline: str, listed: set[str]
) -> tuple[list[Line], list[str]]:
    """Whatever its name, a live branch that another tool backports to is a line."""
    latest = branches.pop(mainline).when
    choice = discovered(branches, latest, latest)
    lines = [line for line, _ in choice.lines]
    live = [b for name, b in branches.items() if name in listed and b.when >= latest - QUIET]
    lines += [line for line, _ in paired(b for b in live if not line_of(b.name, lines))]
    lines = [line for line, _ in configured(lines, branches).lines]
    left_out = [name for name in choice.left_out if not line_of(name, lines)]
    return lines, sorted(left_out, key=lambda n: choice.left_out[n] not in ("quiet", "too-many"))


def _settle(imports: Sequence[Imported]) -> None:
    """Of two tools that give one setting, the first keeps it."""
    chosen: dict[str, Any] = {}
    for found in imports:
        for key, value in list(found.settings.items()):
            if key in chosen and found.settings.pop(key) != chosen[key]:
                found.left_out[key] = "taken"
            chosen.setdefault(key, value)
        # Requiring a section that the repository's template lacks would block every backport.
        if "pr_body" in found.settings:
            sections = sections_in(found.settings["pr_body"], Policy().sections)
            if sections != Policy().sections:
                found.settings["sections"] = sections


def as_toml(proposal: Proposal, github: GitHub) -> str:
    text = Wording().render(
        "adopt/servicing.toml",
        proposal=proposal,
        api_url=github.api_url if github.api_url != GitHub().api_url else None,
        ca_file=github.ca_file and str(github.ca_file),
        toml=toml,
        block=_block,
    )
    return f"{text}\n"


def toml(value: str | bool | Sequence[str]) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return _string(value) if isinstance(value, str) else f"[{', '.join(map(_string, value))}]"


def _string(text: str) -> str:
    return '"' + _escaped(text, r'["\\\n]') + '"'


def _block(text: str) -> str:
    """A multi-line string, with only the escapes that it cannot do without."""
    return '"""\n' + _escaped(text, r'\\|"(?="")') + '\n"""'


def _escaped(text: str, special: str) -> str:
    def escape(match: re.Match[str]) -> str:
        return f"\\{match[0]}" if match[0] in '"\\' else f"\\u{ord(match[0]):04X}"

    return re.sub(rf"{special}|[\x00-\x08\x0b-\x1f\x7f]", escape, text)
