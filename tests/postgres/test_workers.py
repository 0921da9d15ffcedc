import hmac
import json
import re
import signal
import sys

import pytest
import requests

from bot.serve.queue.claim import DOUBTFUL_SECONDS
from tests.postgres.cluster import PATIENCE, until
from tests.postgres.server import PASSWORD
from tests.world import REPO, STAGING_8


def ask(world):
    fix = world.fix()
    world.author.comment(fix, f"/backport to {STAGING_8}")
    return fix


def assert_backported_once(world, fix):
    (pull,) = world.pulls()
    assert world.row(fix)["pr"] == pull["number"]
    assert (len(world.said(fix)), len(world.said(pull["number"]))) == (1, 1)


def stored(cluster):
    return [cluster.sql(f"SELECT * FROM {t} ORDER BY 1, 2") for t in ("repo", "pull", "last_pass")]


def test_serve_queues_by_schedule_and_webhook_and_reads_only_the_store(cluster):
    world = cluster.world
    cluster.program = sys.executable, "-m", "bot"  # from a cold start, unlike a fork
    cluster.configure("[serve]\npoll_seconds = 3600")
    serve = cluster.start("serve", "--port", "0", GITHUB_WEBHOOK_SECRET="s").says("page is at")
    url = re.search(r"http://127\S+", serve.log)[0]
    until(lambda: cluster.queued() == [(REPO, "todo"), ("digest", "todo")])
    assert [r for r in world.requests() if r["login"] != "admin"] == []

    worker = cluster.worker()
    cluster.drain()
    fix = ask(world)
    body = json.dumps({"repository": {"full_name": REPO}}).encode()
    signed = {"X-Hub-Signature-256": "sha256=" + hmac.new(b"s", body, "sha256").hexdigest()}
    assert requests.post(f"{url}webhook", body, headers=signed).status_code == 202
    cluster.drain()

    assert_backported_once(world, fix)
    assert requests.get(f"{url}api/backports").json()["backports"] == world.status()
    for path in ("backports?q=Topic-1", f"fix/{REPO}/{fix}"):
        assert "Change topic-1" in requests.get(url + path).text
    assert (list(serve.data_dir.iterdir()), (worker.data_dir / "mirrors").is_dir()) == ([], True)
    assert (serve.stop(), worker.stop()) == (0, 0)
    assert cluster.sql("SELECT * FROM procrastinate_workers") == []
    assert not re.search(f'{PASSWORD}|"error"|Traceback', serve.log + worker.log)


def test_two_workers_give_one_pr_one_comment_and_one_fresh_digest(cluster):
    world = cluster.world
    issue = world.rm.request("POST", "issues", {"title": "Digest"}).json()["number"]
    cluster.configure(f'[digest]\ntime = "00:00"\n[[digest.to]]\nissue = "{REPO}#{issue}"')
    fix, pause = ask(world), cluster.pause("POST", "/git-receive-pack")
    for worker in [cluster.worker(), cluster.worker()]:
        worker.says("worker started")
    cluster.request_pass()
    pause.reached()
    for _ in range(3):
        cluster.request_pass()
    cluster.jobs.request_digest()
    # The free worker has come to the digest, so it has passed over the waiting pass.
    until(lambda: cluster.sql("SELECT 1 FROM procrastinate_jobs WHERE args ? 'after'"))
    assert cluster.queued()[:2] == [(REPO, "doing"), (REPO, "todo")]
    assert (world.pulls(), world.said(issue)) == ([], [])

    pause.release()
    cluster.drain()
    cluster.jobs.request_digest()
    cluster.drain()
    assert_backported_once(world, fix)
    (digest,) = world.said(issue)
    assert f"/pull/{world.row(fix)['pr']}" in digest


@pytest.mark.parametrize(("write", "waiting"), [("/git-receive-pack", False), ("/pulls", True)])
def test_a_killed_workers_job_is_recovered(cluster, write, waiting):
    fix, pause = ask(cluster.world), cluster.pause("POST", write)
    cluster.request_pass()
    doomed = cluster.worker()
    pause.reached()
    assert doomed.stop(signal.SIGKILL) == -signal.SIGKILL
    if waiting:
        cluster.request_pass()
    cluster.silence()
    cluster.worker().says("recovering")
    cluster.drain()
    assert_backported_once(cluster.world, fix)


@pytest.mark.parametrize(
    ("method", "path", "reason"),
    [("POST", "/git-receive-pack", "missed its heartbeats"), ("GET", "/pulls", "another worker")],
    ids=["before a write to GitHub", "before a write to the store"],
)
def test_a_worker_that_wakes_without_its_job_writes_nothing(cluster, method, path, reason):
    world = cluster.world
    fix, pause = ask(world), cluster.pause(method, path)
    cluster.request_pass()
    sleeper = cluster.worker()
    pause.reached()
    sleeper.child.send_signal(signal.SIGSTOP)
    cluster.silence()
    successor = cluster.worker()
    cluster.drain()
    assert successor.stop() == 0
    before = world.writes(), stored(cluster)

    pause.release()
    sleeper.child.send_signal(signal.SIGCONT)
    sleeper.says(reason)
    assert (world.writes(), stored(cluster)) == before
    assert_backported_once(world, fix)


def test_sigterm_ends_a_long_job_at_its_next_write_and_queues_it_again(cluster):
    ask(cluster.world)
    pause = cluster.pause("POST", "/git-receive-pack")
    cluster.request_pass()
    worker = cluster.worker()
    pause.reached()
    until(cluster.listening)
    worker.child.terminate()
    until(lambda: not cluster.listening())  # its heartbeats end at the same time
    cluster.silence(DOUBTFUL_SECONDS)  # too long to write, and too short to lose the job
    pause.release()
    assert worker.child.wait(PATIENCE) == 0
    assert "job abandoned" in worker.log
    assert (cluster.world.pulls(), cluster.queued()) == ([], [(REPO, "todo")])


def test_a_worker_fails_when_the_database_goes_and_the_store_reconnects(cluster, postgres):
    worker = cluster.worker()
    until(cluster.listening)
    postgres.control("stop")
    try:
        assert worker.child.wait(PATIENCE) == 2
    finally:
        postgres.control("start")
    assert "lost touch with the database" in worker.log
    cluster.request_pass()
    assert cluster.queued() == [(REPO, "todo")]
