"""A lead that decides how many researchers a question needs, and sends more until satisfied."""

import asyncio
from pathlib import Path

from pydantic import BaseModel, Field

from agency import Context, ModelAgent, TaskError, agent, tool

NOTES = Path(__file__).with_name("notes")
ROUNDS = 4


class Finding(BaseModel):
    answer: str
    sources: list[str] = Field(description="The names of the notes that it rests on.")


class Assessment(BaseModel):
    open_questions: list[str] = Field(max_length=5, description="Empty once nothing is missing.")
    answer: str = Field(description="The best answer so far, citing notes by name.")


@tool
def search_notes(words: str) -> dict[str, str]:
    """The notes that hold any of these words, by name."""
    notes = {note.name: note.read_text() for note in sorted(NOTES.iterdir())}
    wanted = words.casefold().split()
    return {name: text for name, text in notes.items() if any(w in text.casefold() for w in wanted)}


researcher = ModelAgent(
    "research_one_point",
    prompt="Answer one narrow question from the notes. If they do not say, answer that.",
    input={"question": str},
    output=Finding,
    tools=[search_notes],
    min_confidence=0,
)


@agent(examples=["look into this question with a team of researchers"], uses_model=True)
async def lead_research(question: str, ctx: Context) -> str:
    """Look into a question with as many researchers as it needs."""
    if ctx.model is None:
        raise TaskError("The lead needs a model. Give one with --model.", retryable=False)
    findings: dict[str, Finding] = {}
    for rounds_left in range(ROUNDS, -1, -1):
        assessment = await ctx.model.ask(
            "You lead researchers who can search a company's notes. List the narrow questions "
            "that are still open, one for each researcher. Ask nothing twice.",
            {"question": question, "findings": findings},
            output=Assessment,
        )
        points = [point for point in assessment.open_questions if point not in findings]
        if not points or not rounds_left:
            break
        found = await asyncio.gather(*(ctx.call(researcher, question=point) for point in points))
        findings |= dict(zip(points, found, strict=True))
    return assessment.answer + "".join(f"\nStill open: {point}" for point in points)
