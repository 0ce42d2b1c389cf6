"""What an executor and its worker processes say to each other, over a socket pair."""

import gc
import logging
import pickle
import struct
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from agency.settings import Settings

READ_BYTES = 65536
_LENGTH = struct.Struct("!I")


class ToWorker(Enum):
    REGISTRY = auto()  # its address, and the executor's token
    SUBMIT = auto()  # an `Attempt`
    STOP = auto()  # an attempt's id, and the `Error` that it ends with
    DRAIN = auto()  # seconds
    PING = auto()


class FromWorker(Enum):
    READY = auto()  # the `AgentSpec`s that it has loaded
    NOT_LOADED = auto()  # why
    RESULT = auto()  # a `Result`
    PAUSE = auto()  # a `Pause`
    STUCK = auto()  # the id of an attempt whose code goes on after its end
    STALLED = auto()  # an agent blocks the event loop
    PONG = auto()


@dataclass(frozen=True)
class WorkerSetup:
    """`files` define the `agents`; without any, they are installed ones."""

    agents: list[str]
    files: list[str]
    settings: Settings
    mesh: str
    hosted: dict[str, str]
    environment: dict[str, str]
    log_level: int
    log_formatter: logging.Formatter | None
    gc_threshold: tuple[int, int, int] = field(default_factory=gc.get_threshold)


def frame(kind: ToWorker | FromWorker, *parts: Any) -> bytes:
    """Protobuf messages among the `parts` are serialized already."""
    body = pickle.dumps((kind.value, parts))
    return _LENGTH.pack(len(body)) + body


class Frames:
    """Reads what `frame` makes, from pieces that may end anywhere."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def add(self, data: bytes) -> list[tuple[int, tuple[Any, ...]]]:
        """The kind and the parts of each message that is now whole."""
        buffer, messages = self._buffer, []
        buffer += data
        while len(buffer) >= _LENGTH.size:
            if len(buffer) < (end := _LENGTH.size + _LENGTH.unpack_from(buffer)[0]):
                break
            messages.append(pickle.loads(buffer[_LENGTH.size : end]))
            del buffer[:end]
        return messages
