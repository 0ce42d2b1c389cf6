"""What users type after `-i`, `-p`, `--agents` and `--out`."""

import os
import re
from datetime import timedelta
from pathlib import Path

from agency import _system
from agency.errors import Refused

_NAMED = re.compile(r"([\w-]+)=(.*)", re.DOTALL)
_AGE = re.compile(r"([0-9]{1,6}(?:\.[0-9]+)?) *([a-z]+)")
_UNITS = ("seconds", "minutes", "hours", "days", "weeks")


def parse_input(typed: str) -> tuple[str, str]:
    """The name, which may be empty, and the source. `-` is standard input."""
    named = None if os.path.lexists(typed) else _NAMED.fullmatch(typed)
    name, source = named.groups() if named else ("", typed)
    if not source:
        raise Refused(f'-i "{typed}" names no source. Give a file or a URL, as in -i sales.csv.')
    return name, _system.STANDARD_INPUT if source == "-" else source


def parse_parameter(typed: str) -> tuple[str, str]:
    name, equals, value = typed.partition("=")
    if not (name.strip() and equals):
        raise Refused(f'-p "{typed}" is not KEY=VALUE. Write it as in -p period=2022-Q3.')
    return name.strip(), value


def path_after(option: str, typed: str) -> Path:
    """An empty one, as from an unset shell variable, must not mean the current folder."""
    if not typed:
        raise Refused(f"{option} is empty. Give it a path.")
    return Path(os.path.expanduser(typed))  # noqa: PTH111 (pathlib raises for an unknown user)


def parse_age(typed: str) -> timedelta:
    """A bare number is refused, since a wrong guess at its unit would remove too much."""
    found = _AGE.fullmatch(typed.strip().lower())
    unit = found and next((u for u in _UNITS if u.startswith(found[2])), None)
    if not (found and unit) or found[2] == "m":  # minutes or months
        raise Refused(f'"{typed}" is not an age. Write it as in 30d, 12h, 8w or 45min.')
    return timedelta(**{unit: float(found[1])})


def agent_files(typed: list[str]) -> list[Path]:
    return list(dict.fromkeys(path_after("--agents", name).absolute() for name in typed))
