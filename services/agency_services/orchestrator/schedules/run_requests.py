"""From a schedule to the request that starts its run, with its files as they are now."""

from pathlib import Path

from agency._client.inputs import prepare_input
from agency._client.workspace import Workspace
from agency._rpc.connection import Connection
from agency.errors import Refused
from agency.v1.orchestrator_pb2 import StartRunRequest
from agency.v1.schedule_pb2 import ScheduleDefinition
from agency_services.shared.authentication import Caller


async def run_request(
    definition: ScheduleDefinition, caller: Caller, workspace: Connection
) -> StartRunRequest:
    request = StartRunRequest()
    request.CopyFrom(definition.start)
    for file in definition.files:
        path = Path(file.path)
        if not (workspace.hosted and caller.is_admin):
            raise Refused(
                f"The mesh cannot read {path.name} anew for each run: it reads files only for the "
                "admin of `agency up`. Use a database, as in -i @NAME, or `agency run` from cron."
            )
        if not (path.is_absolute() and path.is_file()):
            raise Refused(
                f"The mesh finds no file at {path}. Put it there, or change the schedule."
            )
        request.inputs.append(
            await prepare_input(file.name, path, Workspace(workspace, caller.name))
        )
    return request
