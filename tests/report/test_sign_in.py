"""Signing in: the flow, the session, and what each person sees."""

import logging
import re
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
import requests
from sqlalchemy import event

from bot.base.containment import Failure
from bot.base.errors import ServicingError
from bot.config.schema import GitHub
from bot.github.user import WebFlow
from bot.model.access import Access
from bot.model.backport import Link
from bot.report import privacy
from bot.report.board import load_board
from bot.serve.web import attempts
from bot.serve.web.app import create_app
from bot.serve.web.server import listening
from tests.report.sample import NOW, RUNTIME, SDK
from tests.report.signing_in import (
    HOST,
    PRIVATE,
    SECRET,
    Visitor,
    add_private_repo,
    free_url,
    open_desk,
    set_up,
    submitted,
)
from tests.report.test_access import GUARDED

CLIENT = {"GITHUB_APP_CLIENT_ID": "Iv1.1", "GITHUB_APP_CLIENT_SECRET": SECRET}
VIEWS = (
    "", "backports", "matrix", "approvals", "mine", "sent", "releases", "releases/2024-02",
    "security", "api/backports", "backports.csv", "calendar.ics", "metrics", "?repo=x",
    "backports?q=plan", "matrix?q=overflow", "fix/a/b/1",
)  # fmt: skip


@pytest.fixture
def desk(fresh, stack):
    return stack.enter_context(open_desk(fresh))


@pytest.mark.parametrize(
    ("toml", "environ", "complaint"),
    [
        ("", {"GITHUB_APP_CLIENT_ID": "Iv1.1"}, "needs both"),
        ("", CLIENT, "needs serve.url"),
        ('url = "http://servicing.example.com"', CLIENT, "needs https"),
    ],
)
def test_half_a_setup_does_not_start(sample, toml, environ, complaint):
    sample.configure(f"[serve]\n{toml}")
    with pytest.raises(ServicingError, match=complaint):
        create_app(sample.store, sample.config, environ, sample.clock, print)


@pytest.mark.parametrize(
    ("api", "site"),
    [
        ("https://api.github.com", "https://github.com"),
        ("https://api.acme.ghe.com", "https://acme.ghe.com"),
        ("https://api.example.com/api/v3", "https://api.example.com"),
    ],
)
def test_people_are_sent_to_the_site_of_the_api(api, site):
    address = WebFlow(GitHub(api_url=api), "id", SECRET, "https://x.example/").address("s", "v")
    assert address.startswith(f"{site}/login/oauth/authorize?")


def test_it_begins_with_state_pkce_and_a_secure_cookie(sample, serve):
    sample.configure('[serve]\nhost = "0.0.0.0"\nurl = "https://servicing.example.com/bot"')
    site = serve(sample, **CLIENT)
    first, second = (site.get("sign-in", allow_redirects=False) for _ in range(2))
    asked, other = (parse_qs(urlsplit(r.headers["Location"]).query) for r in (first, second))
    assert asked["redirect_uri"] == ["https://servicing.example.com/bot/signed-in"]
    assert asked["code_challenge_method"] == ["S256"]
    assert all(asked[key] != other[key] for key in ("state", "code_challenge"))
    assert SECRET not in str(first.headers)
    name, *attributes = first.headers["Set-Cookie"].split("; ")
    assert name.startswith("__Host-")
    assert {"HttpOnly", "Secure", "SameSite=lax", "Path=/"} <= set(attributes)
    for path in (*GUARDED[:-2], "mine", "sent"):  # all but the style and the icon
        refused = site.get(path)
        assert (refused.status_code, SDK in refused.text) == (401, False), path


def test_signing_in_leads_back_to_the_view_and_never_elsewhere(desk):
    visitor = desk.visitor()
    link = re.search(r'class="button" href="(.*?)"', visitor.open("matrix?q=a+%26b").text)[1]
    (path,) = parse_qs(urlsplit(link).query)["next"]
    assert visitor.get(visitor.authorize("rm", path)).url == desk.url + "matrix?q=a+%26b"
    for path in ("//x.example", "https://x.example", "/\\x.example", "@x.example", "a\r\nB: c"):
        back = visitor.get(visitor.authorize("rm", path), allow_redirects=False)
        assert back.headers["Location"].startswith(desk.url), path
        assert "B" not in back.headers


