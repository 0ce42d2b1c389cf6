"""Keeps the password of a database URL out of the journal, which holds only its name."""

import hmac
import os
import re
import tempfile
from pathlib import Path

from agency.errors import Outdated, Refused

# After the user name, or as a query parameter.
_PASSWORD = re.compile(r"(?i)(://[^:/@]*:)(.+)(?=@[^@]*$)|([?&;](?:password|passwd|pwd)=)([^&;]+)")
_NAME = re.compile(r"secret-[0-9a-f]{32}")


class DatabasePasswords:
    """One file each, readable only by this user. Without a `folder`, passwords are refused."""

    def __init__(self, folder: Path | None, key: str) -> None:
        self._folder, self._key = folder, key.encode()

    def conceal(self, url: str, submitter: str) -> str:
        def by_name(found: re.Match[str]) -> str:
            before, password = found[1] or found[3], found[2] or found[4]
            if _NAME.fullmatch(password):  # from an earlier run's inputs
                return found[0]
            digest = hmac.digest(self._key, f"{submitter}\n{password}".encode(), "sha256")
            name = f"secret-{digest.hex()[:32]}"
            self._write(self._path(submitter, name), password)
            return before + name

        return _PASSWORD.sub(by_name, url)

    def reveal(self, url: str, submitter: str) -> str:
        try:
            return _NAME.sub(lambda name: self._path(submitter, name[0]).read_text("utf-8"), url)
        except FileNotFoundError:
            raise Outdated(
                "The database's password is no longer kept. Give its URL again."
            ) from None

    def _path(self, submitter: str, name: str) -> Path:
        if self._folder is None:
            raise Refused(
                "This mesh has nowhere safe to keep a database password. "
                "Name the database under `connections` in its agency.yaml, and use -i @NAME."
            )
        return self._folder / f"{submitter.encode().hex()[:128]}-{name}"

    @staticmethod
    def _write(path: Path, password: str) -> None:
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(
                "w", encoding="utf-8", dir=path.parent, delete=False
            ) as file:
                file.write(password)
                file.flush()
                os.fsync(file.fileno())
            Path(file.name).replace(path)
