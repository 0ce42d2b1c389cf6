"""What a run was started with on this machine, so that later commands need no options."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from agency import _system
from agency._client import downloads
from agency._client.home import Home
from agency._client.runs import Run
from agency._contracts import limits
from agency.redaction import without_credentials
from agency.settings import ADMIN


def uses_server() -> bool:
    return bool(os.environ.get("AGENCY_SERVER"))


def is_own(run: Run) -> bool:
    """Whether this home's user started it."""
    return not uses_server() and run.message.submitter == ADMIN


def came_from_goal(run: Run) -> bool:
    """Whether this command started it without a plan."""
    try:
        return json.loads(run.message.origin.client_data)["portable"]["from_goal"] is True
    except (ValueError, TypeError, KeyError):  # another client's data
        return False


def _owner() -> str:
    return f"{_system.user()}:{Home().path.resolve()}"


@dataclass(frozen=True)
class Launch:
    """It travels in the run's `client_data`. `out`, `inputs` and `plan` count from `folder`."""

    folder: str = field(default_factory=os.getcwd)
    agents: list[str] = field(default_factory=list)
    out: str | None = None
    settings: str | None = None
    inputs: list[tuple[str, str]] | None = None
    plan: str | None = None

    def client_data(self, from_goal: bool = False) -> bytes:
        """A server gets none of this machine's paths, as it has no use for them."""
        portable = {"from_goal": from_goal}
        if uses_server():
            return json.dumps({"portable": portable}).encode()
        inputs = [(name, without_credentials(source)) for name, source in self.inputs or ()]
        record = asdict(self) | {"owner": _owner(), "portable": portable}
        whole = json.dumps(record | {"inputs": inputs}).encode()
        fits = len(whole) <= limits.CLIENT_DATA_BYTES
        return whole if fits else json.dumps(record | {"inputs": None}).encode()

    @classmethod
    def of(cls, run: Run) -> Self | None:
        """None unless this user started the run on this home: it names code to load."""
        if not is_own(run):
            return None
        try:
            record = json.loads(run.message.origin.client_data)
            del record["portable"]
            return cls(**record) if record.pop("owner") == _owner() else None
        except (ValueError, TypeError, KeyError, AttributeError):  # another client's data
            return None

    def destination(self, run_id: str) -> Path:
        """Where the run's files go, as seen from the current folder."""
        out = Path(self.out) if self.out else downloads.default_folder(run_id)
        return out if Path(self.folder) == Path.cwd() else self.folder / out

    def enter(self) -> None:
        """Give agents the run's working folder and settings, since they run in this process."""
        os.environ["AGENCY_HOME"] = str(Home().path)
        if settings := os.environ.get("AGENCY_CONFIG") or self.settings:
            os.environ["AGENCY_CONFIG"] = str(Path(settings).absolute())
        if Path(self.folder).is_dir():
            os.chdir(self.folder)
