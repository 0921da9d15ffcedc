from datetime import UTC, datetime

import pytest

from bot.model.pull import Pull
from bot.rules.recognise import Citation, cited, is_housekeeping

B, SHA = "release/8.0-staging", "0123456789abcdef" * 2 + "01234567"


def pull(title="Fix", body="", head="topic"):
    now = datetime.now(UTC)
    return Pull(99, title, body, "", "author", "open", B, SHA, head, None, now, now)


@pytest.mark.parametrize(
    ("made", "numbers"),
    [
        (pull(head=f"backport/pr-12-to-{B}-2"), (12,)),
        (pull(head="backport/pr-12-to-release/8.0"), (12,)),
        (pull(head=f"backport-12-to-{B}"), (12,)),
        (pull(head=f"backport/{B}/pr-12_pr-13"), (12, 13)),
        (pull(head=f"cherry-pick-12-to-{B}"), (12,)),
        (pull(head=f"mergify/bp/{B}/pr-12", body="Backport of #3, copied"), (12,)),
        (pull(head=f"patchback/backports/{B}/{SHA}/pr-12"), (12,)),
        (pull(body=f"# Description\r\nBackport of #12 to `{B}`."), (12,)),
        (
            pull(body="Backport of #12, #13 and https://github.com/acme/runtime/pull/14"),
            (12, 13, 14),
        ),
        (pull(body="Manual backport of #12. Fixes #7."), (12,)),
        (pull(body="Analog of [#12](https://github.com/acme/runtime/pull/12)"), (12,)),
        (pull(body="Backport Acme/Runtime#12"), (12,)),
        (pull(body="Backport of:\n- #12\n- #13"), (12, 13)),
        (pull(body="This is an automated cherry-pick of #12"), (12,)),
        (pull(body="Backport of #3\n<hr>An automatic backport of pull request #12 done."), (12,)),
        (
            pull(
                body="This will backport these commits:\n - [Fix (#12)](https://github.com/acme/runtime/pull/12)"
            ),
            (12,),
        ),
        (pull("Fix (backport #12)"), (12,)),
        (pull("Fix (bp #12)"), (12,)),
        (pull("[3.12] gh-7: Fix (GH-12)"), (12,)),
        (pull(f"[PR #12/0123abcd backport][{B}] Fix"), (12,)),
        (pull(f"Merge #12 into {B}"), (12,)),
        (pull(body="Backport of #99"), ()),
        (pull(body="Backport of other/repo#12"), ()),
        (pull(body="> Backport of #12\n\nFixes #7, and supports #8."), ()),
        (pull(body="This is not a backport of #12."), ()),
        (pull(body="Tidy up, so that we can backport #12 next week."), ()),
        (pull(f'Revert "[{B}] Fix (#12)"'), ()),
    ],
)
def test_the_fix_is_found_in_each_tools_form(made, numbers):
    assert cited(made, "acme/runtime") == Citation(numbers)
    assert not is_housekeeping(made)


@pytest.mark.parametrize(
    "made",
    [
        pull(head=f"backport-{SHA[:7]}-{B}"),
        pull(head=f"backport/{B}/commit-{SHA[:8]}"),
        pull(head=f"backport-dev-{SHA[:8]}-{B}"),
        pull(f"Backport {SHA}"),
        pull(body=f"(cherry picked from commit {SHA})"),
    ],
)
def test_some_tools_name_only_a_commit(made):
    (commit,) = cited(made, "acme/runtime").commits
    assert SHA.startswith(commit)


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
def test_housekeeping_carries_no_fix(title):
    made = pull(title, "Includes a backport of #12")
    assert is_housekeeping(made)
    assert cited(made, "acme/runtime") == Citation()
