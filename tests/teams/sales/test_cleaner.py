from datetime import date

import pytest

from agency import TaskError
from agency.testing import run_agent
from agency_kit.tables import read_paths, rows_sql, session
from agency_teams.sales.cleaner import clean_sales


@pytest.fixture
def raw(tmp_path):
    (tmp_path / "a.csv").write_text("Order ID,Sold,Sales\nA1,01/02/2024,$5\nA1,01/02/2024,$5\n")
    return read_paths([tmp_path / "a.csv"], tmp_path)


def rows(clean):
    with session() as db:
        return db.execute(rows_sql(clean)).fetchall()


async def test_an_ambiguous_date_waits_for_an_answer(raw):
    with pytest.raises(TaskError, match='column "Sold"'):
        await run_agent(clean_sales, raw=raw)


async def test_the_answer_decides_the_dates(raw):
    clean = await run_agent(clean_sales, raw=raw, answers={"date_order": "day-first"})
    assert rows(clean) == [("A1", date(2024, 2, 1), 5)]
    assert clean.accounting.set_aside == {"duplicate": 1}


async def test_parameters_settle_questions_in_advance(raw):
    clean = await run_agent(clean_sales, raw=raw, date_order="month-first", duplicates="keep")
    assert rows(clean) == [("A1", date(2024, 1, 2), 5)] * 2
