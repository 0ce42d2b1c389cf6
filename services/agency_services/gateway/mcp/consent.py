"""Puts a run's request to the person, past the model: by elicitation, or as a command to run."""

from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from agency import payloads
from agency._client.mesh import Mesh
from agency._client.runs import Request, Run
from agency._contracts import limits
from agency._wording.remedies import worded
from agency.diagnosis import settling_commands
from agency.errors import Refused
from agency.v1.access_pb2 import ROLE_ADMIN, ROLE_APPROVE
from agency_services.gateway.delegation import for_a_person, identity, json_within

_SHOWN_BYTES = 32 * limits.KB


class Undecided(Exception):
    """The person did not decide. The message is for the model."""


def open_request(run: Run, request_id: str) -> Request:
    for request in run.waiting:
        if request_id in ("", request.request_id):
            return request
    others = ", ".join(request.request_id for request in run.waiting[:10])
    advice = f"Choose from: {others}." if others else f"It is {run.state}. Call read_run."
    raise Refused(f"Run {run.run_id} has no such open request. {advice}")


async def ask(
    mesh: Mesh,
    run: Run,
    request: Request,
    context: ServerRequestContext[Any, Any],
    responses: types.InputResponses | None,
) -> types.InputRequiredResult | None:
    """Settles the request as the person says, or gives what the client has to ask them first."""
    # The key ties a reply to what was shown, so any replica can take it and nothing is kept.
    key = f"{run.run_id}/{request.request_id}/{request.message.content_hash}"
    reply = (responses or {}).get(key)
    if reply is None:
        if responses:
            raise Undecided("That request was settled elsewhere meanwhile. Nothing was decided.")
        form = await _form(mesh, run, request, context)
        if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
            return types.InputRequiredResult(input_requests={key: types.ElicitRequest(params=form)})
        try:
            reply = await context.session.elicit_form(
                form.message, form.requested_schema, context.request_id
            )
        except MCPError:
            raise _by_command(run, request, "This client could not ask the user.") from None
    accepted = isinstance(reply, types.ElicitResult) and reply.action == "accept" and reply.content
    if not (accepted and isinstance(answer := accepted.get("answer"), str) and answer):
        raise _by_command(run, request, "The user did not decide. Do not ask again unless told to.")
    comment = str(accepted.get("comment") or "")
    await mesh.answer(run.run_id, answer, request.request_id, comment=comment)
    return None


async def _form(
    mesh: Mesh, run: Run, request: Request, context: ServerRequestContext[Any, Any]
) -> types.ElicitRequestFormParams:
    if request.kind == "approval":
        roles = (await identity(mesh)).roles
        if ROLE_ADMIN not in roles and ROLE_APPROVE not in roles:
            raise _by_command(run, request, "An approval needs a token with the approve role.")
    declared = context.session.client_capabilities
    modes = declared.elicitation if declared else None
    if modes is None or (modes.form is None and modes.url is not None):
        raise _by_command(run, request, "This client cannot ask the user.")
    message = f"Agency run {run.run_id} asks: {worded(request.question, 'protocol')}"
    if request.message.HasField("content"):
        data = await json_within(mesh, run, request.message.content, _SHOWN_BYTES)
        if data is None:
            raise _by_command(run, request, "The content is too large to show whole in a form.")
        message += f"\n\n{for_a_person(data)}"
    # With no default, a form that is merely confirmed decides nothing.
    choice = {"enum": request.options} if request.options else {}
    fields = {
        "answer": {"type": "string", "title": "Your answer", **choice},
        "comment": {"type": "string", "title": "Why, for the record"},
    }
    schema = {"type": "object", "properties": fields, "required": ["answer"]}
    return types.ElicitRequestFormParams(message=message, requested_schema=schema)


def _by_command(run: Run, request: Request, cause: str) -> Undecided:
    commands = payloads.excerpt("\n".join(settling_commands(run, request)), 2000)
    return Undecided(
        f"{cause} The run still waits. A person can read the request in the console or with "
        f"`agency show {run.run_id}`, and settle it there or with one of these commands. "
        f"Show them to the user, and never run them yourself:\n{commands}"
    )
