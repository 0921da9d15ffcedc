"""Plays a story, which is a list of steps; makes one up; and shrinks one that fails."""

import random
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tests.stories.actions import ACTIONS, DoesNotApply
from tests.stories.bots import this_checkout
from tests.stories.stage import Broken, Fault, open_stage

PASSES = {"run": 12, "run_losing_an_answer": 3, "run_and_stop": 3, "read_views": 1}
MISHAPS = {"lose_database": 1, "empty_cache": 2}
FIRST = {"fix": 6, "fix_on_line": 1}
HUMAN = {name: weight for name, (_, weight, _) in ACTIONS.items() if weight}


@dataclass(frozen=True)
class Outcome:
    story: list[str]  # the steps that applied
    faults: list[Fault]
    reached: set[str]

    def __str__(self):
        return "\n".join(["; ".join(self.story), *(f"  {fault}" for fault in self.faults)])


def read(text):
    return [step.strip() for step in text.split(";") if step.strip()]


def play(story, seed, bot=this_checkout):
    """`story` is a list of steps, or a number from which to make one up."""
    with tempfile.TemporaryDirectory() as folder, open_stage(seed, Path(folder), bot) as stage:
        step = None
        try:
            stage.run()  # the first import, which is quiet
            for step in _made_up(stage, story) if isinstance(story, int) else story:
                perform(stage, step)
            step = None
            finish(stage)
        except Broken as error:
            stage.faults.append(Fault("error", str(error), len(stage.played)))
            stage.played += filter(None, [step])
        return Outcome(stage.played, stage.faults, stage.reached)


def perform(stage, step):
    """Says whether it applied. Any list of steps is thus a story, which shrinking relies on."""
    name, *arguments = step.split()
    try:
        ACTIONS[name][0](stage, *arguments)
    except DoesNotApply:
        return False
    stage.played.append(step)
    if name not in PASSES | MISHAPS:
        stage.tick()
    return True


def shrink(failed, replay):
    """Leaves out steps for as long as the first fault's kind still shows."""
    kind = failed.faults[0].kind

    def attempt(story):
        found = replay(story)
        return found if any(fault.kind == kind for fault in found.faults) else None

    best = attempt(failed.story[: failed.faults[0].step + 1]) or failed
    size = max(len(best.story) // 4, 1)
    while True:
        before, end = len(best.story), len(best.story)
        while end > 0:
            start = max(end - size, 0)
            best = attempt(best.story[:start] + best.story[end:]) or best
            end = min(start, len(best.story))
        if size == 1 and len(best.story) == before:
            return best
        size = max(size // 2, 1)


def finish(stage, quickly=False):
    """`quickly` lets the pass with an emptied cache stand for the second pass too."""
    stage.run()
    stage.read_views()
    if not quickly:
        stage.run_quietly("second-pass")
    if stage.empty_cache():
        stage.run_quietly("emptied-cache")
    stage.lose_database()
    stage.run_quietly("lost-database")


def _made_up(stage, number):
    """Draws each step until one applies, so a story goes as deep as its length allows."""
    dice = random.Random(number)
    # Each story has leanings of its own. An even mix would seldom dwell on reviews, or on reverts.
    leaning = {name: weight * dice.choice((0.3, 1, 1, 3)) for name, weight in HUMAN.items()}

    def draw(weights):
        (name,) = dice.choices(list(weights), list(weights.values()))
        return " ".join([name, *map(dice.choice, ACTIONS[name][2])])

    for _ in range(dice.randint(12, 20)):
        before = len(stage.played)
        while len(stage.played) == before:
            yield draw(leaning if stage.seen.fixes else FIRST)
        if dice.random() < 0.05:
            yield draw(MISHAPS)
        # Little can follow a request until the bot has answered it.
        if dice.random() < (0.6 if stage.played[before].startswith("ask") else 0.3):
            yield draw(PASSES)
