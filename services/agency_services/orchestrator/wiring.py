"""What an orchestrator is given to work with."""

from dataclasses import dataclass

from agency.access import Credentials
from agency.rpc import Connection
from agency.settings import Settings
from agency.workspace import Workspace
from agency_services.orchestrator.secrets import Secrets
from agency_services.orchestrator.state import RunState


@dataclass(frozen=True)
class Wiring:
    """`address` is what attempts call back."""

    address: str
    credentials: Credentials
    registry: Connection
    workspace: Connection
    verifier: Connection
    planner: Connection
    settings: Settings
    secrets: Secrets
    standing: bool
    """A standing mesh adopts orphaned runs and waits for missing agents; a one-off does neither."""

    def workspace_of(self, state: RunState) -> Workspace:
        return Workspace(self.workspace, state.started.facts.submitter)
