"""All that differs between Linux, macOS and Windows."""

import os
import shlex
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

WINDOWS = sys.platform == "win32"
STANDARD_INPUT = "/dev/stdin"
"""Stands for standard input on every system."""

_MOST_SOCKET_FOLDER = 70  # bytes; a Unix socket's whole path may have about 100


def user() -> str:
    if sys.platform == "win32":
        return os.environ.get("USERNAME", "")
    return str(os.getuid())


def others_may_read(path: Path) -> bool:
    """On Windows the profile's own permissions decide, and a file's mode says nothing."""
    return not WINDOWS and bool(path.stat().st_mode & 0o077)


def changed_at(path: Path) -> float:
    """On Windows `st_ctime` is when the file was made."""
    status = path.stat()
    return status.st_mtime if WINDOWS else status.st_ctime


def sync(path: Path) -> None:
    """Make a file, or a folder's entries, durable. Windows cannot open a folder, nor needs to."""
    if WINDOWS and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if WINDOWS else os.O_RDONLY)
    try:
        if sys.platform == "darwin":  # its fsync leaves the data in the drive's cache
            import fcntl

            with suppress(OSError):  # a network file system has only fsync
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
                return
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def folder_locked(folder: Path) -> Iterator[None]:
    """It leaves no lock file in the folder."""
    with ExitStack() as held:
        if sys.platform == "win32":
            from filelock import FileLock

            held.callback(_remove, lock := folder / ".agency-lock")
            held.enter_context(FileLock(lock))
        else:
            import fcntl

            held.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            with suppress(OSError):  # some network file systems cannot lock a folder
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


@contextmanager
def temporary_path(folder: Path | None = None) -> Iterator[Path]:
    """An empty file. It is not held open, as Windows would then let nobody else open it."""
    import tempfile

    descriptor, name = tempfile.mkstemp(prefix="agency-", dir=folder)
    os.close(descriptor)
    try:
        yield Path(name)
    finally:
        _remove(Path(name))


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def has_unix_sockets() -> bool:
    """Whether one can be made in the temporary folder."""
    import tempfile

    return not WINDOWS and len(os.fsencode(tempfile.gettempdir())) <= _MOST_SOCKET_FOLDER


@contextmanager
def private_address() -> Iterator[str]:
    """A Unix socket in a folder that only this user can enter, or else any port on loopback."""
    import tempfile

    if not has_unix_sockets():
        yield "127.0.0.1:0"
        return
    with tempfile.TemporaryDirectory(prefix="agency-") as folder:
        yield f"unix:{Path(folder) / 'mesh'}"


@contextmanager
def on_signal(number: signal.Signals, callback: Callable[[], object]) -> Iterator[None]:
    """Calls back on the running event loop. Windows has Ctrl-Break where others have SIGTERM."""
    import asyncio

    loop = asyncio.get_running_loop()
    with ExitStack() as undo:
        if sys.platform == "win32":
            number = signal.SIGBREAK if number == signal.SIGTERM else number
            before = signal.signal(number, lambda *_: loop.call_soon_threadsafe(callback))
            undo.callback(signal.signal, number, before)
        else:
            loop.add_signal_handler(number, callback)
            undo.callback(loop.remove_signal_handler, number)
        yield


def outlast_stop_signals() -> None:
    """For a child process, whose parent decides how its work ends."""
    for name in ("SIGINT", "SIGTERM", "SIGBREAK"):
        if number := getattr(signal, name, None):
            signal.signal(number, lambda *_: None)


async def typed_line() -> str:
    """One line from the terminal, without blocking the event loop."""
    import asyncio
    import threading

    loop = asyncio.get_running_loop()
    if WINDOWS:  # its event loop cannot watch a console
        lines = asyncio.Queue[str]()

        def read() -> None:
            loop.call_soon_threadsafe(lines.put_nowait, sys.stdin.readline())

        threading.Thread(target=read, daemon=True).start()
        return await lines.get()
    loop.add_reader(0, (typed := asyncio.Event()).set)
    try:
        await typed.wait()
    finally:
        loop.remove_reader(0)
    return os.read(0, 65536).decode(sys.stderr.encoding, "replace")


def write_utf8() -> None:
    """Windows gives a pipe or a file its ANSI code page, which holds little of users' text."""
    for stream in (sys.stdout, sys.stderr) if WINDOWS else ():
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(encoding="utf-8", errors="backslashreplace")


def command_line(words: Sequence[str]) -> str:
    """What can be pasted into this system's shell."""
    if not WINDOWS:
        return shlex.join(words)
    return " ".join(word if _is_plain(word) else _quoted(word) for word in words)


def _is_plain(word: str) -> bool:
    return bool(word) and all(each.isalnum() or each in "-_=.:/\\" for each in word)


def _quoted(word: str) -> str:
    """For PowerShell, where only single quotes keep text as text."""
    return "'" + word.replace("'", "''") + "'"
