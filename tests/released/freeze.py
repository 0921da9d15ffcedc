"""Records what a release offers and stores, for later releases to be held to.

    python -m tests.released.freeze 0.2.0

Run it once for each release, and never again for the same one.
"""

import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

import typer
from pydantic_core import to_jsonable_python

from bot.cli import app
from bot.config.advice import tables_of
from bot.config.schema import Config, OwnFile
from bot.model import markers
from bot.model.case import Thread
from bot.model.markers import Ledger
from bot.report.delivery import Courier
from bot.rules import records
from bot.rules.approval import base_id
from bot.rules.lines import lines_of
from bot.rules.orders import orders_on
from bot.rules.scene import Scene
from bot.serve.web.guard import Guard
from bot.serve.web.signin import sign_in
from bot.serve.web.site import site
from bot.store.store import Store
from bot.wording.templates import BUILT_IN
from tests.faults.story import play
from tests.world import REPO, STAGING_9, make_seed, open_world

HERE = Path(__file__).parent
DESTINATION = f'[[digest.to]]\nissue = "{REPO}#1"'


def interface():
    """One line for each name that a program or a configuration may rely on."""
    commands = typer.main.get_command(app).commands
    guard = Guard(Config(), {}, None)
    routers = site(None, Config(), None, None, guard, None), sign_in(guard, Mock(url="https://a/"))
    templates = next(root for root in BUILT_IN if root.is_dir())
    keys = (
        (t, name, key)
        for t in (Config, OwnFile)
        for name, own in tables_of(t).items()
        for key in own
    )
    return {
        *(
            f"command {name} {o}"
            for name in commands
            for p in commands[name].params
            for o in p.opts
            if o[0] == "-"
        ),
        *(f"key {table.__name__} {name}.{key}".replace(" .", " ") for table, name, key in keys),
        *(f"route {route.path}" for router in routers for route in router.routes),
        *(f"template {path.name}" for path in templates.glob("*.*")),
    }


def on_github(store, config, now):
    """What the bot makes of the markers and statuses in each stored PR."""
    (last,) = store.last_passes().values()
    state, repo = last.state, config.repos[0]
    scene = Scene(repo, state.info, lines_of(repo, state.branches), {}, {}, "bot", now, state.since)
    found = {}
    for number, tracked in store.tracked(state.info.id, range(100)).items():
        pull = tracked.pull
        found[number] = {
            "ledger": markers.ledger_of(pull, "bot"),
            "notices": markers.notices_of(pull, "bot"),
            "records": records.published(scene, pull.checks, number, pull.head),
            "orders": [order.key for order in orders_on(scene, Thread(pull, Ledger(), {}))],
            "base": base_id(pull),
        }
    return to_jsonable_python(found)


def use_more(world):
    """Each kind of decision and link, so that later releases must read them all."""
    held, rejected, ordered = (world.backport() for _ in range(3))
    ported = world.fix()
    port = world.propose(STAGING_9, title="Port by hand")
    world.dev.comment(port, f"/servicing carries #{ported}")
    world.fix(body="/backport to 8.0")
    world.make_ready(held)
    world.admin.label(held, "NO-MERGE")
    meeting = world.admin.request("POST", "issues", {"title": "Meeting"}).json()["number"]
    seen = world.pull(ordered)["head"]["sha"]
    decisions = f"/servicing approve #{ordered}@{seen}\n/servicing reject #{rejected}: too risky"
    world.clock.advance(minutes=1)
    world.rm.comment(meeting, decisions)
    world.rm.comment(port, "/servicing defer")
    world.dev.comment(ordered, "/servicing merge")
    world.run()
    world.run()


def main(release):
    folder = HERE / release
    folder.mkdir()
    with tempfile.TemporaryDirectory() as name:
        seed, directory = Path(name, "seed"), Path(name, "world")
        seed.mkdir()
        with open_world(make_seed(seed), directory) as world:
            play(world)
            use_more(world)
            world.configure(repo=DESTINATION)
            config, now = world.config, world.clock()
            with Store(config) as store:
                Courier(store, config, world.environ, world.clock).deliver("now")
                view = {"now": now.isoformat(), "status": world.status()}
                view["github"] = on_github(store, config, now)
        with closing(sqlite3.connect(config.data_dir / "servicing.db")) as database:
            (folder / "database.sql").write_text("\n".join(database.iterdump()) + "\n")
    (folder / "view.json").write_text(json.dumps(view) + "\n")
    (folder / "interface.txt").write_text("\n".join(sorted(interface())) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
