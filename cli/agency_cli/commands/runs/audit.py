"""`agency audit`: check a delivered report against the run's stored data, or given files."""

import asyncio
import shlex
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from itertools import islice
from pathlib import Path

from pydantic import ValidationError

from agency import File, InputError, Refused, connect, payloads
from agency._client.downloads import read_manifest
from agency._client.inputs import prepare_input
from agency._client.workspace import Workspace
from agency._contracts.references import reference_json
from agency.errors import NotFound, Outdated
from agency_cli.arguments import parse_input
from agency_cli.display import output
from agency_kit.facts import FactSheet
from agency_kit.reports import FACTS_FILE, Dossier
from agency_kit.tables import Ask, CleanOptions, RawTable, Rules, clean_table, read_files
from agency_kit.tables.headings import name_key
from agency_kit.tools.sql import is_database_file
from agency_teams.shared import auditor

_MOST_SHOWN = 50
_MOST_READINGS = 16
_RESEARCH_RECORD = "record.parquet"
_ORIGINAL = "Audit against the files that the report was made from."
_NO_DATABASE = (
    "A report cannot be audited against a database. Leave out -i to use the rows that the run "
    "stored, or export the table and give that file."
)
_OTHER_DATA = (
    "These are not the files that the report was made from. "
    "Its counts of blank, total and note rows describe those, and are taken as given."
)


def audit(folder: Path, inputs: list[str], as_json: bool) -> int:
    """Prints the result, and returns 0 if the report holds or 1 if it does not."""
    folder = folder.parent if folder.name == "report.md" else folder
    for needed in ("report.md", FACTS_FILE):
        if not (folder / needed).is_file():
            raise Refused(f"There is no {folder / needed}. Give the folder that a run wrote to.")
    dossier = _read_dossier(folder / FACTS_FILE)
    names = [*dossier.template.file_names(), *dossier.sheet.attachments]
    beside = [name for name in names if (folder / name).is_file()]
    texts = {name: _read(folder / name) for name in beside}
    with tempfile.TemporaryDirectory(prefix="agency-audit-") as scratch:
        try:
            files = asyncio.run(_fetch(dossier.sheet, folder, inputs, Path(scratch)))
            result, read_as = _best_reading(dossier, texts, files, Path(scratch))
        except InputError as error:
            raise Refused(str(error)) from None
    if as_json:
        output.write_json(
            {
                "passed": not result.problems,
                "figures": result.figures,
                "files": beside,
                "other_data": read_as is not None,
                "read_as": read_as or {},
                "problems": [asdict(problem) for problem in result.problems],
                "notes": [asdict(note) for note in result.notes],
            }
        )
    else:
        output.write_lines(_lines(result, read_as))
    return output.ExitStatus.FAILED if result.problems else output.ExitStatus.DONE


def _read(path: Path) -> str:
    try:
        return payloads.decode_text(path.read_bytes(), str(path))
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}. Check the file.") from None


def _read_dossier(path: Path) -> Dossier:
    try:
        return Dossier.model_validate_json(_read(path))
    except ValidationError as error:
        raise Refused(
            f"{path} is damaged, or from another version: {payloads.describe_invalid(error)}. "
            "Get it again with `agency show RUN --out DIR`."
        ) from None


async def _fetch(sheet: FactSheet, folder: Path, inputs: list[str], scratch: Path) -> list[File]:
    """Puts the given files on this disk; or, if there are none, the run's collected table."""
    if inputs and (origin := _origin_beyond_files(sheet)):
        raise Refused(
            f"This report rests on {origin}, so files cannot recheck it. "
            "Audit it without -i, where the run is stored."
        )
    async with connect(installed=False) as mesh:
        if inputs:
            workspace = Workspace(mesh.connection, scratch=lambda: scratch)
            given = [await prepare_input(*parse_input(typed), workspace) for typed in inputs]
            if not all(each.HasField("file") for each in given):
                raise Refused(_NO_DATABASE)
            files = [File(**reference_json(each.file)) for each in given]
            await workspace.fetch(*files)
            if any(map(is_database_file, files)):
                raise Refused(_NO_DATABASE)
            return files
        try:
            run_id, _ = read_manifest(folder)
            submitter = (await mesh.get(run_id)).message.submitter if run_id else ""
            workspace = Workspace(mesh.connection, submitter, scratch=lambda: scratch)
            await workspace.fetch(sheet.collected.table)
        except (NotFound, Outdated):
            names = " ".join(f"-i {shlex.quote(each.name)}" for each in sheet.collected.sources)
            step = f"Give it: {names}"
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
    if not sheet.dataset.dates and sheet.collected.sources[0].name == _RESEARCH_RECORD:
        return "passages drawn from documents"
    return None


