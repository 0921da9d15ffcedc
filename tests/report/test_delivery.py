"""When the digest goes out, and how it arrives."""

import json
import logging
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from apprise.plugins.slack import NotifySlack

from bot.config.load import ConfigError
from bot.model.backport import Backport
from bot.report.delivery import Courier
from bot.report.destinations import chat
from bot.report.digest import digest_text
from bot.store.store import Store
from tests.report.sample import HOSTILE, RUNTIME, SDK, todo

SENDER = '[digest]\nsender = "bot@example.com"\n'
MAIL = '[[digest.to]]\nemail = "rm@example.com"\n'
CHAT = '[[digest.to]]\napprise = "CHAT_URL"\n'


def results(sample, when="due", **environ):
    deliveries = Courier(sample.store, sample.config, environ, sample.clock).deliver(when)
    return [delivery.error or delivery.result for delivery in deliveries]


@pytest.fixture
def at(sample, receiver):
    """Runs at these times, and gives those at which a digest went out."""
    sample.add(200)

    def run(*instants):
        sent = []
        for instant in instants:
            sample.set_time(instant)
            if results(sample, CHAT_URL=f"json://{receiver.address}") == ["sent"]:
                sent.append(instant)
        assert len(receiver.posts) == len(sent)
        return sent

    return run


def test_it_goes_once_a_day_at_the_local_time(sample, at):
    sample.configure(CHAT)
    times = ["12T08:59", "12T09:00", "12T09:01", "12T23:59", "13T00:01", "13T09:20"]
    sent = at(*(f"2024-01-{time}-08:00" for time in times))
    assert sent == ["2024-01-12T09:00-08:00", "2024-01-13T09:20-08:00"]


def test_a_missed_one_is_sent_late_and_a_long_outage_earns_only_one(sample, at):
    sample.configure(CHAT)
    times = ["12T08:00", "13T02:00", "13T02:01", "13T09:00", "20T12:00", "20T12:01"]
    sent = at(*(f"2024-01-{time}-08:00" for time in times))
    assert [instant[8:16] for instant in sent] == ["13T02:00", "13T09:00", "20T12:00"]


@pytest.mark.parametrize(
    ("time", "runs", "expected"),
    [
        ("1:30", ["11-03T01:00-04:00", "11-03T01:30-04:00", "11-03T01:30-05:00"], 1),
        ("2:30", ["03-10T01:59-05:00", "03-10T03:00-04:00", "03-10T03:30-04:00"], 2),
    ],
    ids=["the hour repeats", "the hour is skipped"],
)
def test_daylight_saving_neither_repeats_nor_drops_it(sample, at, time, runs, expected):
    sample.configure(f'[digest]\ntime = "{time}"\ntimezone = "america/new york"\n{CHAT}')
    assert at(*(f"2024-{run}" for run in runs)) == [f"2024-{runs[expected]}"]


def test_it_can_keep_to_working_days(sample, at):
    sample.configure(f'[digest]\ndays = ["Mon", "friday"]\n{CHAT}')
    sent = at(*(f"2024-01-{day}T10:00-08:00" for day in range(12, 17)))
    assert [instant[8:10] for instant in sent] == ["12", "15"]


def test_sending_it_by_hand_counts_as_todays(sample, receiver):
    sample.configure(CHAT)
    sample.add(200, days=0.1)
    sample.set_time("2024-01-12T08:00-08:00")
    environ = {"CHAT_URL": f"json://{receiver.address}"}
    assert results(sample, "now", **environ) == ["sent"]
    assert results(sample, "now", **environ) == ["already"]
    sample.set_time("2024-01-12T10:00-08:00")
    assert results(sample, **environ) == []
    assert results(sample, "again", **environ) == ["sent"]
    assert ["New: 1" in post["message"] for post in receiver.posts] == [True, False]
    assert "Changes since" not in digest_text(sample.store, sample.config, sample.now)


def test_with_nothing_to_say_it_is_silent_unless_told_otherwise(sample, receiver):
    environ = {"CHAT_URL": f"json://{receiver.address}"}
    sample.configure(CHAT)
    assert results(sample, **environ) == ["empty"]
    sample.configure(f"[digest]\nsend_empty = true\n{CHAT}")
    sample.set_time("2024-01-13T09:00-08:00")
    assert results(sample, **environ) == ["sent"]
    assert ["Nothing needs attention" in post["message"] for post in receiver.posts] == [True]


