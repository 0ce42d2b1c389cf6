"""`init`: writes the team in this folder's templates."""

import os
from importlib.resources import files
from pathlib import Path

from agency import _system
from agency.errors import Refused
from agency_cli.arguments import path_after
from agency_cli.display import output
from agency_cli.display.output import ExitStatus

_NAMES = ("team.py", "test_team.py", "meeting.txt")
_GOAL = "write a checklist from the meeting notes"


def write_starter(typed: str) -> int:
    folder = path_after("DIR", typed)
    paths = [folder / name for name in _NAMES]
    if taken := [str(path) for path in paths if os.path.lexists(path)]:
        raise Refused(
            f"Nothing was written, as that would replace {' and '.join(taken)}. "
            "Name a new folder, as in: agency init my-team"
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path in paths:
            with path.open("xb") as file:
                file.write((files(__name__) / f"{path.name}.template").read_bytes())
    except OSError as error:
        raise Refused(f"Cannot write to {folder}: {error.strerror}. Name another.") from None
    commands = [
        *[_system.command_line(["cd", str(folder)])] * (folder != Path()),
        output.command("run", _GOAL, "--agents", "team.py", "-i", "meeting.txt", "--out", "out"),
        "python -m unittest test_team",
    ]
    if output.as_json():
        output.write_json({"files": [str(path) for path in paths], "commands": commands})
    else:
        written = ", ".join(map(str, paths))
        output.write_lines([f"Wrote {written}. Next:", *(f"  {line}" for line in commands)])
    return ExitStatus.DONE
