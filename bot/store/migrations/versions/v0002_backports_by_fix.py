"""Keys backports by their fix, and moves cached results out of the facts."""

import json
from collections import defaultdict
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

# Of a fix's rows on a line, the first in this order says where it stands.
_ORDER = ("shipped", "merged", "ready", "open", "conflict", "waiting", "dropped", "suggested")


def upgrade() -> None:
    op.create_table(
        "cache",
        sa.Column("repo_id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("day", sa.Integer, nullable=False),
        sa.Column("value", sa.String, nullable=False),
    )
    _drop_answers("repo", "id = :id", "id")
    _drop_answers("pull", "repo_id = :repo_id AND number = :number", "repo_id, number")

    by_fix: dict[tuple[int, int, str], list[Any]] = defaultdict(list)
    for repo_id, data in _run("SELECT repo_id, data FROM backport ORDER BY number DESC"):
        row = json.loads(data)
        for fix in row["sources"] or [row["pr"]]:
            by_fix[repo_id, fix, row["line"]].append(row)
    _run("DELETE FROM backport")
    for (repo_id, fix, line), rows in by_fix.items():
        first, *others = sorted(rows, key=lambda row: _ORDER.index(row["state"]))
        data = json.dumps({"fix": fix, "row": first, "others": others})
        _run(
            "INSERT INTO backport (repo_id, number, line, data) VALUES (:repo, :fix, :line, :data)",
            repo=repo_id, fix=fix, line=line, data=data,
        )  # fmt: skip


def _drop_answers(table: str, match: str, key: str) -> None:
    """One row at a time, because together they may not fit in memory."""
    for found in _run(f"SELECT {key} FROM {table}").mappings().all():
        facts = json.loads(_run(f"SELECT data FROM {table} WHERE {match}", **found).scalar_one())
        facts.pop("answers", None)
        data = json.dumps(facts, ensure_ascii=False)
        _run(f"UPDATE {table} SET data = :data WHERE {match}", data=data, **found)


def _run(statement: str, **values: object) -> sa.CursorResult[*tuple[Any, ...]]:
    return op.get_bind().execute(sa.text(statement), values)
