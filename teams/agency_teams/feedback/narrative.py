"""The report, as templates over facts. No text from the data is ever written into a template."""

from collections import Counter
from collections.abc import Iterable, Iterator
from string import Template

from agency_kit.facts import Language
from agency_kit.reports import Block, Chart, Document, Grid, Point, Section, Tile, Trace
from agency_kit.texts import texts
from agency_teams.feedback.evidence import COMPLAINTS, ITEMS, REVIEW, TRIALS, Evidence
from agency_teams.feedback.findings import Findings, Row, Topic
from agency_teams.feedback.records import OTHER

_MOST_BARS = 10
_MOST_LINES = 20


class Narrative:
    def __init__(self, findings: Findings, evidence: Evidence, language: Language) -> None:
        self.findings, self.evidence, self.language = findings, evidence, language
        self._sentences = texts(__file__, "sentences.toml")
        self.moods = Counter(row.sentiment for row in findings.rows if row.quote)
        self.doubtful = sum(row.needs_review for row in findings.rows)

    def document(self, *, period_asked: bool) -> Document:
        sheet = self.evidence.sheet
        files = [_slot(sheet.name(source.name)) for source in sheet.collected.sources]
        sections = {
            "summary": self._summary(),
            "actions": self._actions(),
            "voices": self._voices(),
            "modules": self._modules(),
            "method": [Block(bullets=list(self._method(period_asked)))],
        }
        made = [(key, list(blocks)) for key, blocks in sections.items()]
        return Document(
            language=self.language,
            title=self.say("title"),
            subtitle=self.say("subtitle", files=self.say("list").join(files)),
            sections=[Section(heading=self.say(key), blocks=some) for key, some in made if some],
        )

    def say(self, key: str, **slots: str) -> str:
        return Template(self._sentences[key][self.language == "zh"]).substitute(slots)

    def _quoted(self, texts: Iterable[str]) -> str:
        return self.say("list").join(self.say("quoted", text=text) for text in texts)

    def _name(self, topic: Topic) -> str:
        if topic.name == OTHER:
            return self.say("other")
        return _slot(self.evidence.quote(topic.name, "module", module=topic.name))

    def _quote(self, text: str, topic: Topic, sentiment: str) -> str:
        return _slot(self.evidence.quote(text, module=topic.name, sentiment=sentiment))

    def _said(self, row: Row, topic: Topic) -> str:
        # A CSV file holds each line break as a line feed.
        text = row.quote.replace("\r\n", "\n").replace("\r", "\n")
        return self._quote(text, topic, row.sentiment)

    def _complaints(self, topic: Topic) -> str:
        count = len(topic.complaints)
        return self.evidence.count(ITEMS, count, module=topic.name, sentiment="negative")

    def _severe(self, topic: Topic) -> str:
        return _slot(
            self.evidence.count(COMPLAINTS, topic.severe, module=topic.name, severity="severe")
        )

    def _of_complaints(self, topic: Topic) -> str:
        part, whole, among = (
            len(topic.complaints),
            self.moods["negative"],
            {"sentiment": "negative"},
        )
        return _slot(self.evidence.share(ITEMS, part, whole, among, module=topic.name))

    def _of_comments(self, part: int, **where: str) -> str:
        return _slot(self.evidence.share(ITEMS, part, self.moods.total(), None, **where))

    def _summary(self) -> Iterator[Block]:
        actions, liked = self.findings.actions, self.findings.liked
        yield Block(text=self._lead())
        shares = {
            mood: self._of_comments(self.moods[mood], sentiment=mood)
            for mood in ("negative", "positive", "neutral")
        }
        bullets = [self.say("mood", **shares)]
        if following := actions[1 + self._is_close() : 3 + self._is_close()]:
            bullets.insert(0, self.say("then", names=self._quoted(map(self._name, following))))
        if liked:
            bullets.append(self.say("liked", names=self._quoted(map(self._name, liked))))
        for topic in self.findings.unplaced:
            if actions and len(topic.complaints) > len(actions[0].complaints):
                bullets.append(self.say("many_unplaced", share=self._of_complaints(topic)))
        yield Block(bullets=bullets)
        yield Block(tiles=self._tiles(shares["negative"]))

    def _lead(self) -> str:
        if not (actions := self.findings.actions):
            return self.say("lead_unplaced" if self.moods["negative"] else "lead_none")
        first = {"name": self._name(actions[0]), "share": self._of_complaints(actions[0])}
        if self._is_close():
            return self.say("lead_close", second=self._name(actions[1]), **first)
        return self.say("lead", **first)

    def _is_close(self) -> bool:
        """Whether chance alone could well have swapped the first two."""
        first, second, *_ = [*(topic.urgency for topic in self.findings.actions), 0, 0]
        return second > 0 and (first - second) ** 2 < first + second

    def _tiles(self, negative_share: str) -> list[Tile]:
        count, negative = self.evidence.count, self.moods["negative"]
        severe = sum(topic.severe for topic in self.findings.topics)
        grave = _slot(self.evidence.share(COMPLAINTS, severe, negative, severity="severe"))
        doubted = self._of_comments(self.doubtful, needs_review="true")
        tiles = {
            "tile_comments": (count(ITEMS, self.moods.total()), ""),
            "tile_complaints": (
                count(ITEMS, negative, sentiment="negative"),
                self.say("of_comments", share=negative_share),
            ),
            "tile_severe": (
                count(COMPLAINTS, severe, severity="severe"),
                self.say("of_complaints", share=grave) if negative else "",
            ),
            "tile_review": (count(REVIEW, self.doubtful), self.say("of_comments", share=doubted)),
        }
        return [
            Tile(label=self.say(k), value=_slot(v), note=note) for k, (v, note) in tiles.items()
        ]

    def _actions(self) -> Iterator[Block]:
        if not self.findings.actions:
            return
        yield Block(steps=[self.say("space").join(self._action(t)) for t in self.findings.actions])
        shown = [t for t in self.findings.topics if t.complaints and t.name != OTHER][:_MOST_BARS]
        shown.sort(key=lambda topic: -len(topic.complaints))
        if len(shown) > 1:
            trace = Trace(points=[Point(fact=self._complaints(topic)) for topic in shown])
            labels, title = list(map(self._name, shown)), self.say("chart")
            yield Block(
                chart=Chart(
                    name="complaints", shape="bars", title=title, labels=labels, traces=[trace]
                )
            )

    def _action(self, topic: Topic) -> Iterator[str]:
        key = "action_one" if len(topic.complaints) == 1 else "action"
        yield self.say(key, name=self._name(topic), count=_slot(self._complaints(topic)))
        if topic.severe:
            yield self.say("action_severe", count=self._severe(topic))
        if len(topic.mentions) > 1:
            phrases = (self._quote(phrase, topic, "negative") for phrase in topic.mentions)
            yield self.say("mentions", phrases=self._quoted(phrases))
        if topic.tentative:
            yield self.say("tentative")
        if topic.advice:
            yield self.say("advice", text=topic.advice)

    def _voices(self) -> Iterator[Block]:
        for topic in self.findings.actions + self.findings.unplaced:
            key = "about_other" if topic.name == OTHER else "about"
            yield Block(text=self.say(key, name=self._name(topic)))
            yield Block(bullets=[self._quoted([self._said(row, topic)]) for row in topic.quotes])
        if praise := [
            self.say("praise_line", name=self._name(topic), text=self._said(row, topic))
            for topic in self.findings.liked
            for row in topic.praise
        ]:
            yield from (Block(text=self.say("praise")), Block(bullets=praise))

    def _modules(self) -> Iterator[Block]:
        topics, count = self.findings.topics, self.evidence.count
        shown = [t for place, t in enumerate(topics) if place < _MOST_LINES or t.name == OTHER]
        rows = [
            [
                self._name(topic),
                _slot(count(ITEMS, len(topic.rows), module=topic.name)),
                self._of_comments(len(topic.rows), module=topic.name),
                _slot(self._complaints(topic)),
                self._severe(topic),
                _slot(count(ITEMS, len(topic.positive), module=topic.name, sentiment="positive")),
            ]
            for topic in shown
        ]
        keys = ("module", "tile_comments", "share", "tile_complaints", "severe", "positive")
        header, numeric = list(map(self.say, keys)), list(range(1, len(keys)))
        yield Block(grid=Grid(caption="", header=header, rows=rows, numeric=numeric))
        if len(shown) < len(topics):
            yield Block(note=self.say("more_modules"))

    def _method(self, period_asked: bool) -> Iterator[str]:
        yield self.say("automatic")
        if self.findings.extraction.themes_found:
            yield self.say("themes")
        yield self.say("ranking")
        yield self.say("space").join(self._accuracy())
        if self.doubtful:
            yield self.say("review", count=_slot(self.evidence.count(REVIEW, self.doubtful)))
        if blank := len(self.findings.rows) - self.moods.total():
            yield self.say("blank", count=_slot(self.evidence.blanks(blank)))
        if period_asked:
            yield self.say("period")
        yield self.say("checked")

    def _accuracy(self) -> Iterator[str]:
        if not (trials := self.findings.trials):
            yield self.say("untested")
            return
        count = _slot(self.evidence.count(TRIALS, len(trials)))
        sure = [trial for trial in trials if not trial.needs_review]
        for key, some, among in (
            ("accuracy", trials, {}),
            ("accuracy_sure", sure, {"needs_review": "false"}),
        ):
            if some:
                right = sum(trial.expected == trial.found for trial in some)
                share = self.evidence.share(TRIALS, right, len(some), among, right="true")
                yield self.say(key, count=count, share=_slot(share))


def _slot(fact: str) -> str:
    return f"{{{fact}}}"
