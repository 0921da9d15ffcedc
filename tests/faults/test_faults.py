"""A slice of the fault schedules. tests/benchmarks/survival.py runs them all."""

import pytest

from tests.faults.schedules import ANSWERS, Fault, mixture
from tests.faults.story import play
from tests.postgres.server import PASSWORD, postgres  # noqa: F401
from tests.world import open_world


@pytest.fixture(scope="module")
def undisturbed(seed, tmp_path_factory):
    with open_world(seed, tmp_path_factory.mktemp("undisturbed")) as world:
        return play(world)


@pytest.mark.parametrize(
    ("number", "driver"),
    list(enumerate([None] * 4 + ["kill-before", "kill-after", "webhooks", "overlap"])),
)
def test_a_disturbed_run_ends_like_an_undisturbed_one(fresh, undisturbed, number, driver):
    faults = mixture(number, undisturbed[1], driver)
    found, _, struck = play(fresh, faults)
    assert faults[0] in struck, faults
    assert found == undisturbed[0], faults


def test_every_bad_answer_in_one_run(fresh, undisturbed):
    kinds = (*ANSWERS, "expired-token")
    faults = [Fault(kind, n % 3, 1 + n // 3 * 2) for n, kind in enumerate(kinds)]
    found, _, struck = play(fresh, faults)
    assert (found, set(struck)) == (undisturbed[0], set(faults))


def test_lagging_and_partial_reads_in_every_stage(fresh, undisturbed):
    faults = [Fault(kind, n, n + 1) for n in range(3) for kind in ("read-lag", "partial-read")]
    found, _, struck = play(fresh, faults)
    assert (found, set(struck)) == (undisturbed[0], set(faults))


def test_two_workers_at_once(fresh, undisturbed, postgres, monkeypatch):  # noqa: F811
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    fresh.postgres, faults = postgres, [Fault("two-workers", 2, 3)]
    found, _, struck = play(fresh, faults)
    assert (found, struck) == (undisturbed[0], faults)
