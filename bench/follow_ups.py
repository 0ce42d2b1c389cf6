"""How long a follow-up question takes, with `agency up` running."""

import asyncio
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import httpx

import agency
from agency._client.home import Home
from mesh_cases.interfaces import Cli, Console
from mesh_cases.stage import announced

QUESTION = "What is the revenue by month?"
FOLLOW_UPS = [f"By {part} instead?" for part in ("quarter", "year", "weekday", "week")]
FOLLOW_UPS += ["And only the top 3?"]


async def follow_up_seconds(file: Path, interface: str) -> float:
    """The median of five that all differ, in a new home, so that no answer is reused."""
    with tempfile.TemporaryDirectory() as folder:
        home, seconds = Path(folder, "home"), []
        up = await Cli(Path(folder)).start("up", "--console", "127.0.0.1:0")
        async with announced(up) as said, agency.connect(home=home) as mesh:
            url = json.loads(said)["console"].partition("/#")[0]
            headers = {"authorization": f"Bearer {Home(home).token()}"}
            async with httpx.AsyncClient(base_url=url, headers=headers, timeout=60) as http:
                last = (await mesh.run(QUESTION, inputs=[file])).run_id
                for goal in FOLLOW_UPS:
                    began = time.perf_counter()
                    if interface == "Python":
                        last = (await mesh.run(goal, after=last)).run_id
                    else:
                        last = await Console(http).follow_up(goal, last)
                    seconds.append(time.perf_counter() - began)
                    assert (run := await mesh.get(last)).state == "done", run
    return statistics.median(seconds)


if __name__ == "__main__":
    print(asyncio.run(follow_up_seconds(Path(sys.argv[1]).absolute(), "Python")))
