"""`where`: the branches and releases that hold a fix."""

import json
import os
from typing import Annotated, Any

import typer

from bot.base.errors import ServicingError
from bot.cli.options import DEFAULT_CONFIG, AsJson, ConfigFile


def where(
    fix: Annotated[list[str], typer.Argument(metavar="PR|SHA|CASE")],
    config: ConfigFile = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Say which branches and releases hold a fix."""
    from bot.config.load import load
    from bot.loop.runner import Runner

    query = " ".join(fix)
    with Runner(load(config, needs_repos=True), os.environ) as runner:
        found = [
            {"repo": repo.name, "fix": pull, "holdings": holdings}
            for repo in runner.config.repos
            for pull, holdings in runner.where(repo, query)
        ]
        if not found:
            raise ServicingError(
                f"no fix matches {query!r}; give a PR's number or URL, the id of a merged commit, "
                "or a tracker id from a PR that the bot has seen"
            )
        if as_json:
            typer.echo(json.dumps({"fixes": [_as_json(**item) for item in found]}, indent=2))
        else:
            typer.echo(runner.wording.render("where.txt", found=found, now=runner.clock()))


def _as_json(repo: Any, fix: Any, holdings: Any) -> dict[str, Any]:
    branches = [
        {
            "branch": holding.branch,
            "state": holding.state,
            "pr": holding.pr,
            "tag": holding.tag,
            "release": holding.release.id if holding.release else None,
            "evidence": holding.evidence.kind if holding.evidence else None,
            "reverted": holding.reverted_by,
        }
        for holding in holdings
    ]
    return {"repo": repo, "pr": fix.number, "title": fix.title, "branches": branches}
