"""The data that `agency audit` checks a report against: the run's own, or the given inputs."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

from agency import Database, File, InputError, Refused, connect
from agency._client.downloads import read_manifest
from agency._client.inputs import prepare_input
from agency._client.workspace import Workspace
from agency._contracts.references import reference_json
from agency.errors import NotFound, Outdated
from agency_cli.arguments import parse_input
from agency_kit.facts import FactSheet
from agency_kit.reports import Dossier
from agency_kit.tables import (
    Ask,
    CleanOptions,
    RawTable,
    ReadOptions,
    Rules,
    clean_table,
    read_files,
    refuse,
)
from agency_kit.tables.headings import name_key
from agency_kit.tools.sql import is_database_file
from agency_teams.audit import auditor

_MOST_READINGS = 16
_RESEARCH_RECORD = "record.parquet"
_ORIGINAL = "Audit against the files that the report was made from."
_NO_DATABASE = (
    "This report was made from rows that the run stored, so a database cannot recheck it. Leave "
    "out -i to use those rows, or export the table and give that file."
)

Given = list[File | Database]


async def fetch(sheet: FactSheet, folder: Path, inputs: list[str], scratch: Path) -> Given:
    """Puts the given files on this disk; or, if there are none, the run's own data."""
    if inputs and (origin := _origin_beyond_files(sheet)):
        raise Refused(
            f"This report rests on {origin}, so files cannot recheck it. "
            "Audit it without -i, where the run is stored."
        )
    sources = list(sheet.described.sources.values()) if sheet.described else []
    database = next((source.database for source in sources if source.database), None)
    tables = [source.file.raw for source in sources if source.file]
    tables += [sheet.collected] if sheet.collected else []
    if isinstance(database, Database) and not inputs:
        if "…" in database.database:
            raise Refused(
                f"The report keeps no password for {database.database}. Give its URL with -i."
            )
        return []
    async with connect(installed=False) as mesh:
        if inputs:
            workspace = Workspace(mesh.connection, scratch=lambda: scratch)
            given: Given = []
            for typed in inputs:
                each = await prepare_input(*parse_input(typed), workspace)
                own = each.HasField("file")
                given.append(
                    File(**reference_json(each.file)) if own else Database(database=each.database)
                )
            await workspace.fetch(*(each for each in given if isinstance(each, File)))
            databases = [isinstance(each, Database) or is_database_file(each) for each in given]
            if database and databases != [True]:
                raise Refused("This report was made from a database. Give that one, or a copy.")
            if not database and any(databases):
                raise Refused(_NO_DATABASE)
            return given
        files = [source.database for source in sources if isinstance(source.database, File)]
        try:
            run_id, _ = read_manifest(folder)
            submitter = (await mesh.get(run_id)).message.submitter if run_id else ""
            workspace = Workspace(mesh.connection, submitter, scratch=lambda: scratch)
            await workspace.fetch(*(table.table for table in tables), *files)
        except (NotFound, Outdated):
            names = [file.name for file in files] + [s.name for t in tables for s in t.sources]
            step = (
                f"Give it: {' '.join(f'-i {shlex.quote(name)}' for name in dict.fromkeys(names))}"
            )
            if _origin_beyond_files(sheet):
                step = "Audit it where the run is stored, or run it again."
            raise Refused(
                f"The data behind this report is not stored here, or has changed. {step}"
            ) from None
        return []


def _origin_beyond_files(sheet: FactSheet) -> str | None:
    """What the collected table holds, if it is a team's own work and not the user's rows."""
    if sheet.dataset.queries:
        return "the results of database queries"
    if sheet.collected and sheet.collected.sources[0].name == _RESEARCH_RECORD:
        return "passages drawn from documents"
    return None


def best_reading(
    dossier: Dossier, texts: Mapping[str, str | bytes], given: Given, scratch: Path
) -> tuple[auditor.Audit, dict[str, str] | None]:
    """The audit, and, for files other than the report's own, how their doubts were settled.

    Nobody can be asked about files that can be read in several ways, so each way is tried.
    """
    sheet, files = dossier.sheet, [each for each in given if isinstance(each, File)]
    sources = dict(sheet.described.sources) if sheet.described else {}
    if not given or any(source.database for source in sources.values()):
        moved = {"database": given[0]} if given else {}
        sources = {name: source.model_copy(update=moved) for name, source in sources.items()}
        return auditor.audit(dossier, texts, sheet.collected, sheet.rules, sources), None
    tables = [source.file.raw for source in sources.values() if source.file]
    hashes = {s.sha256 for table in [*tables, sheet.collected] if table for s in table.sources}

    def attempt(ask: Ask) -> auditor.Audit:
        if sheet.collected and sheet.rules:
            dataset = sheet.dataset
            tests = [t for f in sheet.facts.values() if not f.attachment for t in f.where]
            needed = [*dataset.columns, *(test.column for test in (*dataset.where, *tests))]
            return auditor.audit(
                dossier, texts, *_read(sheet.collected, sheet.rules, files, needed, scratch, ask)
            )
        read = {}
        for name, source in sources.items():
            assert source.file
            own = _files_of(source.file.raw, files, alone=all(t == tables[0] for t in tables))
            raw, rules = _read(
                source.file.raw, source.file.rules, own, _used(sheet, name), scratch, ask
            )
            file = source.file.model_copy(update={"raw": raw, "rules": rules})
            read[name] = source.model_copy(update={"file": file})
        return auditor.audit(dossier, texts, sources=read)

    if hashes == {file.sha256 for file in files}:
        return attempt(refuse), None
    return _best_of(attempt)


