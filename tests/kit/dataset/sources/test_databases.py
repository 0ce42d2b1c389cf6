from pathlib import Path

import pytest

from agency import Database, InputError
from agency_kit.dataset import describe
from tests.kit.dataset.totals import described, figures, said, sqlite, write


def shop(count):
    """The one cancelled order comes last, far past any sample."""
    rows = [
        (n, "2024-01-15", n % 3, "Cancelled" if n == count - 1 else "Paid", 1) for n in range(count)
    ]
    tables = {f"other_{n} (id, name)": [(1, "x")] for n in range(60)}
    tables["orders (id INTEGER PRIMARY KEY, day, store_id, status, total)"] = rows
    return sqlite(tables | {"stores (id, name)": [(n, f"S{n}") for n in range(3)]})


def test_a_large_database_is_described_from_samples_and_no_table_is_copied():
    dataset = described(shop(30_001))
    assert figures(dataset, by="store") == {"S0": 10_000, "S1": 10_000, "S2": 10_000}
    assert not list(Path().rglob("*.parquet"))
    assert len(dataset.description.tables) < 10
    assert "other_" in said(dataset)


def test_too_many_tables_are_refused(monkeypatch):
    monkeypatch.setattr("agency_kit.dataset.sources.databases.MOST_RELATIONS", 50)
    with pytest.raises(InputError, match="62 tables, and the limit is 50"):
        described(shop(3))


def test_a_file_joins_a_database():
    orders = sqlite(
        {"orders (id, day, store_id, total)": [(n, "2024-01-15", n % 2, 5) for n in range(6)]}
    )
    stores = write(["store_id", "City"], [(0, "Oslo"), (1, "Rome")], "stores.csv")
    assert figures(described(orders, stores), by="city") == {"Oslo": 15, "Rome": 15}


def test_a_connection_names_its_description(tmp_path):
    Path("shop.yaml").write_text("metrics:\n  doubled: sum(orders.total * 2)\n")
    entry = f"{{url: 'sqlite:///{shop(4)}', dataset: shop.yaml}}"
    Path("agency.yaml").write_text(f"connections:\n  shop: {entry}\n")
    assert figures(describe([Database(database="@shop")], tmp_path)) == 6
