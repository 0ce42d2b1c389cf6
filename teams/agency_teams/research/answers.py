"""What each source says in answer to the question."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from agency_kit.documents import split_sentences
from agency_teams.research.comparison import compare_figures
from agency_teams.research.corpus import Answer, Evidence, Quote, Source, Stance
from agency_teams.research.question import Question
from agency_teams.research.reading.citations import find_citations
from agency_teams.research.reading.lexicon import keys

if TYPE_CHECKING:
    from agency_teams.research.meanings import Meanings

_FITS, _AS_GOOD, _ALSO = 0.5, 0.1, 0.25
_MOST_THINGS = 3
_MOST_SENTENCES, _SENTENCE_FITS, _SHORTEST = 1000, 0.25, 20


class Answerer:
    def __init__(
        self,
        sources: Sequence[Source],
        evidence: Sequence[Evidence],
        meanings: Meanings,
        language: str,
    ) -> None:
        self._sources, self._meanings, self._language = sources, meanings, language
        self._origins = {source.name: source.copy_of or source.name for source in sources}
        self._figures = {each.quote.place: each.figure for each in meanings.statements}
        self._bearing: dict[object, list[tuple[Stance, Quote]]] = defaultdict(list)
        for claim, stance, quote in evidence:
            self._bearing[claim.place].append((stance, quote))

    def answers(self) -> list[Answer]:
        found, shown = list[Answer](), set[object]()
        for place, question in enumerate(self._meanings.questions):
            computed = [
                source.quote_of(total)
                for source in self._sources
                for total in source.totals
                if total.question == place
            ]
            things = list(self._figured(question, self._meanings.answering[place], shown))
            if not things:
                things = [Answer(positions=[], others=self._sentences(question))]
            heard = {quote.source for position in things[0].positions for quote in position}
            if new := [quote for quote in computed if quote.source not in heard]:
                kept = [
                    quote
                    for quote in things[0].others
                    if quote.source not in {q.source for q in new}
                ]
                things[0].others = kept + new
            for answer in things if len(self._meanings.questions) > 1 else ():
                answer.about = question.label or question.text
            found += (answer for answer in things if answer.positions or answer.others)
        return found

    def _figured(
        self, question: Question, scored: list[tuple[int, float]], shown: set[object]
    ) -> Iterator[Answer]:
        if question.wants == "words":
            return
        statements = self._meanings.statements
        fitting = [(statements[place].quote, fit) for place, fit in scored if fit >= _FITS]
        least = fitting[0][1] - _ALSO if fitting else 0
        for count in range(_MOST_THINGS if question.several else 1):
            left = [(q, fit) for q, fit in fitting if q.value not in shown and fit >= least]
            if not left:
                return
            # Of those that fit about as well, the one that most sources speak of.
            best = [q for q, fit in left if question.several or fit >= left[0][1] - _AS_GOOD]
            positions = self._positions(
                max(best, key=lambda q: min(len(self._bearing[q.place]), 1))
            )
            quotes = [quote for position in positions for quote in position]
            if count and len(quotes) == 1:
                return
            shown.update(quote.value for quote in quotes)
            others = {q.source: q for q, _ in reversed(left) if not question.several}
            for quote in quotes:
                others.pop(quote.source, None)
            independent = len({self._origins[quote.source] for quote in quotes}) > 1
            yield Answer(
                positions=positions, others=[*others.values()][::-1], independent=independent
            )

    def _positions(self, first: Quote) -> list[list[Quote]]:
        """A quote from each source that is compared with the first, directly or through another."""
        positions, heard, waiting = [[first]], {first.source}, [first]
        while waiting:
            known = waiting.pop(0)
            for stance, quote in self._bearing[known.place]:
                if quote.source in heard:
                    continue
                own = next(position for position in positions if known in position)
                fitting = (p for p in positions if p is not own and self._agree(p, quote))
                joins = stance == "for" and self._agree(own, quote, unknown=True)
                if joined := own if joins else next(fitting, None):
                    joined.append(quote)
                else:
                    positions.append([quote])
                heard.add(quote.source)
                waiting.append(quote)
        return sorted(positions, key=len, reverse=True)

    def _agree(self, position: list[Quote], quote: Quote, *, unknown: bool = False) -> bool:
        """Units aside, which the pairing has seen to. `unknown` stands for a computed total."""
        pairs = [(self._figures.get(q.place), self._figures.get(quote.place)) for q in position]
        return all(
            compare_figures(a, b, units=False) == "for" if a and b else unknown for a, b in pairs
        )

    def _sentences(self, question: Question) -> list[Quote]:
        """Each source's nearest; two, if the question is not after one figure."""
        quotes = [
            Quote(
                source=source.name, passage=n, location=passage.location(self._language), text=text
            )
            for source in self._sources
            for n, passage in enumerate(source.written)
            if not passage.is_heading
            for part in [cell for _, cell in passage.cells] or [passage.text]
            for text in split_sentences(part)
            if len(text.encode()) >= _SHORTEST and text in passage.text
        ]
        quotes.sort(key=lambda quote: -len(question.words & keys(quote.text)))
        taken, some = Counter[str](), []
        for quote in quotes:
            taken[quote.source] += 1
            some += [quote] * (taken[quote.source] <= _MOST_SENTENCES // len(self._sources))
        vectors = self._meanings.embed([question.text, *(quote.text for quote in some)])
        fits = sorted(
            zip((vectors[1:] @ vectors[0]).tolist(), some, strict=True), key=lambda f: -f[0]
        )
        chosen: dict[str, list[Quote]] = {source.name: [] for source in self._sources}
        for fit, quote in fits:
            own = chosen[quote.source]
            room = len(own) < (2 if question.wants in ("words", "") else 1)
            if fit >= _SENTENCE_FITS and room and all(quote.text != old.text for old in own):
                cites = next((found["cited"] for found in find_citations(quote.text)), "")
                own.append(quote.model_copy(update={"cites": cites}))
        return [quote for own in chosen.values() for quote in own]
