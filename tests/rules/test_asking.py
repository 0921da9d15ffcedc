"""/backport: who may ask, in which words, and what they hear back."""

import pytest

from tests.rules import builders as a
from tests.world import STAGING_8, STAGING_9

BOTH = [STAGING_8, STAGING_9]
ALIAS = 'aliases = ["@jenkins port"]'
LABELS = 'labels.request = "backport-{version}"'
STYLES = 'labels.request = ["backport-{version}", "target/{branch}"]'
TWICE = ["author: +backport-9.0", f"author: +target/{STAGING_9}"]
OWN_LABEL = f'lines = [{{version = "8.0", branch = "{STAGING_8}", label = "to-8"}}]'
SEVERAL = """lines = [
    {version = "8.0", branch = "release/8.0"},
    {version = "8.0", branch = "release/8.0-staging"},
    {version = "8.1", branch = "release/9.0"}]"""
AGEING = """lines = [
    {version = "7.0", branch = "release/8.0", end_of_support = 2023-12-01},
    {version = "8.0", branch = "release/8.0-staging", security_only = true},
    {version = "9.0", branch = "release/9.0-staging"}]"""


def after(*steps, settings="", **fields):
    return a.decided(a.fix(*a.events(*steps)), within=a.scene(settings, **fields))


@pytest.mark.parametrize(
    ("settings", "steps", "asked"),
    [
        ("", ["author: /backport release/8.0-staging"], [STAGING_8]),
        ("", ["author: /Backport  TO  `8.0`.\r\n"], [STAGING_8]),
        ("", ["author: /backport to 8, 9.0 and 8.0"], BOTH),
        ("", ["author: Thanks!\r\n/backport to 8.0\r\n/backport to 9"], BOTH),
        ("", ["author: /backport all"], BOTH),
        ("", ["author: /sudo backport 9.0\n@bot backport to 8.0"], BOTH),
        (ALIAS, ["author: /sudo backport 9.0\n@jenkins port to 8.0"], [STAGING_8]),
        (SEVERAL, ["author: /backport 8.0"], ["release/8.0", STAGING_8]),
        (AGEING, ["author: /backport all"], [STAGING_9]),
        (LABELS, ["author: +Backport-8.0", "author: +backport-9.0", "author: +area-pdb"], BOTH),
        (LABELS, ["author: +backport-9.0", "author: -backport-9.0"], []),
        (STYLES, ["author: +backport-8.0", f"author: +target/{STAGING_9}"], BOTH),
        (STYLES, [*TWICE, "author: -backport-9.0"], [STAGING_9]),
        (STYLES, [*TWICE, "author: -backport-9.0", f"author: -target/{STAGING_9}"], []),
        ("", ["author: > /backport 8.0", "author: ```\n/backport 8.0\n```"], []),
        ("", ["author: Try /backport 8.0", "author: /azp run"], []),
        ("", ["bot: /backport to 8.0", "helper[bot]: /backport to 8.0"], []),
    ],
)
def test_each_way_of_asking_and_what_only_looks_like_one(settings, steps, asked):
    decided = after(*steps, settings=settings)
    assert (decided.asked, decided.replies()) == (asked, [])


@pytest.mark.parametrize(
    ("settings", "step", "says"),
    [
        ("", "author: /backport", ["needs a target", *BOTH]),
        ("", "author: /backport to release/7.0", ["`release/7.0` is not a line", STAGING_8]),
        ("", "author: /backport all except 8.0", ["do not understand `except`"]),
        ("", "author: /backport 8.0 with everything", ["After `with`"]),
        ("", "author: /backport cancel", ["needs a target"]),
        ("", "author: /backport help", ["/backport cancel TARGET", STAGING_9]),
        ("", "author: /servicing bless", ["I do not know `/servicing bless`", "`approve`"]),
        ("", "author: " + "\n".join(f"/backport {n}.0" for n in range(21)), ["20 commands"]),
        ("", "author: /backprot to 8.0", ["Did you mean `/backport to 8.0`?"]),
        ("", "triager: /backport to 8.0", ["write permission"]),
        ("", "visitor: /backport to 8.0\n/backport to 9.0", ["write permission"]),
        (OWN_LABEL, "triager: +to-8", ["write permission"]),
        (SEVERAL, "author: /backport 8", ["`8` could mean"]),
        (AGEING, "author: /backport 7.0", ["left support on 2023-12-01"]),
    ],
)
def test_a_refusal_is_one_reply_that_names_the_cause(settings, step, says):
    decided = after(step, settings=settings)
    (reply,) = decided.replies()
    assert reply.startswith(f"@{step.partition(':')[0]}")
    assert ([words for words in says if words not in reply], decided.asked) == ([], [])


def test_a_command_on_a_backport_applies_to_its_fix():
    assert a.backport_after("author: /backport to 9.0").asked == [STAGING_9]


@pytest.mark.parametrize(
    ("writer", "asked", "replies"), [("author", [STAGING_8], []), ("rm", [], ["`author` edited"])]
)
def test_correcting_your_own_command_works_but_editing_anothers_does_not(writer, asked, replies):
    edited = a.comment(writer, "/backport 8.0", editor="author", edited_at=a.NOW)
    decided = a.decided(a.fix(edited))
    assert decided.asked == asked
    assert all(words in reply for words, reply in zip(replies, decided.replies(), strict=True))
