"""This process's copy of the entries in etcd, where each is kept in parts that fit a request."""

import asyncio
import hashlib
import struct
import zlib
from collections.abc import AsyncIterator, Iterable

from agency_registry.store import Changes, MemoryStore

_PART_BYTES = 512 * 1024
_HEAD = struct.Struct("!16sI")  # the whole value's digest, and how many parts it has
_LINGER_TICKS = 6


def split(value: bytes) -> list[bytes]:
    packed = zlib.compress(value, 1)
    starts = range(0, len(packed), _PART_BYTES)
    head = _HEAD.pack(hashlib.sha256(value).digest(), len(starts))
    return [head + packed[start : start + _PART_BYTES] for start in starts]


def _join(parts: dict[int, bytes]) -> bytes | None:
    """None unless every part of one value is there."""
    if not (head := parts.get(0, b"")[: _HEAD.size]):
        return None
    ordered = [parts.get(index, b"") for index in range(_HEAD.unpack(head)[1])]
    if not all(part.startswith(head) for part in ordered):
        return None
    return zlib.decompress(b"".join(part[_HEAD.size :] for part in ordered))


class Mirror:
    """An entry that leaves etcd stays listed for a few ticks, which pass only while etcd answers.

    Its replica may well be alive: leases lapse in an outage, and streams move when a registry
    restarts. Either way it is back before then, so it never blinks out.
    """

    def __init__(self) -> None:
        self.loaded = asyncio.Event()
        self._parts: dict[str, dict[int, bytes]] = {}
        self._lingering: dict[str, int] = {}
        self._listed = MemoryStore()

    def stored(self, key: str) -> bytes | None:
        """What etcd holds now."""
        return None if key in self._lingering else self._listed.entries.get(key)

    def apply(self, parts: Iterable[tuple[str, int, bytes | None]], snapshot: bool) -> None:
        """Each part has its entry's key, its index, and its content or None if it was removed."""
        touched = dict.fromkeys(self._listed.entries if snapshot else ())
        if snapshot:
            self._parts.clear()
        for key, index, content in parts:
            touched[key] = None
            known = self._parts.setdefault(key, {})
            if content is not None:
                known[index] = content
            else:
                known.pop(index, None)
            if not known:
                del self._parts[key]
        changes: dict[str, bytes | None] = {}
        for key in touched:
            if (value := _join(self._parts.get(key, {}))) is not None:
                self._lingering.pop(key, None)
                if value != self._listed.entries.get(key):
                    changes[key] = value
            elif key in self._listed.entries:
                self._lingering[key] = _LINGER_TICKS
        self._listed.change(changes)
        self.loaded.set()

    def tick(self) -> None:
        gone = [key for key, ticks in self._lingering.items() if ticks == 1]
        self._lingering = {key: ticks - 1 for key, ticks in self._lingering.items() if ticks > 1}
        self._listed.change(dict.fromkeys(gone))

    async def watch(self) -> AsyncIterator[Changes]:
        await self.loaded.wait()
        async for changes in self._listed.watch():
            yield changes
