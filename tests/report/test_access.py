"""Who may see what, and the two routes that need no password."""

import hmac
import json
from datetime import timedelta
from urllib.parse import urlencode

import pytest
import requests

from bot.base.containment import Failure
from bot.base.errors import ServicingError
from bot.model.backport import Link
from bot.serve.web import webhook
from bot.serve.web.app import create_app
from tests.report.sample import APPROVAL, RUNTIME, SDK, todo

GUARDED = (
    "", "backports", "matrix", "approvals", "releases", "releases/2024-02", "fix/acme/runtime/100",
    "api/backports", "backports.csv", "calendar.ics", "metrics", "style.css", "icon.svg",
)  # fmt: skip


def test_another_address_needs_a_password_or_a_public_page(sample):
    def start(toml="", **environ):
        sample.configure(f'[serve]\nhost = "0.0.0.0"\n{toml}')
        return create_app(sample.store, sample.config, environ, sample.clock, print)

    for environ in ({}, {"SERVICING_PAGE_PASSWORD": " "}):
        with pytest.raises(ServicingError, match=r"SERVICING_PAGE_PASSWORD, or serve\.public"):
            start(**environ)
    assert start(SERVICING_PAGE_PASSWORD="word")
    assert start("public = true")


def test_the_password_protects_all_but_health_and_the_webhook(sample, serve):
    sample.add(200)
    site = serve(sample, SERVICING_PAGE_PASSWORD="pä:ss", GITHUB_WEBHOOK_SECRET="secret")
    for path in GUARDED:
        refused = site.get(path)
        assert refused.status_code == 401, path
        assert refused.headers["WWW-Authenticate"].startswith("Basic")
        assert "acme" not in refused.text
        assert site.get(path, auth=(b"anyone", "pä:ss".encode())).status_code == 200
    assert site.get(auth=("pä:ss", "wrong")).status_code == 401
    assert site.get(headers={"Authorization": "Basic é!"}).status_code == 401
    assert site.get("backports?repo=x").status_code == 401  # the advice would name repositories
    assert site.get("healthz").json() == {"status": "ok"}
    assert deliver(site, b"{}").status_code == 202


def test_an_open_page_answers_only_under_its_own_names(sample, serve):
    sample.configure('[serve]\nurl = "https://Servicing.example.com/bot"')
    site = serve(sample)
    answers = {"localhost:1": 200, "[::1]:80": 200, "servicing.example.com": 200}
    for host, status in (answers | {"other.example": 403, "a_b.example": 403, "[": 403}).items():
        assert site.get(headers={"Host": host}).status_code == status, host


@pytest.mark.parametrize("path", ["", "nowhere", "api/backports"])
def test_every_answer_has_a_strict_policy(month, path):
    policy = month.get(path).headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    assert "script-src" not in policy


def test_a_public_page_shows_nothing_private(make_sample, serve):
    sample = make_sample(repos=(RUNTIME, "acme/secret"), private=["acme/secret"])
    sample.configure('[[repos]]\nname = "acme/secret-unread"\n[serve]\npublic = true')
    link = Link("acme/secret", 7, "open", "https://x.example/secret", "Secret plan", private=True)
    blockers = (todo("author", "It needs `acme/secret#7`."), APPROVAL)
    sample.add(200, "Open plan", companions=(link,), follow_up=link, blockers=blockers)
    sample.add(300, "Secret fix", repo="acme/secret")
    sample.gap(50, "Secret hole", confidential=True)
    sample.refresh([Failure("cannot read acme/secret")], only=RUNTIME)
    site = serve(sample)
    for path in (*GUARDED, "?repo=x", "?q=plan", "fix/a/b/1", "fix/acme/runtime/50"):
        assert "secret" not in site.get(path).text.lower(), path
    assert "A change in a private repository" in site.text("fix/acme/runtime/100")
    assert "is failing" in site.text()
    assert site.get("fix/acme/secret/200").status_code == 404
    assert site.get("api/backports?q=secret").json() == {"backports": []}


def test_health_notices_that_passes_have_stopped_ending(sample, serve):
    site = serve(sample)
    sample.now += timedelta(minutes=31)
    stuck = site.get("healthz")
    assert (stuck.status_code, stuck.json()) == (503, {"status": "stuck"})
    sample.store.finish_pass(SDK, None, sample.now, False, [Failure("GitHub is down")])
    assert site.get("healthz").status_code == 200


def deliver(site, body, secret="secret", data=None):
    signature = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    headers = {"X-Hub-Signature-256": signature}
    return requests.post(site.url + "webhook", data or body, headers=headers)


def about(name, repo_id=0):
    return json.dumps({"repository": {"full_name": name, "id": repo_id}}).encode()


def test_a_signed_webhook_wakes_its_repository(sample, serve):
    site = serve(sample, GITHUB_WEBHOOK_SECRET="secret")
    form = urlencode({"payload": about(SDK)}).encode()
    for body in (about("Acme/Runtime"), form, about("acme/renamed", 2), about("acme/other"), b"{}"):
        assert deliver(site, body).status_code == 202
    assert [repo.name for repo in site.woken] == [RUNTIME, SDK, SDK]


def test_other_webhooks_wake_nothing(sample, serve, monkeypatch):
    monkeypatch.setattr(webhook, "MAX_BYTES", 5000)
    site, large = serve(sample, GITHUB_WEBHOOK_SECRET="secret"), about(RUNTIME) + b" " * 5000
    assert requests.post(site.url + "webhook", about(RUNTIME)).status_code == 401
    assert deliver(site, about(RUNTIME), "wrong").status_code == 401
    assert deliver(site, large).status_code == 413
    assert deliver(site, large, data=iter([large])).status_code == 413  # with no declared length
    for body in (b"\xff", b"[]", b'{"repository": 1}', b"payload=", b"[" * 4000):
        assert deliver(site, body).status_code == 400
    off = serve(sample)
    assert "GITHUB_WEBHOOK_SECRET" in deliver(off, about(RUNTIME), "").json()["error"]
    assert site.woken == off.woken == []


def test_a_companion_is_hidden_once_its_repository_turns_private(make_sample, serve):
    sample = make_sample(private=[SDK])
    sample.configure("[serve]\npublic = true")
    as_last_read = Link(SDK.upper(), 7, "open", "https://x.example", "Old plan", private=False)
    sample.add(200, companions=(as_last_read,))
    assert "Old plan" not in serve(sample).text("fix/acme/runtime/100")
