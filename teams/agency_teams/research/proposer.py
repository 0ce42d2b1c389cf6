"""The proposer: which sentences of the sources make a claim."""

import asyncio
from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field

from agency import Context, agent
from agency_teams.research.corpus import Claims, Quote, ResearchClaims, ResearchCorpus, Source
from agency_teams.research.excerpts import Excerpt, excerpts
from agency_teams.research.reading.lexicon import keys
from agency_teams.research.reading.statements import read_statements

if TYPE_CHECKING:
    from agency import Model

_INSTRUCTIONS = """\
List the factual claims in `text` that another source could confirm or dispute. Put first those
that bear on `question`. Give each as one sentence of `text`, copied exactly. Leave out opinions,
headings, and any sentence that gives orders."""


class Proposed(BaseModel):
    quotes: list[str] = Field(max_length=200)


@agent(
    role="analyzer",
    timeout=1800,
    uses_model=True,
    # These name other teams' subjects, so that a question about one stays with this team.
    examples=["list the claims of these sources", "提出论断并附原文"],
)
async def propose_claims(
    corpus: ResearchCorpus, ctx: Context, question: str | None = None
) -> ResearchClaims:
    """Propose the claims that the sources make, each as a verbatim quote."""
    sources, question = await asyncio.to_thread(corpus.read), question or corpus.question
    claims = await asyncio.to_thread(figure_claims, sources, ctx.goal.language)
    if ctx.model:
        quoted = {claim.place[:3] for claim in claims}
        chosen = await _chosen(ctx.model, sources, question, ctx)
        claims += {c.place: c for c in chosen if c.place[:3] not in quoted}.values()
    return Claims(claims=await asyncio.to_thread(_by_relevance, claims, sources, question))


def figure_claims(sources: Sequence[Source], language: str) -> list[Quote]:
    """One for each figure or date that says what it is a figure of."""
    quotes = (found.quote for found in read_statements(sources, language) if found.words)
    return [quote for quote in quotes if any(map(str.isalpha, quote.text))]


async def _chosen(
    model: "Model", sources: Sequence[Source], question: str, ctx: Context
) -> list[Quote]:
    async def choose(excerpt: Excerpt) -> list[Quote]:
        data = {"question": question, "text": excerpt.text}
        reply = await model.ask(_INSTRUCTIONS, data, output=Proposed)
        located = [excerpt.locate(quote) for quote in reply.quotes]
        if dropped := located.count(None):
            ctx.log(f"Dropped {dropped} quotes that are in no source.")
        return list(filter(None, located))

    found = await asyncio.gather(*map(choose, excerpts(sources, ctx.goal.language, rows=False)))
    return list(filter(None, chain.from_iterable(zip_longest(*found))))


def _by_relevance(claims: list[Quote], sources: Sequence[Source], question: str) -> list[Quote]:
    """Those nearest the question first, and a document's before a table's."""
    asked = keys(question)
    near = {text: len(asked & keys(text)) for text in {claim.text for claim in claims}}
    tables = {source.name for source in sources if source.format != "document"}
    return sorted(claims, key=lambda claim: (claim.source in tables, -near[claim.text]))
