"""The page and its feeds, over HTTP."""

import html
import re
from datetime import timedelta

import pytest
from icalendar import Calendar
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import event

from bot.base.containment import Failure
from bot.model.backport import Link, Moment
from bot.report.board import load_board
from bot.report.outlook import deadlines
from tests.report.sample import NOW, RUNTIME, SDK

VIEWS = ("", "backports", "matrix", "approvals", "releases", "releases/2024-02")


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def in_order(text, *parts):
    return re.search(".*".join(map(re.escape, parts)), text)


def test_the_overview_says_what_is_at_risk_and_whom_to_ask(month):
    assert in_order(
        words(month.text()),
        "Code complete in 3 days: 6 at risk",
        "Monday 15 January 2024, 16:00 PST (computed)",
        "8.0 4 at risk 2 ready 3 merged",
        "Whom to ask gc-dev 1 1 release blocker approvers 2",
        "Needs attention 6",
        "Release blocker acme/runtime#4312 · owner gc-dev · 2 days old gc-dev Fix the failing",
        "Missed 2024-01",
    )


def test_repositories_that_share_a_line_but_not_a_deadline_are_counted_apart(sample, serve):
    sample.configure('[repos.calendar.overrides]\n"2024-02" = { code_complete = 2024-01-13 }')
    sample.add(200)
    sdk = load_board(sample.store, sample.config, NOW).repos[1]
    sample.add(201, repo=SDK, release=sdk.upcoming["release/8.0"])
    site = serve(sample)
    links = re.findall(r'href="\./(backports[^"]*)">1 at risk', site.text())
    listed = [re.findall(r">(acme/\w+#\d+)</a>", site.text(html.unescape(x))) for x in links]
    assert listed == [["acme/sdk#201"], ["acme/runtime#200"]]
    assert "8.0 in acme/sdk: Saturday 13 January" in words(site.text("releases/2024-02"))


def test_a_closed_release_with_an_exception_counts_what_has_merged(sample, serve):
    sample.set_time("2024-01-17T12:00Z")
    sample.add(200)
    sample.add(201, state="merged")
    assert "8.0 1 at risk 0 ready 1 merged" in words(serve(sample).text())
    assert deadlines(load_board(sample.store, sample.config, sample.now))[0].lines[0].merged == 1


def test_see_all_keeps_the_release_blockers(sample, serve):
    sample.fill(60)
    sample.add(200, state="ready", release_blocker=True)
    site = serve(sample)
    link = re.search(r'href="\./([^"]*)">See all 31<', site.text())[1]
    assert "acme/runtime#200" in site.text(link)


def test_a_filter_is_always_shown_and_never_shortens_the_notes(month):
    def notes(path):
        return re.findall(r"<pre.*?</pre>", month.text(path), re.S)

    for query in ("line=7.0", "repo=sdk", "q=nothing+matches", "person=gc-dev&state=ready"):
        assert notes(f"releases/2024-02?{query}") == notes("releases/2024-02") != []
    for view in (*VIEWS, "security"):
        assert "Filtered Remove Line: 7.0" in words(month.text(f"{view}?line=7.0")), view
        assert "Filtered" not in month.text(view)


def test_a_public_page_always_says_what_its_notes_leave_out(sample, serve):
    sample.add(200, state="merged")
    assert "never lists a security fix" not in serve(sample).text("releases/2024-02")
    sample.configure("[serve]\npublic = true")
    assert "never lists a security fix" in serve(sample).text("releases/2024-02")


def test_a_public_fix_page_hides_a_private_follow_up(sample, serve):
    sample.configure("[serve]\npublic = true")
    link = Link("acme/secret", 7, "open", "https://x.example/secret", "Secret plan", private=True)
    sample.add(200, follow_up=link)
    page = serve(sample).text("fix/acme/runtime/100")
    assert "A change in a private repository" in page
    assert "secret" not in page.lower()


