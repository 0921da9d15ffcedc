from datetime import date, timedelta

import pytest

from bot.config.schema import Config
from bot.store.cache import KEPT_DAYS, Cache
from bot.store.store import Store

DAY = date(2024, 1, 3)


def double(calls: list[int], number: int) -> list[int]:
    calls.append(number)
    return [2 * number] if number else []


@pytest.fixture
def ask(tmp_path):
    """One pass. It gives the numbers that had to be worked out."""
    with Store(Config(data_dir=tmp_path)) as store:

        def ask(*numbers, days=0, repo=1):
            cache, calls = Cache(store.engine, repo, DAY + timedelta(days=days)), []
            for number in numbers:
                assert cache.of(double, calls, keep=bool)(number) == double([], number)
            store.save_cache(cache)
            return calls

        yield ask


def test_a_result_is_kept_by_its_arguments_and_its_repository(ask):
    assert [ask(1, 1, 2), ask(2, 3), ask(1, repo=2)] == [[1, 2], [3], [1]]


def test_a_result_that_may_change_is_not_kept(ask):
    assert [ask(0), ask(0)] == [[0], [0]]


def test_only_what_lay_unused_is_dropped(ask):
    ask(1, 2)
    ask(1, days=KEPT_DAYS)
    ask(3, days=KEPT_DAYS + 1)
    assert ask(1, 2, days=KEPT_DAYS + 1) == [2]
