"""The files in deploy/, each held to the tool that reads it or run against the sandbox."""

import json
import os
import re
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import parse_qs

import pytest
import yaml

from bot.adopt.permissions import PERMISSIONS
from bot.config.load import load
from bot.report.delivery import Courier
from bot.serve.web.guard import Guard
from bot.store.store import Store
from tests.world import REPO

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
MANIFEST = json.loads((DEPLOY / "app-manifest.json").read_text())
PATH = f"{ROOT}/.tools/checkers/bin:{os.environ['PATH']}"
FROM_CONDA = "run `make checkers`"


def check(program, how_to_get, *args, env=None):
    found = shutil.which(program, path=PATH)
    if not found:
        pytest.skip(f"{program} is not installed; {how_to_get}")
    return subprocess.run([found, *args], env=env, capture_output=True, text=True, check=False)


def test_actionlint_accepts_the_workflow():
    done = check("actionlint", FROM_CONDA, DEPLOY / "workflow.yml", env={"PATH": PATH})
    assert (done.returncode, done.stdout) == (0, "")


def test_systemd_accepts_the_unit_with_the_apps_lines_enabled(tmp_path):
    text = re.sub(r"(?m)^#(?=\w)", "", (DEPLOY / "servicing-bot.service").read_text())
    unit = tmp_path / "servicing-bot.service"
    unit.write_text(text.replace("/opt/servicing-bot/bin", str(Path(sys.executable).parent)))
    done = check("systemd-analyze", "install systemd", "verify", unit)
    # An unknown key is only a warning.
    complaints = [line for line in done.stderr.splitlines() if unit.name in line]
    assert (done.returncode, complaints) == (0, [])


def test_compose_agrees_with_the_documented_configuration(tmp_path):
    args = ("--env-file", os.devnull, "-f", DEPLOY / "compose.yaml", "config", "--format", "json")
    assert "choose a password" in check("docker-compose", FROM_CONDA, *args, env={}).stderr
    secrets = {"PGPASSWORD": "a", "SERVICING_PAGE_PASSWORD": "b", "GITHUB_TOKEN": "c"}
    done = check("docker-compose", FROM_CONDA, *args, env=secrets)
    assert done.returncode == 0, done.stderr
    web, worker, db = (json.loads(done.stdout)["services"][n] for n in ("web", "worker", "db"))

    blocks = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/deploy.md").read_text(), re.S)
    (tmp_path / "servicing.toml").write_text(next(b for b in blocks if "queue" in b))
    config = load(tmp_path / "servicing.toml")
    assert config.queue
    assert config.database.endswith(
        "//{POSTGRES_USER}@db/{POSTGRES_DB}".format(**db["environment"])
    )
    given = {name: value for name, value in web["environment"].items() if value is not None}
    assert Guard(config, given, None).password == "b"
    assert web["ports"][0]["target"] == config.serve.port
    assert worker["environment"]["GITHUB_TOKEN"] == "c"
    assert "GITHUB_TOKEN" not in web["environment"]
    (state,) = [volume for volume in worker["volumes"] if volume["type"] == "volume"]
    assert (Path(state["target"]).name, state.get("source")) == (config.data_dir.name, None)


def test_the_image_copies_what_the_build_context_holds():
    copies = re.findall(r"(?m)^COPY (.*) \S+$", (DEPLOY / "Dockerfile").read_text())
    sources = " ".join(copies).split()
    assert set(sources) == set(re.findall(r"(?m)^!(.*)", (ROOT / ".dockerignore").read_text()))
    assert [source for source in sources if not (ROOT / source).exists()] == []


def test_the_manifest_its_link_and_doctor_name_the_same_permissions():
    guide = (ROOT / "docs/getting-started.md").read_text()
    query = parse_qs(re.search(r"/settings/apps/new\?(\S+)", guide)[1])
    linked = {name: level for name, (level,) in query.items() if level in ("read", "write")}
    assert MANIFEST["default_permissions"] == linked == PERMISSIONS | {"merge_queues": "read"}


def test_github_knows_the_manifests_permissions_and_events():
    path = ROOT / ".tools/node_modules/@octokit/openapi/generated/api.github.com.json"
    if not path.exists():
        pytest.skip("GitHub's API description is not installed; run `make schemas`")
    schemas = json.loads(path.read_text())["components"]["schemas"]
    known = schemas["app-permissions"]["properties"]
    assert all(level in known[n]["enum"] for n, level in MANIFEST["default_permissions"].items())
    for event in MANIFEST["default_events"]:
        assert any(name.startswith(f"webhook-{event.replace('_', '-')}") for name in schemas)


def test_the_workflows_step_repeats_nothing_when_the_cache_is_lost(fresh):
    steps = yaml.safe_load((DEPLOY / "workflow.yml").read_text())["jobs"]["pass"]["steps"]
    (step,) = [step for step in steps if "GITHUB_TOKEN" in step.get("env", ())]
    (cached,) = {step["with"]["path"] for step in steps if "cache" in step.get("uses", "")}
    # Actions passes a secret that is not set as an empty variable.
    env = os.environ | dict.fromkeys(step["env"], "") | {"GITHUB_TOKEN": "bot"}
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    fresh.clock.now = datetime.now(UTC)
    issue = fresh.author.request("POST", "issues", {"title": "Digest"}).json()["number"]
    digest = f'[digest]\ntime = "00:00"\n[[digest.to]]\nissue = "{REPO}#{issue}"'
    fresh.configure(top=digest, calendar=None)
    fresh.author.comment(fresh.fix(), "/backport 8.0")

    for _ in range(2):
        subprocess.run(["bash", "-ec", step["run"]], cwd=fresh.dir, env=env, check=True)
        shutil.rmtree(fresh.dir / cached)
        assert len(fresh.pulls()) == 1
    # By day, since midnight may fall between the runs.
    days = [re.search(r"digest:([\d-]+)", body)[1] for body in fresh.said(issue)]
    assert days and len(days) == len(set(days))


def test_chat_gets_no_second_digest_when_the_cache_is_lost(world, monkeypatch):
    sent = []
    monkeypatch.setattr("bot.report.destinations.chat.send", lambda *args: sent.append(args))
    world.configure(top='[digest]\nsend_empty = true\n[[digest.to]]\napprise = "CHAT_URL"')

    def scheduled_run():
        world.run()
        with Store(world.config) as store:
            Courier(store, world.config, world.environ, world.clock).deliver()
        return len(sent)

    world.clock.advance(days=1)
    assert scheduled_run() == 1
    world.lose_database()
    assert scheduled_run() == 1
    world.clock.advance(days=1)
    assert scheduled_run() == 2