def test_searching_the_overview_finds_every_state(month):
    assert in_order(words(month.text("?q=regex")), "Matching backports 1", "Shipped in v8.0.1")


def test_a_repository_and_a_line_that_it_lacks_give_an_empty_list(sample, serve):
    sample.configure('[[repos.lines]]\nversion = "1.0"\nbranch = "v1"')
    sample.add(200)
    site = serve(sample)
    for view in VIEWS:
        assert "#200" not in site.text(f"{view}?repo=sdk&line=8.0")
    assert "Nothing matches" in site.text("backports?repo=sdk&line=8.0")


def test_lines_with_their_own_calendar_get_their_own_countdown(sample, serve):
    sample.configure(
        '[repos.calendar.overrides]\n"2024-02" = { code_complete = 2024-01-12T15:00:00 }'
    )
    assert in_order(
        words(serve(sample).text()),
        "Code complete in 5 hours",
        "15:00 PST (set by a person) · release 2024-02 in acme/sdk",
        "Code complete in 3 days",
    )


def test_a_deferred_backport_is_not_at_risk(sample, serve):
    sample.add(200, release=sample.release("2024-03"))
    site = serve(sample)
    assert "nothing at risk" in words(site.text())
    assert "acme/runtime#200" in site.text("releases/2024-03")


def test_without_a_calendar_there_is_no_countdown(sample, serve):
    sample.configure(calendar="")
    sample.add(200)
    site = serve(sample)
    assert in_order(words(site.text()), "No deadline", "1 blocked", "acme/runtime#200")
    assert "There are no releases" in site.text("releases")
    assert Calendar.from_ical(site.text("calendar.ics")).events == []


def test_every_view_says_when_it_was_refreshed_and_what_is_failing(sample, serve):
    sample.add(200)
    sample.now += timedelta(hours=3)
    sample.refresh([Failure("GitHub answered 502", 200, "release/8.0")], only=RUNTIME)
    site = serve(sample)
    for view in (*VIEWS, "fix/acme/runtime/100"):
        assert in_order(
            words(site.text(view)),
            "Refreshed 3 hours ago",
            "acme/runtime is failing: #200, release/8.0: GitHub answered 502",
            "acme/sdk is stale (its data is 3 hours old)",
        )


def test_before_the_first_pass_every_view_says_so(make_sample, serve):
    sample = make_sample(repos=())
    sample.names = [RUNTIME]
    sample.configure()
    site = serve(sample)
    for view in VIEWS[:-1]:
        assert in_order(words(site.text(view)), "Not refreshed yet", "has not been read yet")


def test_the_matrix_has_a_linked_cell_for_each_line(month):
    rows = month.text("matrix").split("<tr>")
    (pdb,) = [row for row in rows if "portable PDBs" in row]
    assert in_order(words(pdb), "Conflict", "Merged #4291", "Blocked #4290")
    assert re.findall(r"/pull/(\d+)", pdb) == ["4188", "4291", "4290"]
    assert "· No backport was asked for" in words(rows[-1])
    assert any("Embed sources" in row and "Suggested" in row for row in rows)
    assert in_order(words(month.text("matrix?state=gap")), "line 2", "Gap has the cause Merged")


def test_the_queue_holds_what_the_meeting_needs(month):
    assert in_order(
        words(month.text("approvals")),
        "Approval queue 4",
        "#4312",
        "Customer Impact Two customers",
        "Risk Low.",
        "#4290",
        "2 files, +14",
        "It differs from #4188",
        "Only here + Write(a);",
        "Needs acme/sdk#812",
        "Testing Not answered",
        "#4105",
    )


def test_a_release_shows_what_is_in_what_missed_and_its_notes(month):
    assert in_order(
        words(month.text("releases/January 2024")),
        "acme/runtime#4060 to release/8.0 is merged",
        "In this release 1",
        "Shipped in v8.0.1",
        "Missed this release 1",
        "#4105",
        "Release notes",
        "- Fix a crash in regex compilation",
    )


