"""Real servers on loopback, for the tests of the tools and of what uses them."""

import asyncio
import email
import email.policy
import getpass
import json
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from aiosmtpd.controller import Controller

from cluster.processes import HOST, Process, free_port
from cluster.programs import require


@contextmanager
def mariadb(folder):
    """Gives the port of a server whose `root` has no password."""
    common = ["--no-defaults", f"--datadir={folder / 'data'}", f"--user={getpass.getuser()}"]
    common += ["--innodb-log-file-size=4M", "--innodb-buffer-pool-size=16M", "--skip-name-resolve"]
    common += [f"--tmpdir={folder}"]  # a server that starts deletes every temporary table there
    install = [require("mariadb-install-db"), *common, "--auth-root-authentication-method=normal"]
    subprocess.run([*install, "--skip-test-db"], check=True, capture_output=True)
    port = free_port()
    address = [f"--port={port}", f"--bind-address={HOST}", "--socket=socket"]
    with Process("mariadb", [require("mariadbd"), *common, *address], port, folder):
        yield port


class Mailbox:
    """An SMTP server's handler.

    `replies` overrides the answer at a step: "RCPT", "DATA" (before the mail is kept) or "kept".
    The answer "hang up" drops the connection, and "stall" waits for `release`.
    """

    def __init__(self):
        self.envelopes, self.sessions, self.replies = [], [], {}
        self.stalled, self.release = threading.Event(), threading.Event()

    @property
    def messages(self):
        return [
            email.message_from_bytes(e.content, policy=email.policy.SMTP) for e in self.envelopes
        ]

    async def _reply(self, step, server):
        reply = self.replies.pop(step, None)
        if reply == "stall":
            self.stalled.set()
            await asyncio.to_thread(self.release.wait)
        elif reply == "hang up":
            server.transport.abort()
        return reply and (reply if reply[0].isdigit() else "451 Gone")

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody@"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return await self._reply("RCPT", server) or "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if refusal := await self._reply("DATA", server):
            return refusal
        self.envelopes.append(envelope)
        self.sessions.append(session)
        return await self._reply("kept", server) or "250 Queued"


@contextmanager
def smtp(**options):
    mailbox = Mailbox()
    controller = Controller(mailbox, HOST, free_port(), server_hostname="localhost", **options)
    controller.start()
    mailbox.address = f"{HOST}:{controller.port}"
    try:
        yield mailbox
    finally:
        mailbox.release.set()
        controller.stop()


class _Handler(BaseHTTPRequestHandler):
    protocol_version, wbufsize = "HTTP/1.1", -1

    def answer(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(
            SimpleNamespace(
                method=self.command,
                path=self.path,
                headers=self.headers,
                body=self.body,
                peer=self.client_address,
            )
        )
        replies = self.server.routes.get(self.path, [(404, "no such page", {})])
        status, content, headers = replies.pop(0) if len(replies) > 1 else replies[0]
        if status is None:
            self.close_connection = True
            return
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = answer

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    """Gives each path's replies in turn, and then the last again. Status None hangs up."""

    def __init__(self):
        super().__init__((HOST, 0), _Handler)
        self.url, self.routes, self.seen = f"http://{HOST}:{self.server_port}", {}, []

    def on(self, path, content=None, status=200, **headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        self.routes.setdefault(path, []).append((status, content, named))


@contextmanager
def site():
    with Site() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
