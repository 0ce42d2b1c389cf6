"""Saves a run's deliverables in a folder, replacing an earlier run's and touching nothing else."""

import json
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from agency.errors import Refused
from agency.references import File, file_name_problem
from agency.v1.values_pb2 import Reference
from agency.workspace import Workspace

MANIFEST = ".agency-run.json"


def read_manifest(folder: Path) -> tuple[str, list[str]]:
    """The id of the run whose files a folder holds, and their names."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        return manifest["run_id"], [n for n in manifest["files"] if not file_name_problem(n)]
    except (OSError, ValueError, KeyError, TypeError):
        return "", []


def check_folder(folder: Path) -> None:
    """Refuses a folder that cannot be written to, before any work is done."""
    nearest = next(
        path for path in [folder.absolute(), *folder.absolute().parents] if path.exists()
    )
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise Refused(
            f"Cannot write to {folder}: {error.strerror}. Choose another --out."
        ) from None


async def save_files(
    workspace: Workspace, run_id: str, files: Sequence[Reference], folder: Path
) -> list[Path]:
    _, earlier = read_manifest(folder)
    names = [file.name for file in files]
    for file in files:
        if problem := file_name_problem(file.name):
            raise Refused(problem)
        target = folder / file.name
        same = target.is_file() and File.from_path(target).object == file.object
        if target.exists() and file.name not in earlier and not same:
            raise Refused(
                f"{target} is not from an earlier run, so it was left alone. The run's files are "
                f"kept: move that file, or get them with `agency show {run_id} --out DIR`."
            )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".agency-", dir=folder) as name:
            staged = Path(name)
            for index, file in enumerate(files):
                await workspace.save(file.object, staged / str(index))
            # Listing both runs' files first lets the next save tidy up after a crash.
            _write_manifest(staged, folder, run_id, [*earlier, *names])
            for stale in set(earlier) - set(names):
                (folder / stale).unlink(missing_ok=True)
                for parent in Path(stale).parents[:-1]:
                    with suppress(OSError):
                        (folder / parent).rmdir()
            for index, name in enumerate(names):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (staged / str(index)).replace(folder / name)
            _write_manifest(staged, folder, run_id, names)
    except OSError as error:
        raise Refused(
            f"Cannot write to {folder}: {error.strerror}. The run's files are kept: "
            f"get them with `agency show {run_id} --out DIR`."
        ) from None
    return [folder / name for name in names]


def _write_manifest(staged: Path, folder: Path, run_id: str, names: list[str]) -> None:
    (staged / MANIFEST).write_text(json.dumps({"run_id": run_id, "files": names}))
    (staged / MANIFEST).replace(folder / MANIFEST)
