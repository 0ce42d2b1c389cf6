"""Installed agents' schemas, kept as bytecode is. Making them is the most of a command's start."""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pydantic
from platformdirs import user_cache_path

from agency._agents.versions import digest, package_hash

Schemas = tuple[bytes, bytes]


def kept_or_made(function: Callable[..., Any], name: str, make: Callable[[], Schemas]) -> Schemas:
    """Kept only if the function's package lists `SCHEMA_PACKAGES`, which alone decide them."""
    module = sys.modules.get(getattr(function, "__module__", None) or "")
    defined = getattr(module, getattr(function, "__qualname__", ""), None)
    if module is None or getattr(defined, "function", None) is not function:
        return make()
    packages = getattr(sys.modules.get(module.__name__.partition(".")[0]), "SCHEMA_PACKAGES", None)
    if not packages:
        return make()
    code = digest(sys.version, pydantic.VERSION, *map(package_hash, ["agency", *packages]))
    entry = digest(sys.prefix, module.__file__, function.__qualname__, name)
    file = user_cache_path("agency") / "schemas" / entry
    with suppress(OSError, ValueError):
        seal, given, gives = file.read_bytes().split(b"\n")
        if seal == _seal(code, (given, gives)):
            return given, gives
    schemas = make()
    with suppress(OSError):
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.write_bytes(b"\n".join([_seal(code, schemas), *schemas]))
    return schemas


def _seal(code: str, schemas: Schemas) -> bytes:
    """It fails alike for other code, for damage and for a file that is being written."""
    return hashlib.sha256(b"\n".join([code.encode(), *schemas])).hexdigest().encode()
