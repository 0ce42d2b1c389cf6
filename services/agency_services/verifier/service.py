"""`VerifierService`."""

from agency.access import Caller
from agency.rpc import Connection
from agency.v1 import verifier_pb2 as api
from agency.workspace import Workspace
from agency_services.verifier import checks


class Verifier:
    def __init__(self, workspace: Connection) -> None:
        self._workspace = workspace

    async def VerifyOutput(
        self, request: api.VerifyOutputRequest, caller: Caller
    ) -> api.VerifyOutputResponse:
        workspace = Workspace(self._workspace, request.submitter)
        return api.VerifyOutputResponse(checks=await checks.verify_output(request, workspace))

    async def VerifyRun(
        self, request: api.VerifyRunRequest, caller: Caller
    ) -> api.VerifyRunResponse:
        workspace = Workspace(self._workspace, request.submitter)
        return api.VerifyRunResponse(checks=await checks.verify_run(request, workspace))
