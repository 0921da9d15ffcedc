"""What `init` makes of a project's tags and labels."""

import random

import pytest

from bot.adopt.labels import asks_for, styles_of
from bot.adopt.tags import with_tags
from bot.config.schema import Line
from bot.rules.lines import release_tags


def matched(line, names):
    return set(release_tags(line, dict.fromkeys(names, "")))


@pytest.mark.parametrize(
    ("version", "releases", "others", "later"),
    [
        ("18.x", "llvmorg-18.1.2", "llvmorg-18.1.0-rc1 llvmorg-18-init", "llvmorg-18.2.0"),
        ("16", "REL_16_0 REL_16_1", "REL_16_BETA1 REL_16_RC1 REL_15_0", "REL_16_10"),
        ("28.x.y", "v28.0.0 v28.1.0", "v28.0.0-nightly.20230816 v28.0.0-beta.1", "v28.2.1"),
        ("4.2.x", "4.2 4.2.1", "4.2a1 4.2rc1 4.20", "4.2.2"),
        ("1.22", "go1.22.0 go1.22.1", "go1.22rc1 go1.2.2", "go1.22.2"),
        ("3.5", "v3.5.0 v3.5.1", "api/v3.5.0 api/v3.5.1 client/v3.5.1", "v3.5.2"),
        ("9.x", "v9.0.4", "v9.0.4-testnet v9.0.5-testnet", "v9.1.0"),
        ("4.1", "netty-4.1.9.Final", "netty-4.1.0.CR1 netty-4.1.0.Beta2", "netty-4.1.10.Final"),
        ("1.1.1", "SSL_1_1_1 SSL_1_1_1a", "SSL_1_1_1-pre9 SSL_1_1_0h", "SSL_1_1_1w"),
        ("17", "jdk-17.0.1+12", "jdk-11.0.1+13", "jdk-17.0.2+8"),
        ("2.1", "log4j-2.1.0 log4j-2.1.1 rel/2.1.2", "rel/2.2.0", "rel/2.1.3"),
        ("24.04", "os-24.04.1", "os-24.10.0", "os-24.04.2"),
        ("2019.3", "v7.1.8 v7.3.1", "", "v7.4.0"),
        ("wallaby", "23.0.0 23.1.0", "23.0.0.0rc1", "23.2.1"),
    ],
)  # fmt: skip
def test_a_line_gets_its_releases_and_no_other_tag(version, releases, others, later):
    names = {*releases.split(), *others.split()}
    (line,) = with_tags([Line(version=version, branch="b")], names, {"b": names}, "main")
    assert matched(line, {*names, later}) == {*releases.split(), later}


def test_the_default_is_not_written_down():
    lines = [Line(version=version, branch=version) for version in ("8.0", "9.0.1xx", "10.0")]
    names = {"v8.0.0", "v8.0.0-rc.1", "v9.0.100"}
    assert with_tags(lines, names, {"8.0": names}, "main") == lines


def test_a_line_with_no_release_follows_the_others():
    lines = [Line(version=version, branch=version) for version in ("1.4", "2.0")]
    names = {"rel_1_4_0", "rel_2_0_0b1"}
    _, new = with_tags(lines, names, {"1.4": {"rel_1_4_0"}, "2.0": names}, "main")
    assert matched(new, {*names, "rel_2_0_0"}) == {"rel_2_0_0"}


def test_tags_on_the_branch_outrank_those_that_only_share_its_number():
    names = {"chart-1.4.0", "chart-1.4.1", "server-1.4.0"}
    (line,) = with_tags([Line(version="1.4", branch="b")], names, {"b": {"server-1.4.0"}}, "main")
    assert matched(line, names) == {"server-1.4.0"}


def test_unrelated_numbers_are_shared_out_by_branch():
    lines = [Line(version=version, branch=version) for version in ("2019.3", "2020.1")]
    held = {"main": {"v6.0.0"}, "2019.3": {"v6.0.0", "v7.1.0", "v7.2.0"}}
    held["2020.1"] = {"v6.0.0", "v7.1.0", "v8.0.0", "v8.1.0"}
    names = set().union(*held.values())
    found = [matched(line, names) for line in with_tags(lines, names, held, "main")]
    assert found == [{"v7.1.0", "v7.2.0"}, {"v8.0.0", "v8.1.0"}]


def test_any_consistent_style_is_learnt():
    draw = random.Random(0)
    for _ in range(200):
        prefix = draw.choice(["", "v", "V_", "k8s-", "release/", "my.lib-v", "x264/r"])
        joint, suffix = draw.choice("._-"), draw.choice(["", "", ".RELEASE", "-ga"])
        major, minor = draw.randrange(1, 30), draw.randrange(12)
        numbers = [(major, m, patch) for m in (minor, minor * 10 + 1) for patch in (0, 1, 10)]
        names = [prefix + joint.join(map(str, each)) + suffix for each in numbers]
        known = {names[0], *names[3:], names[0].removesuffix(suffix) + "-rc1"}
        line = Line(version=f"{major}.{minor}", branch="b")
        (line,) = with_tags([line], known, {"b": known}, "main")
        assert matched(line, {*known, *names}) == set(names[:3]), line


LINE = Line(version="8.1", branch="release/8.1")


@pytest.mark.parametrize(
    ("label", "style"),
    [
        ("backport-8.1", "backport-{version}"),
        ("Needs Backport to 8.1", "Needs Backport to {version}"),
        ("target/release/8.1", "target/{branch}"),
        ("cherry-pick/v8.1.x", "cherry-pick/v{version}.x"),
        ("🍒 backport: 8.1", "🍒 backport: {version}"),
    ],
)
def test_labels_that_ask(label, style):
    assert styles_of([label], [LINE]) == [style]


@pytest.mark.parametrize(
    "label",
    [
        *("8.1", "v8.1", "release/8.1", "affects-8.1", "backport", "backport-8.10"),
        *("backport-18.1", "backport-8.1.2", "backported-to-8.1", "backport-done/8.1"),
        *("no-backport-8.1", "don't backport to 8.1", "merged/8.1", "needs-manual-bp/8.1"),
    ],
)
def test_labels_that_do_not(label):
    assert not asks_for(label, LINE)


def test_a_line_with_only_variants_has_not_shipped():
    lines = [Line(version=version, branch=version) for version in ("6", "7")]
    held = {"6": {"v6.0.0", "v6.0.0-testnet"}, "7": {"v7.0.0-testnet"}}
    names = held["6"] | held["7"]
    assert matched(with_tags(lines, names, held, "main")[1], {*names, "v7.0.1"}) == {"v7.0.1"}


def test_an_older_line_may_be_numbered_apart():
    lines = [Line(version=version, branch=version) for version in ("15", "16", "17")]
    held = {"15": {"1.7.0", "1.7.1"}, "16": {"16.0"}, "17": {"0.9.1"}}
    names = set().union(*held.values())
    found = [matched(line, names) for line in with_tags(lines, names, held, "main")]
    assert found == [held["15"], held["16"], set()]


@pytest.mark.parametrize(("version", "next_tag"), [("2026.1", "10.3.1"), ("11.0", "11.0.0")])
def test_a_line_with_only_the_tags_that_it_was_cut_with(version, next_tag):
    held = {"main": {"10.2.0", "10.3.0", "10.4.0"}, "b": {"10.2.0", "10.3.0"}}
    names = {*held["main"], "2024.1-eol"}
    (line,) = with_tags([Line(version=version, branch="b")], names, held, "main")
    assert matched(line, {"10.3.1", "10.4.1", "11.0.0"}) == {next_tag}
