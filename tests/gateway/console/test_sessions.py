import os
import pty
import subprocess
import sys
from pathlib import Path

import httpx

from agency._client.home import Home
from agency_services.gateway.console import sessions
from agency_services.gateway.hosting import hosted


def sign_in(client, link):
    url, _, ticket = link.strip().partition("/#ticket=")
    return client.post(f"{url}/api/session", json={"ticket": ticket})


async def test_a_link_that_is_too_old_does_not_sign_in(host, monkeypatch):
    mesh = await host()
    async with (
        hosted(mesh.connection.address, "127.0.0.1:0") as gateway,
        httpx.AsyncClient(trust_env=False) as client,
    ):
        assert (await sign_in(client, gateway.link(Home().token()))).status_code == 200
        monkeypatch.setattr(sessions, "TICKET_SECONDS", -1)
        assert (await sign_in(client, gateway.link(Home().token()))).status_code == 401


def test_at_a_terminal_up_opens_a_link_of_its_own_and_the_printed_one_still_works():
    os.mkfifo("opened")
    browser = Path("browser").absolute()
    browser.write_text('#!/bin/sh\necho "$1" > opened\n')
    browser.chmod(0o755)
    ours, terminal = pty.openpty()
    command = [sys.executable, "-m", "agency_cli", "up", "--console", "127.0.0.1:0"]
    streams = {"stdin": terminal, "stderr": terminal, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | {"BROWSER": str(browser)}, **streams) as up:
        try:
            printed = next(line for line in up.stdout if line.startswith("http"))
            with httpx.Client(trust_env=False, timeout=60) as client:
                for link in Path("opened").read_text(), printed:
                    assert sign_in(client, link).json()["name"] == "admin"
        finally:
            up.terminate()
    os.close(ours)
    os.close(terminal)
