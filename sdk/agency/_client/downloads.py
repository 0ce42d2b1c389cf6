"""Saves a run's deliverables in a folder, replacing an earlier run's and touching nothing else."""

import json
import os
import tempfile
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from agency import _system
from agency._client.workspace import Workspace
from agency._contracts.references import File, file_name_problem
from agency.errors import Refused
from agency.v1.values_pb2 import Reference

MANIFEST = ".agency-run.json"
EDITED = ".agency-edited"

Written = dict[str, list[str]]
"""For each name that a run wrote, the objects that the file may hold."""


def default_folder(run_id: str) -> Path:
    return Path("agency-runs", run_id)


def read_manifest(folder: Path) -> tuple[str, list[str]]:
    """The id of the run whose files a folder holds, and their names."""
    run_id, written = _read(folder)
    return run_id, list(written)


def _read(folder: Path) -> tuple[str, Written]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        files = manifest["files"].items()
        return str(manifest["run_id"]), {n: list(o) for n, o in files if not file_name_problem(n)}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return "", {}


def check_folder(folder: Path) -> None:
    """Refuses a folder that cannot be written to, before any work is done."""
    try:
        nearest = next(filter(os.path.lexists, [folder.absolute(), *folder.absolute().parents]))
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise Refused(
            f"Cannot write to {folder}: {error.strerror}. Choose another --out."
        ) from None


async def save_files(
    workspace: Workspace,
    run_id: str,
    files: Sequence[Reference],
    folder: Path,
    notify: Callable[[str], None] = warnings.warn,
) -> list[Path]:
    """Nothing in the folder changes until every file is downloaded and known to have a place.

    An earlier run's file that has been edited since is moved aside, and `notify` is told.
    """
    objects = {file.name: file.object for file in files}
    for name in objects:
        if problem := file_name_problem(name):
            raise Refused(problem)
    again = f"get them with `agency show {run_id} --out DIR`"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".agency-", dir=folder) as staged:
            for name, object in objects.items():
                (path := Path(staged, name)).parent.mkdir(parents=True, exist_ok=True)
                await workspace.save(object, path)
            with _system.folder_locked(folder):  # two runs that end at once must not mix files
                _swap(Path(staged), folder, run_id, objects, notify)
    except _InTheWay as taken:
        raise Refused(
            f"{taken} is not from an earlier run, so it was left alone. "
            f"The run's files are kept: move it, or {again}."
        ) from None
    except OSError as error:
        raise Refused(
            f"Cannot write to {folder}: {error.strerror}. The run's files are kept: {again}."
        ) from None
    return [folder / name for name in objects]


class _InTheWay(Exception):
    """Someone else's file is where a deliverable has to go."""


def _swap(
    staged: Path, folder: Path, run_id: str, objects: dict[str, str], notify: Callable[[str], None]
) -> None:
    _, earlier = _read(folder)
    # A user's own file with the very same content stays theirs, so that no later run removes it.
    new = {
        name: [object]
        for name, object in objects.items()
        if name in earlier or _object_in(folder / name) != object
    }
    for name in new:
        _check_place(folder, name, earlier)
    # Listing both runs' files first lets the next save tidy up after a crash.
    both = {name: earlier.get(name, []) + new.get(name, []) for name in earlier | new}
    _write_manifest(staged, folder, run_id, both)
    for name in earlier:
        path = folder / name
        if (held := _object_in(path)) and held not in both[name]:
            kept = folder / EDITED / held[-8:] / name
            kept.parent.mkdir(parents=True, exist_ok=True)
            path.replace(kept)
            notify(f"{path} had been edited, so that version is kept as {kept}.")
        elif held and name not in new:
            path.unlink()
        for parent in Path(name).parents[:-1]:
            with suppress(OSError):  # it is not empty
                (folder / parent).rmdir()
    for name in new:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (staged / name).replace(folder / name)
    _write_manifest(staged, folder, run_id, new)


def _object_in(path: Path) -> str | None:
    return File.from_path(path).object if path.is_file() else None


def _check_place(folder: Path, name: str, earlier: Written) -> None:
    """What stands at the name, or in place of a folder above it, must be an earlier run's."""
    target = folder / name
    above = [folder / parent for parent in Path(name).parents[:-1]]
    inside = list(target.rglob("*")) if target.is_dir() else []
    for path in [*(p for p in above if not p.is_dir()), *(inside or [target])]:
        ours = path.is_file() and path.relative_to(folder).as_posix() in earlier
        emptied = path in inside and path.is_dir() and any(path.iterdir())
        if os.path.lexists(path) and not (ours or emptied):
            raise _InTheWay(path)


def _write_manifest(staged: Path, folder: Path, run_id: str, written: Written) -> None:
    (staged / MANIFEST).write_text(json.dumps({"run_id": run_id, "files": written}))
    (staged / MANIFEST).replace(folder / MANIFEST)