def test_a_way_back_works_once_and_only_in_the_browser_that_left(fresh, desk):
    visitor, other = desk.visitor(), desk.visitor()
    back = visitor.authorize("rm")
    assert other.get(back).status_code == 400
    others = other.authorize("admin")
    assert other.get(back).status_code == 400
    swapped = re.sub(r"code=\w+", re.search(r"code=\w+", visitor.authorize("rm"))[0], others)
    assert other.get(swapped).status_code == 400  # its own state, but not its verifier
    assert other.open().status_code == 401

    back = visitor.authorize("rm")
    assert visitor.get(back).status_code == 200
    assert visitor.get(back).status_code == 400
    assert "You cancelled" in other.get(other.authorize("rm", cancel="1")).text
    late = other.authorize("rm")
    fresh.clock.advance(minutes=11)
    assert "over ten minutes old" in other.get(late).text


def test_a_wrong_secret_is_the_operators_to_hear_of(fresh, stack, caplog):
    visitor = stack.enter_context(open_desk(fresh, GITHUB_APP_CLIENT_SECRET="old")).visitor()
    assert visitor.get(visitor.authorize("rm")).status_code == 502
    assert "incorrect_client_credentials" in caplog.text


def test_a_session_ends_by_signing_out_by_age_and_by_revocation(fresh, desk):
    visitor = desk.visitor("rm")
    kept = visitor.cookies.copy()
    assert visitor.post(desk.url + "sign-out").status_code == 403
    assert visitor.post(desk.url + "sign-out", visitor.form("", {})).status_code == 401
    assert requests.get(desk.url, cookies=kept).status_code == 401

    visitor.sign_in("rm")
    fresh.clock.advance(hours=7, minutes=59)
    assert visitor.open().status_code == 200
    fresh.clock.advance(minutes=1)
    assert visitor.open().status_code == 401

    visitor.sign_in("rm")
    fresh.box.expire_tokens()
    fresh.clock.advance(minutes=1)
    assert "nothing was posted" in visitor.send_form(visitor.form("", {})).text
    assert visitor.open().status_code == 401


def test_no_token_reaches_a_log_a_cookie_a_page_or_the_disk(fresh, desk, caplog):
    _, pr = submitted(fresh, "8.0")
    caplog.set_level(logging.DEBUG)
    visitor = desk.visitor("rm")
    page = visitor.send_form(visitor.form("approvals", {pr: "approve"})).text
    fresh.run()
    files = (path for path in fresh.config.data_dir.glob("*.db*"))
    stored = b"".join(path.read_bytes() for path in files).decode("latin-1")
    assert "signed in" in caplog.text and "Servicing-approved" in stored
    for text in (caplog.text, str(visitor.cookies), page, stored):
        assert not re.search(rf"gh[ur]_[0-9a-f]|{SECRET}", text)


def test_everybody_sees_what_github_lets_them_see(fresh, seed, stack):
    desk = stack.enter_context(open_desk(fresh, repo=add_private_repo(fresh, seed)))
    fix = fresh.propose(title="Stop an overflow")
    fresh.author.label(fix, "security")
    fresh.author.merge(fix)
    fresh.author.comment(fix, "/backport to 8.0")
    fresh.run()

    def seen(visitor):
        paths = (*VIEWS, f"fix/acme/runtime/{fix}")
        text = "".join(visitor.open(path).text for path in paths)
        return [word for word in (PRIVATE, "Hushed plan", "Stop an overflow") if word in text]

    writer, triager, reader = map(desk.visitor, ("dev", "triager", "visitor"))
    assert seen(writer) == [PRIVATE, "Hushed plan", "Stop an overflow"]
    assert seen(triager) == [PRIVATE, "Hushed plan"]
    assert seen(reader) == []
    assert reader.open(f"fix/{PRIVATE}/1").status_code == 404
    assert reader.open("security").status_code == 404
    assert "anybody can read your comment" in writer.text("mine")
    form = reader.form("", {}) | {f"do:{PRIVATE} 1 release/9.0": "to"}
    assert reader.send_form(form).status_code == 404

    fresh.box.set_access(PRIVATE, "dev", False)
    fresh.clock.advance(minutes=5)
    fresh.fault("GET", "/user", "forbidden")
    assert writer.open().status_code == 503
    assert seen(writer) == ["Stop an overflow"]


