"""A run's inputs, all on one engine: as files, or as tables of one database."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from agency import Context, Database, File, InputError
from agency_kit.dataset.description import Description
from agency_kit.dataset.file import DescriptionFile, load_description
from agency_kit.dataset.models import Note, Options
from agency_kit.dataset.sources.databases import DatabaseReader
from agency_kit.dataset.sources.files import FileReader, cleaning, file_input
from agency_kit.dataset.sources.inputs import Input
from agency_kit.tables import Ask, CleanTable, RawTable, clean_table
from agency_kit.tools import sql
from agency_kit.tools.sql.locations import dataset_of

MOST_INPUTS = 1000


def read_inputs(
    inputs: Sequence[File | Database | RawTable | CleanTable],
    folder: Path,
    options: Options,
    given: Description,
    ask: Ask,
    ctx: Context | None,
) -> tuple[list[Input], list[Note]]:
    """The answers to any questions are added to `options`."""
    if not inputs:
        raise InputError("There is no data to describe. Give a file or a database with -i.")
    if len(inputs) > MOST_INPUTS:
        raise InputError(f"There are {len(inputs):,} inputs, and the limit is {MOST_INPUTS:,}.")
    found: list[Input] = []
    notes: list[Note] = []
    files: list[File] = []
    for each in inputs:
        if isinstance(each, CleanTable) and not any(d.kind == "time_zone" for d in each.doubts):
            found.append(file_input(each))
        elif isinstance(each, RawTable | CleanTable):
            raw = each if isinstance(each, RawTable) else each.raw
            found.append(file_input(clean_table(raw, folder, cleaning(options), ask)))
        elif isinstance(each, Database) or sql.is_database_file(each):
            reader = DatabaseReader(each, ctx, folder, options, given, ask, notes)
            found += reader.read(as_files=len(inputs) > 1)
        else:
            files.append(each)
    if files:
        found += FileReader(folder, options, given, ask, notes).read(files)
    return found, notes


def connection_description(inputs: Sequence[object], ctx: Context | None) -> DescriptionFile | None:
    """The one that a connection in agency.yaml names as its `dataset`."""
    for database in (each for each in inputs if isinstance(each, Database)):
        if path := dataset_of(database, ctx):
            try:
                return load_description(path.read_bytes(), path.name)
            except OSError as error:
                raise InputError(
                    f"The dataset of {database.database} cannot be read: {error.strerror}. "
                    "Check its path in agency.yaml."
                ) from None
    return None
