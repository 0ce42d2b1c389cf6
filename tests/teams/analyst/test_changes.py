"""One part of a reading is changed. tests/gateway/console has it in a browser."""

from datetime import date
from pathlib import Path

import pytest

from agency import InputError
from agency_kit.dataset import describe_paths
from agency_kit.metrics import Engine, Query
from agency_kit.questions import Explainer, Reader
from agency_teams.analyst.changes import changed, choices
from agency_teams.analyst.output import Change

SALES = """Date,Order ID,Country,Category,Status,Revenue
2023-03-01,A1,Spain,Tea,Paid,100
2023-11-20,A2,France,Tea,Paid,40
2024-01-02,A3,Spain,Cups,Paid,60
2024-05-02,A4,Germany,Tea,Cancelled,25
2024-12-30,A5,France,Cups,Paid,60
"""


@pytest.fixture
def reader(tmp_path):
    Path("sales.csv").write_text(SALES)
    with Reader.open(describe_paths(["sales.csv"], tmp_path), as_of=date(2025, 1, 1)) as opened:
        yield opened


def after(reader, query, field, place, value):
    query = query if isinstance(query, Query) else reader.read(query).query
    change = Change(query=query.model_dump(mode="json"), field=field, place=place, value=value)
    return changed(change, reader.glossary)[1]


@pytest.mark.parametrize(
    "question",
    [
        "Total revenue",
        "Top 2 countries by revenue in 2024",
        "Revenue by month against the year before",
        "Revenue in 2024 compared with 2023 by country",
        "Running total of revenue by quarter",
        "Share of revenue by category",
        "What share of revenue comes from Spain?",
        "Countries with revenue above 50",
        "The top category in each country by revenue",
        "Average revenue per month",
    ],
)
def test_every_offered_change_gives_a_query_that_has_it(reader, question):
    query, explain = reader.read(question).query, Explainer(reader.dataset, "en")
    with Engine(reader.dataset) as engine:
        offered = choices(query, reader.glossary, explain, engine.extent())
        parts = explain.parts(query)
        for field, place in {(p.field, p.place) for p in parts} | {(f, None) for f in offered}:
            for choice in offered.get(field, [])[:7]:
                new = after(reader, query, field, place, choice["value"])
                engine.run(new)
                ranked = field == "limit" and new.limit == choice["value"]["count"]
                assert ranked or choice["text"] in [part.text for part in explain.parts(new)]
        for part in parts[1:]:
            new = after(reader, query, part.field, part.place, None)
            engine.run(new)
            assert part.text not in [each.text for each in explain.parts(new)]


def test_a_status_lets_its_rows_in_only_while_the_reading_names_it(reader):
    cancelled = {"column": "status", "values": ["Cancelled"]}
    only = after(reader, "Total revenue", "filters", None, cancelled)
    with Engine(reader.dataset) as engine:
        results = map(engine.run, (only, after(reader, only, "filters", 0, None)))
        assert [each.figure(each.rows[0]) for each in results] == [25, 260]


def test_a_threshold_does_not_move_to_another_metric(reader):
    assert after(reader, "Countries with revenue above 50", "metrics", 0, "orders").having == ()


def test_another_grain_takes_the_place_of_the_first(reader):
    assert after(reader, "Revenue by month", "splits", None, {"grain": "year"}).grain == "year"


@pytest.mark.parametrize(
    "change", [("metrics", 0, None), ("splits", 3, None), ("limit", None, "many")], ids=str
)
def test_a_change_that_gives_no_query_is_refused(reader, change):
    with pytest.raises(InputError, match="Choose another"):
        after(reader, "Revenue by country", *change)
