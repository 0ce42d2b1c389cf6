"""The drop report and the short notice, as templates over facts."""

from collections.abc import Sequence

from agency_kit.phrases import part
from agency_kit.reports import Block, Document, Section
from agency_kit.spans import DAY, Span
from agency_teams.orders import exhibits
from agency_teams.orders.advice import Advice, standard_advice
from agency_teams.orders.baseline import assess
from agency_teams.orders.figures import Figures, hours
from agency_teams.orders.findings import Finding
from agency_teams.orders.verdict import counted, normal_range, verdict


class Narrative:
    def __init__(
        self, figures: Figures, dimensions: Sequence[str] = (), findings: Sequence[Finding] = ()
    ) -> None:
        self.figures, self.say = figures, figures.say
        self.dimensions, self.findings = dimensions, findings

    def notice(self) -> Document:
        blocks = [Block(text=verdict(self.figures)), Block(text=counted(self.figures))]
        return self._document("title_notice", Section(heading=self.say("summary"), blocks=blocks))

    def measured(self) -> list[str]:
        """The drop as a whole, and then each finding."""
        whole = self.say.sentences(verdict(self.figures), self._onset(), self._breadth())
        return [whole, *map(self._finding, self.findings)]

    def report(self, by_model: Sequence[Advice]) -> Document:
        figures, say = self.figures, self.say
        places = [say("overall"), *map(self._place, self.findings)]
        stakes = [move.difference for move in (figures.move(), *(f.move for f in self.findings))]
        advice = by_model or standard_advice(self.findings, say)
        causes = [say("hypothesis", place=places[a.finding], text=a.hypothesis) for a in advice]
        remedies = [
            say("remedy", place=places[a.finding], stake=stakes[a.finding], text=a.remedy)
            for a in advice
        ]
        located = list(filter(None, [*map(self._finding, self.findings), self._breadth()]))
        points = [normal_range(figures), self._onset(), *located, causes[0], remedies[0]]
        summary = [
            Block(text=verdict(figures)),
            exhibits.tiles(figures),
            Block(bullets=list(filter(None, [*points, counted(figures)]))),
            *exhibits.trends(figures),
        ]
        caution = Block(note=say.sentences(say("why_note"), say("by_model") * bool(by_model)))
        return self._document(
            "title_drop",
            Section(heading=say("summary"), blocks=summary),
            Section(heading=say("where"), blocks=self._where(located)),
            Section(heading=say("why"), blocks=[caution, Block(bullets=causes)]),
            Section(heading=say("remedies"), blocks=[Block(steps=remedies)]),
        )

    def _document(self, title: str, *sections: Section) -> Document:
        counts, name, say = self.figures.counts, self.figures.sheet.name, self.say
        told = counts.definition
        method = [*self.figures.facts.checks(counts.language), Block(note=say("audited"))]
        return Document(
            language=counts.language,
            title=say(title),
            subtitle=say("subtitle", database=name(told.database), table=name(told.table)),
            sections=[*sections, Section(heading=say("method"), blocks=method)],
        )

    def _where(self, located: list[str]) -> list[Block]:
        figures, facts = self.figures, self.figures.sheet.facts
        first = [
            test.column for f in self.findings for test in facts[f.move.total].where if test.column
        ]
        blocks = [exhibits.breakdown(figures, c) for c in dict.fromkeys([*first, *self.dimensions])]
        if figures.history.hours:
            place = 0 if any(finding.hours for finding in self.findings) else len(blocks)
            blocks.insert(place, exhibits.hours_chart(figures, self.findings))
        overlap = [Block(note=self.say("overlap"))] * bool(figures.counts.definition.order_id)
        return [Block(bullets=located), *blocks, *overlap]

    def _onset(self) -> str:
        history = self.figures.history
        earlier = [self.figures.day - DAY * n for n in (1, 2, 3)]
        traded = next((day for day in earlier if history.orders.get(day)), None)
        if traded is None or assess(history, traded).route != "drop":
            return ""
        return self.say("began", earlier=self.figures.total(traded))

    def _breadth(self) -> str:
        if self.findings:
            return ""
        figures, say = self.figures, self.say
        names = [
            part(figures.measured.titled(name, figures.total()), "by") for name in self.dimensions
        ]
        names += [say("hour")] * bool(figures.history.hours)
        return say("spread" if names else "undivided", names=say.join("list", names))

    def _place(self, finding: Finding) -> str:
        if not (run := finding.hours):
            return self.say("member", now=finding.move.total)
        day = Span(self.figures.day, self.figures.day)
        first, last = (self.figures.orders.value(day, hours(hour)) for hour in (run[0], run[-1]))
        return self.say("hours" if len(run) > 1 else "one_hour", first=first, last=last)

    def _finding(self, finding: Finding) -> str:
        move, place = finding.move, self._place(finding)
        return self.say(
            "finding",
            place=place,
            now=move.total,
            usual=move.base,
            change=move.change,
            rest=finding.rest,
        )
