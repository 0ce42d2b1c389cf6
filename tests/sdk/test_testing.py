from typing import Annotated

import pytest
from pydantic import BaseModel

from agency import Context, File, Kind, Refused, TaskError, agent
from agency.testing import run_agent, run_team


class Count(BaseModel):
    words: int


@agent(examples=["count the words"], approval=True)
async def count_words(text: str) -> Count:
    """Count the words in a text."""
    return Count(words=len(text.split()))


@agent
def shout(file: File, ctx: Context) -> Annotated[File, Kind("loud")]:
    return File.from_bytes("loud.txt", file.read_text().upper() + ctx.ask_sync("end", "End how?"))


async def test_run_agent_gives_the_typed_output():
    assert await run_agent(count_words, text="one two") == Count(words=2)


async def test_one_agents_file_can_be_read_and_given_to_the_next(tmp_path):
    (path := tmp_path / "in.txt").write_text("hi")
    once = await run_agent(shout, file=path, answers={"end": "a"})
    twice = await run_agent(shout, file=once, answers={"end": "b"})
    assert (await run_agent(shout, file=once, answers={"end": "c"})).read_text() == "HIAc"
    assert (once.read_text(), twice.read_text()) == ("HIa", "HIAb")


async def test_run_agent_raises_for_an_open_question_and_for_a_wrong_input():
    with pytest.raises(TaskError, match="End how"):
        await run_agent(shout, file=File.from_bytes("in.txt", "hi"))
    with pytest.raises(Refused, match='Did you mean "text"'):
        await run_agent(count_words, txt="one")


async def test_run_team_plans_a_goal_and_keeps_the_agents_approval():
    run = await run_team([count_words], "count the words", params={"text": "one"})
    assert (run.state, run.waiting[0].content) == ("blocked", {"text": "one"})
