"""The report's first section: what to fix first and why, and what else must not be missed."""

from collections.abc import Iterator

from agency_kit.phrases import part
from agency_kit.reports import Block, Tile
from agency_teams.feedback.report.asked import about_subjects, caveats
from agency_teams.feedback.report.evidence import ITEMS, POINTS, REVIEW
from agency_teams.feedback.report.figures import COMPLAINT, Figures
from agency_teams.feedback.report.findings import Topic

_NAMED = 3
_MOST_GROWING = 20


class Summary:
    def __init__(self, figures: Figures) -> None:
        self.figures = figures
        self.findings, self.evidence, self.say = figures.findings, figures.evidence, figures.say

    def blocks(self) -> Iterator[Block]:
        findings, figures, say = self.findings, self.figures, self.say
        shares = {
            mood: self.evidence.share(ITEMS, {"sentiment": mood})
            for mood in ("negative", "positive", "neutral")
        }
        asking = self.evidence.tally(ITEMS, {"sentiment": "neutral"})
        lines = {
            "negative": self._lead(),
            "neutral": say("mood" if asking else "mood_plain", **shares),
        }
        if liked := findings.liked[:_NAMED]:
            lines["positive"] = say("liked", names=figures.names(liked))
        lead = lines.pop(findings.extraction.comments.scope.focus, "") or say("lead_unliked")
        bullets = [lines.pop("negative", "")]
        if following := findings.actions[1 + self._is_close() :][: _NAMED - 1]:
            bullets.append(say("then", names=figures.names(following)))
        if growing := [t for t in findings.ranked[:_MOST_GROWING] if figures.trend(t) > 0]:
            bullets.append(say("growing", names=figures.names(growing)))
        bullets += [self._harms(), self._unranked(), *lines.values()]
        yield from about_subjects(findings, self.evidence, say)
        yield Block(text=lead)
        bullets += caveats(findings, self.evidence, say, bool(growing))
        yield Block(bullets=list(filter(None, bullets)))
        yield Block(tiles=list(self._tiles(shares["negative"])))

    def _lead(self) -> str:
        findings, figures, say = self.findings, self.figures, self.say
        if not findings.actions:
            return say("lead_unplaced" if findings.complaints else "lead_none")
        first, *others = findings.actions
        size = figures.count(first) if findings.kind == "problems" else figures.share(first)
        said = [say(f"{findings.kind}.lead", size, name=figures.name(first))]
        if findings.kind != "problems":
            said += figures.repeated(first, 1)
        elif 2 * sum(bool(point.harm) for _, point in first.complaints) > len(first.complaints):
            said += figures.severe(first)
        if findings.by_rating and (stars := figures.stars(first)):
            said.append(say("lead_stars", stars, figures.usual_stars))
        elif others and (reasons := list(self._reasons(first, others[0]))):
            reason = say.join("semicolon", reasons)
            said.append(say("lead_why", name=figures.name(others[0]), reasons=reason))
        if self._is_close():
            said.append(say("lead_close", name=figures.name(others[0])))
        return say.sentences(*said)

    def _is_close(self) -> bool:
        """Whether chance alone could well have swapped the first two."""
        if len(actions := self.findings.actions[:2]) < 2:
            return False
        variance = sum(topic.urgency**2 / len(topic.complaints) for topic in actions)
        return (actions[0].urgency - actions[1].urgency) ** 2 < variance

    def _reasons(self, first: Topic, second: Topic) -> Iterator[str]:
        """The parts of urgency in which it is ahead."""
        parts = {"many": {}, "unhappy": {"overall": "negative"}, "severe": {"severity": "severe"}}
        for key, where in parts.items():
            both = [topic.where | COMPLAINT | where for topic in (first, second)]
            ours, theirs = (self.evidence.tally(POINTS, each) for each in both)
            if ours > theirs:
                yield self.say(f"why.{key}", *(self.evidence.count(POINTS, **w) for w in both))

    def _harms(self) -> str:
        say, evidence = self.say, self.evidence
        kinds = [
            say(
                "grave_kind",
                evidence.count(POINTS, harm=harm),
                evidence.quote(self.findings.quotes(mentions, 1)[0], harm=harm),
                harm=say(f"harm.{harm}"),
            )
            for harm, mentions in self.findings.harms.items()
        ]
        return say("grave", kinds=say.join("semicolon", kinds)) if kinds else ""

    def _unranked(self) -> str:
        findings = self.findings
        if findings.kind == "problems":
            return self.say("many_loose", self.evidence.share(POINTS, {"problem": ""}, COMPLAINT))
        for topic in findings.unplaced:
            if findings.actions and len(topic.complaints) > len(findings.actions[0].complaints):
                return self.say("many_unplaced", self.figures.share(topic))
        return ""

    def _tiles(self, negative_share: str) -> Iterator[Tile]:
        evidence, say, stars = self.evidence, self.say, self.figures.usual_stars
        grave = evidence.share(POINTS, {"severity": "severe"}, COMPLAINT)
        doubted = evidence.share(ITEMS, {"needs_review": "true"})
        tiles = {
            "comments": (evidence.count(ITEMS), stars and say("tile.rated", stars)),
            "negative": (evidence.count(ITEMS, **COMPLAINT), say("tile.share", negative_share)),
            "complaints": (
                evidence.count(POINTS, **COMPLAINT),
                say("tile.severe", grave) if self.findings.complaints else "",
            ),
            "review": (evidence.count(REVIEW), say("tile.share", doubted)),
        }
        for key, (value, note) in tiles.items():
            yield Tile(label=say(f"tile.{key}"), value=part(value), note=note)
