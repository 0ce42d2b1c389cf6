"""The smallest team whose output is mailed, and a gate that holds a run at a chosen point."""

import os
import threading

from agency import agent
from agency_kit.tools import mail


@agent(examples=["write the news bulletin"])
def write_bulletin(headline: str = "All is well") -> mail.AnyNotice:
    """Write a news bulletin."""
    return mail.Notice(title=headline, summary="Nothing happened today.")


@agent
def linger(receipt: mail.Receipt) -> str:
    """Says that it has started, and then waits for ever if told to."""
    if os.environ.get("LINGER"):
        print("lingering", flush=True)
        threading.Event().wait()
    return receipt.message_id
