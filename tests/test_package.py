import subprocess
import sys
import zipfile
from graphlib import TopologicalSorter
from pathlib import Path
from pkgutil import iter_modules

import grimp

import agency

NAMES = """
    AgencyError Agent Column Context Database File InputCache InputError Key Kind McpServer Mesh
    Model ModelAgent ModelError OutOfScope Questions Quota Refused Review Rule Run Table TaskError
    Tool Turn Verdict agent connect current_context file_name_problem tool
"""
MODULES = """
    comparison diagnosis errors extras knowledge payloads periods postgres redaction settings
    statistics summaries testing v1
"""
PACKAGES = "agency agency_kit agency_registry agency_services agency_teams agency_cli"
ROOT = Path(__file__).parents[1]
REFERENCE = (ROOT / "docs/sdk.md").read_text(encoding="utf-8")


def test_the_public_names_are_these_and_each_is_documented():
    assert sorted(agency.__all__) == sorted(NAMES.split())
    assert [name for name in agency.__all__ if f"`{name}`" not in REFERENCE] == []


def test_the_public_modules_are_these_and_each_is_documented():
    found = [module.name for module in iter_modules(agency.__path__)]
    assert sorted(name for name in found if not name.startswith("_")) == sorted(MODULES.split())
    assert [name for name in MODULES.split() if f"`agency.{name}`" not in REFERENCE] == []


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph(*PACKAGES.split(), cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) > 300


def test_every_public_name_loads():
    assert [name for name in agency.__all__ if not hasattr(agency, name)] == []


def test_the_sdk_loads_no_data_or_model_library():
    code = "import sys; from agency import *; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    heavy = {"duckdb", "numpy", "pandas", "matplotlib", "pydantic_ai", "opentelemetry", "httpx"}
    assert "agency._client.mesh" in loaded
    assert loaded & heavy == set()


def test_the_wheel_ships_the_protos(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        shipped = {name for name in wheel.namelist() if name.endswith(".proto")}
    assert shipped == {f"agency_protos/agency/v1/{p.name}" for p in ROOT.glob("protos/agency/v1/*")}


def test_loading_the_teams_loads_no_data_library():
    code = "import sys, agency._agents.loading as l; l.installed_agents(); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "agency_teams.sales" in loaded
    assert not loaded & {"duckdb", "jinja2", "numpy", "sqlglot"}