def test_an_extra_release_may_have_any_name(sample, serve):
    dates = "code_complete = 2024-01-13, release_date = 2024-01-20"
    sample.configure(f'[calendar.extra]\n"OOB/1 <b>?" = {{ {dates} }}')
    site = serve(sample)
    overview = site.text()
    assert "OOB/1 <b>" not in overview
    page = site.text(re.search(r'href="\./(releases/OOB[^"]*)"', overview)[1])
    assert "Release OOB/1 <b>?" in words(page)
    assert 'href="../../style.css"' in page


@pytest.mark.parametrize("path", ["acme/runtime/4188", "ACME/Runtime/4290"])
def test_a_fix_shows_its_lines_companions_and_timeline(month, path):
    assert in_order(
        words(month.text(f"fix/{path}")),
        "acme/runtime#4188 · case 1230447",
        "Blocked 8.0",
        "Conflict 6.0",
        "8.0 needs acme/sdk#812 Read new PDBs (open)",
        "Backport requested by debug-dev",
        "7.0 Approved by rm",
        "8.0 Reminder sent",
    )


def test_a_change_without_a_fix_and_a_gap_without_a_pr_are_shown(sample, serve):
    sample.add(200, "Only for the line", sources=(), fix_titles={})
    sample.gap(None, "Pushed directly")
    moment = Moment(200, "release/8.0", "second-thoughts", NOW, "rm")
    sample.store.save(sample.states[RUNTIME], {}, moments=[moment])
    site = serve(sample)
    assert "Second thoughts by rm" in words(site.text("fix/acme/runtime/200"))
    assert in_order(words(site.text("matrix")), "Only for the line", "Pushed directly")


@pytest.mark.parametrize(
    ("query", "numbers"),
    [
        ("repo=+SDK+", {866, 871}),
        ("repo=Acme/Runtime&line=v7&state=AT+RISK", {4301}),
        ("line=release/6.0-staging&state=Conflict", {4188}),
        ("state=blocked&person=@Reviewers", {4105, 4301}),
        ("line=6.0&line=7.0&state=conflict&state=open", {4188, 4301}),
        ("person=gc-dev,+sdk-dev&state=unfinished", {4312, 866, 871}),
        ("q=dns&q=%234302", {4302}),
        ("next=reviewers", {4301}),
        ("q=dns+RETRY", {4301, 4302}),
        ("q=%234188", {4188, 4290, 4291}),
        ("q=https://github.example/acme/sdk/pull/871/files", {871}),
        ("q=case+1230447", {4290}),
        ("release=2024/1", {4020}),
        ("release=2024-01&state=missed&utm_source=mail", {4105}),
        ("q=%25'+OR+1=1", set()),
    ],
)
def test_filters_take_what_people_type(month, query, numbers):
    rows = month.get(f"api/backports?{query}").json()["backports"]
    assert {row["pr"] or row["sources"][0] for row in rows} == numbers
    assert {int(n) for n in re.findall(r"/pull/(\d+)", month.text(f"backports?{query}"))} == numbers


