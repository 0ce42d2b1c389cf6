"""The file that tells a user what a task sent or stored."""

import re

from pydantic import BaseModel

from agency import Context


def deliver_receipt(receipt: BaseModel, ctx: Context) -> None:
    """It is named for the task, since a run may have several."""
    task = re.sub(r"[^\w-]+", "-", ctx.task_id).strip("-")
    ctx.deliver(f"{task}-receipt.json", receipt.model_dump_json(indent=2) + "\n")
