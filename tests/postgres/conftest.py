from contextlib import closing

import pytest

from bot.base.clock import system_clock
from bot.sandbox.gateway import Gateway
from bot.sandbox.server import Sandbox
from tests.postgres.cluster import Cluster
from tests.postgres.server import database, postgres  # noqa: F401
from tests.world import REPO, ROLES, World


@pytest.fixture
def cluster(seed, tmp_path, database, monkeypatch):  # noqa: F811
    """On the real clock, which is the only one that other processes share."""
    pauses, usual = [], Gateway.answer

    def answer(gateway, request):
        response = usual(gateway, request)
        for pause in pauses:
            pause.consider(request)
        return response

    monkeypatch.setattr(Gateway, "answer", answer)
    box = Sandbox(tmp_path / "github")
    for login, role in ROLES.items():
        box.add_user(login, role)
    box.add_repo(REPO, seed)
    with (
        box.serve() as url,
        closing(Cluster(World(box, url, tmp_path, system_clock), database)) as cluster,
    ):
        pauses = cluster.pauses
        yield cluster
