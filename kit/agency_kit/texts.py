"""The TOML files that hold a team's own words."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any


@cache
def texts(beside: str, name: str) -> dict[str, Any]:
    """The file `name` next to the module file `beside`. Callers share it and must not change it."""
    return tomllib.loads((Path(beside).parent / name).read_text(encoding="utf-8"))
