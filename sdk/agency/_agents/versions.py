"""Hashes that change when an agent's code or prompt does, and with little else."""

import ast
import hashlib
import inspect
import marshal
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from agency._agents.imports import imported_files

_WORDING = ("prompt", "reason", "model")
_VIEWS = {"prompt", "options", "spec"}  # how other code in the file could read that wording


def digest(*parts: object) -> str:
    return hashlib.sha256(to_json(parts, bytes_mode="hex")).hexdigest()[:12]


def code_version(function: Callable[..., Any], *, with_imports: bool = False) -> str:
    """A hash of the whole source file, so that a changed helper function counts too.

    What is cached needs `with_imports`, which adds the modules that the file imports.
    """
    function = inspect.unwrap(getattr(function, "func", function))
    code = getattr(function, "__code__", None)
    if code is None:
        return digest(getattr(function, "__qualname__", type(function).__qualname__))
    file = Path(code.co_filename)
    source = _without_prompts(file.read_bytes()) if file.is_file() else marshal.dumps(code)
    if with_imports and file.is_file():
        imported = imported_files(file, getattr(function, "__globals__", {}).get("__package__"))
        source += b"".join(_without_prompts(each.read_bytes()) for each in imported)
    return hashlib.sha256(source).hexdigest()[:12]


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
