"""The import rules of docs/architecture.md."""

import ast
from pathlib import Path

import pytest

import bot

ROOT = Path(bot.__file__).parent
LAYERS = [
    {"base"},
    {"config"},
    {"model"},
    {"rules"},
    {"git", "github", "store", "wording"},
    {"report", "audit"},
    {"loop"},
    {"serve"},
    {"adopt", "port"},
    {"cli"},
]
RANK = {folder: rank for rank, layer in enumerate(LAYERS) for folder in layer}
IO = ("bot.git.", "bot.github.", "bot.store.", "bot.loop.observe.", "bot.base.clock.")


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{'.' * node.level}{node.module}.{name.name}" for name in node.names)
        elif isinstance(node, ast.Import):
            yield from (name.name for name in node.names)


def may_import(importer, imported):
    folder, other = importer.split(".")[1], [*imported.split("."), ""][1]
    if imported.startswith("."):
        return False  # a relative import would hide its folder from this test
    if imported.startswith("github."):
        return folder == "github"
    if not imported.startswith("bot."):
        return True
    if importer.startswith("bot.loop.plan") and imported.startswith(IO):
        return False
    if importer.startswith("bot.loop.observe") and imported.startswith("bot.loop.plan"):
        return False
    if "sandbox" in (folder, other):
        return folder == other or other == "base" or folder == "cli"
    return folder == other or RANK[other] < RANK[folder]


def test_only_folders_lie_in_the_package():
    names = {path.name for path in ROOT.iterdir()} - {"__pycache__"}
    assert names == {*RANK, "sandbox", "__init__.py", "__main__.py"}


def test_imports_go_one_way():
    modules = {
        ".".join(path.relative_to(ROOT.parent).with_suffix("").parts): path
        for path in ROOT.glob("*/**/*.py")
    }
    pairs = [(name, other) for name, path in modules.items() for other in imports_of(path)]
    assert len(pairs) > len(modules) > 0
    assert [pair for pair in pairs if not may_import(*pair)] == []


@pytest.mark.parametrize(
    ("importer", "imported"),
    [
        ("bot.config.load", "bot.rules.calendar"),
        ("bot.git.engine", "bot.store.store"),
        ("bot.loop.runner", "bot.sandbox.server"),
        ("bot.sandbox.server", "bot.model.pull"),
        ("bot.loop.plan.fixes", "bot.git.engine"),
        ("bot.loop.observe.scan", "bot.loop.plan.fixes"),
        ("bot.loop.runner", "github.Github"),
        ("bot.rules.lines", "..store.store"),
    ],
)
def test_what_the_rules_forbid(importer, imported):
    assert not may_import(importer, imported)