def test_companions_and_errors_follow_the_person(make_sample):
    sample = make_sample(private=[SDK])
    links = Link(SDK, 7, "open", private=True), Link("acme/other", 8, "open", private=True)
    sample.add(200, companions=links)
    sample.refresh([Failure("cannot read acme/other")], only=RUNTIME)
    whole = load_board(sample.store, sample.config, NOW)

    def shown(roles):
        board = privacy.personal(whole, Access("dev", roles, {SDK: 2}))
        names = [link.repo for link in board.entries[0].backport.companions]
        return names, "acme/other" in board.repos[0].failures[0].message

    assert shown({1: "write"}) == (["", ""], False)
    assert shown({1: "write", 2: "read"}) == ([SDK, ""], False)
    assert shown({1: "write", 2: "maintain"}) == ([SDK, ""], True)


def test_a_view_asks_github_nothing_and_the_database_no_more_as_it_grows(fresh, make_sample, stack):
    sample, statements = make_sample(repos=[f"acme/repo-{n}" for n in range(20)]), []
    settings = f'[github]\napi_url = "{fresh.url}"\n[serve]\nurl = "{(url := free_url())}"'
    sample.configure(settings, top='approvers = ["rm"]')
    app = create_app(sample.store, sample.config, set_up(fresh, url), sample.clock, print)
    stack.enter_context(listening(app, HOST, urlsplit(url).port))
    visitor = Visitor(url).sign_in("rm")
    event.listen(sample.store.engine, "before_cursor_execute", lambda *a: statements.append(a[2]))

    def cost(size):
        sample.fill(size)
        statements.clear()
        before = len(fresh.requests())
        assert all('value="approve"' in visitor.text(view) for view in ("approvals", "mine"))
        return sum(s.startswith("SELECT") for s in statements), len(fresh.requests()) - before

    assert cost(500) == cost(5000) == (4, 0)


def test_the_password_works_beside_sign_in(fresh, stack):
    desk = stack.enter_context(open_desk(fresh, SERVICING_PAGE_PASSWORD="word"))
    offer = desk.visitor().open()
    assert "WWW-Authenticate" not in offer.headers and 'href="./password"' in offer.text
    for asked in (desk.visitor().open("password"), requests.get(desk.url + "calendar.ics")):
        assert asked.headers["WWW-Authenticate"].startswith("Basic")
    assert "Sign in" in requests.get(desk.url + "password", auth=("", "word")).text
    assert requests.get(desk.url + "security", auth=("", "word")).status_code == 200
    assert desk.visitor("visitor").open("security").status_code == 404


def test_a_public_page_shows_more_after_signing_in(fresh, seed, stack):
    desk = stack.enter_context(open_desk(fresh, "public = true", add_private_repo(fresh, seed)))
    assert PRIVATE not in desk.visitor().text()
    assert "Sign in with GitHub" in desk.visitor().open("mine").text
    assert PRIVATE in desk.visitor("dev").text()


def test_password_attempts_are_limited(sample, serve):
    site = serve(sample, SERVICING_PAGE_PASSWORD="word")

    def status(password, client="192.0.2.1"):  # as a proxy on this machine reports it
        return site.get(auth=("", password), headers={"X-Forwarded-For": client}).status_code

    assert {status("last year's") for _ in range(15)} == {401}
    assert status("word") == 200
    assert [status(f"guess {n}") for n in range(10)] == [401] * 9 + [429]
    assert (status("word"), status("word", "192.0.2.2")) == (429, 200)
    sample.now += timedelta(minutes=10)
    assert status("word") == 200
    assert [status(str(n), f"2001:db8::{n}") for n in range(11)][-2:] == [401, 429]


def test_many_addresses_share_one_allowance(monkeypatch):
    monkeypatch.setattr(attempts, "MAX_CLIENTS", 2)
    counted = attempts.Attempts(lambda: NOW)
    for n in range(12):
        counted.note(f"192.0.2.{n}", bytes([n]), is_right=False)
    with pytest.raises(attempts.HTTPException, match="Try again in 10 min"):
        counted.note("192.0.2.99", b"word", is_right=True)
