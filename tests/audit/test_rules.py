from datetime import UTC, datetime, timedelta

import pytest

from bot.audit.branches import Branch, discovered
from bot.audit.candidates import symptom
from bot.audit.housekeeping import is_housekeeping, recurring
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
        ["core/1.9", "core/1.49"],
        ["develop/v9.x", "develop/v25.x"],
        ["2019.3/staging", "2019.10/staging"],
        ["k8s/line-1.9/main", "k8s/line-1.10/main"],
        ["my-long-product-name-2.9", "my-long-product-name-2.10"],
        ["jdk8", "jdk17"],
        ["sdk/2023", "sdk/2024"],
        ["stable/wallaby", "stable/xena"],
        ["cloud/1.8", "core/1.8", "cloud/1.9", "core/1.9"],
        ["core/1.49"],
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


@pytest.mark.parametrize(
    "series",
    [
        "dependabot/pip/mypy-2.{}",
        "renovate/node-2{}.x",
        "feature/2.{}",
        "alice/123{}",
        "alice-patch-{}",
        "pr/{}",
        "nightly/2024-01-0{}",
        "backport/12-to-8.{}",
    ],
)
def test_a_series_of_topics_is_no_scheme(series):
    assert targets(choose({series.format(n): 1 for n in (3, 4, 5)})) == []


@pytest.mark.parametrize(
    ("lines", "others"),
    [
        (["1.0", "2.0"], ["roller/1.0", "roller/2.0", "roller/3.0"]),
        (["core/1.7", "core/1.8", "core/1.9"], ["release/0.1", "alice/1.9"]),
        (["core/1.8", "core/1.9"], ["try3", "try4", "try5"]),
        (["widget-6.2.x", "widget-6.3.x"], ["release/6.2.8", "release/6.3.0"]),
        (["v8.x", "v9.x"], ["v9.0.0-release"]),
        (["REL_8_STABLE", "REL_9_STABLE"], ["REL_8_CI", "REL_9_CI"]),
    ],
)
def test_the_most_telling_scheme_wins(lines, others):
    assert targets(choose(dict.fromkeys([*others, *lines], 1))) == lines


@pytest.mark.parametrize(
    ("shipping", "staging"),
    [("{}/release", "{}/staging"), ("core/{}", "core/{}-staging"), ("release/{}", "staging/{}")],
)
def test_staging_is_paired_wherever_the_word_stands(shipping, staging):
    pairs = [(v, shipping.format(v), staging.format(v)) for v in ("2019.3", "2020.1")]
    choice = choose({name: 1 for _, *names in pairs for name in names})
    assert [(ln.version, ln.branch, ln.staging) for ln, _ in choice.lines] == pairs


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


@pytest.mark.parametrize("idle", [1, 220])
def test_a_stray_plain_branch_does_not_hide_the_live_lines(idle):
    lines = ["vs17.8", "vs17.11", "vs17.12", "vs17.14"]
    strays = {"servicing/18.3": idle, "release/2.0": 3000}
    assert targets(choose(dict.fromkeys(lines, 1) | strays, days=365)) == lines


def test_an_early_since_does_not_change_the_scheme():
    idle = {"vs17.12": 1, "vs17.14": 1, "release/1.0": 300, "release/2.0": 200}
    assert targets(choose(idle, days=365)) == ["vs17.12", "vs17.14"]


@pytest.mark.parametrize(
    "subject",
    [
        "LEGO: Pull request from lego/hb_5df43909 to main (#21)",
        "Update translations from Transifex",
        "Translated using Weblate (German)",
        "Merge maintenance into main following 4.0.5 release (#10)",
    ],
)
def test_translations_and_merges_back_are_housekeeping(subject):
    assert is_housekeeping(subject, ["a.json"])


@pytest.mark.parametrize(
    ("subject", "path", "recurs"),
    [
        ("Sync schema 1.{} (#1{})", "schema.json", True),
        ("Sync schema 1.{} (#1{})", "{}.json", False),
        ("Fix issue {} (#1{})", "a.c", False),
        ("Merge commit from fork", "a.c", False),
    ],
)
def test_what_recurs(subject, path, recurs):
    changes = {str(n): (subject.format(n, n), [path.format(n)]) for n in range(3)}
    assert recurring(changes) == (set(changes) if recurs else set())


@pytest.mark.parametrize(
    ("subject", "path", "word"),
    [
        ("Fix crash on exit", "a.c", "crash"),
        ("net: avoid a use-after-free", "a.c", "use-after-free"),
        ("Don't panic on empty input", "a.go", "panic"),
        ("Add a crash reporter", "a.c", None),
        ("Fix a hang in a flaky test", "a.c", None),
        ("Fix crash on exit", "docs/a.rst", None),
    ],
)
def test_symptom(subject, path, word):
    assert symptom(subject, [path]) == word
