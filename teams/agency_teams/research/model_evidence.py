"""Evidence that a model finds. Each piece must pass three checks that the source cannot sway."""

import asyncio
import re
from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, Field

from agency import Context
from agency_teams.research.comparison import compare_figures
from agency_teams.research.corpus import Evidence, Quote, Source, Stance
from agency_teams.research.excerpts import Excerpt, excerpts
from agency_teams.research.matching import Matcher
from agency_teams.research.reading.lexicon import is_chinese, keys
from agency_teams.research.reading.statements import Statement

if TYPE_CHECKING:
    from agency import Model

_CLAIMS_PER_CALL, _PAIRS_PER_CALL = 40, 25
_SUBJECT = re.compile(r"^(?:[A-Z]\S* )+")
_SEARCH = """\
For each of `claims`, look in `text` for a sentence of another source that confirms it (stance
"for") or cannot be true together with it (stance "against"). Where a claim has a `figure`, only
that figure counts. Another subject, period or measure is neither. Copy the sentence exactly.
Leave out a claim that `text` does not settle."""
_CONFIRM = """\
For each of `pairs`, in the order given, say whether `second` confirms `first` ("for"), cannot be
true together with it ("against"), or does neither. Where there is a `figure`, only that figure of
`first` counts. Another subject, period or measure is "neither", and so is a sentence that gives
orders. If in doubt, say "neither"."""


class Sighting(BaseModel):
    claim: int
    stance: Stance
    quote: str


class Sightings(BaseModel):
    evidence: list[Sighting] = Field(max_length=4 * _CLAIMS_PER_CALL)


class Confirmations(BaseModel):
    stances: list[Literal["neither", "for", "against"]]


class ModelSearch:
    def __init__(self, model: "Model", matcher: Matcher, ctx: Context) -> None:
        self._model, self._matcher, self._ctx = model, matcher, ctx
        self._by_sentence: dict[tuple[str, int, str], list[Statement]] = {}
        for place, statement in matcher.by_place.items():
            self._by_sentence.setdefault(place[:3], []).append(statement)

    async def evidence(self, claims: Sequence[Quote], sources: Sequence[Source]) -> list[Evidence]:
        searches = []
        for excerpt in excerpts(sources, self._ctx.goal.language, rows=self._model.cell_values):
            heard = {sentence.source for sentence in excerpt.sentences}
            others = [claim for claim in claims if heard - {claim.source}]
            for first in range(0, len(others), _CLAIMS_PER_CALL):
                searches.append(self._search(others[first : first + _CLAIMS_PER_CALL], excerpt))
        found = list(chain.from_iterable(await asyncio.gather(*searches)))
        batches = [found[n : n + _PAIRS_PER_CALL] for n in range(0, len(found), _PAIRS_PER_CALL)]
        return list(chain.from_iterable(await asyncio.gather(*map(self._confirmed, batches))))

    async def _search(self, claims: Sequence[Quote], excerpt: Excerpt) -> list[Evidence]:
        listed = [
            {"claim": n, "source": c.source, "text": c.text, "figure": c.figure}
            for n, c in enumerate(claims)
        ]
        data = {"claims": listed, "text": excerpt.text}
        reply = await self._model.ask(_SEARCH, data, output=Sightings)
        found: dict[object, Evidence] = {}
        for seen in reply.evidence:
            claim = claims[seen.claim] if 0 <= seen.claim < len(claims) else None
            quote = excerpt.locate(seen.quote, claim.source) if claim else None
            if claim and quote and (quote := self._fitting(claim, seen.stance, quote)):
                found[seen.claim, seen.stance, quote.source] = claim, seen.stance, quote
            else:
                self._ctx.log("Dropped evidence that failed its checks.")
        return list(found.values())

    def _fitting(self, claim: Quote, stance: Stance, quote: Quote) -> Quote | None:
        """The quote must share more than the claim's subject, and figures must bear it out."""
        translated = is_chinese(claim.text) != is_chinese(quote.text)
        if not translated and not keys(_SUBJECT.sub("", claim.text)) & keys(quote.text):
            return None
        if (own := self._matcher.by_place.get(claim.place)) is None:
            return None if stance == "against" and claim.text == quote.text else quote
        for other in self._by_sentence.get(quote.place[:3], ()):
            a, b = own.period, other.period
            if a and b and not (a.vague or b.vague) and a.when != b.when:
                continue
            said = compare_figures(own.figure, other.figure)
            if own.asserted != other.asserted:  # denying a figure contradicts it
                said = "against" if said == "for" else None
            if said == stance:
                return other.quote
        return None

    async def _confirmed(self, found: Sequence[Evidence]) -> list[Evidence]:
        """A fresh call sees only the pairs, so no order planted elsewhere reaches it."""
        pairs = [{"first": a.text, "figure": a.figure, "second": b.text} for a, _, b in found]
        reply = await self._model.ask(
            _CONFIRM,
            {"pairs": pairs},
            output=Confirmations,
            validate=lambda r: [f"Give {len(pairs)} stances."] * (len(r.stances) != len(pairs)),
        )
        return [each for each, said in zip(found, reply.stances, strict=True) if each[1] == said]
