"""The drop report and the short notice, as templates over facts."""

from collections.abc import Sequence

from agency_kit.facts import DAY
from agency_kit.reports import Block, Document, Section
from agency_teams.orders import exhibits
from agency_teams.orders.advice import Advice, standard_advice
from agency_teams.orders.baseline import assess
from agency_teams.orders.counts import HOUR
from agency_teams.orders.exhibits import part
from agency_teams.orders.figures import Figures
from agency_teams.orders.findings import Finding, still_filling
from agency_teams.orders.phrases import Phrases
from agency_teams.orders.verdict import counted, normal_range, verdict


class Narrative:
    def __init__(self, figures: Figures, findings: Sequence[Finding] = ()) -> None:
        self.figures, self.findings, self.say = figures, findings, Phrases(figures)

    def notice(self) -> Document:
        figures, say = self.figures, self.say
        blocks = [Block(text=verdict(figures, say)), Block(text=counted(figures, say))]
        return self._document("title_notice", Section(heading=say("summary"), blocks=blocks))

    def measured(self) -> list[str]:
        """The drop as a whole, and then each finding."""
        whole = [verdict(self.figures, self.say), self._onset(), self._breadth()]
        return [self.say.join(*whole), *map(self._finding, self.findings)]

    def report(self, by_model: Sequence[Advice]) -> Document:
        figures, say = self.figures, self.say
        places = [say("overall"), *map(self._place, self.findings)]
        advice = by_model or standard_advice(self.findings, say)
        causes = [say("hypothesis", place=places[a.finding], text=a.hypothesis) for a in advice]
        remedies = [say("remedy", place=places[a.finding], text=a.remedy) for a in advice]
        located = [*map(self._finding, self.findings), self._breadth()]
        points = [normal_range(figures, say), self._onset(), *located, causes[0], remedies[0]]
        points.append(counted(figures, say))
        summary = [
            Block(text=verdict(figures, say)),
            exhibits.tiles(figures, say),
            Block(bullets=list(filter(None, points))),
            *exhibits.trends(figures, say),
        ]
        caution = Block(note=say.join(say("why_note"), say("by_model") * bool(by_model)))
        return self._document(
            "title_drop",
            Section(heading=say("summary"), blocks=summary),
            Section(heading=say("where"), blocks=self._where(list(filter(None, located)))),
            Section(heading=say("why"), blocks=[caution, Block(bullets=causes)]),
            Section(heading=say("remedies"), blocks=[Block(steps=remedies)]),
        )

    def _document(self, title: str, *sections: Section) -> Document:
        counts, name, say = self.figures.counts, self.figures.sheet.name, self.say
        told = counts.definition
        method = [Block(note=say("audited"))]
        for query in counts.dataset.queries:
            method.append(Block(code=[part(name(line)) for line in query.splitlines()]))
        return Document(
            language=counts.language,
            title=say(title),
            subtitle=say("subtitle", database=name(told.database), table=name(told.table)),
            sections=[*sections, Section(heading=say("method"), blocks=method)],
        )

    def _measures(self) -> list[str]:
        """The breakdowns to show, those with a finding first."""
        figures, found = self.figures, [finding.measure for finding in self.findings]
        usable = [m for m in figures.counts.dimensions if not still_filling(figures, m)]
        return list(dict.fromkeys([*found, *usable]))

    def _where(self, located: list[str]) -> list[Block]:
        figures, say, blocks = self.figures, self.say, [Block(bullets=located)]
        for measure in self._measures():
            if measure == HOUR:
                blocks.append(exhibits.hours_chart(figures, say, self.findings))
            else:
                blocks.append(exhibits.breakdown(figures, say, measure))
        return blocks + [Block(note=say("overlap"))] * bool(figures.counts.definition.order_id)

    def _onset(self) -> str:
        history = self.figures.history
        earlier = [self.figures.day - DAY * n for n in (1, 2, 3)]
        traded = next((day for day in earlier if history.orders.get(day)), None)
        if traded is None or assess(history, traded).route != "drop":
            return ""
        return self.say("began", earlier=self.figures.sum(on=traded))

    def _breadth(self) -> str:
        if self.findings:
            return ""
        figures = self.figures
        names = [part(figures.sheet.name(figures.counts.dimensions[m])) for m in self._measures()]
        return self.say("spread" if names else "undivided", names=self.say("comma").join(names))

    def _place(self, finding: Finding) -> str:
        if finding.measure != HOUR:
            return self.say("member", now=self.figures.sum(finding.measure, finding.where))
        hours = finding.where.values
        first, last = (self.figures.quote(HOUR, str(hour)) for hour in (hours[0], hours[-1]))
        return self.say("hours" if len(hours) > 1 else "one_hour", first=first, last=last)

    def _finding(self, finding: Finding) -> str:
        figures, measure = self.figures, finding.measure
        return self.say(
            "finding",
            place=self._place(finding),
            now=figures.sum(measure, finding.where),
            usual=figures.usual(measure, finding.where),
            change=figures.change(measure, finding.where),
            rest=figures.sum(measure, finding.rest),
            rest_usual=figures.usual(measure, finding.rest),
        )
