"""A topic's name, figures and quotes, as parts of a template."""

from collections import Counter
from collections.abc import Iterable, Iterator

from agency_kit.phrases import Phrases, part
from agency_teams.feedback.records import OTHER
from agency_teams.feedback.report.evidence import POINTS, Evidence
from agency_teams.feedback.report.findings import Findings, Mention, Topic
from agency_teams.feedback.report.patterns import trend

COMPLAINT = {"sentiment": "negative"}

_REPEATED = 3


class Figures:
    def __init__(self, findings: Findings, evidence: Evidence, say: Phrases) -> None:
        self.findings, self.evidence, self.say = findings, evidence, say
        self.usual_stars = evidence.mean_rating(point="1") if findings.extraction.rating else ""

    def quoted(self, texts: Iterable[str]) -> str:
        return self.say.join("list", (self.say("quoted", text=text) for text in texts))

    def name(self, topic: Topic) -> str:
        if topic.where == {"module": OTHER}:
            return self.say("other")
        return part(self.evidence.quote(topic.name, topic.column, **topic.where))

    def names(self, topics: Iterable[Topic]) -> str:
        return self.quoted(map(self.name, topics))

    def quotes(self, topic: Topic, mentions: list[Mention], most: int = 3) -> list[str]:
        where = topic.where | {"sentiment": mentions[0].point.sentiment}
        texts = self.findings.quotes(mentions, most)
        return [self.quoted([part(self.evidence.quote(text, **where))]) for text in texts]

    def count(self, topic: Topic, **where: str) -> str:
        """Of its complaints, unless `where` has another sentiment."""
        return self.evidence.count(POINTS, **(topic.where | COMPLAINT | where))

    def share(self, topic: Topic, **among: str) -> str:
        return self.evidence.share(POINTS, topic.where, COMPLAINT | among)

    def stars(self, topic: Topic) -> str:
        return self.usual_stars and self.evidence.mean_rating(**topic.where, **COMPLAINT)

    def trend(self, topic: Topic) -> int:
        middle = self.evidence.middle
        return trend(topic.complaints, self.findings.complaints, middle) if middle else 0

    def weighed(self, topic: Topic) -> Iterator[str]:
        """What makes its complaints weigh."""
        say = self.say
        if not self.findings.by_rating:
            yield say("action_unhappy", self.count(topic, overall="negative"))
        if any(point.harm for _, point in topic.complaints):
            yield say("action_severe", self.count(topic, severity="severe"))

    def score(self, topic: Topic) -> str:
        return self.evidence.weight(topic.urgency, **topic.where, **COMPLAINT)

    def called(self, topic: Topic) -> str:
        """Its name in a sentence."""
        key = f"{self.findings.kind}.called{'_severe' * bool(topic.harm)}"
        return self.say(
            key, name=self.name(topic), harm=topic.harm and self.say(f"harm.{topic.harm}")
        )

    def repeated(self, module: Topic, most: int) -> Iterator[str]:
        """Its commonest problems."""
        counts = Counter(point.problem for _, point in module.complaints if point.problem)
        found = [
            self.say(
                "counted",
                self.count(module, problem=name),
                name=part(self.evidence.quote(name, "problem", problem=name)),
            )
            for name, count in counts.most_common(most)
            if count >= _REPEATED
        ]
        if found:
            yield self.say("repeated", problems=self.say.join("list", found))
