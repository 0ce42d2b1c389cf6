"""An assistant uses Agency for its numbers."""

from contextlib import AsyncExitStack

import httpx
import pytest
from a2a.client import ClientConfig, create_client
from a2a.types import a2a_pb2 as a2a

from tests.gateway.protocol_mesh import Served
from tests.gateway.test_a2a import output, send
from tests.gateway.test_mcp import over_http, use

SALES = "Date,Region,Revenue\n2024-01-05,East,10.5\n2024-02-05,West,30\n2023-02-07,East,5\n"
TABLE = {"header": ["Region", "Revenue"], "rows": [["West", 30], ["East", 15.5]]}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("questions")).up() as served:
        yield served


def only_output(run):
    (value,) = (run["outputs"] | run.get("outputs_in_part", {})).values()
    return value


async def test_an_mcp_caller_describes_the_data_asks_and_follows_up(served):
    # So many columns that the whole output is too large to be shown.
    head, *rows = SALES.splitlines()
    wide = [head + "".join(f",Note {n}" for n in range(60)), *(row + ",x" * 60 for row in rows)]
    inputs = [{"filename": "sales.csv", "text": "\n".join(wide)}]
    async with over_http(served) as client:
        run = await use(client, "call_capability", capability="describe_dataset", inputs=inputs)
        assert "revenue" in only_output(run)["description"]["metrics"]

        run = await use(client, "run_goal", goal="Revenue by region", inputs=inputs)
        (table,) = run["outputs_in_part"]["answer_question"]["tables"]
        assert table == table | TABLE | {"reading": "Revenue by Region", "check": "audited"}

        run = await use(client, "run_goal", goal="And only in 2023?", after=run["run_id"])
        assert only_output(run)["tables"][0]["rows"] == [["East", 5]]


async def test_an_a2a_caller_gets_the_table_with_its_reading(served):
    async with AsyncExitStack() as stack:
        http = httpx.AsyncClient(headers=served.headers("submitter"), timeout=60)
        config = ClientConfig(streaming=False, httpx_client=await stack.enter_async_context(http))
        file = a2a.Part(raw=SALES.encode(), filename="sales.csv")
        task = await send(await create_client(served.url, config), "Revenue by region", file)
    (table,) = output(task)["tables"]
    assert table == table | TABLE | {"reading": "Revenue by Region"}
    assert {"answer.csv", "query.yaml"} <= {artifact.name for artifact in task.artifacts}
