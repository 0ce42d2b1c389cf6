"""A team of three in one file: one agent extracts, one writes, and one checks the writing."""

import re

from pydantic import BaseModel

from agency import Context, File, Verdict, agent


class Action(BaseModel):
    owner: str
    task: str


@agent(writes="actions")
def extract_actions(notes: File) -> list[Action]:
    """Extract the action items from meeting notes."""
    found = re.findall(r"(?m)^\W*@(\w+):? +(.*\S)", notes.read_text())
    return [Action(owner=owner, task=task) for owner, task in found]


@agent
def check_action_list(output: str, actions: list[Action]) -> Verdict:
    """Check that a list of action items leaves nothing out."""
    missing = [action.task for action in actions if action.task not in output]
    return Verdict(approved=not missing, feedback=f"Add: {'; '.join(missing)}" if missing else "")


@agent(
    examples=["list the action items by owner", "整理会议记录里的待办事项"],
    reads=["actions"],
    review=check_action_list,
    deliverables=["todo.txt"],
)
def list_action_items(actions: list[Action], ctx: Context) -> str:
    """List the action items of a meeting by owner."""
    by_owner = sorted(actions, key=lambda action: action.owner)
    text = "".join(f"{action.owner}: {action.task}\n" for action in by_owner) or "Nothing to do.\n"
    ctx.deliver("todo.txt", text)
    return text
