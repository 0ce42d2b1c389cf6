"""Agents that act on a list of tickets, and remember what they did."""

from typing import Literal

from pydantic import BaseModel

from agency import agent


class Ticket(BaseModel):
    id: int
    title: str = ""
    kind: Literal["billing", "shipping", "bug"]
    urgent: bool = False
    amount: float = 0
    age_days: int = 0


done: list[tuple[str, int]] = []


@agent(examples=["获取未处理的工单"])
def fetch_tickets() -> list[Ticket]:
    """Fetch the open tickets."""
    kinds = ["billing", "bug", "shipping", "billing"]
    return [Ticket(id=at, kind=kind, urgent=at == 1) for at, kind in enumerate(kinds)]


@agent
def judge_tone(ticket: Ticket) -> Literal["angry", "calm"]:
    """Tell how a ticket's writer feels."""
    return "angry" if ticket.id > 1 else "calm"


@agent(effects=True, examples=["为工单提交缺陷"])
def file_bug(ticket: Ticket) -> None:
    """File a bug for a ticket."""
    done.append(("bug", ticket.id))


@agent(effects=True, examples=["给工单退款"])
def refund_ticket(ticket: Ticket) -> None:
    """Refund a billing ticket."""
    done.append(("refund", ticket.id))


@agent(effects=True, examples=["assign the tickets to {owner}"])
def assign_ticket(ticket: Ticket, owner: str) -> None:
    """Assign a ticket to someone."""


@agent(effects=True)
def close_tickets(tickets: list[Ticket]) -> None:
    """Close tickets."""


@agent(effects=True)
def delete_backups() -> None:
    """Delete the backups."""


@agent
def count_alarms() -> int:
    """Count the alarms."""
    return 3


@agent(effects=True)
def restart_server() -> None:
    """Restart the server."""


@agent
def summarise_tickets(tickets: list[Ticket], sentences: int = 3) -> str:
    """Summarise the tickets."""
    return f"{len(tickets)} tickets"


@agent(effects=True)
def post_message(channel: str, text: str) -> None:
    """Post a message to a chat channel."""
    done.append((channel, len(text)))
