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

    def severe(self, topic: Topic) -> Iterator[str]:
        if harms := dict.fromkeys(point.harm for _, point in topic.complaints if point.harm):
            kinds = self.say.join("semicolon", (self.say(f"harm.{harm}") for harm in harms))
            yield self.say("action_severe", self.count(topic, severity="severe"), harms=kinds)

    def problems(self, module: Topic, most: int) -> str:
        """Its commonest, each with its count."""
        counts = Counter(point.problem for _, point in module.complaints if point.problem)
        found = (
            self.say(
                "counted",
                self.count(module, problem=name),
                name=part(self.evidence.quote(name, "problem", problem=name)),
            )
            for name, count in counts.most_common(most)
            if count >= _REPEATED
        )
        return self.say.join("list", found)

    def repeated(self, module: Topic, most: int) -> Iterator[str]:
        if problems := self.problems(module, most):
            yield self.say("repeated", problems=problems)
