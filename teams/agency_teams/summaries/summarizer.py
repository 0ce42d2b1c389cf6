"""Shortens a text to its most telling sentences."""

from typing import Annotated

from pydantic import BaseModel, Field

from agency import InputError, agent


class Summary(BaseModel):
    summary: str
    characters: int = Field(description="The length of the whole text.")


@agent(
    role="summarizer",
    cache=True,
    examples=["summarize this text", "shorten this article", "给这篇文章写摘要"],
)
def summarize_text(
    text: str, characters: Annotated[int, Field(ge=100)] = 1000, focus: str = ""
) -> Summary:
    """Shorten a long text to its most telling sentences, word for word."""
    from agency.summaries import summarize

    if not text.strip():
        raise InputError("The text is empty. Give one to summarize.")
    return Summary(summary=summarize(text, characters, focus), characters=len(text))
