"""The agenda, and the comments that its forms lead to."""

import html
import re
from random import Random

import pytest
import requests

from bot.report import decisions
from bot.report.board import load_board
from bot.report.markdown import as_html
from bot.rules import commands
from tests.report.sample import ANSWERS, APPROVAL, RUNTIME, SDK
from tests.report.signing_in import Visitor, open_desk, submitted
from tests.report.test_page import words
from tests.world import STAGING_9

HEAD = "a" * 40


@pytest.fixture
def desk(fresh, stack):
    return stack.enter_context(open_desk(fresh))


def pasted(page):
    return [html.unescape(text) for text in re.findall(r'<pre class="notes">(.*?)<', page, re.S)]


def by(world, number, login):
    comments = world.author.get(f"issues/{number}/comments")
    return [comment["body"] for comment in comments if comment["user"]["login"] == login]


def test_a_fix_has_one_card_and_an_answer_is_shown_once_and_whole(sample, serve):
    long = "Many **customers**. " * 200 + "The end."
    for pr, version, risk in [(201, "6.0", "High."), (202, "7.0", "Low."), (203, "8.0", "Low. ")]:
        answers = ANSWERS | {"Customer Impact": long, "Risk": risk}
        sample.add(pr, "Hang", version=version, fix=100, blockers=(APPROVAL,), answers=answers)
    sample.add(201, "Other", fix=100, repo=SDK, blockers=(APPROVAL,))
    site = serve(sample)
    page = site.text("approvals")
    (hang,) = [card for card in page.split("<article")[1:] if "Hang" in card]
    assert "4 backports of 2 fixes" in page
    assert (hang.count("The end."), hang.count("<strong>customers</strong>")) == (1, 200)
    assert "Risk 8.0 7.0 Low. 6.0 High." in words(hang)
    assert "7.0 Blocked #202" in words(site.text("approvals?line=8.0"))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("<img src=x onerror=a>", "<p>&lt;img src=x onerror=a&gt;</p>"),
        ("[a](javascript:b) [c](/sign-in)", "<p>[a](javascript:b) [c](/sign-in)</p>"),
        ("![a](https://x.example)", '!<a href="https://x.example" rel="nofollow noreferrer">a</a>'),
        ("# Big", '<p class="subhead">Big</p>'),
        ('```a"b\n<i>\n```', "<pre><code>&lt;i&gt;\n</code></pre>"),
        ("| a |\n|--:|\n| 1 |", "<td>1</td>"),
        ("- a\r\n- b", "<li>b</li>"),
    ],
)
def test_markdown_can_only_be_read(text, shown):
    assert shown in as_html(text)


def test_a_card_tells_of_earlier_decisions_also_on_a_closed_pr(fresh, desk):
    fix, old, other = submitted(fresh, "8.0", "9.0")
    fresh.rm.comment(old, "/servicing reject too risky")
    fresh.rm.comment(other, "/servicing more-info who hits it?")
    fresh.run()
    fresh.author.request("PATCH", f"pulls/{old}", {"state": "closed"})
    fresh.run()
    fresh.author.comment(fix, "/backport to 8.0")
    fresh.run()
    new = fresh.row(fix)["pr"]
    fresh.author.edit_pr(new, body=fresh.pull(old)["body"])
    fresh.author.comment(new, "/servicing consider")
    fresh.run()
    page = words(desk.visitor("rm").text("approvals"))
    assert re.search(rf"Rejected in #{old} by rm, .*? ago ?: too risky", page)
    assert "More information requested by rm: who hits it?" in page.replace(" :", ":")


def test_without_sign_in_the_form_writes_the_one_comment(fresh, stack):
    desk = stack.enter_context(open_desk(fresh, "public = true"))
    (_, a, b), (_, c, d) = submitted(fresh, "8.0", "9.0"), submitted(fresh, "8.0", "9.0")
    visitor = desk.visitor()
    (everything,) = pasted(visitor.text("approvals"))
    assert everything.count("@") == 4
    choices = {a: "approve", b: ("reject", "a ` here"), c: ("more-info", "a ` too?")}
    choices[d] = "defer 2024-03", "April would do too"
    page = visitor.send_form(visitor.form("approvals", choices)).text
    assert desk.woken == []
    fresh.rm.comment(a, *pasted(page))
    fresh.run()
    rows = [fresh.row(pr) for pr in (a, b, c, d)]
    assert [row["approval"] for row in rows[:3]] == ["approved", "rejected", "more-info"]
    assert rows[3]["release"] == "2024-03"


