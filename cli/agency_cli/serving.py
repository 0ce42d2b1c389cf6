"""`up` and `serve`: the commands that run until they are stopped."""

from collections.abc import Callable

from agency.home import Home
from agency_cli import output
from agency_cli.arguments import agent_files
from agency_cli.output import Status
from agency_services import mesh, stores


async def up(listen: str, agents: list[str]) -> int:
    await mesh.up(Home(), listen, agent_files(agents), _announce("mesh"))
    return Status.DONE


async def serve(
    service: str, listen: str, advertise: str | None, roles: list[str], agents: list[str]
) -> int:
    await mesh.serve(
        service,
        home=Home(),
        listen=listen,
        advertise=advertise,
        roles=roles,
        agents=agent_files(agents),
        ready=_announce(service),
    )
    return Status.DONE


async def migrate() -> int:
    """Opening the journal is what migrates it."""
    await (await stores.journal(Home(), address="")).close()
    if output.as_json():
        output.write_json({"migrated": True})
    else:
        output.write_lines(["The journal is up to date."])
    return Status.DONE


def _announce(service: str) -> Callable[[str], None]:
    def ready(address: str) -> None:
        if output.as_json():
            output.write_json({"service": service, "address": address})
        else:
            output.write_lines([f"The {service} is listening at {address} (Ctrl-C stops it)"])

    return ready
