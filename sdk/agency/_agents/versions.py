"""Hashes that change when an agent's code or prompt does, and with little else."""

import ast
import hashlib
import inspect
import marshal
import os
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from agency._agents.imports import imported_files
from agency._agents.options.input_cache import InputCache
from agency.errors import Refused

_LOADED_AT = time.time()
_WORDING = ("prompt", "reason", "model")
_VIEWS = {"prompt", "options", "spec"}  # how other code in the file could read that wording


def digest(*parts: object) -> str:
    return hashlib.sha256(to_json(parts, bytes_mode="hex")).hexdigest()[:12]


def code_version(function: Callable[..., Any], cache: bool | InputCache = False) -> str:
    """A hash of the whole source file, so that a changed helper function counts too.

    With a `cache`, so do the modules that the file imports, and what an `InputCache` names.
    """
    function = inspect.unwrap(getattr(function, "func", function))
    code = getattr(function, "__code__", None)
    if code is None:
        return digest(getattr(function, "__qualname__", type(function).__qualname__))
    file = Path(code.co_filename)
    source = _without_prompts(file.read_bytes()) if file.is_file() else marshal.dumps(code)
    named = cache if isinstance(cache, InputCache) else InputCache()
    if cache and file.is_file():
        package = getattr(function, "__globals__", {}).get("__package__")
        imported = imported_files(file, package, without=named.packages)
        source += b"".join(_without_prompts(each.read_bytes()) for each in imported)
    source += b"".join(map(package_hash, named.packages))
    source += " ".join(map(_library_version, named.libraries)).encode()
    return hashlib.sha256(source).hexdigest()[:12]


@lru_cache
def package_hash(name: str) -> bytes:
    """Of its data files too. After an edit since this process began, no other has the same."""
    spec, content = find_spec(name), hashlib.sha256()
    if not (spec and spec.submodule_search_locations):
        raise Refused(f'InputCache names "{name}", which is no package. Give its import name.')
    for root in spec.submodule_search_locations:
        for folder, folders, files in os.walk(root):
            folders[:] = sorted(set(folders) - {"__pycache__"})
            for file in sorted(files):
                path = Path(folder, file)
                with suppress(FileNotFoundError):  # such as an editor's lock
                    content.update(file.encode() + path.read_bytes())
                    if _LOADED_AT < path.stat().st_mtime <= time.time():
                        content.update(repr(_LOADED_AT).encode())
    return content.digest()


def _library_version(name: str) -> str:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        raise Refused(
            f'InputCache names the library "{name}", which is not installed. Give its name on PyPI.'
        ) from None


@lru_cache(maxsize=32)
def _without_prompts(source: bytes) -> bytes:
    """Leaves out the literal texts that only a `ModelAgent` reads, which has its own version."""
    if b"ModelAgent(" not in source:
        return source
    try:
        tree = ast.parse(source)
    except SyntaxError:  # edited since it was loaded
        return source
    nodes = list(ast.walk(tree))
    if any(isinstance(node, ast.Attribute) and node.attr in _VIEWS for node in nodes):
        return source
    uses = Counter(node.id for node in nodes if isinstance(node, ast.Name))
    constants = {
        ast.unparse(line.targets[0]): line.value
        for line in tree.body
        if isinstance(line, ast.Assign) and len(line.targets) == 1
    }
    for node in nodes:
        if isinstance(node, ast.Call) and ast.unparse(node.func).split(".")[-1] == "ModelAgent":
            for value in (keyword.value for keyword in node.keywords if keyword.arg in _WORDING):
                if isinstance(value, ast.Name) and uses[value.id] == 2:  # set once, read here
                    value = constants.get(value.id, value)
                if isinstance(value, ast.Constant):
                    value.value = ""
            node.keywords = [
                keyword
                for keyword in node.keywords
                if keyword.arg not in _WORDING or not isinstance(keyword.value, ast.Constant)
            ]
    return ast.dump(tree).encode()
