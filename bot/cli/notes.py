"""`notes`: a tag's release notes, or those of the merged backports."""

import json
import os
from typing import TYPE_CHECKING, Annotated

import typer

from bot.base.clock import system_clock
from bot.base.errors import ServicingError
from bot.cli.options import DEFAULT_CONFIG, AsJson, ConfigFile, OneRepo

if TYPE_CHECKING:
    from bot.config.schema import Config


def notes(
    line: Annotated[str, typer.Option(metavar="LINE", help="A version or branch.")],
    tag: Annotated[
        str | None,
        typer.Option(metavar="TAG", help="What this tag added to the one before, fit to publish."),
    ] = None,
    release: Annotated[
        str | None, typer.Option(metavar="MONTH", help="Such as 2024-02; default: every release.")
    ] = None,
    repo: OneRepo = None,
    as_json: AsJson = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Print a line's release notes, in Markdown."""
    from bot.config.load import load
    from bot.report.board import load_board
    from bot.report.filters import find_release, scoped, versions
    from bot.report.notes import render_notes
    from bot.store.store import Store
    from bot.wording.templates import Wording

    if tag is not None and release:
        raise ServicingError("give --tag or --release, not both")
    if as_json and tag is None:
        raise ServicingError("--json goes with --tag")
    settings = load(config, needs_repos=True)
    with Store(settings) as store:
        board = scoped(load_board(store, settings, system_clock()), [repo] if repo else [])
    if tag is not None:
        typer.echo(
            _of_tag(settings, [view.config.name for view in board.repos], line, tag, as_json)
        )
        return
    board = scoped(board, lines=[line])
    wording, release_id = Wording(settings.templates), release and find_release(board, release)
    texts = (render_notes(wording, board.entries, v, release_id) for v in versions(board.repos))
    typer.echo("\n\n".join(texts))


def _of_tag(settings: "Config", names: list[str], word: str, given: str, as_json: bool) -> str:
    """From GitHub and git as they are now, since the tag may be newer than the last pass."""
    from bot.loop.additions import added_by
    from bot.loop.runner import Runner
    from bot.model.note import TagNotes
    from bot.report import notes as report
    from bot.report.filters import BadFilter
    from bot.rules.lines import age, named, release_tags
    from bot.rules.notes import grouped

    def bare(name: str) -> str:
        return name.strip().removeprefix("refs/tags/").casefold().removeprefix("v")

    found: list[TagNotes] = []
    versions: list[str] = []
    tags: list[str] | None = None
    with Runner(settings, os.environ, system_clock) as runner:
        for repo in (repo for repo in settings.repos if repo.name in names):
            with runner.reading(repo) as (sources, scene):
                versions += [line.version for line in scene.lines]
                for line in named(word.strip(), scene.lines):
                    own = sorted(release_tags(line, scene.tags), key=lambda name: name != given)
                    tags = [*(tags or ()), *own]
                    if name := next((name for name in own if bare(name) == bare(given)), None):
                        previous, additions = added_by(sources, scene, line, name)
                        groups = grouped(scene.config, additions)
                        found.append(TagNotes(repo.name, line.version, name, previous, groups))
        if tags is None:
            raise BadFilter("line", word, versions)
        if not found:
            raise BadFilter(f"tag of {word} named", given, sorted(tags, key=age, reverse=True))
        if as_json:
            return json.dumps(report.as_json(found), indent=2)
        return runner.wording.render("tag_notes.md", found=found)
