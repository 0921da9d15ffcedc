"""Every blocker has words, made of nothing but the values that it declares."""

from types import SimpleNamespace as Values

import pytest

from bot.config.schema import Line
from bot.loop.plan.result import Voice
from bot.model.blockers import WAIVABLE, Kind, Obstacle
from bot.wording.templates import Wording
from tests.rules import builders as a

SCENE = a.scene()
RELEASE = SCENE.releases(SCENE.lines[0])[0]
# Any other value is a word.
SAMPLES = {
    "after": RELEASE,
    "attempt": Values(trial=Values(files=["a.cs"])),
    "evidence": Values(kind="trailer", commit="1a2b3c4"),
    "hotfix": RELEASE,
    "line": Line(version="8.0", branch="release/8.0"),
    "lines": SCENE.lines,
    "link": Values(repo="acme/sdk", number=3, state="unreadable"),
    "release": RELEASE,
    "rule": Values(name="Packages", needs=["*.csproj"]),
}


@pytest.mark.parametrize("kind", Kind)
def test_every_kind_has_words(kind):
    values = {name: SAMPLES.get(name, "word") for name in kind.variables}
    assert Voice(SCENE, a.WORDING, {}).say("blocker.md", kind=kind.value, **values)


def test_a_kind_that_an_overriding_template_lacks_is_named():
    voice = Voice(SCENE, Wording(own={"blocker.md": ""}), {})
    blocker = voice.blocker(Obstacle(Kind.DRAFT), "author")
    assert (blocker.text, type(blocker.kind)) == ("It is blocked by `draft`.", str)


def test_a_value_must_be_declared():
    with pytest.raises(TypeError, match="does not declare"):
        Obstacle(Kind.DRAFT, {"files": []})


def test_the_released_kinds_can_still_be_waived():
    released = "template review checks no-merge locked staging newer-line path-rule markers"
    assert {*released.split(), "deferred", "unsupported", "companion", "fix-reverted"} <= {
        *WAIVABLE
    }
    assert not {"approval", "draft", "adapted", "merge-conflict"} & {*WAIVABLE}
