"""Unix sockets, whose paths may have only about 100 bytes."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_MOST_FOLDER_BYTES = 70


def temporary_folder_is_short() -> bool:
    return len(os.fsencode(tempfile.gettempdir())) <= _MOST_FOLDER_BYTES


@contextmanager
def private_socket() -> Iterator[str]:
    """In a folder that only this user can enter. The home's own path may be too long for one."""
    parent = None if temporary_folder_is_short() else "/tmp"
    with tempfile.TemporaryDirectory(prefix="agency-", dir=parent) as folder:
        yield f"unix:{Path(folder) / 'mesh'}"
