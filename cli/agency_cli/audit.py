"""`agency audit`: check a delivered report against the run's stored data, or given files."""

import asyncio
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from pydantic import ValidationError

from agency import File, InputError, Refused, connect, payloads
from agency.delivery import read_manifest
from agency.errors import NotFound, Outdated
from agency.references import reference_json
from agency.sources import prepare_input
from agency.workspace import Workspace
from agency_cli import output
from agency_cli.arguments import parse_input
from agency_kit.facts import FactSheet
from agency_kit.reports import FACTS_FILE, Dossier
from agency_kit.tables import CleanOptions, RawTable, Rules, clean_table, read_files
from agency_teams.shared import auditor

_MOST_SHOWN = 50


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
            collected, rules = _collect(dossier.sheet, files, Path(scratch))
            result = auditor.audit(dossier, texts, collected, rules)
        except InputError as error:
            raise Refused(str(error)) from None
    other_data = not _same_sources(collected, dossier.sheet.collected)
    if as_json:
        output.write_json(
            {
                "passed": not result.problems,
                "figures": result.figures,
                "files": beside,
                "other_data": other_data,
                "problems": [asdict(problem) for problem in result.problems],
                "notes": [asdict(note) for note in result.notes],
            }
        )
    else:
        output.write_lines(_lines(result, other_data))
    return output.Status.FAILED if result.problems else output.Status.DONE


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
    async with connect(installed=False) as mesh:
        if inputs:
            workspace = Workspace(mesh.connection, scratch=lambda: scratch)
            given = [await prepare_input(*parse_input(typed), workspace) for typed in inputs]
            if not all(each.HasField("file") for each in given):
                raise Refused("A report is audited against files. Give each with -i FILE.")
            files = [File(**reference_json(each.file)) for each in given]
            await workspace.fetch(*files)
            return files
        try:
            run_id, _ = read_manifest(folder)
            submitter = (await mesh.get(run_id)).message.submitter if run_id else ""
            workspace = Workspace(mesh.connection, submitter, scratch=lambda: scratch)
            await workspace.fetch(sheet.collected.table)
        except (NotFound, Outdated):
            names = " ".join(f"-i {source.name}" for source in sheet.collected.sources)
            raise Refused(
                f"The data behind this report is not stored here, or has changed. Give it: {names}"
            ) from None
        return []


def _collect(sheet: FactSheet, files: list[File], scratch: Path) -> tuple[RawTable, Rules]:
    if not files:
        return sheet.collected, sheet.rules
    collected = read_files(files, scratch, sheet.collected.options)
    if _same_sources(collected, sheet.collected):
        return collected, sheet.rules
    # Other files may write their dates and numbers in other ways, so they get rules of their own.
    dates, used = sheet.dataset.dates, sheet.dataset.columns
    rules = [rule for rule in sheet.rules.columns if rule.name in used]
    options = CleanOptions(
        duplicates="drop" if sheet.rules.drop_duplicates else "keep",
        date=dates.column or None if dates else None,
    )
    recorded = {
        "date_order": next((rule.date_order for rule in rules if rule.date_order), None),
        "decimal_mark": next((rule.decimal_mark for rule in rules if rule.decimal_mark), None),
    }

    def as_before(key: str, question: str, choices: Sequence[str] = ()) -> str:
        if not (answer := recorded.get(key)):
            raise Refused(f"{question} Audit against the files that the report was made from.")
        return answer

    return collected, clean_table(collected, scratch, options, as_before).rules


def _same_sources(one: RawTable, other: RawTable) -> bool:
    return [source.sha256 for source in one.sources] == [source.sha256 for source in other.sources]


def _lines(result: auditor.Audit, other_data: bool) -> list[str]:
    lines = ["These are not the files that the report was made from."] * other_data
    lines += [str(problem) for problem in result.problems[:_MOST_SHOWN]]
    lines += [f"Note: {note}" for note in result.notes[:_MOST_SHOWN]]
    if count := len(result.problems):
        more = f" The first {_MOST_SHOWN} are shown; --json lists more." * (count > _MOST_SHOWN)
        return [*lines, f"Audit failed: {count:,} problem{'s' * (count > 1)}.{more}"]
    return [*lines, f"Audit passed: all {result.figures:,} figures match the data."]
