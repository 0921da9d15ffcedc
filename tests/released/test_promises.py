"""The two promises of docs/operations.md, against what each release left here."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from pydantic_core import to_jsonable_python

from bot.config.load import load
from bot.git.compare import summarise
from bot.git.repository import Repository
from bot.model import markers
from bot.model.change import Span
from bot.report.board import load_board
from bot.report.receipts import read_receipt
from bot.store.store import Store
from tests.released.freeze import DESTINATION, HERE, interface, on_github
from tests.world import REPO


@pytest.fixture(params=sorted(HERE.glob("*/database.sql")), ids=lambda path: path.parent.name)
def release(request):
    return request.param.parent


def assert_kept(old, new, where="the value"):
    """Later releases may add keys."""
    if isinstance(old, dict):
        for key in old:
            assert_kept(old[key], new[key], f"{where}.{key}")
    elif isinstance(old, list) and all(isinstance(item, str) for item in old):
        assert sorted(old) == sorted(new), where  # some are sets
    elif isinstance(old, list):
        assert len(old) == len(new), where
        for one, other in zip(old, new, strict=True):
            assert_kept(one, other, where)
    else:
        assert old == new, where


def facts_in(data):
    """Revision 0001 kept cached results among them."""
    return {key: value for key, value in json.loads(data).items() if key != "answers"}


def test_nothing_that_was_offered_is_gone(release):
    assert set((release / "interface.txt").read_text().splitlines()) - interface() == set()


def test_what_was_stored_opens_whole(release, tmp_path):
    file = tmp_path / "servicing.toml"
    file.write_text(f'data_dir = "."\n[calendar]\n[[repos]]\nname = "{REPO}"\n{DESTINATION}')
    config, view = load(file), json.loads((release / "view.json").read_text())
    now = datetime.fromisoformat(view["now"])
    with closing(sqlite3.connect(tmp_path / "servicing.db")) as database:
        database.executescript((release / "database.sql").read_text())
        ((repo_id, state),) = database.execute("SELECT id, data FROM repo")
        pulls = dict(database.execute("SELECT number, data FROM pull"))
        ((moments,),) = database.execute("SELECT count(*) FROM moment")

    with Store(config) as store:
        assert_kept(view["status"], load_board(store, config, now).as_json()["backports"])
        assert_kept(view["github"], on_github(store, config, now))
        assert_kept(facts_in(state), to_jsonable_python(store.state(repo_id)))
        tracked = store.tracked(repo_id, pulls)
        for number, data in pulls.items():
            assert_kept(facts_in(data), to_jsonable_python(tracked[number]))
        assert len(store.moments(repo_id, pulls)) == moments > 0
        assert read_receipt(store, config.digest.to[0]).seen.marks


def test_the_first_formats_of_the_import_date_and_the_fingerprint(fresh):
    label = "A backport is unfinished. Kept by servicing-bot:1 since 2024-01-03T17:00:02Z"
    assert markers.read_since(label) == datetime(2024, 1, 3, 17, 0, 2, tzinfo=UTC)
    base, head = fresh.tip("main"), fresh.author.commit("main", {"a.txt": "one\n"}, "Add")
    with Repository(Path(fresh.author.git("rev-parse", "--absolute-git-dir"))) as repo:
        assert summarise(repo, Span(base, head)).fingerprint == "1:c1ca939be4fe9fe10684"
