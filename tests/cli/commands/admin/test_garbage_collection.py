from datetime import timedelta

import pytest

from agency import Refused
from agency_cli.arguments import parse_age


def test_gc_removes_only_ended_runs_past_the_age(agency, planned):
    agency("run", *planned("id: n, capability: numbers"), "-p", "count=1")
    agency("run", *planned("id: pick, capability: pick"))
    assert agency("gc", "--json").json["runs"] == 0
    assert agency("gc", "--older-than", "1h", "--json").json["runs"] == 0
    assert agency("gc", "--older-than", "0s", "--json").json["runs"] == 1
    assert [run["state"] for run in agency("runs", "--json").json] == ["blocked"]


@pytest.mark.parametrize("typed", ["14d", "14 Days", "2w", "336h", "20160min"])
def test_an_age_is_read_in_any_unit(typed):
    assert parse_age(typed) == timedelta(days=14)


@pytest.mark.parametrize("typed", ["30", "3m", "3 months", "-1d", "", "1e9d"])
def test_a_doubtful_age_is_refused(typed):
    with pytest.raises(Refused, match="30d"):
        parse_age(typed)