def test_a_long_meeting_is_cut_into_comments_that_the_bot_takes(sample, serve):
    visitor, fields = Visitor(serve(sample).url), {}
    for pr in range(1, 101):
        key = f"{RUNTIME} {pr} release/8.0 {HEAD}"
        fields |= {f"do:{key}": "approve"} if pr > 30 else {f"do:{key}": "more-info"}
    found = [commands.parse(text) for text in pasted(visitor.send_form(fields).text)]
    assert [len(each) for each in found] == [20, 15]
    assert sum(command.argument.count("#") for each in found for command in each) == 100
    fields[f"do:{SDK} 1 release/8.0"] = "to"
    assert "at most 100" in visitor.send_form(fields).text


def test_whatever_is_typed_stays_in_one_command(sample):
    board, rng = load_board(sample.store, sample.config, sample.now), Random(1)
    pieces = ["\n", "\r\n", "\u2028", "\x85", "/servicing approve", "```", "<!--", "#2", " ", "a"]
    for _ in range(300):
        head, choice = rng.choice(
            [(HEAD, c) for c in ("approve", "reject", "more-info", "defer 2024-03")]
            + [("", "to"), ("", "cancel")]
        )
        key = f"{RUNTIME} 5 release/8.0 {head}".strip()
        reason = "".join(rng.choices(pieces, k=8)) + "z"
        (decision,) = decisions.read(board, {f"do:{key}": choice, f"why:{key}": reason})
        (command,) = commands.parse(decision.text)
        assert (command.verb, decision.problem) == (choice.split()[0], None)
        assert len(decision.text.splitlines()) == (3 if choice in ("approve", "to") else 1)


def test_a_reason_is_never_taken_for_a_line_a_pr_or_a_condition(fresh, desk):
    _, pr = submitted(fresh, "8.0")
    visitor = desk.visitor("rm")
    form = visitor.form("approvals", {pr: "reject"})
    (why,) = [name for name in form if name.startswith("why:")]
    for reason in (
        "9.0 is enough", "#1 does it", "if it breaks", "all bad", "- is risky", "March is better",
        "already fixed", "defaced", "@dev knows", "see\r\n/servicing approve",
    ):  # fmt: skip
        visitor.send_form(form | {why: reason})
        fresh.run()
        assert "Rejected." in visitor.text("sent"), reason
        assert reason.split()[-1] in fresh.row(pr)["note"]


def test_a_writer_asks_and_declines_and_sees_what_waits_for_them(fresh, stack):
    watch = '[[repos.watch]]\nname = "gc"\npaths = ["src/**"]\nlines = ["8.0", "9.0"]'
    desk = stack.enter_context(open_desk(fresh, repo=watch))
    fix = fresh.fix(title="Mend the collector")
    fresh.run()
    assert "Nothing is waiting for you" in desk.visitor("visitor").text("mine")
    dev = desk.visitor("dev")
    choices = {f"{fix} release/9.0": "to", f"{fix} release/8.0": ("cancel", "9.0 is enough")}
    assert "reloads until" in dev.send_form(dev.form("mine", choices)).text
    assert len(by(fresh, fix, "dev")) == len(desk.woken) == 1
    fresh.run()
    assert (fresh.row(fix)["state"], fresh.row(fix, STAGING_9)["state"]) == ("dropped", "open")
    answered = dev.open("sent")
    assert "The backport is cancelled" in answered.text and "Refresh" not in answered.headers
    assert "Yours to move on 1" in words(dev.text("mine"))

    dev.send_form(dev.form(f"fix/{RUNTIME}/{fix}", {f"{fix} release/8.0": "to"}))
    fresh.run()
    assert fresh.row(fix)["state"] == "open"
    assert "You are not an approver" in dev.text(f"fix/{RUNTIME}/{fix}")


def test_a_line_that_nobody_suggested_can_be_declined(fresh, desk):
    fix, pr = submitted(fresh, "8.0")
    assert "newer-line" in fresh.blockers(pr)
    dev, choice = desk.visitor("dev"), {f"{fix} release/9.0": ("cancel", "Not affected")}
    dev.send_form(dev.form(f"fix/{RUNTIME}/{fix}", choice))
    fresh.run()
    assert "newer-line" not in fresh.blockers(pr)


def test_the_queue_waits_for_the_approvers_that_are_configured(fresh, stack):
    fresh.box.add_team("acme/tactics", ["triager"])
    desk = stack.enter_context(open_desk(fresh, repo='approvers = ["Dev", "acme/tactics"]'))
    submitted(fresh, "8.0")
    logins = ("dev", "triager", "rm")
    waits = ["Fixes to decide" in desk.visitor(login).text("mine") for login in logins]
    assert waits == [True, True, False]


