"""A slice of the schedules for merging.py. `survival --story merging` runs them all."""

from tests.faults.merging import play
from tests.faults.schedules import Fault


def test_merging_survives_lost_answers_and_stops(make_world):
    expected, writes, _ = play(make_world())
    assert expected[0] == [True] * 3
    # Every write of a stage in turn, so that merges, updates, queues and deletions are all met.
    for kind in ("lose-response", "stop-after"):
        every = [(stage, at) for stage, count in enumerate(writes) for at in range(count)]
        faults = [Fault(kind, stage, at) for stage, at in every if at % 2 == (kind == "stop-after")]
        faults += [Fault("lose-database", 0, 1)] * (kind == "stop-after")
        found, _, struck = play(make_world(), faults)
        assert len(struck) > len(faults) // 2
        assert found == expected, kind
