"""The report's sections, as templates over the record's facts."""

from collections.abc import Iterator, Sequence
from typing import get_args

from agency_kit.phrases import Phrases
from agency_kit.reports import Block, Document, Export, Grid, Section, Tile
from agency_teams.research.corpus import Answer, Finding, Findings, Quote, Source, Verdict
from agency_teams.research.record import Record

_VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
_IN_SUMMARY = 3
_LITTLE = 0.2
_ON_PAGE = {"contradicted": 100, "supported": 50, "single-source": 30}
_IN_EXPORT = 500


class Narrative:
    def __init__(self, record: Record, say: Phrases) -> None:
        self._record, self._phrases = record, say

    def _say(self, key: str, *texts: str) -> str:
        """The texts fill `$a`, `$b` and so on."""
        return self._phrases(key, **dict(zip("abcd", texts, strict=False)))

    def compose(self, found: Findings, sources: Sequence[Source]) -> Document:
        groups = {v: [f for f in found.findings if f.verdict == v] for v in _VERDICTS}
        ordered = [finding for group in groups.values() for finding in group]
        return Document(
            language=self._phrases.language,
            title=self._say("title_asked" if found.asked else "title"),
            subtitle=" · ".join(self._record.name(source.name) for source in sources),
            sections=[
                self._summary(found, groups),
                *(self._section(verdict, group) for verdict, group in groups.items() if group),
                self._sources(sources, cut=len(ordered) > _IN_EXPORT),
            ],
            exports=[self._export(ordered[:_IN_EXPORT])],
        )

    def _summary(self, found: Findings, groups: dict[Verdict, list[Finding]]) -> Section:
        record, say = self._record, self._say
        counts = [record.count(verdict) for verdict in _VERDICTS]
        first = [*groups["contradicted"][:_IN_SUMMARY], *groups["supported"][:_IN_SUMMARY]]
        compared = len(groups["contradicted"]) + len(groups["supported"])
        slots = record.count("contradicted", "supported"), record.count(*_VERDICTS)
        little = not compared or compared < _LITTLE * len(found.findings)
        extent = Block(
            text=say("little" if little else "compared", *slots) if compared else say("nothing")
        )
        answers = [block for answer in found.answers for block in self._answer(answer)]
        if found.asked and not answers:
            answers = [Block(text=say("no_answer" if found.by_meaning else "not_answered"))]
        figured = any(answer.positions for answer in found.answers)
        blocks = [
            *answers,
            extent,
            Block(text=say("lead", record.count(*_VERDICTS), *counts)),
            Block(
                tiles=[Tile(label=say(v), value=n) for v, n in zip(_VERDICTS, counts, strict=True)]
            ),
            Block(bullets=list(dict.fromkeys(map(self._bullet, [] if figured else first)))),
            Block(text=say("by_model" if found.by_model else "figures_only")),
            *[Block(text=say("by_words"))] * (not found.by_meaning),
            *[Block(text=say("unchecked"))] * bool(found.unchecked),
        ]
        return Section(heading=say("summary"), blocks=blocks)

    def _answer(self, answer: Answer) -> Iterator[Block]:
        record, say, phrases = self._record, self._say, self._phrases
        positions = [
            say(
                "position",
                record.figure(own[0]),
                phrases.listed(record.name(q.source) for q in own),
            )
            for own in answer.positions
        ]
        if len(positions) > 1:
            kind, marks = "disagree", ["differs"] * len(positions)
            marks[0] = "most" if len(answer.positions[0]) > len(answer.positions[1]) else "differs"
        elif positions:
            kind, marks = ("agree", ["agrees"]) if answer.independent else ("alone", ["only"])
        else:
            kind, marks = "nearest", []
        said = [say(f"answer.{kind}", phrases.join("semicolon", positions))]
        if kind == "agree" and len({q.cites for q in answer.positions[0]}) == 1:
            said += filter(
                None,
                [
                    (cited := record.cited(answer.positions[0][0]))
                    and say("answer.one_origin", cited)
                ],
            )
        if positions and (rest := [quote for quote in answer.others if quote.figure]):
            named = (say("position", record.figure(q), record.name(q.source)) for q in rest)
            said.append(say("answer.others", phrases.join("semicolon", named)))
        text = phrases.sentences(*said)
        yield Block(
            text=say("answer.about", record.asked(answer.about), text) if answer.about else text
        )
        marked = [(m, q) for m, own in zip(marks, answer.positions, strict=True) for q in own]
        marked += [("uncompared", quote) for quote in answer.others]
        quotes = [quote for _, quote in marked]
        columns = {
            "source": [self._cells(quote)[2] for quote in quotes],
            "figure": [record.figure(quote) for quote in quotes],
            "stance": [say(f"mark.{mark}") for mark, _ in marked if positions],
            "cites": list(map(record.cited, quotes)),
            "quote": list(map(record.text, quotes)),
        }
        filled = {key: [c or "–" for c in cells] for key, cells in columns.items() if any(cells)}
        rows = list(map(list, zip(*filled.values(), strict=True)))
        yield Block(grid=Grid(caption="", header=list(map(say, filled)), rows=rows))

    def _bullet(self, finding: Finding) -> str:
        claim = self._cited(finding.claim)
        if finding.contradicting:
            return self._say("conflict", *claim, *self._cited(finding.contradicting[0]))
        other = finding.supporting[0]
        phrase = "agreement" if other.figure else "plain_agreement"
        return self._say(
            phrase, *claim, self._record.name(other.source), self._record.figure(other)
        )

    def _cited(self, quote: Quote) -> tuple[str, str]:
        return self._record.name(quote.source), self._record.text(quote)

    def _cells(self, quote: Quote) -> list[str]:
        record = self._record
        place = self._say("place", record.name(quote.source), record.location(quote))
        return [record.figure(quote) or "–", record.text(quote), place]

    def _section(self, verdict: Verdict, group: Sequence[Finding]) -> Section:
        say, shown = self._say, group[: _ON_PAGE[verdict]]
        header = [say("figure"), say("quote"), say("source")]
        rows = [self._cells(finding.claim) for finding in shown]
        if verdict != "single-source":
            header.insert(0, say("stance"))
            rows = [[say(role), *self._cells(q)] for f in shown for role, q in _quotes(f)]
        blocks = [
            Block(note=say(f"about_{verdict}")),
            Block(grid=Grid(caption="", header=header, rows=rows)),
            *[Block(note=say("shortened"))] * (len(shown) < len(group)),
        ]
        return Section(heading=say(verdict), blocks=blocks)

    def _sources(self, sources: Sequence[Source], *, cut: bool) -> Section:
        record, say, rows = self._record, self._say, []
        for source in sources:
            name = source.name
            remarks = [say("copy", record.name(source.copy_of))] if source.copy_of else []
            remarks += [say("left_out", record.remark(name, table)) for table in source.left_out]
            remarks += [say("summed", record.remark(name, table)) for table in source.summed]
            remarks += [say("unanswered", record.remark(name, why)) for why in source.unanswered]
            remarks += [say("query", record.remark(name, query)) for query in source.queries]
            passages, digest = record.count("passage", source=name), source.sha256[:12]
            rows.append(
                [record.name(name), passages, record.remark(name, digest), " ".join(remarks)]
            )
        header = [say("source"), say("passages"), say("digest"), say("remarks")]
        blocks = [
            Block(grid=Grid(caption="", header=header, rows=rows, numeric=[1])),
            *[Block(note=say("cut"))] * cut,
            Block(note=say("audited")),
        ]
        return Section(heading=say("sources"), blocks=blocks)

    def _export(self, findings: Sequence[Finding]) -> Export:
        """A claim's row is followed by a row for each quote for or against it."""
        record = self._record
        rows = [
            [
                f.verdict,
                role,
                record.name(q.source),
                record.location(q),
                record.figure(q),
                record.text(q),
            ]
            for f in findings
            for role, q in _quotes(f)
        ]
        header = ["verdict", "role", "source", "location", "figure", "quote"]
        return Export(name="claims.csv", header=header, rows=rows)


def _quotes(finding: Finding) -> Iterator[tuple[str, Quote]]:
    yield "claim", finding.claim
    yield from (("for", quote) for quote in finding.supporting)
    yield from (("against", quote) for quote in finding.contradicting)