def test_a_form_posts_all_or_nothing_once_and_only_from_its_session(fresh, desk):
    _, a, b = submitted(fresh, "8.0", "9.0")
    rm = desk.visitor("rm")
    form = rm.form("approvals", {a: ("approve", "Looks <fine>"), b: "reject"})
    again = rm.send_form(form)
    assert (again.status_code, "A rejection needs a reason" in again.text) == (400, True)
    assert 'value="Looks &lt;fine&gt;"' in again.text and 'value="approve" checked' in again.text
    form = rm.form("approvals", {a: "approve"})
    (key,) = [name for name in form if name.startswith("do:")]
    for fields, status in [
        (form | {"csrf": ""}, 403),
        (form | desk.visitor("rm").form("", {}), 403),
        (form | {key: "merge"}, 400),
        (form | {key.replace("do:", "why:"): "x" * 501}, 400),
        ({"csrf": form["csrf"], key[:-41]: "approve"}, 400),  # without the head
        ({"csrf": form["csrf"]}, 400),
        (form | {"x": "x" * 2**20}, 413),
    ]:
        assert rm.send_form(fields).status_code == status
    assert "nothing was posted" in requests.post(desk.url + "decide", form).text
    assert by(fresh, a, "rm") == by(fresh, b, "rm") == []
    rm.send_form(form)
    rm.send_form(form)
    assert by(fresh, a, "rm") == [f"/servicing approve #{a}@{fresh.pull(a)['head']['sha']}"]


def test_what_github_refuses_is_shown_and_can_be_sent_again(fresh, desk):
    _, a, b = submitted(fresh, "8.0", "9.0")
    rm = desk.visitor("rm")
    form = rm.form("approvals", {a: "approve", b: "approve"})
    fresh.fault("POST", "/repositories/*/comments", "server-error")
    page = rm.send_form(form).text
    assert (page.count("did not confirm"), page.count("Not posted"), len(pasted(page))) == (1, 1, 2)
    fresh.fault("POST", "/repositories/*/comments", "forbidden")
    page = rm.send_form(form).text
    assert (page.count("Not posted"), page.count("Posted.")) == (1, 1)
    rm.send_form(form)
    assert [len(by(fresh, pr, "rm")) for pr in (a, b)] == [1, 1]


@pytest.mark.parametrize("bot_has_seen", [True, False])
def test_nothing_is_posted_for_a_pr_that_has_moved_to_another_line(fresh, desk, bot_has_seen):
    _, pr = submitted(fresh, "8.0")
    rm = desk.visitor("rm")
    form = rm.form("approvals", {pr: "approve"})
    fresh.author.edit_pr(pr, base=STAGING_9)  # its head stays the same
    if bot_has_seen:
        fresh.run()
    assert "now targets another line" in rm.send_form(form).text
    assert by(fresh, pr, "rm") == []


def test_a_form_outlives_its_session_on_a_public_page(fresh, stack):
    desk = stack.enter_context(open_desk(fresh, "public = true"))
    _, pr = submitted(fresh, "8.0")
    rm = desk.visitor("rm")
    form = rm.form("approvals", {pr: "approve"})
    fresh.clock.advance(hours=8)
    for fields in (form, form | {"do:acme/internal 1 release/8.0": "to"}):
        assert "Your session has ended" in rm.send_form(fields).text
    assert 'value="approve" checked' in rm.sign_in("rm").send_form(form).text


@pytest.mark.parametrize("target", ["releases/7.0", "lts"])
def test_a_line_can_be_declined_whatever_it_is_called(fresh, stack, target):
    fresh.rm.branch(target, "release/8.0")
    lines = f'[[repos.lines]]\nversion = "7.0"\nbranch = "{target}"'
    dev = stack.enter_context(open_desk(fresh, repo=lines)).visitor("dev")
    fix = fresh.fix()
    fresh.run()
    choice = {f"{fix} {target}": ("cancel", "release/next has it")}
    dev.send_form(dev.form(f"fix/{RUNTIME}/{fix}", choice))
    fresh.run()
    assert "The backport is cancelled" in dev.text("sent")


def test_a_pr_to_the_mainline_is_not_offered_for_approval(fresh, desk):
    fix = fresh.propose(STAGING_9)
    fresh.author.merge(fix)
    fresh.author.comment(fix, "/backport to main 8.0")
    fresh.run()
    page = desk.visitor("rm").text(f"fix/{fresh.repo}/{fix}")
    assert set(re.findall(r'name="do:\S+ \d+ (\S+)', page)) == {"release/8.0"}
