"""The embedded mesh's state folder, and how commands find an `agency up` that serves it."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_data_path

from agency import _system
from agency._rpc import keyring
from agency.errors import Refused


class Home:
    def __init__(self, path: str | Path | None = None) -> None:
        chosen = path or os.environ.get("AGENCY_HOME") or user_data_path("agency")
        self.path = Path(chosen).expanduser().absolute()

    def token(self) -> str:
        """The admin token of every mesh on this home."""
        return self.keys()().token

    def keys(self) -> keyring.Keys:
        """The home's token file. The first use makes it, and the folder."""
        file = self.path / "token"
        try:
            if not file.exists():
                self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
                with _system.temporary_path(self.path) as new:
                    new.write_bytes(secrets.token_urlsafe(32).encode())
                    _system.sync(new)
                    with suppress(FileExistsError):  # another process came first
                        file.hardlink_to(new)
            return keyring.from_file(file)
        except OSError as error:
            raise Refused(
                f"Cannot keep state in {self.path}: {error.strerror}. "
                "Set AGENCY_HOME to a folder that you can write to."
            ) from None

    def served_at(self) -> str | None:
        """The address of the `agency up` that is running on this home, if there is one."""
        with suppress(FileNotFoundError):
            address = (self.path / "address").read_text()
            if is_locked(self.path / "up.lock"):
                return address.strip() or None
        return None

    @contextmanager
    def serving(self) -> Iterator[Path]:
        """Held by `agency up`, which writes its address to the yielded file once it answers."""
        self.token()
        address = self.path / "address"
        try:
            lock = FileLock(self.path / "up.lock").acquire(timeout=0.5)
        except Timeout:
            raise Refused(
                f"`agency up` is already running on {self.path}. Use it, or stop it first."
            ) from None
        with lock:
            address.unlink(missing_ok=True)
            try:
                yield address
            finally:
                address.unlink(missing_ok=True)


def is_locked(path: Path) -> bool:
    """Whether a live process holds this lock file. The OS frees it when that process dies."""
    try:
        # The short wait rides out another process's look at the same file.
        with FileLock(path).acquire(timeout=0.01, poll_interval=0.002):
            return False
    except Timeout:
        return True
