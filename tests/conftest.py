import logging
import os
import signal
from contextlib import AsyncExitStack
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

import agency
from agency_cli.display import output

pytest_plugins = ["cluster.fixtures"]

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("AGENCY_TEST_DATA", ROOT.parent / "shared" / "data"))

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")
# It also draws on the constants of whatever modules earlier tests imported, and has no switch.
providers._get_local_constants = lambda: providers._local_constants

# A background job inherits Ctrl-C as ignored, and would pass that on to the commands under test.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own home and working folder, and none of the user's settings."""
    for name in list(os.environ):
        if name.startswith(("AGENCY_", "OTEL_")) and not name.startswith("AGENCY_TEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AGENCY_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("LC_ALL", raising=False)
    monkeypatch.setenv("LC_MESSAGES", "C")
    monkeypatch.chdir(tmp_path)
    logging.getLogger("agency").setLevel(logging.NOTSET)  # a command run in-process sets it
    output.begin(as_json=False)  # and leaves its standard output reserved


@pytest.fixture(scope="session")
def real_data():
    """The folder of real files with right answers, which is not part of the repository."""
    if not DATA.is_dir():
        pytest.skip("the real test data is absent; set AGENCY_TEST_DATA to its folder")
    return DATA


@pytest.fixture
async def host():
    """`await host(agent, …)` gives a client of a real embedded mesh with only those agents."""
    async with AsyncExitStack() as stack:

        async def start(*agents):
            return await stack.enter_async_context(agency.connect(agents=agents, installed=False))

        yield start
