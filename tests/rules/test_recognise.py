from datetime import UTC, datetime

import pytest

from bot.model.pull import Pull
from bot.rules.recognise import is_housekeeping

B, SHA = "release/8.0-staging", "0123456789abcdef" * 2 + "01234567"


def pull(title="Fix", body="", head="topic"):
    now = datetime.now(UTC)
    return Pull(99, title, body, "", "author", "open", B, SHA, head, None, now, now)


@pytest.mark.parametrize(
    "title",
    [
        f"[{B}] Update dependencies from acme/sdk",
        "[release/10.0] Source code updates from acme/all",
        "Update Branding to 8.0.2",
        "[8.0] Bump branding to 8.0.2",
        "[automated] Merge branch 'release/8.0' => 'release/8.0-staging'",
        "[manual] Merge release/8.0-staging into release/8.0",
        "Merging internal commits for release/8.0",
        'Revert "[release/8.0] Update dependencies from acme/sdk"',
    ],
)
def test_housekeeping_is_known_by_its_title_unless_its_branch_names_a_fix(title):
    assert is_housekeeping(pull(title))
    assert not is_housekeeping(pull(title, head=f"backport/pr-12-to-{B}"))


@pytest.mark.parametrize("title", [f"Merge #12 into {B}", "Fix (backport #12)", "Update the docs"])
def test_other_titles_are_not(title):
    assert not is_housekeeping(pull(title))