def test_overlapping_runs_send_one(sample, receiver):
    sample.configure(CHAT)
    sample.add(200)
    with ThreadPoolExecutor() as pool:
        found = pool.map(
            lambda url: results(sample, CHAT_URL=url), [f"json://{receiver.address}"] * 3
        )
    assert sorted(found) == [[], [], ["sent"]]


def test_mail_has_both_parts_and_only_our_headers(sample, mailbox):
    sample.configure(f'{SENDER}{MAIL}[serve]\nurl = "https://servicing.example.com"')
    sample.add(200, HOSTILE)
    sample.add(201, "Fix the façade")
    assert results(sample, SMTP_URL=mailbox.url) == ["sent"]
    (message,) = mailbox.messages
    assert message["Subject"] == "8.0: code complete in 3 days, 2 at risk"
    assert mailbox.recipients == [["rm@example.com"]]
    assert message["Bcc"] is None
    plain, html = (message.get_body([kind]).get_content() for kind in ("plain", "html"))
    assert "acme/runtime#201 [8.0] Fix the façade" in plain
    assert "Fix the façade</a>" in html
    assert 'href="https://servicing.example.com/"' in html
    assert not any(dropped in html for dropped in ("<style", "<link", "<svg", "class="))


def test_mail_stays_under_the_size_that_gets_clipped(sample, mailbox):
    sample.configure(f"{SENDER}rows = 500\n{MAIL}")
    sample.fill(400)
    results(sample, SMTP_URL=mailbox.url)
    html = mailbox.messages[0].get_body(["html"]).get_content()
    assert 50_000 < len(html.encode()) <= 102_000
    assert html.rstrip().endswith("</html>")


@pytest.mark.filterwarnings("ignore:Session.login_data")
@pytest.mark.parametrize("scheme", ["smtp+starttls", "smtps"])
def test_mail_logs_in_over_tls(sample, make_mailbox, tls, scheme, monkeypatch):
    options = {"ssl_context": tls, "auth_require_tls": False}
    box = make_mailbox(**options if scheme == "smtps" else {"tls_context": tls})
    sample.configure(SENDER + MAIL)
    sample.add(200)

    def send(password):
        url = f"{scheme}://bot%40example.com:{password}@127.0.0.1:{box.port}"
        return results(sample, "again", SMTP_URL=url)

    assert send("wrong") == ["the mail server refused the login; check SMTP_URL"]
    assert send("s3cret%2Fword") == ["sent"]
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "SSLCertVerificationError" in send("s3cret%2Fword")[0]
    assert len(box.messages) == 1


def test_one_refused_recipient_is_reported_and_the_others_get_no_repeat(sample, mailbox):
    sample.configure(f'{SENDER}[[digest.to]]\nemail = ["rm@example.com", "gone@example.com"]')
    sample.add(200)
    assert results(sample, SMTP_URL=mailbox.url) == ["the mail server refused gone@example.com"]
    assert results(sample, SMTP_URL=mailbox.url) == []
    assert mailbox.recipients == [["rm@example.com"]]


def test_only_the_destination_that_failed_is_tried_again(sample, mailbox, receiver, serve, caplog):
    caplog.set_level(logging.DEBUG, "bot")
    sample.configure(SENDER + CHAT + MAIL)
    sample.add(200)
    environ = {"SMTP_URL": mailbox.url, "CHAT_URL": f"json://{receiver.address}/hunter2"}
    site, receiver.status = serve(sample), 500
    assert results(sample, **environ) == ["JSON answered 500; check CHAT_URL", "sent"]
    assert "The digest to CHAT_URL" in site.text()
    assert "servicing_digest_failures 1.0" in site.text("metrics")
    receiver.status = 200
    assert results(sample, **environ) == ["sent"]
    assert (len(mailbox.messages), len(receiver.posts)) == (1, 1)
    assert "The digest to" not in site.text()
    stored = b"".join(file.read_bytes() for file in sample.config.data_dir.glob("servicing.db*"))
    assert b"hunter2" not in stored + caplog.text.encode()


