"""Files inside gzip or zip."""

import gzip
import zipfile
import zlib
from io import BufferedIOBase
from pathlib import Path
from typing import IO

from agency import InputError

ZIP = b"PK\x03\x04"
_LARGEST_FILE = 20 << 30
_LARGEST_WORKBOOK = 2 << 30


def magic(path: Path) -> bytes:
    with path.open("rb") as content:
        return content.read(4)


def unpacked(path: Path, name: str, to: Path) -> Path:
    """The file inside, written at `to`; or `path` itself if it is a workbook or not packed."""
    start = magic(path)
    try:
        if start.startswith(b"\x1f\x8b"):
            with gzip.open(path) as packed:
                return _copy(packed, name, to)
        if start == ZIP and zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                files = [
                    file
                    for file in archive.infolist()
                    if not file.is_dir() and not file.filename.startswith("__MACOSX/")
                ]
                if len(files) == 1:
                    with archive.open(files[0]) as member:
                        return _copy(member, name, to)
                if sum(file.file_size for file in files) > _LARGEST_WORKBOOK:
                    raise InputError(f"{name} unpacks to over 2 GB. Save the table as CSV.")
    except (gzip.BadGzipFile, zipfile.BadZipFile, EOFError, zlib.error, RuntimeError):
        raise InputError(
            f"{name} is a damaged or locked archive. Copy it again, or unpack it first."
        ) from None
    return path


def _copy(packed: IO[bytes] | BufferedIOBase, name: str, to: Path) -> Path:
    with to.open("wb") as out:
        while chunk := packed.read(1 << 20):
            out.write(chunk)
            if out.tell() > _LARGEST_FILE:
                raise InputError(f"{name} unpacks to over 20 GB. Save it as Parquet.")
    return to
