"""Tells whether a command is set up as the `agency up` that would run its work."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any

from agency._client.home import Home
from agency.errors import Refused
from agency.settings import Settings, load_settings, settings_path

_FILE = "up.json"
_VARIABLES = ("AGENCY_SMTP_URL",)
# In these sections, such a text names something in the working folder.
_RELATIVE = {
    "connections": re.compile(r"(?i)(sqlite3?|duckdb)(\+\w+)?:///?(?![/~])"),
    "archive": re.compile(r"(?![/~]|[A-Za-z]:|.*://)"),
}


def record(home: Home) -> None:
    """`agency up` notes its setup, as hashes, since the settings hold secrets."""
    file = home.path / _FILE
    file.touch(mode=0o600)
    parts = _sections(load_settings()) | _variables()
    file.write_text(json.dumps({"folder": str(Path.cwd()), "parts": parts}))


def check(home: Home) -> None:
    """A command with no settings of its own takes the mesh's. Any others must be the same."""
    try:
        served = json.loads((home.path / _FILE).read_bytes())
    except FileNotFoundError:  # an older version is running
        return
    own = (_sections(load_settings()) if settings_path() else {}) | _variables()
    if different := [name for name, value in own.items() if served["parts"].get(name) != value]:
        raise Refused(
            f"`agency up` is running in {served['folder']}, and would do this with settings that "
            f"differ from this command's in {', '.join(different)}. "
            "Start it again here, stop it, or give this command another AGENCY_HOME."
        )


def _sections(settings: Settings) -> dict[str, str]:
    return {
        f"`{name}`": _hash(value, _is_relative(name, value) and str(Path.cwd()))
        for name, value in settings.model_dump(mode="json").items()
    }


def _variables() -> dict[str, str]:
    return {name: _hash(os.environ[name]) for name in _VARIABLES if os.environ.get(name)}


def _is_relative(section: str, entries: Any) -> bool:
    if section not in _RELATIVE:
        return False
    urls = (entry.get("url") if isinstance(entry, dict) else entry for entry in entries.values())
    return any(isinstance(url, str) and _RELATIVE[section].match(url) for url in urls)


def _hash(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()
