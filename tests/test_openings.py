"""A copy of an opening must be as good as playing it."""

from tests.openings import Copy
from tests.world import open_world


def seen(world):
    return world.status(), world.pulls(), world.said(1), world.author.get("branches"), world.clock()


def test_a_copy_holds_the_opening_and_nothing_that_came_later(seed, tmp_path):
    with open_world(seed, tmp_path / "first") as first:
        first.run()
        pr = first.backport()
        copy, before = Copy(first, pr), seen(first)
        first.author.merge(pr)
        first.run()
        assert seen(first) != before
    with open_world(seed, tmp_path / "second") as second:
        assert copy.restore(second) == pr
        hosts = (world.url.removeprefix("http://") for world in (second, first))
        assert repr(seen(second)).replace(*hosts) == repr(before)
        second.author.merge(pr)
        assert second.pull(pr)["merged"]
