from unicodedata import normalize

import pytest

from agency import InputError
from agency_kit.dataset import dataset_yaml, settle
from tests.kit.dataset.totals import Asked, days, described, figures, monthly, said, write

DAYS = days("2024-01-01", "2024-02-29")


def shop(name="sales.csv"):
    rows = [(d, "NS"[d.day % 2], ("Paid", "Void")[d.day > 28], 2, 10) for d in DAYS]
    return write(["Date", "Region", "Status", "Qty", "Net Sales"], rows, name)


def test_what_a_partial_file_says_wins_and_the_rest_is_inferred():
    given = """
        tables:
          sales: {where: Region = 'N'}
        metrics:
          per_unit: revenue / units
          units: {names: [bottles]}
        dimensions:
          region: {values: {N: [north]}}
        calendar: {year_starts: April}
    """
    dataset = described(shop(), given=given)
    description = dataset.description
    assert (figures(dataset), figures(dataset, "revenue")) == (5, 290)
    assert "bottles" in description.metrics["units"].names
    assert description.dimensions["region"].values == {"N": ["north"]}
    assert description.calendar.year_starts == 4
    assert said(dataset) == "Only rows with Region = 'N' count."


def test_an_empty_where_counts_every_row():
    assert figures(described(shop())) == 560
    assert figures(described(shop(), given="tables:\n  sales:\n    where:\n")) == 600


def test_parameters_override_the_file():
    given = dataset_yaml(described(shop()))
    assert figures(described(shop(), given=given, where="Status = void")) == 40
    assert figures(described(shop(), given=given, where="Region = N", measure="Qty")) == 56


def test_last_months_file_describes_this_months_export():
    given = dataset_yaml(described(shop("sales_jan.csv"), measure="Qty"))
    assert figures(described(shop("sales_feb.csv"), given=given)) == 112


def test_two_tables_over_one_source_count_an_orders_total_once():
    rows = [(f"k{n // 2}", DAYS[n // 2], "ab"[n % 2], 5) for n in range(20)]
    given = """
        tables:
          lines: {source: flat.csv, joins: {heads: k}}
          heads: {source: flat.csv, key: k}
        metrics:
          revenue: sum(heads.v)
    """
    assert figures(described(write(["k", "d", "p", "v"], rows, "flat.csv"), given=given)) == 50


def test_a_doubt_that_nobody_settled_stays_open_in_the_delivered_file():
    path = write(["Date", "Web Sales", "Shop Sales"], [(d, 1, 2) for d in DAYS])
    with pytest.raises(Asked):
        monthly(described(path, given=dataset_yaml(described(path))))
    answered = settle(described(path), lambda *_: "Shop Sales")
    assert figures(described(path, given=dataset_yaml(answered))) == 120


def test_any_name_or_cell_survives_the_file():
    header = ["Date", 'a "b": #c', "No", "Status", "Amount [x, y]"]
    rows = [(d, "{x}", "p", ("Paid", "void\n# it's: *gone")[d.day % 2], 1) for d in DAYS]
    dataset = described(path := write(header, rows))
    assert described(path, given=dataset_yaml(dataset)).description == dataset.description
    assert figures(dataset) == 29


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("tables:\n  sales:\n    wher: x", 'line 3: .*Did you mean "where"'),
        ("metric:\n  a: b", 'line 1: .*Did you mean "metrics"'),
        ("tables:\n  sales:\n    time: Dtae", 'line 3: .*Did you mean "Date"'),
        ("tables:\n  sale: {key: Date}", 'line 2: .*Did you mean "sales"'),
        ("tables:\n  sales:\n    key: Region", "line 3: .*share a value"),
        ("tables:\n  sales:\n    joins: {shops: Region}", 'line 3: There is no table "shops"'),
        ("tables:\n  a: {source: sales.csv}\n  b: {source: /etc/hosts}", "line 3: .*inputs"),
        ("metrics:\n  a: sum(Qty)\n  b: sum(sales.Qyt)", 'line 3: .*Did you mean "Qty"'),
        ("metrics:\n  a: revenu / 2", 'line 2: .*Did you mean "revenue"'),
        ("metrics:\n  a: sum((select 1))", "line 2: .*not allowed"),
        ("dimensions:\n  a: read_text('x')", "line 2: .*not allowed"),
        ("metrics:\n  a: {sql: sum(Qty), over_time: latest}", "line 2: .*'last'"),
        ("metrics:\n  a: sum(Qty)\n  a: sum(Qty)", "line 3: .*twice"),
        ("metrics:\n  a: &x sum(Qty)\n  b: *x", "line 3: an alias"),
        ("metrics:\n  a: [\n", "line 3"),
        ("calendar:\n  timezone: Mars", "line 2: .*no time zone"),
        ("a: " + "[" * 5000, "nested too deeply"),
        ("#" * 1_000_001, "limit of 1 MB"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_gets_its_line_and_the_nearest_name(given, message):
    with pytest.raises(InputError, match=message):
        described(shop(), given=given)


@pytest.mark.parametrize(("saved", "typed"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_an_accent_matches_whether_it_is_one_character_or_two(saved, typed):
    city, word = normalize(saved, "Orléans"), normalize(typed, "Orléans")
    path = write(["City", "Amount"], [(city, 5), ("Paris", 7), (city, 6)])
    assert figures(described(path, where=f"City = {word}")) == 11
    tests = {"= '{}'": 11, "<> '{}'": 7, "in ('{}')": 11, "like '{}'": 11, "not like '{}'": 7}
    for test, total in tests.items():
        given = f"tables:\n  sales:\n    where: City {test.format(word)}"
        assert figures(described(path, given=given)) == total
