"""The source files that a file imports, found without running any of them."""

import ast
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


def imported_files(file: Path, package: str | None, without: Collection[str] = ()) -> list[Path]:
    """At any depth, without Agency's SDK and without libraries other than the file's own."""
    own, found = (package or "").partition(".")[0], dict[str, Path | None]()
    waiting = list(_imports(file, package))
    while waiting:
        if (name := waiting.pop()) not in found and name.partition(".")[0] not in without:
            found[name] = source = _source(name, own)
            if source and source.suffix == ".py":
                parent = name if source.stem == "__init__" else name.rpartition(".")[0]
                waiting += _imports(source, parent)
    return [source for _, source in sorted(found.items()) if source and source != file]


def _imports(file: Path, package: str | None) -> Iterator[str]:
    """Every name that may be a module, with the packages above it."""
    with suppress(SyntaxError, ImportError):
        for node in ast.walk(ast.parse(file.read_bytes())):
            names = []
            if isinstance(node, ast.Import):
                names = [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), package)
                names = [f"{base}.{alias.name}" for alias in node.names]
            for parts in (name.split(".") for name in names):
                yield from (".".join(parts[: end + 1]) for end in range(len(parts)))


def _source(name: str, own: str) -> Path | None:
    top, *below = name.split(".")
    if top == "agency" or top in sys.stdlib_module_names:
        return None
    try:
        spec = find_spec(top)
    except ValueError:  # a module that was made in memory
        return None
    for part in below:
        folders = spec and spec.submodule_search_locations
        spec = PathFinder.find_spec(part, list(folders)) if folders else None
    if not (spec and spec.origin and (path := Path(spec.origin)).is_file()):
        return None
    return path if top == own or _LIBRARY_FOLDERS.isdisjoint(path.parts) else None
