"""Files to one table."""

from collections.abc import Sequence
from pathlib import Path

from agency import File
from agency_kit.tables.models import Ask, RawTable, ReadOptions, refuse


def read_files(
    files: Sequence[File], folder: Path, options: ReadOptions | None = None, ask: Ask = refuse
) -> RawTable:
    """Stack files with the same columns into a Parquet table, written under `folder`."""
    raise NotImplementedError


def read_paths(
    paths: Sequence[str | Path], folder: Path, options: ReadOptions | None = None, ask: Ask = refuse
) -> RawTable:
    """`read_files` for local files, with no mesh."""
    return read_files([File.from_path(path) for path in paths], folder, options, ask)