def _best_of(attempt: Callable[[Ask], auditor.Audit]) -> tuple[auditor.Audit, dict[str, str]]:
    results: list[tuple[auditor.Audit, dict[str, str]]] = []
    errors: list[InputError] = []
    readings: list[dict[str, str]] = [{}]
    for answers in islice(readings, _MOST_READINGS):
        try:
            result = attempt(partial(_answer, answers))
        except _Open as question:
            readings += [answers | {question.key: choice} for choice in question.choices]
            continue
        except InputError as error:
            errors.append(error)
            continue
        results.append((result, answers))
        if not result.problems:
            break
    if not results:
        raise errors[0] if errors else InputError(f"These files read in too many ways. {_ORIGINAL}")
    return min(results, key=lambda tried: len(tried[0].problems))


class _Open(Exception):
    """A question that has no answer yet."""

    def __init__(self, key: str, choices: Sequence[str]) -> None:
        self.key, self.choices = key, choices


def _answer(answers: Mapping[str, str], key: str, question: str, choices: Sequence[str]) -> str:
    if not choices:
        raise InputError(f"{question} {_ORIGINAL}")
    if key not in answers:
        raise _Open(key, choices)
    return answers[key]


def _files_of(table: RawTable, files: list[File], *, alone: bool) -> list[File]:
    """Those that hold one of several tables: the same files, or ones of the same name."""
    stems = {Path(source.name).stem.casefold() for source in table.sources}
    own = [file for file in files if file.sha256 in _hashes(table)]
    own = files if alone else own or [f for f in files if Path(f.name).stem.casefold() in stems]
    if not own:
        raise InputError(f"None of these files is {table.sources[0].name}. {_ORIGINAL}")
    return own


def _used(sheet: FactSheet, table: str) -> list[str]:
    """The columns that date a described table, and those of the metrics in the report."""
    from agency_kit.dataset.sql.resolved import Resolved
    from agency_kit.facts.usage import Usage

    assert sheet.described
    read = Usage(Resolved(sheet.described), sheet).read()
    return [column.name for column in read if column.table == table]


def _read(
    original: RawTable,
    own_rules: Rules,
    files: list[File],
    needed: list[str],
    scratch: Path,
    ask: Ask,
) -> tuple[RawTable, Rules]:
    """Other files may write names, dates and numbers in other ways, so get their own rules."""
    if sorted(f.sha256 for f in files) == sorted(hashes := _hashes(original)):
        files = sorted(files, key=lambda file: hashes.index(file.sha256))
        return read_files(files, scratch, original.options), own_rules
    kept = original.options.model_dump(exclude={"sheet", "sheets", "encoding"})
    collected = read_files(files, scratch, ReadOptions.model_validate(kept), ask)
    present = {name_key(column.name) for column in collected.table.columns}
    for name in needed:
        if name_key(name) not in present:
            raise InputError(f'{files[0].name} has no column "{name}". {_ORIGINAL}')
    types = {rule.name: rule.type for rule in own_rules.columns if rule.name in needed}
    cleaning = CleanOptions(
        duplicates="drop" if own_rules.drop_duplicates else "keep",
        date=next((name for name in types if types[name] in ("date", "timestamp")), None),
        measure=" ".join(name for name in types if types[name] in ("integer", "decimal")) or None,
    )
    rules = clean_table(collected, scratch, cleaning, ask).rules
    names = {name_key(rule.name): rule.name for rule in own_rules.columns}
    own = {rule.name for rule in rules.columns}
    for rule in rules.columns:
        if (name := names.get(name_key(rule.name), rule.name)) not in own:
            rule.name = name
    # Blank rows and total lines belong to the way the original was laid out, not to its data.
    collected.accounting.set_aside = original.accounting.set_aside
    return collected, rules


def _hashes(table: RawTable) -> list[str]:
    return [source.sha256 for source in table.sources]
