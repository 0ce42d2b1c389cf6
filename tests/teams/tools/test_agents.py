import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import agency
from agency import TaskError
from agency.testing import run_agent
from agency_teams import tools


async def test_sql_is_an_agent_that_a_goal_can_name():
    with closing(sqlite3.connect("shop.db")) as db:
        db.executescript("CREATE TABLE t AS SELECT '=cmd()' AS name, -2 AS n")
    params = {"query": "SELECT * FROM t WHERE n = :n", "parameters": {"n": -2}, "save_as": "t.csv"}
    async with agency.connect() as mesh:
        described = await mesh.run("Show the database schema", inputs="shop.db")
        await mesh.run("Run this SQL query", inputs="shop.db", params=params, out="out")
    assert [table["name"] for table in described.tasks[0].output] == ["t"]
    assert Path("out/t.csv").read_text() == "name,n\n'=cmd(),-2\n"


async def test_http_is_an_agent_that_always_needs_the_allow_list(site, configure):
    site.on("/u", {"users": [1], "next": "/u2"})
    site.on("/u2", {"users": [2]})
    with pytest.raises(TaskError, match="not on the allow-list"):
        await run_agent(tools.call_api, url=f"{site.url}/u2")
    configure(http={"services": {"crm": {"url": site.url}}})
    assert await run_agent(tools.call_api, url="@crm/u2") == {"users": [2]}
    assert await run_agent(tools.call_api, url="@crm/u", paging={}) == [1, 2]


def test_loading_the_agents_loads_no_client_library():
    code = "import sys, agency_teams.tools; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"asyncpg", "duckdb", "httpx", "obstore", "pymysql", "resvg_py"}
