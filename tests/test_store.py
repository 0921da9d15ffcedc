import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlmodel import SQLModel

from bot.config.schema import Config
from bot.errors import ServicingError
from bot.store.store import Store


def test_the_migrations_build_the_schema_that_the_tables_describe(tmp_path):
    with Store(Config(data_dir=tmp_path)) as store, store.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), SQLModel.metadata) == []


def test_a_database_from_a_newer_release_is_refused_and_kept(tmp_path):
    with Store(Config(data_dir=tmp_path)) as store:
        store.set_note("kept", "yes")
        with store.engine.begin() as connection:
            connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
        with pytest.raises(ServicingError, match="newer servicing-bot"):
            Store(Config(data_dir=tmp_path))
        assert store.note("kept") == "yes"


def test_a_file_that_is_no_database_is_explained(tmp_path):
    (tmp_path / "servicing.db").write_text("not a database " * 100)
    with pytest.raises(ServicingError, match="cannot open the database"):
        Store(Config(data_dir=tmp_path))
