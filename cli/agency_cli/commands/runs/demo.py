"""`agency demo`: made-up sales to try Agency on."""

import shlex
from pathlib import Path

from agency import InputError
from agency_cli.display import output
from agency_kit.tables import csv_text
from agency_teams.sales.demo import HEADER, orders

_QUESTION = "Which three categories grew the fastest in 2024?"


def write_demo(path: Path) -> int:
    data = csv_text(HEADER, orders()).encode()
    try:
        if path.exists() and path.read_bytes() != data:
            raise InputError(f"{path} exists already. Give another name: agency demo FILE.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another path.") from None
    next_step = f'agency run "{_QUESTION}" -i {shlex.quote(str(path))}'
    if output.as_json():
        output.write_json({"file": str(path)})
    else:
        output.write_lines([f"Wrote made-up sales to {path}. Try:", f"  {next_step}"])
    return 0
