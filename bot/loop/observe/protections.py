"""Keeps `scene.protection` true for the branches that a pass has to do with."""

from dataclasses import replace

from bot.config.schema import Line
from bot.loop.observe.sources import Sources
from bot.model.protection import Rules
from bot.model.pull import Pull
from bot.rules.lines import head_for, is_supported
from bot.rules.scene import Scene


def learn_new(sources: Sources, scene: Scene) -> None:
    """Reads the rules of new lines, after which checking them is free of the rate limit."""
    known = sources.state.rules
    lines = [line for line in scene.lines if is_supported(line, scene.now)]
    if new := [line for line in lines if head_for(line, scene.branches) not in known]:
        classic = sources.github.classic_protection([line.target for line in new])
        for line, protection in zip(new, classic, strict=True):
            known[line.target] = replace(known.get(line.target, Rules()), classic=protection)
            before_pushing(sources, scene, line)


def before_pushing(sources: Sources, scene: Scene, line: Line) -> None:
    of_route(sources, line.target, head_for(line, scene.branches))


def of_route(sources: Sources, base: str, head: str) -> None:
    known, is_fresh = sources.state.rules, base in sources.rules_checked
    _check(sources, base)
    _check(sources, head)
    # A bot that cannot sign opens no PR, and so would never learn that this rule is gone.
    if known[base].classic.signatures and not is_fresh:
        known[base] = replace(known[base], classic=sources.github.classic_protection([base])[0])


def of_base(sources: Sources, pull: Pull) -> None:
    """Classic protection comes with an open PR, at no cost."""
    _check(sources, pull.base)
    known = sources.state.rules
    known[pull.base] = replace(known[pull.base], classic=pull.classic)


def _check(sources: Sources, branch: str) -> None:
    if branch in sources.rules_checked:
        return
    known = sources.state.rules.get(branch, Rules())
    if answer := sources.github.rulesets(branch, known.etag):
        known = replace(known, rulesets=answer[0], etag=answer[1])
    sources.state.rules[branch] = known
    sources.rules_checked.add(branch)
