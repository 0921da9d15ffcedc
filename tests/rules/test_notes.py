"""Reading a release note, and printing it."""

import random

import pytest
from markdown_it import MarkdownIt

from bot.config.schema import Policy
from bot.model.note import Addition
from bot.rules.notes import NONE, grouped, note_block, release_note
from bot.wording.templates import as_inline
from tests.rules.builders import pull


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("```release-note\nIt works.\n```", "It works."),
        ("\ufeff``` Release-Notes \r\n It works. \r\n```\r\n", "It works."),
        ("<details>\n~~~release-note\nIt works.\n~~~\n</details>", "It works."),
        ("```release-note\n None. \n```", NONE),
        ("```release-note\nNONE\n```\n```release-note\nIt works.\n```", "It works."),
        ("```release-note\n\n```", ""),
        ("<!--\n```release-note\nAn example.\n```\n-->", ""),
        ("````\n```release-note\nAn example.\n```\n````", ""),
    ],
)
def test_a_block(body, said):
    assert note_block(body) == said


@pytest.mark.parametrize(
    ("bodies", "said"),
    [
        (["```release-note\nNONE\n```", "```release-note\nOf the fix.\n```"], "Of the fix."),
        (["```release-note\nOf the PR.\n```", "Release notes: a section"], "Of the PR."),
        (["", "## Release note\n```release-note\n\n```"], ""),
        (["", "```release-note\nNONE\n```", ""], "A title"),
    ],
)
def test_whose_note_counts(bodies, said):
    assert release_note([pull(1, title="A title", body=body) for body in bodies]) == said


def test_no_title_gives_html_an_image_or_a_mention():
    dice, markdown = random.Random(7), MarkdownIt("commonmark")
    pieces = [*"`*_[]()<>!\\@& a", "``", "**", "<b>", "@dev", "https://example.com/a_b", "&#64;"]
    pieces += ["[a](https://example.com)", "](javascript:x)", "<https://example.com>"]
    for _ in range(3000):
        title = "".join(dice.choices(pieces, k=dice.randint(1, 8)))
        for token in markdown.parseInline(as_inline(title))[0].children or ():
            assert token.type not in ("html_inline", "image"), title
            assert token.attrs.get("href", "https:").startswith("https:"), title
            assert token.type != "text" or " @d" not in token.content, title


@pytest.mark.parametrize(
    ("heading", "group"),
    [
        ("Security", "security"),
        ("security", "security"),
        ("Action Required", "action"),
        ("Other changes", "other"),
        ("Speed", "Speed"),
    ],
)
def test_a_configured_heading_that_the_notes_have_anyway_comes_once(heading, group):
    fix = pull(1, labels=("ours",))
    config = Policy(note_groups={heading: ["ours"]})
    found = grouped(config, [Addition(fix.title, "", fix.url, fix.author, None, fix)])
    assert [(name, note.security) for name, (note,) in found.items()] == [
        (group, group == "security")
    ]
