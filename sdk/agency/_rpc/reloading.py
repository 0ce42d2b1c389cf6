"""A value that is made from files, and made again when they change."""

import logging
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from agency.errors import Refused

log = logging.getLogger("agency.security")

Value = TypeVar("Value")
LOOK_SECONDS = 1.0


class Reloading(Generic[Value]):
    """`parse` takes each file's bytes and may raise `Refused`, which only the first load passes on.

    Later the last good value stays, since a rotation may be seen half written.
    """

    def __init__(self, paths: Sequence[Path], parse: Callable[..., Value]) -> None:
        self._paths, self._parse, self._complaint = paths, parse, ""
        self._contents = self._read()
        self._value, self._looked = parse(*self._contents), time.monotonic()

    def __call__(self) -> Value:
        if (now := time.monotonic()) - self._looked >= LOOK_SECONDS:
            self._looked = now
            try:
                if (contents := self._read()) != self._contents:
                    self._value, self._contents = self._parse(*contents), contents
                    log.info("Loaded %s again.", ", ".join(map(str, self._paths)))
                self._complaint = ""
            except Refused as error:
                if str(error) != self._complaint:
                    log.error("%s The earlier content stays in use.", error)
                self._complaint = str(error)
        return self._value

    def _read(self) -> list[bytes]:
        try:
            return [path.read_bytes() for path in self._paths]
        except OSError as error:
            raise Refused(
                f"Cannot read {error.filename}: {error.strerror}. Check the path and its mode."
            ) from None