def test_a_destination_that_keeps_failing_is_tried_less_often(sample, receiver, monkeypatch):
    sample.configure(CHAT)
    sample.add(200)
    environ, receiver.status = {"CHAT_URL": f"json://{receiver.address}"}, 500
    tries, send, start = [], chat.send, sample.clock()

    def counted(*arguments):
        tries.append((sample.clock() - start) // timedelta(minutes=10))
        send(*arguments)

    monkeypatch.setattr(chat, "send", counted)
    for _ in range(21):
        assert results(sample, **environ) == ["JSON answered 500; check CHAT_URL"]
        sample.now += timedelta(minutes=10)
    assert tries == [0, 1, 2, 4, 8, 14, 20]
    receiver.status = 200
    assert results(sample, "now", **environ) == ["sent"]


@pytest.mark.parametrize(
    ("environ", "advice"),
    [
        ({}, ["set CHAT_URL to an Apprise URL", "set SMTP_URL like"]),
        (
            {"CHAT_URL": "hunter2", "SMTP_URL": "smtps://u:hunter2/x@127.0.0.1"},
            ["not hold a URL", "percent-encoded"],
        ),
        (
            {"CHAT_URL": "json://{0}/hunter2 json://{0}/b", "SMTP_URL": "smtp://u:hunter2@{0}"},
            ["several URLs", "not encrypted"],
        ),
    ],
)
def test_bad_secrets_are_explained_and_not_quoted(sample, receiver, environ, advice):
    sample.configure(SENDER + CHAT + MAIL)
    sample.add(200)
    errors = results(sample, **{key: url.format(receiver.address) for key, url in environ.items()})
    assert all(part in error for part, error in zip(advice, errors, strict=True))
    assert "hunter2" not in str(errors)


def test_a_destination_gets_only_its_share(make_sample, receiver):
    sample = make_sample(private=[SDK])
    scopes = ['repos = "SDK"', "lines = [7]", "public = true", 'repos = "acme/typo"']
    sample.configure("".join(f"{CHAT}{scope}\n" for scope in scopes))
    sample.add(200)
    sample.add(201, version="7.0")
    sample.add(202, repo=SDK)
    *sent, typo = results(sample, CHAT_URL=f"json://{receiver.address}")
    assert sent == ["sent"] * 3
    assert "Choose from: acme/runtime, acme/sdk" in typo
    shares = [[n for n in (200, 201, 202) if f"/{n}" in post["message"]] for post in receiver.posts]
    assert shares == [[202], [201], [200, 201]]


def test_only_a_private_destination_hears_of_a_security_gap(sample, receiver):
    scopes = ['private = true\nlines = ["8.0"]', "", 'public = true\nrepos = "runtime"']
    sample.configure("".join(f"{CHAT}{scope}\n" for scope in scopes))
    sample.add(200)
    lacking = Backport(101, sample.make(201, "A hole", security=True), exposed=True)
    sample.store.save(sample.states[RUNTIME], {}, [101], [lacking])
    sample.gap(50, "A hole", confidential=True)
    assert results(sample, CHAT_URL=f"json://{receiver.address}") == ["sent"] * 3
    for words in ("A hole", "security"):
        assert [words in str(post) for post in receiver.posts] == [True, False, False]
    for to in (f"{CHAT}public = true", '[[digest.to]]\nissue = "acme/runtime#1"'):
        with pytest.raises(ConfigError, match="`private` is for mail or chat"):
            sample.configure(f"{to}\nprivate = true")


def test_teams_gets_one_card_within_its_limit(sample, make_receiver, tls):
    receiver = make_receiver(tls)
    sample.configure(CHAT)
    sample.fill(300)
    assert results(sample, CHAT_URL=f"workflow://{receiver.address}/flow/signature") == ["sent"]
    (post,) = receiver.posts
    title, body = (block["text"] for block in post["attachments"][0]["content"]["body"][-2:])
    assert "150 at risk" in title
    assert "Awaiting approval" in body
    assert len(body) <= 1000


def test_in_slack_titles_link_to_and_mention_nobody(sample, receiver, monkeypatch):
    monkeypatch.setattr(NotifySlack, "webhook_url", f"http://{receiver.address}")
    sample.configure(CHAT)
    for number, title in enumerate([HOSTILE, HOSTILE[45:], "<@U123> <http://evil|x> _a_"], 200):
        sample.add(number, title, blockers=(todo("author", title),))
    assert results(sample, CHAT_URL="slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ") == [
        "sent"
    ]
    sent = json.dumps(receiver.posts, ensure_ascii=False)
    assert "https://github.example/acme/runtime/pull/200" in sent
    for live in ("<", "@everyone", "@U123", "http://evil", "](", "*b*", "_a_", "`"):
        assert live not in sent


@pytest.mark.parametrize(
    ("toml", "advice"),
    [
        (MAIL, "digest: e-mail needs a sender"),
        (SENDER + '[[digest.to]]\nemail = "a@b.c\\nBcc: d@e.f"', "is not one address"),
        ('[[digest.to]]\napprise = "slack://hunter2"', "put it in an environment variable"),
        ('[[digest.to]]\nissue = "42"', r"digest.to\[0\].issue: write it like"),
        ("[[digest.to]]\nlines = 8", "should be a list"),
        ("[[digest.to]]", "exactly one of"),
        (CHAT + CHAT, "listed twice"),
        ('[digest]\ndays = "someday"', "not a day of the week"),
        ('[serve]\nurl = "https://u:hunter2@example.com"', "take the credentials out"),
    ],
)
def test_mistakes_in_the_configuration_are_explained(sample, toml, advice):
    with pytest.raises(ConfigError, match=advice) as caught:
        sample.configure(toml)
    assert "hunter2" not in str(caught.value)


# With the real bot and the sandbox


def open_issue(world, repo=RUNTIME):
    return world.rm.request("POST", f"/repos/{repo}/issues", {"title": "Digest"}).json()["number"]


def cycle(world, when="due", **environ):
    """What `run --once` does."""
    world.run()
    with Store(world.config) as store:
        courier = Courier(store, world.config, world.environ | environ, world.clock)
        return [delivery.error or delivery.result for delivery in courier.deliver(when)]


def test_a_lost_database_or_answer_repeats_no_digest(world, receiver):
    number, environ = open_issue(world), {"CHAT_URL": f"json://{receiver.address}"}
    world.configure(repo=f'[[digest.to]]\nissue = "{RUNTIME}#{number}"\n{CHAT}')
    world.clock.advance(days=1)
    world.backport()
    world.fault("POST", f"issues/{number}/comments", "lose-response")
    lost, chat = cycle(world, **environ)
    assert ("502" in lost, chat) == (True, "sent")
    assert cycle(world, **environ) == ["already"]
    world.lose_database()
    assert cycle(world, **environ) == ["already", "unknown"]
    (comment,) = world.said(number)
    assert comment.startswith("## 8.0: code complete in 11 days, 1 at risk")
    assert "@" not in comment

    world.clock.advance(hours=23)  # lost before it is due, so it cannot have gone out
    world.lose_database()
    assert cycle(world, **environ) == []
    world.clock.advance(hours=1)
    assert cycle(world, **environ) == ["sent", "sent"]
    assert len(world.said(number)) == len(receiver.posts) == 2


def test_a_bot_that_only_observes_repeats_no_digest_either(fresh, receiver):
    environ = {"CHAT_URL": f"json://{receiver.address}"}
    fresh.configure(repo=f'mode = "observe"\n{CHAT}')
    fresh.propose("release/8.0-staging")
    assert cycle(fresh, **environ) == ["unknown"]
    assert cycle(fresh, "now", **environ) == ["sent"]
    fresh.lose_database()
    assert [cycle(fresh, **environ) for _ in range(2)] == [["unknown"], []]
    assert len(receiver.posts) == 1


def test_an_issue_honours_observe_mode_and_ignores_a_copied_marker(world):
    number = open_issue(world)
    to = f'[[digest.to]]\nissue = "https://github.com/{RUNTIME}/issues/{number}"'
    world.backport()
    world.configure(repo=f'mode = "observe"\n{to}')
    assert cycle(world) == ["observing"]
    assert world.said(number) == []

    world.clock.advance(days=1)
    world.configure(repo=to)
    assert cycle(world) == ["sent"]
    world.visitor.comment(number, world.said(number)[0].replace("2024-01-04", "2024-01-05"))
    world.clock.advance(days=1)
    assert cycle(world) == ["sent"]


def test_a_public_issue_gets_nothing_from_a_private_repository(world, seed):
    world.box.add_repo("acme/secret", seed, private=True)
    insider = world.person("author", "acme/secret")
    insider.commit("topic", {"a.cs": "a\n"}, "Secret fix", start="release/8.0-staging")
    insider.open_pr("topic", "release/8.0-staging", "Secret fix")
    public, private = open_issue(world), open_issue(world, "acme/secret")
    issues = (f"{RUNTIME}#{public}", f"acme/secret#{private}")
    to = "".join(f'[[digest.to]]\nissue = "{issue}"\n' for issue in issues)
    world.configure(repo=f'[[repos]]\nname = "acme/secret"\n{to}')
    world.backport()
    assert cycle(world) == ["sent", "sent"]
    assert "secret" not in world.said(public)[0].lower()
    assert "Secret fix" in insider.get(f"issues/{private}/comments")[0]["body"]
