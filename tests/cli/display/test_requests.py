import os
import pty
from contextlib import suppress
from pathlib import Path

import pytest


class Terminal:
    def __init__(self, spawn, arguments):
        self.screen, own = pty.openpty()
        ends = dict.fromkeys(["stdin", "stdout", "stderr"], own)
        self.process = spawn(*arguments, env=os.environ | {"TERM": "xterm"}, **ends)
        os.close(own)
        self.seen = b""

    def until(self, text):
        while text.encode() not in self.seen:
            self.seen += os.read(self.screen, 65536)
        shown, _, self.seen = self.seen.partition(text.encode())
        return shown.decode()

    def type(self, line):
        os.write(self.screen, f"{line}\n".encode())

    def close(self):
        with suppress(OSError):  # the other end has closed
            while chunk := os.read(self.screen, 65536):
                self.seen += chunk
        os.close(self.screen)
        return self.process.wait()


@pytest.fixture
def terminal(spawn):
    return lambda *arguments: Terminal(spawn, arguments)


def test_a_terminal_asks_on_the_spot(terminal, planned, calls):
    plan = planned(
        "id: pick, capability: pick", "id: mail, capability: send, inputs: {message: pick}"
    )
    session = terminal("run", *plan)
    assert "2. dark blue" in session.until("Answer [")
    session.type("green")
    session.until("not one of the options")
    session.type("2")
    asked = session.until("Approve?")
    assert "-p 'answer.colour=dark blue'" in asked
    assert '{"message": "dark blue"}' in asked
    assert calls() == []
    session.type("y")
    assert "\x1b[1A" not in session.until("mail")  # moving up would erase what was approved
    session.until("mail: sent")
    assert (session.close(), calls()) == (0, ["mail"])


def test_enter_alone_approves_nothing(terminal, planned, calls):
    session = terminal("run", *planned("id: mail, capability: send"), "-p", "message=\x1b[2J[red]")
    asked = session.until("Approve?")
    assert "\\u001b[2J[red]" in asked
    session.type("")
    session.until("agency approve")
    assert (session.close(), calls()) == (3, [])


def test_a_question_does_not_wait_for_other_tasks(terminal, planned):
    Path("hang-slow").touch()
    plan = planned("id: slow, capability: step, params: {number: 1}", "id: pick, capability: pick")
    session = terminal("run", *plan)
    assert "Which colour?" in session.until("Answer [")
    session.process.terminate()
    session.until("agency resume")
    assert session.close() == 130
