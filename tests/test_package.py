import subprocess
import sys

import agency


def test_every_public_name_loads():
    assert [name for name in agency.__all__ if not hasattr(agency, name)] == []


def test_the_sdk_loads_no_data_or_model_library():
    code = "import sys; from agency import *; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    heavy = {"duckdb", "numpy", "pandas", "matplotlib", "pydantic_ai", "opentelemetry", "httpx"}
    assert "agency._client.mesh" in loaded
    assert loaded & heavy == set()
