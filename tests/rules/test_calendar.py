import json
import random
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise

import pytest
from typer.testing import CliRunner

from bot.base.errors import ServicingError
from bot.cli import app
from bot.config.calendar import ORDINALS, WEEKDAYS, Calendar, Lead
from bot.rules import calendar

# Code complete dates that .NET's release managers announced on pull requests.
ANNOUNCED = {
    "2023-07": "2023-06-12",
    "2023-09": "2023-08-14",
    "2024-04": "2024-03-11",
    "2024-08": "2024-07-15",
    "2025-06": "2025-05-12",
    "2026-08": "2026-07-13",
}
MOVED = {"2023-12": "2023-11-14", "2024-02": "2024-01-16", "2026-01": "2025-12-05"}


@pytest.fixture
def listed(tmp_path):
    def run(config, first, months, *options):
        (tmp_path / "c.toml").write_text(config)
        arguments = ["--config", str(tmp_path / "c.toml"), "--from", first, "--months", str(months)]
        result = CliRunner().invoke(app, ["calendar", *arguments, *options], catch_exceptions=False)
        return json.loads(result.stdout)["releases"] if "--json" in options else result.stdout

    return run


def test_the_defaults_and_three_overrides_give_every_announced_date(listed):
    overrides = "\n".join(
        f'"{month}" = {{ code_complete = {day} }}' for month, day in MOVED.items()
    )
    found = listed(f"[calendar.overrides]\n{overrides}", "2023-07", 38, "--json")
    dates = {release["month"]: release["code_complete"][:10] for release in found}
    assert dates.items() >= (ANNOUNCED | MOVED).items()
    assert {release["month"] for release in found if release["set_by_person"]} == set(MOVED)


def test_code_complete_keeps_its_local_hour_across_daylight_saving(listed):
    assert [list(r.values())[:3] for r in listed("[calendar]", "2024-03", 2, "--json")] == [
        ["2024-03", "2024-02-12T16:00:00-08:00", "2024-03-12"],
        ["2024-04", "2024-03-11T16:00:00-07:00", "2024-04-09"],
    ]


def test_a_line_has_its_own_skips_extras_and_end(listed):
    config = """
    [calendar]
    skip = ["2024-05"]
    overrides."2024-02" = { code_complete = 2024-01-16T16:00:00 }
    [[repos]]
    name = "acme/runtime"
    [[repos.lines]]
    version = "8.0"
    branch = "release/8.0"
    end_of_support = 2024-04-09
    calendar.skip = ["2024-03"]
    calendar.overrides."2024-02" = { release_date = 2024-02-06 }
    calendar.extra."8.0.6" = { code_complete = 2024-03-20, release_date = 2024-03-26 }
    """
    common, own = (listed(config, "2024-02", 4, "--json", *line) for line in ([], ["--line", "8"]))
    assert [release["id"] for release in common] == ["2024-02", "2024-03", "2024-04"]
    assert [release["id"] for release in own] == ["2024-02", "8.0.6", "2024-04"]
    assert (own[0]["code_complete"][:10], own[0]["release_date"]) == ("2024-01-16", "2024-02-06")
    with pytest.raises(ServicingError, match=r"the lines are: 8\.0"):
        listed(config, "2024-02", 1, "--line", "7.0")


def test_people_see_the_weekday_zone_time_left_and_origin(listed):
    assert "Monday 15 January 2024, 16:00 PST (" in listed("[calendar]", "Feb 2024", 1)
    assert " days ago; computed)" in listed("[calendar]", "2024/2", 1)
    assert "no deadlines" in listed("", "2024-02", 1)


@pytest.mark.parametrize("seed", range(40))
def test_any_calendar_gives_one_ordered_release_a_month(seed):
    dice = random.Random(seed)
    ordinal, day = dice.choice(list(ORDINALS)), dice.choice(WEEKDAYS)
    zone = dice.choice(["America/Los_Angeles", "Europe/Berlin", "Australia/Lord_Howe", "UTC"])
    days, hour, first = (
        dice.randrange(120),
        dice.randrange(4, 24),
        date(dice.randrange(2000, 2090), 1, 1),
    )
    table = Calendar(
        timezone=zone,
        release=f"{ordinal} {day}",
        code_complete_days_before=days,
        code_complete_time=f"{hour}:30",
        skip=[f"{first.year}-{dice.randrange(1, 13)}"],
    )
    found = calendar.releases(table, first, 24)
    assert len(found) == 23
    assert all(one.code_complete < other.code_complete for one, other in pairwise(found))
    for release in found:
        ships, local = release.release_date, release.local_code_complete
        assert (f"{ships:%Y-%m}", WEEKDAYS[ships.weekday()]) == (release.id, day)
        if ordinal == "last":
            assert (ships + timedelta(days=7)).month != ships.month
        else:
            assert (ships.day + 6) // 7 == ORDINALS[ordinal]
        assert ((ships - local.date()).days, local.hour, local.minute) == (days, hour, 30)
        assert calendar.next_open(found, release.code_complete) == release
        assert calendar.last_closed(found, release.code_complete + timedelta(seconds=1)) == release

        working_days = dice.randrange(1, 12)
        due = calendar.due(Lead(working_days=working_days), release).astimezone(local.tzinfo)
        between = [due.date() + timedelta(days=n) for n in range((local.date() - due.date()).days)]
        assert (due.weekday() < 5, due.hour) == (True, hour)
        assert sum(day.weekday() < 5 for day in between) == working_days


def test_two_releases_can_be_in_flight():
    now = datetime(2024, 2, 13, 12, tzinfo=UTC)
    known = calendar.releases(Calendar(), date(2024, 1, 1), 4)
    assert [r.id for r in known if r.code_complete < now and not r.is_out(now)] == [
        "2024-02",
        "2024-03",
    ]
