"""`VerifierService`."""

from typing import TypeVar

from agency._client.workspace import Workspace
from agency._rpc.connection import Connection
from agency.settings import Settings
from agency.v1 import verifier_pb2 as api
from agency.v1.executor_pb2 import Attempt
from agency_services.shared.authentication import Caller
from agency_services.verifier import checks
from agency_services.verifier.judge import Judge, read_standard

Response = TypeVar("Response", api.VerifyOutputResponse, api.VerifyRunResponse)


class Verifier:
    """Without a registry, the judge's calls count against no quota."""

    def __init__(
        self, workspace: Connection, settings: Settings, registry: Connection | None
    ) -> None:
        self._workspace, self._settings, self._registry = workspace, settings, registry
        self._standard = read_standard(settings)

    async def VerifyOutput(
        self, request: api.VerifyOutputRequest, caller: Caller
    ) -> api.VerifyOutputResponse:
        workspace = Workspace(self._workspace, request.submitter)
        judge = self._judge(request.attempt, workspace)
        found = await checks.verify_output(request, workspace, judge)
        return _with_usage(api.VerifyOutputResponse(checks=found), judge)

    async def VerifyRun(
        self, request: api.VerifyRunRequest, caller: Caller
    ) -> api.VerifyRunResponse:
        workspace = Workspace(self._workspace, request.submitter)
        judge = self._judge(request.attempt, workspace)
        found = await checks.verify_run(request, workspace, judge)
        return _with_usage(api.VerifyRunResponse(checks=found), judge)

    def _judge(self, attempt: Attempt, workspace: Workspace) -> Judge | None:
        from agency_services.shared.service_model import model_for

        model = model_for("judge", attempt, self._settings, self._registry)
        return Judge(model, self._standard, workspace) if model else None


def _with_usage(response: Response, judge: Judge | None) -> Response:
    if judge and judge.model.logs:
        response.meta.CopyFrom(judge.model.meta)
        response.logs.extend(judge.model.logs)
    return response
