"""The agents of the stored home's unfinished runs. Each effect adds a line to effects.txt."""

import os
from pathlib import Path

from agency import agent, tool


def note(line):
    with Path("effects.txt").open("a") as file:
        print(line, file=file)
    return line


@tool(effects=True)
def reserve(seat: str) -> str:
    return note(f"reserved {seat}")


@tool(effects=True, approval=True)
def charge(amount: int) -> str:
    return note(f"charged {amount}")


@tool(effects=True)
def confirm(seat: str) -> str:
    return note(f"confirmed {seat}")


@agent(tools=[reserve, charge])
def book_and_pay(seat: str) -> list[str]:
    return [reserve(seat), charge(40)]


@agent(tools=[reserve, confirm])
def book_and_confirm(seat: str) -> list[str]:
    reserved = reserve(seat)
    if Path("die").exists():
        os._exit(9)
    return [reserved, confirm(seat)]
