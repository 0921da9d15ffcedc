from datetime import UTC, datetime, timedelta

import pytest

from bot.audit.branches import Branch, discovered
from bot.audit.housekeeping import is_housekeeping
from bot.audit.names import release_name
from bot.audit.since import read_since
from bot.base.errors import ServicingError

NOW = datetime(2024, 6, 15, 12, tzinfo=UTC)


def choose(days_idle, days=90):
    branches = {n: Branch(n, n, "", NOW - timedelta(days=idle)) for n, idle in days_idle.items()}
    return discovered(branches, NOW - timedelta(days=days), NOW)


def targets(choice):
    return [line.target for line, _ in choice.lines]


@pytest.mark.parametrize(
    "ordered",
    [
        ["release/9.0", "release/10.0"],
        ["release/9.0.1xx", "release/9.0.3xx", "release/10.0.1xx"],
        ["8.3.x", "8.10.x"],
        ["3.9", "3.10"],
        ["d16-9", "d16-10", "d17-0"],
        ["unity-2019.3-mbe", "unity-2020.1-mbe"],
        ["rel_1_4", "rel_2_0"],
        ["REL_9_6_STABLE", "REL_16_STABLE"],
        ["7-2-stable", "8-0-stable"],
        ["release-branch.go1.9", "release-branch.go1.22"],
        ["maintenance/3.3.x", "maintenance/4.0.x"],
        ["v9.x", "v20.x"],
    ],
)
def test_lines_are_ordered_by_version(ordered):
    assert targets(choose(dict.fromkeys(["feature", *ordered[::-1]], 1))) == ordered


@pytest.mark.parametrize(
    "name",
    [
        "main",
        "fix-7213",
        "1234-crash",
        "1234",
        "3.9-faster",
        "bump-1.2",
        "dependabot/pip/mypy-2.3.1",
        "backport-12-to-8.3.x",
        "merge/release/8.0-to-main",
        "release-test/8.0",
        "backup-2023-01-24",
    ],
)
def test_topic_branches_are_no_lines(name):
    assert release_name(name) is None


def test_branches_left_out_have_their_reason():
    left_out = {
        "release/9.0-preview3": "preview",
        "release/8.0-hotfix": "offshoot",
        "release/8.0.1": "offshoot",
        "xcode16.3": "other-scheme",
    }
    choice = choose({"release/8.0": 5, "release/7.0": 300} | dict.fromkeys(left_out, 1))
    assert targets(choice) == ["release/8.0"]
    assert choice.left_out == left_out | {"release/7.0": "quiet"}


def test_offshoot_that_outlives_its_parent_is_the_line():
    assert targets(choose({"release/8.0": 400, "release/8.0-lts": 1})) == ["release/8.0-lts"]


def test_staging_is_the_target_until_it_is_abandoned():
    idle = {"release/8.0": 1, "release/8.0-staging": 200, "release/9.0": 20}
    assert targets(choose(idle | {"release/9.0-staging": 1})) == [
        "release/8.0",
        "release/9.0-staging",
    ]


def test_newest_line_is_kept_when_all_are_quiet():
    ((line, _),) = choose({"1.0": 900, "2.0": 400}).lines
    assert (line.branch, line.end_of_support) == ("2.0", None)


def test_abandoned_line_ends_at_its_last_commit():
    choice = choose({"1.0": 10, "2.0": 200, "3.0": 1}, days=365)
    ends = [line.end_of_support for line, _ in choice.lines]
    assert ends == [None, (NOW - timedelta(days=200)).date(), None]


def test_only_the_newest_of_many_lines_are_taken():
    choice = choose({f"1.{minor}": 1 for minor in range(7)})
    assert choice.left_out == {"1.0": "too-many"}


@pytest.mark.parametrize(
    ("subject", "expected"),
    [
        ("[main] Update dependencies from acme/sdk (#1)", True),
        ("build(deps): Bump anyio in /testing", True),
        ("Bump actions/cache from 3 to 4", True),
        ("Update Acme.Client to 7.0.0 (#2)", True),
        ("Update branding to 9.0.1", True),
        ('Revert "Update branding to 9.0.1"', True),
        ("Prepare release version 8.3.1", True),
        ("Merge branch 'release/8.0' => 'main'", True),
        ("Merge branch 'release/8.0'", True),
        ("Merge pull request #3 from acme/merge/release/8.0-to-main", True),
        ("Merge branch 'fix-crash' into 'main'", False),
        ("Merge adjacent ranges into one", False),
        ("Bump the buffer size to fix a crash", False),
        ("Update the parser to accept 1.5 as a number", False),
        ("Release the lock on failure", False),
    ],
)
def test_housekeeping_by_subject(subject, expected):
    assert is_housekeeping(subject, ["src/code.c"]) is expected


def test_housekeeping_by_paths_needs_all_of_them():
    assert is_housekeeping("Fix the build", [".github/workflows/ci.yml"])
    assert not is_housekeeping("Fix the build", [".github/workflows/ci.yml", "src/code.c"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("90 days", "2024-03-17T12:00"),
        ("2w", "2024-06-01T12:00"),
        ("3.months.ago", "2024-03-15T12:00"),
        ("a year ago", "2023-06-15T12:00"),
        ("Last Month", "2024-05-15T12:00"),
        ("yesterday", "2024-06-14T00:00"),
        ("2024-01-16", "2024-01-16T00:00"),
        ("2024-01-16T10:00+02:00", "2024-01-16T08:00"),
        ("16 Jan 2024", "2024-01-16T00:00"),
        ("1/16/2024", "2024-01-16T00:00"),
        ("March 2023", "2023-03-01T00:00"),
        ("2023-03", "2023-03-01T00:00"),
        ("2023", "2023-01-01T00:00"),
        ("3 October", "2023-10-03T00:00"),
        ("100 years", "1970-01-01T00:00"),
    ],
)
def test_since(text, expected):
    assert read_since(text, NOW) == datetime.fromisoformat(f"{expected}Z")


@pytest.mark.parametrize(
    "text", ["", "soon", "90", "03/04/2024", "2025", "999999 years", "-5 days"]
)
def test_unclear_or_future_since_is_refused(text):
    with pytest.raises(ServicingError, match="--since"):
        read_since(text, NOW)
