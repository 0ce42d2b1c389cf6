"""A collected table to a typed one."""

from pathlib import Path

from agency_kit.tables.models import Ask, CleanOptions, CleanTable, RawTable, refuse


def clean_table(
    raw: RawTable, folder: Path, options: CleanOptions | None = None, ask: Ask = refuse
) -> CleanTable:
    """Type each column and settle duplicates. Any file that this needs goes under `folder`."""
    raise NotImplementedError
