"""The agent card. Only a caller with a token is told what the registry holds."""

import hashlib
from email.utils import formatdate
from importlib.metadata import version

from a2a.server.request_handlers.response_helpers import agent_card_to_dict
from a2a.types import a2a_pb2 as a2a
from google.protobuf.json_format import MessageToDict
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from agency._client.mesh import Mesh
from agency_services.gateway.a2a.messages import ENDINGS
from agency_services.gateway.delegation import capabilities

_MODES = ["text/plain", "application/json", "application/octet-stream"]
_LOADED = formatdate(usegmt=True)
_GOAL = a2a.AgentSkill(
    id="goal",
    name="Carry out a goal",
    description="State a goal in plain words, and attach the files that it is about.",
    tags=["goal"],
)


def base_url(request: Request) -> str:
    """As the caller reached it, also through a proxy that ends TLS."""
    secure = request.headers.get("x-forwarded-proto") == "https"
    return f"{'https' if secure else request.url.scheme}://{request.url.netloc}"


async def agent_card(base: str, mesh: Mesh | None) -> a2a.AgentCard:
    live = await capabilities(mesh) if mesh else {}
    bearer = a2a.HTTPAuthSecurityScheme(scheme="Bearer", description="From `agency token create`.")
    return a2a.AgentCard(
        name="Agency",
        description="A team of narrow agents that carries out a goal and checks the result.",
        version=version("agency-mesh"),
        supported_interfaces=[
            a2a.AgentInterface(url=f"{base}/a2a", protocol_binding="JSONRPC", protocol_version=v)
            for v in ("1.0", "0.3")
        ],
        capabilities=a2a.AgentCapabilities(streaming=True, extended_agent_card=True),
        security_schemes={"token": a2a.SecurityScheme(http_auth_security_scheme=bearer)},
        security_requirements=[a2a.SecurityRequirement(schemes={"token": a2a.StringList()})],
        default_input_modes=ENDINGS,
        default_output_modes=_MODES,
        skills=[
            a2a.AgentSkill(
                id=name,
                name=name,
                description=spec.description or name,
                tags=[spec.role or name],
                examples=spec.examples,
            )
            for name, spec in live.items()
            if not spec.unready
        ]
        or [_GOAL],
    )


async def serve(request: Request, mesh: Mesh | None) -> Response:
    """In the form of 1.0, unless 0.3 is asked for by the header or the query `A2A-Version`."""
    card = await agent_card(base_url(request), mesh)
    asked = request.headers.get("a2a-version") or request.query_params.get("A2A-Version", "")
    response = JSONResponse((agent_card_to_dict if asked.startswith("0.") else MessageToDict)(card))
    tag = f'"{hashlib.sha256(response.body).hexdigest()[:32]}"'
    # No shared cache may keep it: it depends on the token, and on the address that was called.
    headers = {"cache-control": "private, max-age=60", "etag": tag}
    headers["vary"] = "Authorization, A2A-Version"
    if not mesh:  # the live agents have no such time
        headers["last-modified"] = _LOADED
    if tag in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    response.headers.update(headers)
    return response
