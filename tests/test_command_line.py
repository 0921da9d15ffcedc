"""Help, completion, and the quick way that `status` takes to the database."""

import re
import shlex
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from bot.cli import app
from bot.store.snapshot import snapshot
from bot.store.store import Store
from tests.world import cli

COMMANDS = typer.main.get_command(app).commands


def said(*args, **environ):
    done = CliRunner().invoke(app, args, prog_name="servicing-bot", env=environ)
    assert done.exit_code == 0, done.output
    return done.output


def test_help_lists_each_command_once_under_a_heading():
    text = said("-h")
    assert text == said("--help")
    assert sorted(re.findall(r"(?m)^  ([a-z][a-z-]*)  ", text)) == sorted(COMMANDS)
    headings = re.findall(r"(?m)^\w.*:$", text)
    assert len(headings) == len(set(headings)) > 3
    assert "Show the version and exit." in text


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_explains_its_options_and_its_examples_parse(name):
    command, text = COMMANDS[name], said(name, "-h")
    assert not re.search(r"<\w|[{}]|\[\[", text)
    assert all(each.help or each.hidden for each in command.params if each.opts[0][0] == "-")
    examples = re.findall(rf"(?m)^ +servicing-bot {name}(.*)", text)
    assert examples
    for example in examples:
        command.make_context(name, shlex.split(example))


@pytest.mark.parametrize(("typed", "offered"), [("sta", "status"), ("status --pu", "--public")])
def test_a_shell_completes_commands_and_options(typed, offered):
    words = {"COMP_WORDS": f"servicing-bot {typed}", "COMP_CWORD": str(len(typed.split()))}
    assert said(_SERVICING_BOT_COMPLETE="complete_bash", **words).split() == [offered]


def test_the_snapshot_reads_what_the_store_does(world):
    world.backport()
    world.fault("GET", "pulls", "forbidden")
    world.run(failing=True)
    quick = snapshot(world.config)
    with Store(world.config) as store:
        assert (quick.last_passes(), quick.backports()) == (store.last_passes(), store.backports())
        with store.engine.begin() as db:
            db.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    assert "from a newer servicing-bot" in cli(world, "status").stderr
    world.lose_database()
    assert snapshot(world.config) is None


def test_status_loads_no_heavy_library_and_survives_a_damaged_cache(world):
    world.backport()
    first = cli(world, "status").stdout
    compiled = list((world.config.data_dir / "compiled").iterdir())
    assert compiled
    for position, path in enumerate(compiled):
        path.write_bytes(path.read_bytes()[: 12 + 20 * position])
    command = [sys.executable, "-X", "importtime", "-m", "bot", "status", "--config"]
    done = subprocess.run([*command, world.config_file], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[0] == first.splitlines()[0]
    assert not re.search(r"\| +(sqlalchemy|github|fastapi|rich)$", done.stderr, re.M)
