"""`where`: the branches and releases that hold a fix."""

import json
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from bot.base.errors import ServicingError
from bot.cli.options import DEFAULT_CONFIG, AsJson


def where(
    fix: Annotated[
        list[str], typer.Argument(metavar="PR|ISSUE|SHA|CASE", help="What names the fix.")
    ],
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help=f"Default: {DEFAULT_CONFIG}, if it exists.")
    ] = None,
    git_dir: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Ask only this clone, and not GitHub.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Say which branches and releases hold a fix.

    Without a configuration it reads the clone that you are in, and needs no token.
    """
    query = " ".join(" ".join(fix).split())
    if git_dir or not (config or DEFAULT_CONFIG.exists()):
        _in_clone(git_dir or Path(), query, as_json)
    else:
        _on_github(config or DEFAULT_CONFIG, query, as_json)


def _in_clone(directory: Path, query: str, as_json: bool) -> None:
    from bot.audit.clone import remote_names
    from bot.audit.whereabouts import locate
    from bot.git.process import GitError
    from bot.git.repository import Repository
    from bot.wording.templates import Wording

    with Repository(directory) as repo:
        try:
            _ = repo.workshop
        except GitError as error:
            raise GitError(
                f"{error}. Run this in a clone, or name a configuration with --config"
            ) from None
        found = list(locate(repo, query))
        name = min(remote_names(repo), default=None)
    if not found:
        raise ServicingError(
            f"no fix in this clone matches {query!r}; give a commit, or the number of a PR or an "
            "issue or a tracker id that a commit on the mainline names"
        )
    if as_json:
        fixes = [_as_json(name, fix.pr or None, fix.title, holdings) for fix, holdings in found]
        typer.echo(json.dumps({"fixes": fixes}, indent=2))
    else:
        typer.echo(Wording().render("where_in_clone.txt", found=found))


def _on_github(config: Path, query: str, as_json: bool) -> None:
    from bot.config.load import load
    from bot.loop.runner import Runner

    with Runner(load(config, needs_repos=True), os.environ) as runner:
        found: list[dict[str, Any]] = [
            {"repo": repo.name, "fix": pull, "holdings": holdings}
            for repo in runner.config.repos
            for pull, holdings in runner.where(repo, query)
        ]
        if not found:
            raise ServicingError(
                f"no fix matches {query!r}; give the number or URL of a PR, or of an issue that a "
                "PR closes, the id of a merged commit, or a tracker id that a fix names"
            )
        if as_json:
            fixes = [
                _as_json(i["repo"], i["fix"].number, i["fix"].title, i["holdings"]) for i in found
            ]
            typer.echo(json.dumps({"fixes": fixes}, indent=2))
        else:
            typer.echo(runner.wording.render("where.txt", found=found, now=runner.clock()))


def _as_json(repo: str | None, pr: int | None, title: str, holdings: Any) -> dict[str, Any]:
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
    return {"repo": repo, "pr": pr, "title": title, "branches": branches}
