import subprocess
import sys
from urllib.parse import parse_qsl, urlsplit

import pytest
import requests
import typer
from typer.testing import CliRunner

from bot.base.clock import system_clock
from bot.base.errors import ServicingError
from bot.cli.sandbox import sandbox
from bot.config.schema import Config
from bot.github.user import User
from bot.sandbox.people import Person
from bot.serve.web.sessions import web_flow
from tests.report.signing_in import free_url


def test_the_command_serves_until_it_is_terminated(tmp_path, seed):
    options = ["--port", "0", "--dir", tmp_path / "data", "--repo", f"acme/runtime={seed}"]
    options += ["--user", "author=write", "--user", "rm=admin", "--team", "acme/tactics=rm"]
    command = [sys.executable, "-m", "bot", "sandbox", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().split()[-1]
            author = Person(url, "author", "acme/runtime", tmp_path)
            assert author.open_pr("fix", "main", "Fix it") == 1
            assert author.get("/orgs/acme/teams/tactics/memberships/rm")["state"] == "active"
        finally:
            process.terminate()
    assert process.returncode == 0


def test_people_can_sign_in_to_a_page_that_uses_it(tmp_path, seed):
    page = free_url()
    options = ["--dir", tmp_path / "data", "--repo", f"acme/runtime={seed}", "--sign-in", page]
    command = [sys.executable, "-m", "bot", "sandbox", *options, "--user", "rm=admin"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().split()[-1]
            environ = dict(process.stdout.readline().strip().split("=") for _ in range(2))
            flow = web_flow(Config(github={"api_url": url}, serve={"url": page}), environ)
            verifier = "v" * 48
            sent = requests.post(
                flow.address("s", verifier), {"login": "rm"}, allow_redirects=False
            )
            code = dict(parse_qsl(urlsplit(sent.headers["Location"]).query))["code"]
            user = User(flow.settings, flow.redeem(code, verifier)[0], system_clock)
            access = user.access(set())
            assert access.login == "rm" and "acme/runtime" in repr(access)
        finally:
            process.terminate()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--user", "author"], "write --user LOGIN=ROLE"),
        (["--user", "author=owner"], "choose from read, triage"),
        (["--repo", "runtime"], "OWNER/NAME"),
        (["--repo", "acme/runtime=missing"], "missing is not a git repository"),
        (["--repo", "acme/runtime", "--repo", "ACME/runtime"], "already has"),
    ],
)
def test_a_mistake_names_its_cause(tmp_path, options, message):
    app = typer.Typer()
    app.command()(sandbox)
    with pytest.raises(ServicingError, match=message):
        CliRunner().invoke(app, ["--dir", str(tmp_path), *options], catch_exceptions=False)


def test_a_port_in_use_is_named(site):
    port = int(site.url.rpartition(":")[2])
    with pytest.raises(ServicingError, match=f"port {port}"), site.box.serve(port):
        pass
