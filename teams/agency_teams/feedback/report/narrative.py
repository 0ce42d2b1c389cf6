"""The report, as templates over facts. No text from the data is ever written into a template."""

from collections.abc import Iterable, Iterator

from agency_kit.phrases import Phrases, part
from agency_kit.reports import Block, Chart, Document, Grid, Point, Section, Tile, Trace
from agency_teams.feedback.records import OTHER
from agency_teams.feedback.report.asked import about_subjects, caveats, split_tables
from agency_teams.feedback.report.evidence import ITEMS, POINTS, REVIEW, Evidence
from agency_teams.feedback.report.findings import Findings, Mention, Topic
from agency_teams.feedback.report.method import method
from agency_teams.feedback.report.patterns import concentration, trend

_MOST_BARS = 10
_MOST_LINES = 20
_IN_SUMMARY = 3
_MANY_NEUTRAL = 0.1
_COMPLAINT = {"sentiment": "negative"}


class Narrative:
    def __init__(self, findings: Findings, evidence: Evidence, say: Phrases) -> None:
        self.findings, self.evidence, self.say = findings, evidence, say
        self._scope = findings.extraction.comments.scope
        self._kind = "themes" if findings.extraction.themes_found else "modules"
        self._usual = evidence.mean_rating(point="1") if findings.extraction.rating else ""

    def document(self) -> Document:
        sheet, say = self.evidence.sheet, self.say
        sources = self.findings.extraction.comments.collected.sources
        files = say.join("list", (part(sheet.name(s.name)) for s in sources))
        scope = say.join("semicolon", (part(sheet.name(text)) for text in self._scope.limits))
        sections = {
            "summary": self._summary(),
            "actions": self._actions(),
            "splits": split_tables(self.findings, self.evidence, say),
            "voices": self._voices(),
            "praise": self._listed(self.findings.liked, "positive"),
            "questions": self._listed(self.findings.asked * self._many_ask(), "neutral"),
            f"{self._kind}.table": self._table(),
            "method": [Block(bullets=list(method(self.findings, self.evidence, say)))],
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

    def _quoted(self, texts: Iterable[str]) -> str:
        return self.say.join("list", (self.say("quoted", text=text) for text in texts))

    def _name(self, topic: Topic) -> str:
        if topic.name == OTHER:
            return self.say("other")
        return part(self.evidence.quote(topic.name, "module", module=topic.name))

    def _quotes(self, mentions: list[Mention], most: int = 3) -> list[str]:
        where = {"module": mentions[0].point.module, "sentiment": mentions[0].point.sentiment}
        texts = self.findings.quotes(mentions, most)
        return [self._quoted([part(self.evidence.quote(text, **where))]) for text in texts]

    def _count(self, topic: Topic, sentiment: str = "negative") -> str:
        return self.evidence.count(POINTS, module=topic.name, sentiment=sentiment)

    def _of_complaints(self, topic: Topic, **among: str) -> str:
        return self.evidence.share(POINTS, {"module": topic.name}, _COMPLAINT | among)

    def _stars(self, topic: Topic) -> str:
        return self._usual and self.evidence.mean_rating(module=topic.name, **_COMPLAINT)

    def _summary(self) -> Iterator[Block]:
        findings, say = self.findings, self.say
        actions, liked = findings.actions, findings.liked[:_IN_SUMMARY]
        shares = {
            mood: self.evidence.share(ITEMS, {"sentiment": mood})
            for mood in ("negative", "positive", "neutral")
        }
        asking = self.evidence.tally(ITEMS, {"sentiment": "neutral"})
        lines = {
            "negative": self._lead(),
            "neutral": say("mood" if asking else "mood_plain", **shares),
        }
        if liked:
            lines["positive"] = say("liked", names=self._quoted(map(self._name, liked)))
        lead = lines.pop(self._scope.focus, "") or say("lead_unliked")
        bullets = [lines.pop("negative", "")]
        if following := actions[1 + self._is_close() : _IN_SUMMARY + self._is_close()]:
            bullets.append(say("then", names=self._quoted(map(self._name, following))))
        if growing := [t for t in findings.problems[:_MOST_LINES] if self._trend(t) > 0]:
            bullets.append(say("growing", names=self._quoted(map(self._name, growing))))
        if grave := [mention for mention in findings.complaints if mention.point.severe]:
            where = _COMPLAINT | {"severity": "severe"}
            quotes = (part(self.evidence.quote(text, **where)) for text in findings.quotes(grave))
            count = self.evidence.count(POINTS, **where)
            bullets.append(say("grave", count, quotes=self._quoted(quotes)))
        for topic in findings.unplaced:
            if actions and len(topic.complaints) > len(actions[0].complaints):
                bullets.append(say("many_unplaced", self._of_complaints(topic)))
        yield from about_subjects(findings, self.evidence, say)
        yield Block(text=lead)
        bullets += [*lines.values(), *caveats(findings, self.evidence, say, bool(growing))]
        yield Block(bullets=list(filter(None, bullets)))
        yield Block(tiles=list(self._tiles(shares["negative"])))

    def _lead(self) -> str:
        findings, say = self.findings, self.say
        if not findings.actions:
            return say("lead_unplaced" if findings.complaints else "lead_none")
        first, *others = findings.actions
        said = [say(f"{self._kind}.lead", self._of_complaints(first), name=self._name(first))]
        if findings.by_rating and (stars := self._stars(first)):
            said.append(say("lead_stars", stars, self._usual))
        if self._is_close():
            said.append(say("lead_close", name=self._name(others[0])))
        return say.sentences(*said)

    def _is_close(self) -> bool:
        """Whether chance alone could well have swapped the first two."""
        if len(actions := self.findings.actions[:2]) < 2:
            return False
        variance = sum(topic.urgency**2 / len(topic.complaints) for topic in actions)
        return (actions[0].urgency - actions[1].urgency) ** 2 < variance

    def _tiles(self, negative_share: str) -> Iterator[Tile]:
        evidence, say = self.evidence, self.say
        grave = evidence.share(POINTS, {"severity": "severe"}, _COMPLAINT)
        doubted = evidence.share(ITEMS, {"needs_review": "true"})
        tiles = {
            "comments": (evidence.count(ITEMS), self._usual and say("tile.rated", self._usual)),
            "negative": (evidence.count(ITEMS, **_COMPLAINT), say("tile.share", negative_share)),
            "complaints": (
                evidence.count(POINTS, **_COMPLAINT),
                say("tile.severe", grave) if self.findings.complaints else "",
            ),
            "review": (evidence.count(REVIEW), say("tile.share", doubted)),
        }
        for key, (value, note) in tiles.items():
            yield Tile(label=say(f"tile.{key}"), value=part(value), note=note)

    def _actions(self) -> Iterator[Block]:
        if not self.findings.actions:
            return
        yield Block(steps=[self.say.sentences(*self._action(t)) for t in self.findings.actions])
        yield Block(note=self.say("ranked_by_rating" if self.findings.by_rating else "ranked"))
        shown = sorted(self.findings.problems[:_MOST_BARS], key=lambda t: -len(t.complaints))
        if len(shown) > 1:
            trace = Trace(points=[Point(fact=self._count(topic)) for topic in shown])
            labels, title = list(map(self._name, shown)), self.say(f"{self._kind}.chart")
            yield Block(
                chart=Chart(
                    name="complaints", shape="bars", title=title, labels=labels, traces=[trace]
                )
            )

    def _trend(self, topic: Topic) -> int:
        middle = self.evidence.middle
        return trend(topic.complaints, self.findings.complaints, middle) if middle else 0

    def _action(self, topic: Topic) -> Iterator[str]:
        say, evidence, own = self.say, self.evidence, {"module": topic.name} | _COMPLAINT
        key = "action_one" if len(topic.complaints) == 1 else "action"
        yield say(f"{self._kind}.{key}", self._count(topic), name=self._name(topic))
        if topic.severe:
            yield say("action_severe", evidence.count(POINTS, module=topic.name, severity="severe"))
        if stars := self._stars(topic):
            yield say("action_stars", stars, self._usual)
        if sign := self._trend(topic):
            shares = [self._of_complaints(topic, half=half) for half in ("earlier", "later")]
            day = evidence.quote(evidence.middle, "date", half="later")
            yield say("action_grew" if sign > 0 else "action_shrank", *shares, day)
        if evidence.groups and (at := concentration(topic.complaints, self.findings.complaints)):
            column = evidence.groups[at.group]
            yield say(
                "action_where",
                evidence.share(POINTS, {column: at.member}, own),
                evidence.share(POINTS, {column: at.member}, _COMPLAINT),
                column=evidence.sheet.name([*self._scope.splits, *self._scope.groups][at.group]),
                member=evidence.quote(at.member, column),
            )
        if len(topic.words) > 1:
            words = (part(evidence.quote(word, **own)) for word in topic.words)
            yield say("mentions", phrases=self._quoted(words))
        if topic.tentative:
            yield say("tentative")
        if topic.advice:
            yield say("advice", text=topic.advice)

    def _voices(self) -> Iterator[Block]:
        for topic in self.findings.actions + self.findings.unplaced:
            key = f"{self._kind}.unplaced" if topic.name == OTHER else "about"
            yield Block(text=self.say(key, name=self._name(topic)))
            yield Block(bullets=self._quotes(topic.complaints))

    def _listed(self, topics: list[Topic], sentiment: str) -> Iterator[Block]:
        lines = [
            self.say("listed", self._count(t, sentiment), name=self._name(t), quote=quote)
            for t in topics
            for quote in self._quotes(t.praise if sentiment == "positive" else t.questions, 1)
        ]
        if lines:
            yield Block(bullets=lines)

    def _table(self) -> Iterator[Block]:
        count, listed = self.evidence.count, self._kind == "modules"
        topics = [topic for topic in self.findings.topics if listed or topic.complaints]
        shown = [t for place, t in enumerate(topics) if place < _MOST_LINES or t.name == OTHER]
        columns = {
            "comments": listed and [count(ITEMS, module=topic.name) for topic in shown],
            "complaints": list(map(self._count, shown)),
            "share": list(map(self._of_complaints, shown)),
            "severe": [count(POINTS, module=topic.name, severity="severe") for topic in shown],
            "rating": bool(self._usual) and list(map(self._stars, shown)),
            "praise": listed and [self._count(topic, "positive") for topic in shown],
        }
        figures = {key: list(map(part, facts)) for key, facts in columns.items() if facts}
        header = [self.say(f"{self._kind}.name"), *(self.say(f"column.{key}") for key in figures)]
        rows = [list(row) for row in zip(map(self._name, shown), *figures.values(), strict=True)]
        if rows:
            numeric = list(range(1, len(header)))
            yield Block(grid=Grid(caption="", header=header, rows=rows, numeric=numeric))
        if len(shown) < len(topics):
            yield Block(note=self.say("more"))
