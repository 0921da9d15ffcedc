"""A slice of the fault schedules. tests/benchmarks/survival.py runs them all."""

import pytest

from tests.faults import play, random_faults


@pytest.mark.parametrize("seeds", [range(5), range(5, 10)])
def test_a_disturbed_run_ends_like_an_undisturbed_one(make_world, seeds):
    expected, writes, _ = play(make_world())
    for seed in seeds:
        faults = random_faults(seed, writes, kills=seed % 5 == 0)
        found, _, struck = play(make_world(), faults)
        assert struck, faults
        assert found == expected, faults
