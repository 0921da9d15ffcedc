"""A few stories. tests/benchmarks/stories.py plays many more, and shrinks those that fail."""

import pytest

from tests.openings import play_once
from tests.stories.bots import this_checkout
from tests.stories.known import FOUND, KNOWN
from tests.stories.play import finish, perform, play, read
from tests.stories.stage import stage_in

STORIES = {name: tuple(read(text)) for name, text in (KNOWN | FOUND).items()}


def shared(story):
    """Its longest beginning that ends with a pass, and that another story has too."""
    ends = (story[: index + 1] for index, step in enumerate(story) if step == "run")
    common = (end for end in ends if sum(s[: len(end)] == end for s in STORIES.values()) > 1)
    return max(common, key=len, default=())


def tell(stage, story):
    if beginning := shared(story[:-1]):
        stage.resume(*play_once(stage.world, _begin, beginning))
    for step in story[len(beginning) :]:
        assert perform(stage, step), step


def _begin(world, beginning):
    with stage_in(world, this_checkout) as stage:
        tell(stage, beginning)
        return stage.memory()


@pytest.mark.parametrize("name", STORIES)
def test_a_story_that_the_bot_once_got_wrong(world, name):
    with stage_in(world, this_checkout) as stage:
        tell(stage, STORIES[name])
        finish(stage, quickly=True)
    assert (stage.faults, tuple(stage.played)) == ([], STORIES[name])


@pytest.mark.parametrize("number", range(3))
def test_a_random_story(seed, number):
    outcome = play(number, seed)
    assert not outcome.faults, str(outcome)


def test_a_story_in_which_every_command_is_given_elsewhere(seed):
    story = read(
        "fix A squash; fix C merge; ask_in_description A 8.0; ask_on_issue C 8.0 commit; run;"
        "meet A 8.0 later issue rm; run; push C 8.0; meet C 8.0 head fix rm; run; lose_role;"
        "meet A 8.0 stale issue admin; run; meet C 8.0 reject issue admin"
    )
    outcome = play(story, seed)
    assert (outcome.faults, outcome.story) == ([], story)
