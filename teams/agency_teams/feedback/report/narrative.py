"""The report, as templates over facts. No text from the data is ever written into a template."""

from collections.abc import Iterator

from agency_kit.phrases import Phrases, part
from agency_kit.reports import Block, Chart, Document, Grid, Point, Section, Trace
from agency_teams.feedback.records import OTHER
from agency_teams.feedback.report.asked import split_tables
from agency_teams.feedback.report.evidence import ITEMS, POINTS, Evidence
from agency_teams.feedback.report.figures import COMPLAINT, Figures
from agency_teams.feedback.report.findings import Findings, Topic
from agency_teams.feedback.report.method import method
from agency_teams.feedback.report.patterns import concentration
from agency_teams.feedback.report.summary import Summary

_MOST_BARS = 10
_MOST_LINES, _MOST_PROBLEMS = 20, 15
_MANY_NEUTRAL = 0.1


class Narrative:
    def __init__(self, findings: Findings, evidence: Evidence, say: Phrases) -> None:
        self.findings, self.evidence, self.say = findings, evidence, say
        self.figures = Figures(findings, evidence, say)
        self._scope, self._kind = findings.extraction.comments.scope, findings.kind

    def document(self) -> Document:
        findings, sheet, say = self.findings, self.evidence.sheet, self.say
        sources = findings.extraction.comments.collected.sources
        files = say.join("list", (part(sheet.name(s.name)) for s in sources))
        scope = say.join("semicolon", (part(sheet.name(text)) for text in self._scope.limits))
        sections = {
            "summary": Summary(self.figures).blocks(),
            "actions": self._actions(),
            "splits": split_tables(findings, self.evidence, say),
            "voices": self._voices(),
            "praise": self._listed(findings.liked, "positive"),
            "questions": self._listed(findings.asked * self._many_ask(), "neutral"),
            f"{self._kind}.table": self._table(),
            "wider": self._wider(),
            "method": [Block(bullets=list(method(findings, self.evidence, say)))],
        }
        made = [(key, list(blocks)) for key, blocks in sections.items()]
        if self._scope.focus == "positive":
            made.sort(key=lambda section: section[0] not in ("summary", "praise"))
        return Document(
            language=say.language,
            title=say(f"title.{self._scope.focus}"),
            subtitle=say("subtitle_scope" if scope else "subtitle", files=files, scope=scope),
            sections=[Section(heading=say(key), blocks=some) for key, some in made if some],
        )

    def _many_ask(self) -> bool:
        neutral = self.evidence.tally(ITEMS, {"sentiment": "neutral"})
        return neutral >= _MANY_NEUTRAL * len(self.findings.written)

    def _actions(self) -> Iterator[Block]:
        if not self.findings.actions:
            return
        yield Block(steps=[self.say.sentences(*self._action(t)) for t in self.findings.actions])
        yield Block(note=self.say("ranked_by_rating" if self.findings.by_rating else "ranked"))
        shown = sorted(self.findings.ranked[:_MOST_BARS], key=lambda t: -len(t.complaints))
        if len(shown) > 1:
            trace = Trace(points=[Point(fact=self.figures.count(topic)) for topic in shown])
            labels, title = list(map(self.figures.name, shown)), self.say(f"{self._kind}.chart")
            yield Block(
                chart=Chart(
                    name="complaints", shape="bars", title=title, labels=labels, traces=[trace]
                )
            )

    def _action(self, topic: Topic) -> Iterator[str]:
        say, evidence, figures = self.say, self.evidence, self.figures
        key = "action_one" if len(topic.complaints) == 1 else "action"
        yield say(f"{self._kind}.{key}", figures.count(topic), name=figures.called(topic))
        yield from figures.weighed(topic)
        if self._kind != "problems":
            yield from figures.repeated(topic, 3)
        if stars := figures.stars(topic):
            yield say("action_stars", stars, figures.usual_stars)
        if sign := figures.trend(topic):
            shares = [figures.share(topic, half=half) for half in ("earlier", "later")]
            day = evidence.quote(evidence.middle, "date", half="later")
            yield say("action_grew" if sign > 0 else "action_shrank", *shares, day)
        if evidence.groups and (at := concentration(topic.complaints, self.findings.complaints)):
            column = evidence.groups[at.group]
            yield say(
                "action_where",
                evidence.share(POINTS, {column: at.member}, topic.where | COMPLAINT),
                evidence.share(POINTS, {column: at.member}, COMPLAINT),
                column=evidence.sheet.name([*self._scope.splits, *self._scope.groups][at.group]),
                member=evidence.quote(at.member, column),
            )
        if topic.tentative:
            yield say("tentative")
        if topic.advice:
            yield say("advice", text=topic.advice)
        elif topic.harm:
            yield say(f"step.{topic.harm}")

    def _voices(self) -> Iterator[Block]:
        for topic in self.findings.actions + self.findings.unplaced:
            key = f"{self._kind}.unplaced" if topic in self.findings.unplaced else "about"
            yield Block(text=self.say(key, name=self.figures.name(topic)))
            yield Block(bullets=self.figures.quotes(topic, topic.complaints))
        told = {topic.harm for topic in self.findings.actions}
        for harm in (harm for harm in self.findings.harms if harm not in told):
            topic = Topic(harm, self.findings.harms[harm], column="harm")
            yield Block(text=self.say("about_harm", harm=self.say(f"harm.{harm}")))
            yield Block(bullets=self.figures.quotes(topic, topic.complaints))

    def _listed(self, topics: list[Topic], sentiment: str) -> Iterator[Block]:
        figures = self.figures
        lines = [
            self.say("listed", figures.count(t, sentiment=sentiment), name=figures.name(t), quote=q)
            for t in topics
            for q in figures.quotes(t, t.praise if sentiment == "positive" else t.questions, 1)
        ]
        if lines:
            yield Block(bullets=lines)

    def _table(self) -> Iterator[Block]:
        findings, figures, listed = self.findings, self.figures, self._kind == "modules"
        topics = [topic for topic in findings.topics if listed or topic.complaints]
        shown = [t for place, t in enumerate(topics) if place < _MOST_LINES or t.name == OTHER]
        if self._kind == "problems":
            topics, shown = findings.ranked, findings.ranked[:_MOST_PROBLEMS]
        rated = bool(figures.usual_stars)
        columns = {
            "comments": listed and [self.evidence.count(ITEMS, **t.where) for t in shown],
            "complaints": list(map(figures.count, shown)),
            "share": self._kind != "problems" and list(map(figures.share, shown)),
            "unhappy": not findings.by_rating
            and [figures.count(t, overall="negative") for t in shown],
            "severe": [figures.count(topic, severity="severe") for topic in shown],
            "score": not findings.by_rating and list(map(figures.score, shown)),
            "rating": rated and list(map(figures.stars, shown)),
            "praise": listed and [figures.count(t, sentiment="positive") for t in shown],
        }
        cells = {key: [part(f, "value") for f in facts] for key, facts in columns.items() if facts}
        header = [self.say(f"{self._kind}.name"), *(self.say(f"column.{key}") for key in cells)]
        rows = [list(row) for row in zip(map(figures.name, shown), *cells.values(), strict=True)]
        if rows:
            numeric = list(range(1, len(header)))
            yield Block(grid=Grid(caption="", header=header, rows=rows, numeric=numeric))
        if len(shown) < len(topics):
            yield Block(note=self.say("more"))

    def _wider(self) -> Iterator[Block]:
        """The themes, where it is single problems that were ranked."""
        if self._kind != "problems":
            return
        figures, say, listed = self.figures, self.say, self.findings.ranked[:_MOST_PROBLEMS]
        themes = [topic for topic in self.findings.topics if topic.complaints]
        themes.sort(key=lambda theme: (theme.name == OTHER, -len(theme.complaints)))
        rows = [
            [
                say("other") if theme.name == OTHER else say("around", name=figures.name(theme)),
                part(figures.count(theme)),
                part(figures.share(theme)),
                figures.names(p for p in listed if p.complaints[0].point.module == theme.name),
            ]
            for theme in themes
        ]
        header = [say(f"column.{key}") for key in ("theme", "complaints", "share", "holds")]
        yield Block(text=say("wider_note"))
        yield Block(grid=Grid(caption="", header=header, rows=rows, numeric=[1, 2]))
