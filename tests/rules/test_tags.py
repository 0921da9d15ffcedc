"""A shipped backport belongs to the release of its tag.

2024-02 closes on 15 January and ships on 13 February, the day after 2024-03 closes.
"""

from datetime import datetime

import pytest

from bot.model.landing import Landing, Tag
from bot.rules.schedule import place
from tests.rules import builders

HOTFIX = "calendar.extra.hotfix = {code_complete = 2024-01-22, release_date = 2024-01-24}"


def at(day):
    return datetime.fromisoformat(f"2024-{day}T18:00Z")


@pytest.mark.parametrize(
    ("settings", "merged", "tags", "annotated", "staging", "release"),
    [
        ("", "01-10", ["01-16"], False, True, "2024-02"),
        ("", "01-10", ["02-13"], True, True, "2024-02"),
        ("", "01-10", ["03-12"], True, True, "2024-03"),  # it missed its promotion
        ("", "01-20", ["01-16", "02-13"], False, True, "2024-03"),  # on the promotion's commit
        ("", "01-20", ["01-25"], False, True, "2024-02"),  # promoted by hand, ahead of its turn
        ("", "01-20", ["02-13"], True, True, "2024-02"),
        ("", "01-20", ["01-16", "02-13"], True, True, "2024-03"),
        ("", "01-20", ["02-13"], True, False, "2024-02"),
        ("", "01-20", ["01-20"], False, False, "2024-03"),  # only its commit is that old
        (HOTFIX, "01-10", ["01-23"], False, True, "hotfix"),
        (HOTFIX, "01-10", ["01-16"], False, True, "2024-02"),  # this line had no hotfix
        (HOTFIX, "01-10", ["01-23", "01-25"], False, True, "2024-02"),
        (HOTFIX, "01-10", ["01-20", "01-25"], True, True, "2024-02"),
        (HOTFIX.replace("}", ", hotfix = false}"), "01-20", ["01-21"], False, True, "hotfix"),
        (HOTFIX, "01-20", ["01-23", "01-24"], False, True, "2024-02"),
    ],
)
def test_the_release_of_the_last_tag(settings, merged, tags, annotated, staging, release):
    scene = builders.scene(settings, now=at("04-01"))
    line = scene.lines[0] if staging else scene.lines[0].model_copy(update={"staging": None})
    *earlier, date = map(at, tags)
    landing = Landing("", at(merged), tag=Tag("v8.0.3", "", date, annotated, tuple(earlier)))
    assert place(scene, line, at(merged), at(merged), landing=landing).release.id == release