@pytest.mark.parametrize(
    ("path", "status", "advice"),
    [
        ("?state=late", 400, "Choose from: at-risk"),
        ("matrix?line=5", 400, "Choose from: 6.0, 7.0, 8.0"),
        ("backports?repo=acme/gone", 400, "Choose from: acme/runtime, acme/sdk"),
        ("backports?stat=open", 400, "Choose from: q, repo, line, state"),
        ("backports?release=2024-01&release=2024-02", 400, "more than once"),
        ("backports?page=-1", 400, "whole number"),
        ("backports?page=9", 404, "The last one is 1"),
        ("backports?q=" + "x" * 301, 400, "longer than 300"),
        ("api/backports?state=late", 400, '{"error":"There is no state'),
        ("releases/1999-01", 404, "Choose from: 2024-02, 2024-01"),
        ("releases/" + "9" * 400, 404, "There is no release"),
        ("fix/acme/gone/1", 404, "Choose from: acme/runtime"),
        ("fix/acme/runtime/" + "9" * 30, 404, "no fix or backport"),
        ("fix/acme/runtime/None", 404, "no fix or backport"),
        ("docs", 404, "No page has this address"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_addresses_get_advice(month, path, status, advice):
    response = month.get(path)
    assert response.status_code == status
    assert advice in words(response.text)


def test_pages_cover_every_row_once_and_keep_the_filters(sample, serve):
    sample.fill(200)
    site, path, seen = serve(sample), "backports?state=unfinished", []
    while path:
        page = site.text(path)
        seen += re.findall(r">(acme/\w+#\d+)</a>", page)
        following = re.search(r'rel="next" href="\./([^"]*)"', page)
        path = following and html.unescape(following[1])
    assert len(seen) == len(set(seen)) == 120


def test_more_backports_take_no_more_queries(sample, serve):
    site, statements = serve(sample), []
    event.listen(sample.store.engine, "before_cursor_execute", lambda *a: statements.append(a[2]))

    def queries(count):
        sample.fill(count)
        statements.clear()
        for view in (*VIEWS, "fix/acme/runtime/1", "?q=component", "backports.csv"):
            site.text(view)
        return len(statements)

    assert queries(500) == queries(5000) > 0


def test_a_moved_deadline_keeps_its_event(sample, serve):
    def events():
        feed = Calendar.from_ical(serve(sample).text("calendar.ics"))
        found = {event.uid: event for event in feed.events}
        assert len(found) == len(feed.events)
        return found

    uid, before = "code-complete/2024-02@servicing-bot", events()
    assert before[uid].start.isoformat() == "2024-01-16T00:00:00+00:00"
    assert (
        before[uid]["summary"] == "Code complete: 2024-02 (6.0, 7.0, 8.0) in acme/runtime, acme/sdk"
    )
    assert str(before["release/2024-02@servicing-bot"].start) == "2024-02-13"

    sample.configure('[calendar.overrides]\n"2024-02" = { code_complete = 2024-01-16T16:00:00 }')
    after = events()
    assert after.keys() == before.keys()
    assert after[uid].start - before[uid].start == timedelta(days=1)

    sample.configure('[repos.calendar.overrides]\n"2024-02" = { code_complete = 2024-01-17 }')
    assert len(events().keys() - before.keys()) == 2  # the one repository that differs


def test_metrics_come_from_the_store(sample, serve):
    sample.add(200)
    sample.refresh([Failure("no answer")], only=SDK)
    families = text_string_to_metric_families(serve(sample).text("metrics"))
    values = {(s.name, *sorted(s.labels.values())): s.value for f in families for s in f.samples}
    assert values["servicing_backports", "8.0", RUNTIME, "open"] == 1
    assert values["servicing_at_risk", "8.0", RUNTIME] == 1
    assert values["servicing_at_risk", "7.0", RUNTIME] == 0
    assert (values["servicing_failures", RUNTIME], values["servicing_failures", SDK]) == (0, 1)
    assert values["servicing_refreshed_timestamp_seconds", SDK] == NOW.timestamp() - 60


def test_templates_can_be_replaced_and_a_broken_one_spoils_only_its_page(sample, serve, caplog):
    folder = sample.file.parent / "ours/page"
    folder.mkdir(parents=True)
    (folder / "overview.html").write_text("{{ attention[0].title }} {{ parts.plural(2, '<i>') }}")
    (folder / "matrix.html").write_text("{{ board.__class__.__mro__ }}")
    sample.configure(top='templates = "ours"')
    sample.add(200, "<b>")
    site = serve(sample)
    assert site.text() == "&lt;b&gt; 2 &lt;i&gt;s"
    assert site.get("matrix").status_code == 500
    assert "matrix.html, line 1" in caplog.text
