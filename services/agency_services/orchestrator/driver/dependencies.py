"""What an orchestrator is given to work with."""

from dataclasses import dataclass

from agency._client.workspace import Workspace
from agency._rpc.connection import Connection
from agency.settings import Settings
from agency_services.orchestrator.core.state import RunState
from agency_services.orchestrator.journal.database_passwords import DatabasePasswords
from agency_services.shared.authentication import Credentials


@dataclass(frozen=True)
class Dependencies:
    """`address` is what attempts call back."""

    address: str
    credentials: Credentials
    registry: Connection
    workspace: Connection
    verifier: Connection
    planner: Connection
    settings: Settings
    secrets: DatabasePasswords
    standing: bool
    """A standing mesh adopts orphaned runs and waits for missing agents; a one-off does neither."""

    def workspace_of(self, state: RunState) -> Workspace:
        return Workspace(self.workspace, state.started.facts.submitter)
