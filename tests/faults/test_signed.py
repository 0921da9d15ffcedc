"""The story of story.py, where the bot's branches take only signed commits."""

import pytest

from tests.faults.schedules import Fault
from tests.faults.story import play
from tests.world import as_app, with_key

# An App asks for a token as it starts, then writes a tree, a commit, the branch and the PR.
# Faults count writes across restarts, so these meet the tree, the commit and the branch in turn.
SCHEDULES = {
    as_app: [
        [Fault("lose-response", 0, at) for at in (1, 3, 6)],
        [Fault("stop-after", 0, at) for at in (1, 4, 8)],
    ],
    with_key: [[Fault("stop-after", 0, 0), Fault("lose-database", 0, 1)]],
}


def play_signed(world, route, faults=()):
    route(world)
    author = {"actor_type": "User", "actor_id": world.author.get("/user")["id"]}
    world.admin.add_ruleset("required_signatures", include="backport/**/*", bypass_actors=[author])
    world.run()  # so that the first import's write is out of the count
    return play(world, faults)


@pytest.mark.parametrize("route", SCHEDULES)
def test_signing_survives_lost_answers_and_stops(make_world, route):
    expected, _, _ = play_signed(make_world(), route)
    for faults in SCHEDULES[route]:
        found, _, struck = play_signed(make_world(), route, faults)
        assert (found, struck) == (expected, faults)
