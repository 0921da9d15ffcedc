"""A first configuration, from a look at the repository."""

import re
from dataclasses import dataclass

from bot.adopt.arcade import Caller, find_caller, sections_in
from bot.audit.branches import Branch, discovered
from bot.audit.names import release_name
from bot.base.errors import ServicingError
from bot.config.schema import GitHub, Line, Policy
from bot.github.probe import Probe
from bot.wording.templates import Wording


@dataclass(frozen=True)
class Proposal:
    name: str
    lines: list[Line]
    left_out: list[str]  # other release branches, the most recently changed first and previews last
    arcade: Caller | None


def propose(probe: Probe) -> Proposal:
    tips, mainline = probe.branches(), probe.info.default_branch
    if mainline not in tips:
        raise ServicingError(f"{probe.info.name} is empty; push its default branch first")
    # Each date costs a request, and a preview is never a line.
    named = {name: parts for name in tips if name != mainline and (parts := release_name(name))}
    previews = [name for name in named if named[name].is_preview]
    candidates = {
        name: Branch(name, name, tips[name], probe.committed_at(tips[name]))
        for name in named
        if name not in previews
    }
    latest = probe.committed_at(tips[mainline])
    choice = discovered(candidates, latest, latest)
    lines = [line for line, _ in choice.lines]
    left_out = [*choice.left_out, *previews]
    return Proposal(probe.info.name, lines, left_out, find_caller(probe.workflows()))


def as_toml(proposal: Proposal, github: GitHub) -> str:
    body, usual = proposal.arcade and proposal.arcade.body, Policy().sections
    # Requiring a section that the repository's template lacks would block every backport.
    sections = sections_in(body, usual) if body else usual
    text = Wording().render(
        "adopt/servicing.toml",
        proposal=proposal,
        api_url=github.api_url if github.api_url != GitHub().api_url else None,
        ca_file=github.ca_file and str(github.ca_file),
        sections=sections if sections != usual else None,
        string=_string,
        block=_block,
    )
    return f"{text}\n"


def _string(text: str) -> str:
    return '"' + _escaped(text, r'["\\\n]') + '"'


def _block(text: str) -> str:
    """A multi-line string, with only the escapes that it cannot do without."""
    return '"""\n' + _escaped(text, r'\\|"(?="")') + '\n"""'


def _escaped(text: str, special: str) -> str:
    def escape(match: re.Match[str]) -> str:
        return f"\\{match[0]}" if match[0] in '"\\' else f"\\u{ord(match[0]):04X}"

    return re.sub(rf"{special}|[\x00-\x08\x0b-\x1f\x7f]", escape, text)
