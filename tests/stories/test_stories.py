"""A few stories. tests/benchmarks/stories.py plays many more, and shrinks those that fail."""

import pytest

from tests.stories.known import FOUND, KNOWN
from tests.stories.play import play, read


@pytest.mark.parametrize("name", KNOWN | FOUND)
def test_a_story_that_the_bot_once_got_wrong(seed, name):
    story = read((KNOWN | FOUND)[name])
    outcome = play(story, seed)
    assert not outcome.faults, str(outcome)
    assert outcome.story == story


@pytest.mark.parametrize("number", range(3))
def test_a_random_story(seed, number):
    outcome = play(number, seed)
    assert not outcome.faults, str(outcome)
