"""The likeliest ways to cut a text into tokens, each of which is one sense of some words."""

import heapq
import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise
from typing import Any, NamedTuple

from agency.periods import find_times
from agency_kit.questions.tokens import Event, Number, Time, Token
from agency_kit.questions.words.glossary import Glossary, Sense
from agency_kit.questions.words.lexicon import Job, lexicon
from agency_kit.questions.words.spelling import correction
from agency_kit.questions.words.text import PUNCTUATION, Atom, Key, atoms, is_han, root

_UNKNOWN = 100.0
_PATHS = 80
_LONGEST_WORDING = 12
_FILLERS = ("skip", "link", "verb", "unused", "job")
_RESTRICTING = ("member", "filter", "only", "not", "without", "test", "most", "time", "measure")
_HANZI = dict(zip("零一二两三四五六七八九", (0, 1, 2, 2, 3, 4, 5, 6, 7, 8, 9), strict=True))
_DIGITS = re.compile(r"-?[\d,]+(\.\d+)?")


class Cut(NamedTuple):
    """Tokens that cover some of the text, and what their senses cost."""

    cost: float
    tokens: tuple[Token, ...]

    @property
    def unknown(self) -> list[Token]:
        return [token for token in self.tokens if token.kind == "unknown"]


class Tokenizer:
    def __init__(self, text: str, glossary: Glossary, job: Job, *, depth: int = 0) -> None:
        """`depth` counts the paraphrases whose meaning this text is."""
        self.text, self._glossary, self._job, self._depth = text, glossary, job, depth
        self._atoms = atoms(text)
        self.corrections: dict[str, str] = {}
        self.cuts = self._cheapest()
        if not depth and self.cuts[0].unknown and self._correct():
            self.cuts = self._cheapest()

    def _correct(self) -> bool:
        unknown = {token.start for token in self.cuts[0].unknown}
        known = lexicon().words | self._glossary.words | {w for key in self._job.tags for w in key}
        for index, atom in enumerate(self._atoms):
            if atom.start in unknown and (word := correction(atom, known)):
                self._atoms[index] = atom._replace(stem=word)
                self.corrections[self.text[atom.start : atom.end]] = word
        return bool(self.corrections)

    def _cheapest(self) -> list[Cut]:
        count = len(self._atoms)
        edges: list[list[tuple[int, Cut]]] = [list(self._edges(at)) for at in range(count)]
        for start, end, cut in [*self._times()]:
            edges[start].append((end, cut))
            edges[start] = [
                (to, _as_year(each) if to == end else each) for to, each in edges[start]
            ]
        if not self._depth:
            for start, end, cut in [*self._contexts(edges)]:
                edges[start].append((end, cut))
        best: list[dict[Any, Cut]] = [{} for _ in range(count + 1)]
        best[0][()] = Cut(0, ())
        for at in range(count):
            steps = [
                *edges[at],
                (at + 1, Cut(_UNKNOWN, (self._token("unknown", None, at, at + 1),))),
            ]
            for seen, cut in heapq.nsmallest(_PATHS, best[at].items(), key=lambda e: e[1].cost):
                for end, step in steps:
                    # Cuts that differ only in how they part meaningless words are one cut.
                    key = seen + tuple(_meaning(t) for t in step.tokens if t.kind != "skip")
                    if key not in best[end] or best[end][key].cost > cut.cost + step.cost:
                        best[end][key] = Cut(cut.cost + step.cost, cut.tokens + step.tokens)
        return heapq.nsmallest(_PATHS, best[count].values(), key=lambda cut: cut.cost)

    def _token(self, kind: str, value: Any, start: int, end: int) -> Token:
        last = self._atoms[end - 1]
        return Token(kind, value, self._atoms[start].start, last.end, last.text != last.stem)

    def _edges(self, at: int) -> Iterator[tuple[int, Cut]]:
        longest = max(_LONGEST_WORDING, self._glossary.longest + 4)
        for end in range(at + 1, min(len(self._atoms), at + longest) + 1):
            span = self._atoms[at:end]
            key = tuple(atom.stem for atom in span)
            senses = self._senses(span, key)
            for sense in senses:
                token = self._token(sense.kind, sense.value, at, end)
                yield end, Cut(1 + sense.cost, (token,))
                if (
                    sense.kind == "moment"
                    and token.plural
                    and not any(s.kind in ("noun", "measure") for s in senses)
                ):
                    # "Signups" are the rows that have a signup date.
                    rows = token.to("noun", self._glossary.rows_of(sense.value.date.table))
                    yield end, Cut(1.4 + sense.cost, (rows, token.to("event", sense.value)))
            for cut in self._paraphrased(key) if not any(s.kind == "job" for s in senses) else ():
                place = self._token("", None, at, end)
                tokens = (
                    replace(t, start=place.start, end=place.end, plural=place.plural)
                    for t in cut.tokens
                )
                yield end, Cut(cut.cost, tuple(tokens))
        yield from self._numbers(at)

    def _senses(self, span: list[Atom], key: Key) -> list[Sense]:
        words = lexicon()
        general = [Sense(*mark) for mark in words.marks.get(key, [])]
        if any(sense.kind == "unknown" for sense in general):
            return general
        is_step = any(sense.kind == "periodic" for sense in general)
        if tags := self._job.tags.get(key):
            general = [Sense("job", tags, 0.3)]
        if key[0] in PUNCTUATION or key[-1] in PUNCTUATION:
            return general
        name = tuple(stem for stem in key if stem not in PUNCTUATION)
        own = self._named(span, name)
        written = self.text[span[0].start : span[-1].end]
        short = len(written) < (2 if is_han(written) else 4)
        answers = (*words.name_parts["yes"], *words.name_parts["no"])
        capitals = written.isupper() and not self.text.isupper() and (span[0].start or written[1:])
        if name in answers or (
            short and not capitals and (general or (len(written) < 3 and written.isascii()))
        ):
            own = [s._replace(kind="weak") if s.kind == "member" else s for s in own]
        ordinary = len(name) == 1 or all(stem in words.words for stem in name)
        if (
            ordinary
            and written.isalpha() | (" " in written)
            and (written.islower() or not span[0].start)
            and written[1:].islower()
        ):
            own = [
                s._replace(kind="weak")
                if s.kind == "member" and self._glossary.is_title(s.value)
                else s
                for s in own
            ]
        if any(sense.kind in ("measure", "noun") and sense.cost <= 0.1 for sense in own):
            general = [sense._replace(cost=sense.cost + 0.15) for sense in general]
        rows = [s.cost for s in own if s.kind in ("member", "filter") and s.cost < 0.4]
        if rows and tags and is_step:
            # "Monthly" may be the report's step or a billing plan, so neither sense is cheaper.
            general = [Sense("job", tags, min(rows))]
        elif rows:
            # A word that names rows of the data is never passed over as meaning nothing.
            general = [sense for sense in general if sense.kind not in _FILLERS]
        if any(sense.kind not in ("weak", "suffix") for sense in own):
            general = [
                s._replace(cost=s.cost + 0.6) if s.kind in ("skip", "link") else s for s in general
            ]
        return own + general

    def _named(self, span: list[Atom], name: Key) -> list[Sense]:
        glossary = self._glossary
        own = list(glossary.senses.get(name, []))
        if not own and len(name) <= 3 and (other := glossary.joined.get("".join(name))):
            own = [sense._replace(cost=sense.cost + 0.3) for sense in glossary.senses[other]]
        if len(name) <= 4 and glossary.roots:
            verbal = any(atom.text.endswith(("ed", "ing")) for atom in span)
            verbal = verbal or not any(sense.kind in ("noun", "measure") for sense in own)
            found = glossary.roots.get(tuple(map(root, name)), [])
            # "Tipped" is the tip, and to be "booked" is only to be one of the bookings.
            done = span[-1].text.endswith("ed")
            found = [
                s._replace(kind="measure" if s.value else "is") if s.kind == "verbal" else s
                for s in found
                if done or s.kind != "verbal"
            ]
            have = {(sense.kind, sense.value) for sense in own}
            own += [
                s for s in found if (s.kind, s.value) not in have and (verbal or s.kind != "event")
            ]
        events = [sense for sense in own if sense.kind == "event"]
        if events and (
            status := min(
                (s for s in own if s.kind == "member"), key=lambda s: s.cost, default=None
            )
        ):
            # Whether "closed" means the date or the status is settled by the rest of the question.
            own = [
                s._replace(cost=s.cost + 0.1) if s.kind == "member" else s
                for s in own
                if s.kind != "event"
            ]
            own += [Sense("event", Event(s.value.date, status.value), status.cost) for s in events]
        return own

    def _paraphrased(self, key: Key) -> list[Cut]:
        for meaning in lexicon().paraphrases.get(key, []) if self._depth < 2 else ():
            cuts = Tokenizer(meaning, self._glossary, Job(), depth=self._depth + 1).cuts
            cuts = [
                cut
                for cut in cuts
                if not any(t.kind in ("unit", "weak", "unknown") for t in cut.tokens)
            ]
            if cuts:
                near = [cut for cut in cuts[:6] if cut.cost < cuts[0].cost + 0.55]
                return [Cut(1.3 + cut.cost - cuts[0].cost, cut.tokens) for cut in near]
        return []

    def _numbers(self, at: int) -> Iterator[tuple[int, Cut]]:
        words, stems = lexicon(), tuple(atom.stem for atom in self._atoms[at : at + 6])
        found: list[tuple[int, Decimal]] = []
        if _DIGITS.fullmatch(stems[0]) and stems[0] != "," and len(stems[0]) < 25:
            found.append((1, Decimal(stems[0].replace(",", ""))))
        for size in range(1, len(stems) + 1):
            if stems[:size] in words.numbers:
                found.append((size, Decimal(words.numbers[stems[:size]])))
            elif re.fullmatch(
                "[二三四五六七八九]?十[一二三四五六七八九]?|.", numeral := "".join(stems[:size])
            ):
                tens, ten, ones = numeral.rpartition("十")
                if ten or ones in _HANZI:
                    whole = 10 * _HANZI.get(tens, 1) * bool(ten) + _HANZI.get(ones, 0)
                    found.append((size, Decimal(whole)))
        for size, value in found[:]:
            for length in 1, 2:
                if scale := words.scales.get(stems[size : size + length]):
                    found.append((min(size + length, len(stems)), value * scale))
        for size, value in found:
            yield at + size, Cut(1, (self._token("number", Number(value), at, at + size),))

    def _times(self) -> Iterator[tuple[int, int, Cut]]:
        found = [(start, end, Time(words)) for start, end, words in find_times(self.text)]
        for year in re.finditer(r"(?<!\w)['’](\d\d)\b", self.text):
            found.append((*year.span(1), Time(f"20{year[1]}")))
        for (start, end, first), (next_start, last_end, last) in pairwise(sorted(found)):
            if self.text[end:next_start].strip() in ("-", "–", "—", ".."):
                found = [each for each in found if each[0] not in (start, next_start)]
                found.append((start, last_end, Time(first.first, last.first, "range")))
        for start, end, time in found:
            inside = [n for n, atom in enumerate(self._atoms) if start <= atom.start < end]
            if inside and self._atoms[inside[-1]].end <= end:
                at, after = inside[0], inside[-1] + 1
                yield at, after, Cut(1, (self._token("time", time, at, after),))

    def _contexts(self, edges: list[list[tuple[int, Cut]]]) -> Iterator[tuple[int, int, Cut]]:
        if not any(not each for each in edges):
            return
        line = "".join(f"{atom.stem} " for atom in self._atoms)
        for kind, frame in lexicon().frames.items():
            for match in re.finditer(f"(?<![^ ])(?:{frame})", line):
                start, end = (line.count(" ", 0, at) for at in match.span())
                first, last = (line.count(" ", 0, at) for at in match.span(match.lastindex or 0))
                said = {cut.tokens[0].kind for each in edges[first:last] for _, cut in each}
                allowed = {"time", "measure"} if kind == "events" else {"measure"}
                if not said & set(_RESTRICTING) - allowed:
                    yield start, end, Cut(1, (self._token("unused", "", start, end),))


def _as_year(cut: Cut) -> Cut:
    token = cut.tokens[0]
    if token.kind != "number":
        return cut
    return Cut(cut.cost + 0.5, (token.to("number", token.value._replace(maybe_year=True)),))


def _meaning(token: Token) -> tuple[Any, ...]:
    value = token.start if token.kind == "unknown" else token.value
    # Terms are large, and each exists once.
    return token.kind, value if isinstance(value, str | int | Number | Time) else id(value)
