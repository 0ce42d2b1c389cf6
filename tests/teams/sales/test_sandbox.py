from types import SimpleNamespace

import pytest

from agency import InputError
from agency_kit.questions.model import sandbox
from agency_teams.sales.sandbox import exploring, query_sales
from tests.kit.dataset.totals import described, write
from tests.models.server import ScriptedServer


@pytest.fixture
def query(tmp_path):
    dataset, ctx = (
        described(write(["n", "Sales"], [(n, 5) for n in range(100)])),
        SimpleNamespace(scratch=tmp_path),
    )
    with exploring(dataset, ctx):
        yield lambda sql: query_sales(sql, ctx)


def test_a_result_is_cut_to_a_few_rows_and_says_so(query):
    result = query("SELECT n, repeat('x', 5000) AS long FROM sales ORDER BY n")
    assert (len(result["rows"]), result["more_rows"]) == (30, True)
    assert result["rows"][7] == ["7", "x" * 80]


@pytest.mark.parametrize(
    "sql",
    [
        "FROM read_text('{folder}/secret.csv')",
        "FROM glob('{folder}/*')",
        "FROM read_csv('{url}/a.csv')",
        "COPY sales TO '{folder}/copy.csv'",
        "SELECT 1; DELETE FROM sales",
        "SET enable_external_access = true",
    ],
)
def test_a_query_reaches_no_file_or_server_and_writes_nothing(query, tmp_path, sql):
    (tmp_path / "secret.csv").write_text("hidden")
    with ScriptedServer() as server, pytest.raises(InputError, match=r"disabled|not a SELECT"):
        query(sql.format(folder=tmp_path, url=server.url))
    assert not (tmp_path / "copy.csv").exists()
    assert query("SELECT count(*) FROM sales")["rows"] == [["100"]]


def test_an_endless_query_is_stopped(query, monkeypatch):
    monkeypatch.setattr(sandbox, "_SECONDS", 2)
    with pytest.raises(InputError, match="stopped at 2 s"):
        query("SELECT sum(hash(range)) FROM range(10000000000000)")


def test_a_query_cannot_take_the_machines_memory(query):
    with pytest.raises(InputError, match=r"(?i)memory|alloc"):
        query("SELECT length(repeat('x', 3000000000 + n)) FROM sales WHERE n = 0")
