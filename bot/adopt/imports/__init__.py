"""Reads the settings of the backport tools that a repository already uses."""

from bot.adopt.imports import backportrc, mergify, workflows
from bot.adopt.imports.imported import Imported
from bot.github.probe import Probe


def find_imports(probe: Probe) -> list[Imported]:
    found = [each for path, text in probe.workflows() for each in workflows.read(path, text)]
    for tool in (mergify, backportrc):
        files = ((path, text) for path in tool.PATHS if (text := probe.text(path)) is not None)
        if file := next(files, None):
            found += tool.read(*file, probe.info.default_branch)
    return found
