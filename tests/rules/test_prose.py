import pytest

from bot.config.schema import Line, Watch
from bot.rules import mentions, sentences, watch
from bot.rules.mentions import Reference

LINES = [Line(version=v, branch=f"line-{v}") for v in ("8.0", "9.0", "2019.3")]
HERE = "acme/runtime"


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("We should back port this to 2019.3, 9.0, and 8.0.", "8.0 9.0 2019.3"),
        ("Needs a BACKPORT to .NET 8 and 9", "8.0 9.0"),
        ("Please back-port this to\r\n8.0.", "8.0"),
        ("Should we backport this to `line-9.0`?", "9.0"),
        ("Don't forget to backport to 8.0!", "8.0"),
        ("This is not urgent, but we should backport it to 9.0.", "9.0"),
        ("Backport to 9.0 but not 8.0.", "9.0"),
        ("Backport to 9.0, since 8.0 never had the bug.", "9.0"),
        ("Backport to all supported branches except 8.0.", "9.0 2019.3"),
        ("**Backports**\n- 2019.3\n- 9.0\n- not 8.0\n\n**Risk**\nLow since 8.0", "9.0 2019.3"),
        ("## Backports\n- [x] 9.0\n- [ ] 8.0", "9.0"),
        ("We should not backport this to 8.0.", ""),
        ("I don\u2019t think we need to backport it to 8.0 or 9.0.", ""),
        ("No need to back port to 2019.3.", ""),
        ("A backport to 8.0 is too risky.", ""),
        ("We could backport to 8.0. On reflection, we won't backport it.", ""),
        ("Try `/backport to 8.0`, or /sudo backport 9.0.\n@other-bot backport 8.0", ""),
        ("Backport these 8 commits, and #9 too.", ""),
        ("Broken since 8.0. Somebody asked about a backport.", ""),
        ("> Backport to 8.0\n\n<!-- Backport to 9.0? -->", ""),
    ],
)
def test_sentences(text, wanted):
    found = {branch for branch, yes in sentences.opinions(text, LINES).items() if yes}
    assert found == {f"line-{version}" for version in wanted.split()}


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("The crash started with commit `A5F9700`.", ["a5f9700"]),
        (
            "It started happening with https://github.com/acme/runtime/commit/a5f9700ab",
            ["a5f9700ab"],
        ),
        (
            "Regressed in #12, and was introduced by acme/sdk#3",
            [Reference(HERE, 12), Reference("acme/sdk", 3)],
        ),
        ("This was not caused by #12.", []),
        ("> Regressed in #12", []),
        ('Guard it\r\n\r\nFixes: A5F9700C1D2E ("Speed up")', ["a5f9700c1d2e"]),
        ("Fixes https://github.com/acme/sdk/commit/a5f9700", ["a5f9700"]),
        ("Fixes: #12, and fixes https://github.com/acme/sdk/issues/3", []),
        ("This reverts commit a5f9700.", ["a5f9700"]),
        ("Reverts https://github.com/acme/sdk/pull/3", [Reference("acme/sdk", 3)]),
        ("Turn TLS on by default\n\nThis reverts commit a5f9700.", []),
        ("Revert #12", [Reference(HERE, 12)]),
        ("We could revert #12 instead. This never reverts #13.", []),
        ("It started with a decade of neglect. See #12.", []),
    ],
)
def test_culprits(text, found):
    assert mentions.culprits(text, HERE) == found


def test_companions_and_follow_ups_are_named_at_the_start_of_a_line():
    body = (
        "Follow-up to #1. It depends on #2.\r\n- Depends on: acme/sdk#3 and #4\r\n\r\nFollow-up: #5"
    )
    assert mentions.companions(body, HERE) == [Reference("acme/sdk", 3), Reference(HERE, 4)]
    assert mentions.follow_ups(body, HERE) == [Reference(HERE, 5)]


@pytest.mark.parametrize(
    ("text", "labels", "files", "kind"),
    [
        ("Fix", [], {"src/a/PdbWriter.cs": ""}, "path"),
        ("Fix pdb output", [], {"a.cs": ""}, "keyword"),
        ("Fix", ["Area-Symbols"], {"a.cs": ""}, "label"),
        ("Fix", [], {"a.cs": "if (Log.IsEnabled())"}, "pattern"),
        ("Fix pdbs <!-- PDB -->", [], {"a.cs": "IsEnabled"}, None),
        ("Fix PDB docs", [], {"docs/PDB.md": ""}, None),
        ("Fix", [], {"a.cs": "", "docs/a.md": "IsEnabled()"}, None),
        ("Refactor PDB output", [], {"a.cs": ""}, None),
        ("Fix PDB", ["feature"], {"a.cs": ""}, None),
    ],
)
def test_watch_rules(text, labels, files, kind):
    rule = Watch(
        name="Symbols",
        paths="src/**/Pdb*",
        keywords="PDB",
        labels="area-symbols",
        patterns=r"IsEnabled\(",
        exclude_paths="docs/",
        exclude_keywords="refactor",
        exclude_labels="feature",
    )
    found = watch.match(rule, text, labels, list(files), lambda paths: [files[p] for p in paths])
    assert (found and found.kind) == kind
