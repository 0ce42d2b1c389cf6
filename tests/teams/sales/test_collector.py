import pytest

from agency import TaskError
from agency.testing import run_agent
from agency_teams.sales.collector import collect_sales


@pytest.fixture
def exports(tmp_path):
    (tmp_path / "a.csv").write_text("Date,Sales\n2024-01-05,1\n2024-01-06,2\n")
    (tmp_path / "b.csv").write_text("Date;Sales\n2024-01-06;2\n2024-01-07;3\n")
    return [tmp_path / "a.csv", tmp_path / "b.csv"]


async def test_files_become_one_table_with_statistics(exports):
    raw = await run_agent(collect_sales, files=exports, overlap="keep")
    assert [source.name for source in raw.sources] == ["a.csv", "b.csv"]
    assert [(c.name, c.distinct) for c in raw.table.columns] == [("Date", 3), ("Sales", 3)]
    assert raw.table.rows == 4


async def test_overlapping_exports_wait_for_an_answer(exports):
    with pytest.raises(TaskError, match=r"b\.csv overlaps a\.csv"):
        await run_agent(collect_sales, files=exports)
    raw = await run_agent(collect_sales, files=exports, answers={"overlap": "drop"})
    assert (raw.table.rows, raw.options.overlap) == (3, "drop")


async def test_a_file_with_no_header_fails_with_its_cause(tmp_path):
    (tmp_path / "a.csv").write_text("2024-01-05,1\n2024-01-06,2\n")
    with pytest.raises(TaskError, match=r"a\.csv has no header"):
        await run_agent(collect_sales, files=[tmp_path / "a.csv"])
