"""`token`: issues, lists and revokes credentials."""

from collections.abc import Iterable
from typing import Any

from agency._client.mesh import connect
from agency._rpc import keyring
from agency.v1 import token_pb2 as api
from agency_cli.arguments import parse_age
from agency_cli.display import output
from agency_cli.display.output import ExitStatus


async def create(
    roles: list[str], name: str, agents: list[str], capabilities: list[str], expires: str | None
) -> int:
    lifetime = 0 if expires is None else max(1, round(parse_age(expires).total_seconds() * 1000))
    principal = api.Principal(
        name=name.strip(),
        roles=keyring.roles_named(_split(roles)),
        agents=_split(agents),
        capabilities=_split(capabilities),
    )
    made = await _call(
        "CreateToken", api.CreateTokenRequest(principal=principal, lifetime_ms=lifetime)
    )
    if output.as_json():
        output.write_json({"token": made.token} | _record(made.issued))
    else:
        who = made.issued.principal.name
        output.note(f"Token {made.issued.id} for {who}. It is shown only this once:")
        output.write_lines([made.token])
    return ExitStatus.DONE


async def listing() -> int:
    issued = (await _call("ListTokens", api.ListTokensRequest())).tokens
    if output.as_json():
        output.write_json([_record(each) for each in issued])
    elif issued:
        heads = ["ID", "NAME", "ROLES", "CREATED", "EXPIRES", "AGENTS"]
        output.write_lines(output.columns([heads, *map(_row, issued)]))
    else:
        output.note("No token is issued. Make one with `agency token create --role submit`.")
    return ExitStatus.DONE


async def revoke(which: str) -> int:
    revoked = (await _call("RevokeToken", api.RevokeTokenRequest(id=which.strip()))).tokens
    if output.as_json():
        output.write_json([_record(each) for each in revoked])
    else:
        output.write_lines(f"Revoked {each.id} of {each.principal.name}." for each in revoked)
    return ExitStatus.DONE


async def whoami() -> int:
    principal = (await _call("WhoAmI", api.WhoAmIRequest())).principal
    if output.as_json():
        output.write_json(_principal(principal))
    else:
        output.write_lines([f"{principal.name} ({', '.join(keyring.role_names(principal))})"])
    return ExitStatus.DONE


async def _call(method: str, request: Any) -> Any:
    async with connect(installed=False) as mesh:
        return await mesh.connection.call(getattr(mesh.connection.tokens, method), request)


def _split(lists: Iterable[str]) -> list[str]:
    return [word for listed in lists for word in listed.replace(",", " ").split()]


def _principal(principal: api.Principal) -> dict[str, object]:
    return {
        "name": principal.name,
        "roles": keyring.role_names(principal),
        "names": list(principal.agents),
        "capabilities": list(principal.capabilities),
    }


def _record(issued: api.IssuedToken) -> dict[str, object]:
    made = {"created_at_ms": issued.created_at_ms, "created_by": issued.created_by}
    made["expires_at_ms"] = issued.expires_at_ms or None
    return {"id": issued.id} | _principal(issued.principal) | made


def _row(issued: api.IssuedToken) -> list[str]:
    who, created = issued.principal, output.local_time(issued.created_at_ms)
    expires = output.local_time(issued.expires_at_ms) if issued.expires_at_ms else "never"
    return [
        issued.id,
        who.name,
        ",".join(keyring.role_names(who)),
        created,
        expires,
        ",".join(who.agents),
    ]
