"""`up` and `serve`: the commands that run until they are stopped."""

import os
import sys
import threading
import webbrowser
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from agency._client.home import Home
from agency_cli.arguments import agent_files
from agency_cli.display import output
from agency_cli.display.output import ExitStatus
from agency_services import mesh, stores

if TYPE_CHECKING:
    from agency_services.gateway.hosting import Gateway


async def up(listen: str, agents: list[str], console: str | None, browser: bool) -> int:
    home = Home()

    def ready(address: str, gateway: "Gateway") -> None:
        link = gateway.link(home.token())
        if output.as_json():
            output.write_json({"service": "mesh", "address": address, "console": link})
            return
        _announce("mesh")(address)
        output.write_lines([f"The console is at {gateway.url}. This link signs in once:", link])
        if browser and output.can_ask() and _has_desktop():
            opening = partial(webbrowser.open, gateway.link(home.token()))
            threading.Thread(target=opening, daemon=True).start()

    await mesh.up(home, listen, agent_files(agents), ready, console)
    return ExitStatus.DONE


async def serve(
    service: str, listen: str, advertise: str | None, roles: list[str], agents: list[str]
) -> int:
    if service == "gateway" and not (roles or agents):
        await mesh.serve_gateway(Home(), listen, _announce(service))
        return ExitStatus.DONE
    await mesh.serve(
        service,
        home=Home(),
        listen=listen,
        advertise=advertise,
        roles=roles,
        agents=agent_files(agents),
        ready=_announce(service),
    )
    return ExitStatus.DONE


async def migrate() -> int:
    """Opening the journal is what migrates it."""
    await (await stores.journal(Home(), address="")).close()
    if output.as_json():
        output.write_json({"migrated": True})
    else:
        output.write_lines(["The journal is up to date."])
    return ExitStatus.DONE


def _has_desktop() -> bool:
    """Without one, a text browser would take over the terminal."""
    chosen = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    return chosen or sys.platform != "linux"


def _announce(service: str) -> Callable[[str], None]:
    def ready(address: str) -> None:
        if output.as_json():
            output.write_json({"service": service, "address": address})
        else:
            output.write_lines([f"The {service} is listening at {address} (Ctrl-C stops it)"])

    return ready
