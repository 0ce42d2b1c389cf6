import pytest

import agency


@pytest.fixture
def process():
    """`async with process(agent, …) as mesh` is one life of a process on the test's home."""
    return lambda *agents: agency.connect(agents=agents, installed=False)