def _best_reading(
    dossier: Dossier, texts: Mapping[str, str], files: list[File], scratch: Path
) -> tuple[auditor.Audit, dict[str, str] | None]:
    """The audit, and, for files other than the report's own, how their doubts were settled.

    Nobody can be asked about files that can be read in several ways, so each way is tried.
    """
    sheet = dossier.sheet
    if not files:
        return auditor.audit(dossier, texts, sheet.collected, sheet.rules), None
    if sorted(f.sha256 for f in files) == sorted(hashes := _hashes(sheet.collected)):
        files = sorted(files, key=lambda file: hashes.index(file.sha256))
        collected = read_files(files, scratch, sheet.collected.options)
        return auditor.audit(dossier, texts, collected, sheet.rules), None
    results: list[tuple[auditor.Audit, dict[str, str]]] = []
    errors: list[InputError] = []
    readings: list[dict[str, str]] = [{}]
    for answers in islice(readings, _MOST_READINGS):
        try:
            collected, rules = _read_copy(sheet, files, scratch, partial(_answer, answers))
        except _Open as question:
            readings += [answers | {question.key: choice} for choice in question.choices]
            continue
        except InputError as error:
            errors.append(error)
            continue
        result = auditor.audit(dossier, texts, collected, rules)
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


def _read_copy(
    sheet: FactSheet, files: list[File], scratch: Path, ask: Ask
) -> tuple[RawTable, Rules]:
    """Other files may write names, dates and numbers in other ways, so get their own rules."""
    original, dataset = sheet.collected, sheet.dataset
    options = original.options.model_copy(update={"sheet": None, "encoding": None})
    collected = read_files(files, scratch, options, ask)
    tests = [
        *dataset.where,
        *(t for f in sheet.facts.values() if not f.attachment for t in f.where),
    ]
    present = {name_key(column.name) for column in collected.table.columns}
    for name in [*dataset.columns, *(test.column for test in tests)]:
        if name_key(name) not in present:
            raise InputError(f'{files[0].name} has no column "{name}". {_ORIGINAL}')
    measured = [column for measure in dataset.measures.values() for column in measure.columns]
    cleaning = CleanOptions(
        duplicates="drop" if sheet.rules.drop_duplicates else "keep",
        date=dataset.dates.column or None if dataset.dates else None,
        measure=" ".join(measured) or None,
    )
    rules = clean_table(collected, scratch, cleaning, ask).rules
    names = {name_key(rule.name): rule.name for rule in sheet.rules.columns}
    own = {rule.name for rule in rules.columns}
    for rule in rules.columns:
        if (name := names.get(name_key(rule.name), rule.name)) not in own:
            rule.name = name
    # Blank rows and total lines belong to the way the original was laid out, not to its data.
    collected.accounting.set_aside = original.accounting.set_aside
    return collected, rules


def _hashes(table: RawTable) -> list[str]:
    return [source.sha256 for source in table.sources]


def _lines(result: auditor.Audit, read_as: Mapping[str, str] | None) -> list[str]:
    lines = [_OTHER_DATA] * (read_as is not None)
    lines += [f"They were read with {key}={answer}." for key, answer in (read_as or {}).items()]
    lines += [str(problem) for problem in result.problems[:_MOST_SHOWN]]
    lines += [f"Note: {note}" for note in result.notes[:_MOST_SHOWN]]
    if count := len(result.problems):
        more = f" The first {_MOST_SHOWN} are shown; --json lists more." * (count > _MOST_SHOWN)
        return [*lines, f"Audit failed: {count:,} problem{'s' * (count > 1)}.{more}"]
    return [*lines, f"Audit passed: all {result.figures:,} figures match the data."]
