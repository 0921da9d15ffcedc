"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    def key(name: str, kind: type) -> sa.Column[object]:
        return sa.Column(name, kind, primary_key=True, autoincrement=False)

    def text(name: str) -> sa.Column[str]:
        return sa.Column(name, sa.String, nullable=False)

    instant = sa.DateTime(timezone=True)
    op.create_table("repo", key("id", sa.BigInteger), text("data"))
    op.create_table(
        "last_pass",
        key("name", sa.String),
        sa.Column("repo_id", sa.BigInteger),
        sa.Column("attempted_at", instant, nullable=False),
        sa.Column("refreshed_at", instant),
        text("failures"),
    )
    op.create_table(
        "pull",
        key("repo_id", sa.BigInteger),
        key("number", sa.Integer),
        text("attention"),
        sa.Column("updated_at", instant, nullable=False),
        text("data"),
    )
    op.create_index("ix_pull_attention", "pull", ["attention"])
    op.create_table(
        "link", key("repo_id", sa.BigInteger), key("pr", sa.Integer), key("fix", sa.Integer)
    )
    op.create_index("ix_link_fix", "link", ["fix"])
    op.create_table(
        "backport",
        key("repo_id", sa.BigInteger),
        key("number", sa.Integer),
        key("line", sa.String),
        text("data"),
    )
    op.create_table(
        "moment",
        key("repo_id", sa.BigInteger),
        key("number", sa.Integer),
        key("line", sa.String),
        key("kind", sa.String),
        sa.Column("at", instant, primary_key=True),
        text("who"),
        text("detail"),
    )
    op.create_table("note", key("key", sa.String), text("value"))
