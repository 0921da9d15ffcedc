"""A private PostgreSQL server, which listens only on a socket in its own directory."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import pytest

PASSWORD = "correct-horse"
# Far from UTC, so that a dropped offset shows.
SETTINGS = "listen_addresses = ''\nfsync = off\ntimezone = 'Asia/Kathmandu'\n"


class Server:
    def __init__(self, programs, directory):
        self.programs, self.dir = programs, directory

    def call(self, program, *args):
        # PostgreSQL refuses to run as root.
        user = {"user": "nobody", "group": "nogroup", "extra_groups": []} if is_root() else {}
        env = {"PGHOST": str(self.dir), "PGUSER": "bot", "PGPASSWORD": PASSWORD, "PGDATA": "data"}
        command = [self.programs / program, *args]
        subprocess.run(
            command, cwd=self.dir, env=env, check=True, stdout=subprocess.DEVNULL, **user
        )

    def control(self, action):
        self.call("pg_ctl", action, "--silent", "--wait", "--timeout=120", "--log=log")

    def new_database(self):
        name = f"test{uuid4().hex}"
        self.call("createdb", name)
        return f"postgresql://bot@/{name}?host={self.dir}&port=5432"


def is_root():
    return os.geteuid() == 0


@contextmanager
def running():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not found:
        pytest.skip("needs Debian's PostgreSQL: apt-get install postgresql")
    # Not under pytest's own directory, which is closed to other users and too long for a socket.
    with tempfile.TemporaryDirectory(prefix="postgres-", dir="/tmp") as name:
        server = Server(found[-1].parent, Path(name))
        (server.dir / "password").write_text(PASSWORD)
        if is_root():
            for path in (server.dir, server.dir / "password"):
                shutil.chown(path, "nobody")
        access = "--username=bot", "--pwfile=password", "--auth=scram-sha-256"
        server.call("initdb", *access, "--encoding=UTF8", "--locale=C", "--no-sync")
        with (server.dir / "data/postgresql.conf").open("a") as settings:
            settings.write(f"{SETTINGS}unix_socket_directories = '{server.dir}'\n")
        server.control("start")
        try:
            yield server
        finally:
            server.control("stop")


@pytest.fixture(scope="session")
def postgres():
    with running() as server:
        yield server


@pytest.fixture
def database(postgres, monkeypatch):
    """The URL of an empty database."""
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    return postgres.new_database()
