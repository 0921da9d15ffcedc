"""What `doctor` says of rulesets."""

import pytest

from bot.adopt.protection import Route, judge
from bot.config.schema import Config, Repo
from bot.model.protection import METHODS, Pattern, Protection
from bot.report.wording import ReportWording
from bot.sandbox.people import rule
from tests.world import STAGING_8, with_key

NONE, SIGNED = Protection(), Protection(("required_signatures",))
LINEAR = Protection(("required_linear_history",))


def named(*pattern):
    return Protection(name_patterns=(Pattern(*pattern),))


@pytest.mark.parametrize(
    ("own", "target", "method", "level", "words"),
    [
        (NONE, Protection(("deletion", "non_fast_forward", "creation")), "squash", None, ""),
        (Protection(("creation",)), NONE, None, "fault", "Exclude `backport/**/*`"),
        (Protection(("update",)), NONE, None, "fault", "cannot update"),
        (Protection(("non_fast_forward",)), NONE, None, "fault", "non_fast_forward"),
        (Protection(("deletion",)), NONE, None, "warning", "will stay"),
        (named("starts_with", "backport/"), NONE, None, None, ""),
        (named("ends_with", "8x0", True), NONE, None, None, ""),
        (named("contains", "pr-", True), NONE, None, "fault", "must not contain `pr-`"),
        (named("regex", "^(fix|feature)/"), NONE, None, "fault", "must match"),
        (named("regex", "("), NONE, None, "unchecked", "must match"),
        (NONE, Protection(message_patterns=(Pattern("regex", "A"),)), None, "warning", "`A`"),
        (NONE, Protection(("merge_queue",), methods=()), "merge", "warning", "`merge_group`"),
        (NONE, SIGNED, "squash", None, ""),
        (NONE, SIGNED, "rebase", "fault", "which a rebase loses"),
        (NONE, Protection(methods=("merge",)), "squash", "fault", 'to "merge".'),
        (NONE, LINEAR | SIGNED, "merge", "fault", 'to "squash".'),
        (NONE, Protection(("update",)), "merge", "fault", "the bot never does"),
    ],
)
def test_each_rule_is_named_with_its_fix(own, target, method, level, words):
    repo = Repo(name="a/b", auto_merge=method)
    found = list(judge(repo, Route("backport/pr-1-to-8.0", "8.0", own, target), METHODS))
    assert [each.level for each in found] == [level] * bool(level)
    assert words in ReportWording(Config()).render("adopt/doctor.txt", heading="", findings=found)


def test_it_reads_the_rules_and_tries_the_key(fresh, cli):
    def doctor():
        return cli("doctor", "--config", fresh.config_file, **fresh.environ)

    gate = rule(
        "required_status_checks", required_status_checks=[{"context": "servicing/approval"}]
    )
    fresh.admin.add_ruleset("required_signatures", gate, include=STAGING_8)
    fresh.admin.add_ruleset("required_linear_history", include="release/8.0")
    fresh.admin.add_ruleset("creation", include="promote/release/9.0/*")
    done = doctor()
    creation, signatures = done.lines("FAULT")
    assert "`promote/**/*`" in creation and f"{STAGING_8} need signatures" in signatures
    assert f"{STAGING_8} requires servicing/approval" in done.text
    assert "release/8.0 takes no merge commit" in done.text
    fresh.environ["GITHUB_SIGNING_KEY_FILE"] = str(fresh.dev.add_signing_key())
    assert "GitHub does not know the key" in doctor().text
    with_key(fresh)
    assert doctor().lines("FAULT") == [creation] and fresh.writes()[1:] == []
