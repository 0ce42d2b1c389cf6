from agency_kit.tables import parquet_sql, session
from agency_kit.tools.spool import write_table


def test_rows_of_very_different_sizes_keep_their_cells_and_order(tmp_path):
    rows = [(n, None if n % 7 == 0 else f'"{n}"\n好', n / 4) for n in range(60_000)]
    rows[5] = (5, "x" * (3 << 20), None)
    table = write_table(["n", "text", "part"], [rows[:9], rows[9:]], tmp_path / "t", name="t")
    with session() as db:
        assert db.execute(f"FROM {parquet_sql(table.path)}").fetchall() == rows
