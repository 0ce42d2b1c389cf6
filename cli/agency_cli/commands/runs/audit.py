"""`agency audit`: check a delivered report against the run's stored data, or given files."""

import asyncio
import tempfile
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from pydantic import ValidationError

from agency import InputError, Refused, payloads
from agency_cli.commands.runs.audit_data import best_reading, fetch
from agency_cli.display import output
from agency_kit.reports import FACTS_FILE, Dossier
from agency_teams.audit import auditor
from agency_teams.audit.files.formats import FORMATS

_MOST_SHOWN = 50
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
            files = asyncio.run(fetch(dossier.sheet, folder, inputs, Path(scratch)))
            result, read_as = best_reading(dossier, texts, files, Path(scratch))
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
        output.answer_in(dossier.template.language)
        output.write_lines(map(output.said, _lines(result, read_as)))
    return output.ExitStatus.FAILED if result.problems else output.ExitStatus.DONE


def _read(path: Path) -> str | bytes:
    try:
        if path.name in FORMATS:
            return path.read_bytes()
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


def _lines(result: auditor.Audit, read_as: Mapping[str, str] | None) -> list[str]:
    lines = [_OTHER_DATA] * (read_as is not None)
    lines += [f"They were read with {key}={answer}." for key, answer in (read_as or {}).items()]
    lines += [str(problem) for problem in result.problems[:_MOST_SHOWN]]
    lines += [f"Note: {note}" for note in result.notes[:_MOST_SHOWN]]
    if count := len(result.problems):
        more = f" The first {_MOST_SHOWN} are shown; --json lists more." * (count > _MOST_SHOWN)
        return [*lines, f"Audit failed: {count:,} problem{'s' * (count > 1)}.{more}"]
    return [
        *lines,
        f"{'Cross-checked' if result.cross_checked else 'Audit passed'}: {result.passed}",
    ]
