"""What the digest says."""

from datetime import timedelta

import pytest
from markdown_it import MarkdownIt

from bot.base.containment import Failure
from bot.report.board import load_board
from bot.report.changes import snapshot
from bot.report.digest import Letter, compose, digest_text
from bot.report.wording import ReportWording
from tests.report.sample import HOSTILE, SDK, todo


def board(sample):
    return load_board(sample.store, sample.config, sample.now)


def text(sample):
    return digest_text(sample.store, sample.config, sample.now)


def letter(sample, last=None):
    return Letter(compose(board(sample), last), sample.config, ReportWording(sample.config))


def test_it_has_each_section_with_the_most_urgent_first(sample):
    subject, deadline, *sections = text(sample.month()).split("\n\n")
    assert subject == "6.0, 7.0, 8.0: code complete in 3 days, 6 at risk, 1 release blocker"
    assert "Monday 15 January 2024, 16:00 PST (in 3 days; computed)" in deadline
    assert [section.splitlines()[0] for section in sections] == [
        "Release blockers (1)",
        "Conflicts (1)",
        "Also at risk, by who must act (4)",
        "Ready to merge (2)",
        "Awaiting approval (4)",
        "New suggestions (1)",
        "New gaps (2)",
        "Changes since Thu 11 Jan, 09:30 PST (1)",
    ]
    groups = [line for line in sections[2].splitlines() if line.endswith(":")]
    assert groups == [" approvers:", " trace-dev:", " reviewers:"]


def test_the_subject_carries_the_news(sample):
    assert letter(sample).subject == "6.0, 7.0, 8.0: code complete in 3 days, nothing at risk"
    assert text(sample).endswith("Nothing needs attention.")
    sample.add(200, state="ready", version="7.0")
    assert letter(sample).subject == "7.0: code complete in 3 days, 1 ready to merge"
    sample.add(201)
    sample.set_time("2024-01-14T23:00-08:00")
    assert letter(sample).subject == "8.0: code complete tomorrow, 1 at risk"
    sample.refresh([Failure("no answer")], only=SDK)
    assert letter(sample).subject.endswith("1 at risk; 1 repository needs a look")
    assert "! acme/sdk is failing: no answer" in text(sample)


def test_without_a_calendar_it_speaks_of_no_deadline(sample):
    sample.configure(calendar="")
    sample.add(200)
    assert letter(sample).subject == "8.0: 1 blocked"
    assert "Blocked, by who must act (1)" in text(sample)


def test_it_stays_short_and_still_counts_everything(make_sample):
    sample = make_sample(repos=[f"acme/repo-{n}" for n in range(20)])
    sample.fill(500)
    assert "250 at risk" in letter(sample).subject
    assert "Ready to merge (50)" in text(sample)
    assert text(sample).count("/pull/") <= 5 * sample.config.digest.rows


@pytest.mark.parametrize("limit", [1, 40, 400, 1500])
def test_it_fits_any_limit(sample, limit):
    body = letter(sample.month()).body("chat.txt", lambda text: len(text) <= limit)
    assert 0 < len(body) <= limit
    assert ("New gaps: 2" in body) == (limit >= 400)  # rows go before sections do


def test_changes_are_told_once_whatever_their_dates(sample):
    sample.add(200, state="merged")
    sample.add(201)
    sample.add(202, approval="approved")
    sample.add(203)
    sample.add(204)
    sample.add(205)
    sample.add(None, fix=106, state="conflict")
    sample.add(None, fix=107, state="suggested")
    sample.gap(50, "An old gap")
    last = snapshot(board(sample))
    sample.now += timedelta(minutes=5)
    sample.add(200, state="shipped")
    sample.add(201, approval="approved")
    sample.add(202, approval="withdrawn")
    sample.add(203, missed=("2024-01",))
    sample.add(204, state="dropped")
    sample.add(205, state="merged")
    sample.remove(106)
    sample.add(206, since=sample.now)  # the conflict got its PR, which is no new backport
    sample.add(208, since=sample.now)
    sample.add(None, fix=109, state="suggested")
    sample.gap(51, "A new gap")

    digest = compose(board(sample), last)
    assert {kind: [e.backport.pr for e in found] for kind, found in digest.changes.items()} == {
        "shipped": [200],
        "approved": [201],
        "withdrawn": [202],
        "missed": [203],
        "dropped": [204],
        "merged": [205],
        "new": [208],
    }
    assert [entry.fix for entry in digest.suggestions] == [109]
    assert [gap.fix for _, gap in digest.gaps] == [51]
    following = compose(board(sample), snapshot(board(sample)))
    assert (following.changes, following.suggestions, following.gaps) == ({}, [], [])


@pytest.fixture
def attacked(sample):
    sample.add(200, HOSTILE, blockers=(todo("author", f"`` ` `` {HOSTILE}"),))
    sample.gap(50, HOSTILE, because=HOSTILE)
    sample.refresh([Failure(HOSTILE)], only=SDK)
    return letter(sample)


def test_in_markdown_titles_link_to_and_mention_nobody(attacked):
    blocks = MarkdownIt("commonmark").parse(attacked.body("issue.md"))
    tokens = [token for block in blocks for token in [block, *(block.children or ())]]
    assert not {"html_block", "html_inline", "image", "em_open"} & {token.type for token in tokens}
    links = [token.attrs["href"] for token in tokens if token.type == "link_open"]
    assert links
    assert all(link.startswith("https://github.example/") for link in links)
    shown = "".join(token.content for token in tokens if token.type == "text")
    assert "<script>alert(1)</script>" in shown
    for live in ("@everyone", "@author", "#77", "http://evil"):
        assert live not in shown


def test_in_html_and_plain_text_titles_are_inert(attacked):
    html = attacked.body("mail.html")
    assert "&lt;script&gt;" in html
    assert "<script" not in html
    assert "<img" not in html
    assert not {"\r", "\u202e"} & set(attacked.body("plain.txt"))
