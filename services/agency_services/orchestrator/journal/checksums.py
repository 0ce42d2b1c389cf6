"""A checksum at the end of each stored value. Version 0.1 stored values without one."""

import zlib

from agency.errors import Outdated

# To a protobuf parser it is an unknown field: number 2047, of four bytes.
_TAG = b"\xfd\x7f"
_SIZE = len(_TAG) + 4


class Damaged(Outdated):
    def __init__(self, what: str) -> None:
        super().__init__(
            f"{what} is damaged in the journal, so it is not used. "
            "`agency doctor` says what can be saved."
        )


def sealed(value: bytes) -> bytes:
    return value + _TAG + zlib.crc32(value).to_bytes(4)


def unsealed(stored: bytes, what: str) -> bytes:
    value, tag, checksum = stored[:-_SIZE], stored[-_SIZE:-4], stored[-4:]
    fits = zlib.crc32(value).to_bytes(4) == checksum and len(stored) >= _SIZE
    if tag == _TAG and not fits:
        raise Damaged(what)
    return value if fits else stored
