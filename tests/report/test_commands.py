"""`status`, `notes`, `digest` and `serve`, as people run them."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest
import requests
from typer.testing import CliRunner

from bot.base.clock import system_clock
from bot.base.errors import ServicingError
from bot.cli import app
from bot.loop.reconcile import Outcome
from bot.serve.chores import Chores
from bot.serve.service import running
from tests.report.sample import HOSTILE, SDK
from tests.report.test_access import about, deliver
from tests.world import REPO

CHAT = '[digest]\ntime = "00:00"\nsend_empty = true\n[[digest.to]]\napprise = "CHAT_URL"'


def command(file, *args, **environ):
    return CliRunner().invoke(app, [*args, "--config", str(file)], env=environ)


def test_status_lists_open_work_first_and_keeps_titles_out_of_the_terminal(sample):
    sample.month().add(4500, f"\x1b[2J{HOSTILE}")
    text = command(sample.file, "status").stdout
    assert text.index("#4312") < text.index("#4302") < text.index("#4291")
    assert "gc-dev: Fix the failing checks" in text
    assert "\x1b" not in text
    assert "#4020" not in text
    assert "(v8.0.1)" in command(sample.file, "status", "--all").stdout


def test_status_json_is_what_the_server_gives(sample, serve):
    sample.month().now = system_clock()
    printed = json.loads(command(sample.file, "status", "--json").stdout)
    assert printed == serve(sample).get("api/backports").json()
    (row,) = [row for row in printed["backports"] if row["pr"] == 4301]
    assert row["sources"] == [4201]
    assert row["code_complete"] == "2024-01-15T16:00:00-08:00"
    assert list(row["blockers"][0]) == ["kind", "text", "who"]


def test_status_html_warns_of_private_details_or_leaves_them_out(make_sample, tmp_path):
    sample, site = make_sample(private=[SDK]).month(), tmp_path / "new/site"
    assert "--public" in command(sample.file, "status", "--html", str(site)).stderr
    assert SDK in (site / "index.html").read_text()
    assert command(sample.file, "status", "--html", str(site), "--public").stderr == ""
    assert SDK not in (site / "index.html").read_text()
    blocked = command(sample.file, "status", "--html", str(sample.file))
    assert "cannot write to" in str(blocked.exception)


def test_notes_take_the_written_note_or_else_the_fixs_title(sample):
    sample.add(200, "Fix <b>", "merged", days=5)
    sample.add(201, "A", "merged", release_note="Links work.", tracker_ids=("UUM-1",))
    sample.add(202, "Last month's", "shipped", repo=SDK, release=sample.release("2024-01"))
    sample.add(203, "Unmerged")
    sample.add(204, "Elsewhere", "merged", "7.0")

    def notes(*args):
        return command(sample.file, "notes", "--line", *args)

    url = "https://github.example/acme/runtime/pull"
    assert notes("v8", "--release", "Feb 2024").stdout.splitlines() == [
        "## 8.0: 2024-02",
        "",
        f"- Fix \\<b\\> ([#100]({url}/100) via [#200]({url}/200))",
        f"- Links work. (UUM-1, [#101]({url}/101) via [#201]({url}/201))",
    ]
    everything = notes("8.0").stdout
    assert everything.index("2024-02") < everything.index("2024-01") < everything.index("Last")
    assert "Links" not in notes("8.0", "--repo", SDK).stdout
    assert "No backport has been merged into 6.0" in notes("6.0").stdout
    assert "Choose from: 6.0, 7.0, 8.0" in str(notes("9").exception)
    assert "There is no release 'soon'" in str(notes("8", "--release", "soon").exception)


def test_digest_prints_unless_asked_to_send(sample, receiver):
    environ = {"CHAT_URL": f"json://{receiver.address}"}
    assert "[[digest.to]]" in str(command(sample.file, "digest", "--send").exception)
    sample.configure(CHAT)
    assert "Code complete for" in command(sample.file, "digest", **environ).stdout
    assert receiver.posts == []
    failed = command(sample.file, "digest", "--send")
    assert (failed.exit_code, "set CHAT_URL" in failed.stderr) == (1, True)
    sent = command(sample.file, "digest", "--send", **environ)
    assert (sent.exit_code, sent.stdout) == (0, "digest to CHAT_URL: sent\n")


def test_run_sends_the_digest_when_due_but_never_in_a_dry_run(fresh, receiver):
    fresh.run()  # long ago, so that the database is older than today's digest
    fresh.configure(repo=CHAT)
    environ = fresh.environ | {"CHAT_URL": f"json://{receiver.address}"}
    assert command(fresh.config_file, "run", "--once", "--dry-run", **environ).exit_code == 0
    assert receiver.posts == []
    receiver.status = 503
    assert command(fresh.config_file, "run", "--once", **environ).exit_code == 1
    receiver.status = 200
    for _ in range(2):
        assert command(fresh.config_file, "run", "--once", **environ).exit_code == 0
    assert len(receiver.posts) == 1


def test_serve_polls_sends_the_digest_obeys_a_webhook_and_stops_cleanly(fresh, receiver, stack):
    fresh.run()
    fresh.configure(repo=f"{CHAT}\n[serve]\npoll_seconds = 3600")
    secrets = {"CHAT_URL": f"json://{receiver.address}/hunter2", "GITHUB_WEBHOOK_SECRET": "hunter2"}
    process = subprocess.Popen(
        [sys.executable, "-m", "bot", "serve", "--port", "0", "--config", fresh.config_file],
        env=os.environ | fresh.environ | secrets,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    stack.enter_context(process)
    watchdog = threading.Timer(120, process.kill)
    watchdog.start()
    stack.callback(watchdog.cancel)
    stack.callback(process.kill)
    site, logs = SimpleNamespace(url=process.stdout.readline().split()[-1]), []

    def logged(message):
        for line in process.stderr:
            logs.append(json.loads(line))
            if logs[-1]["message"] == message:
                return logs[-1]
        raise AssertionError(logs)

    assert logged("pass finished")["repo"] == REPO
    assert logged("digest")["result"] == "sent"
    fresh.clock.now = system_clock()
    fresh.author.comment(fresh.fix(), "/backport to 8.0")
    assert deliver(site, about(REPO), "hunter2").json() == {"queued": True}
    assert logged("pass finished")["tasks"] > 0
    assert len(requests.get(site.url + "api/backports").json()["backports"]) == 1

    process.send_signal(signal.SIGTERM)
    assert process.wait() == 0
    assert process.stderr.read() == ""
    assert "hunter2" not in str(logs)


def test_a_taken_port_is_a_clear_error(fresh):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with (
            pytest.raises(ServicingError, match=f"port {port}: Address already in use"),
            running(fresh.config, fresh.environ, port, fresh.clock),
        ):
            pass
    assert fresh.writes() == []


def test_requests_during_a_pass_earn_exactly_one_more_even_if_it_fails(sample):
    runtime, sdk = sample.config.repos
    passes, started, release, done = [], threading.Event(), threading.Event(), threading.Event()

    def service(repo):
        passes.append(repo)
        (done if repo is sdk else started).set()
        release.wait(60)
        if len(passes) == 1:
            raise OSError("the disk is full")
        return Outcome(repo.name)

    with Chores(SimpleNamespace(service=service), None) as chores:
        chores.request_pass(runtime)
        assert started.wait(60)
        for repo in (runtime, runtime, sdk, runtime):
            chores.request_pass(repo)
        release.set()
        assert done.wait(60)
    assert passes == [runtime, runtime, sdk]
