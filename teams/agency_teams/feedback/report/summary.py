"""The report's first section: what to fix first and why, and what else must not be missed."""

from collections.abc import Iterator

from agency_kit.phrases import part
from agency_kit.reports import Block, Tile
from agency_teams.feedback.report.asked import about_subjects, caveats
from agency_teams.feedback.report.evidence import ITEMS, POINTS, REVIEW
from agency_teams.feedback.report.figures import COMPLAINT, Figures

_NAMED = 3
_MOST_GROWING = 20
_MUCH_MORE = 1.25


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
        if following := findings.actions[1:_NAMED]:
            bullets.append(say("then", names=figures.names(following)))
        bullets.append(self._commonest())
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
        said = [say(f"{findings.kind}.lead", size, name=figures.called(first))]
        said += figures.weighed(first)
        if findings.by_rating and (stars := figures.stars(first)):
            said.append(say("lead_stars", stars, figures.usual_stars))
        elif others and first.urgency > others[0].urgency and not findings.by_rating:
            said.append(say("lead_score", figures.score(first), figures.score(others[0])))
        if self._is_close():
            said.append(say("lead_close", name=figures.called(others[0])))
        return say.sentences(*said)

    def _commonest(self) -> str:
        """Why that is not first, if it is not."""
        findings, figures = self.findings, self.figures
        if not findings.actions:
            return ""
        topic = max(findings.ranked, key=lambda topic: len(topic.complaints))
        if len(topic.complaints) < _MUCH_MORE * len(findings.actions[0].complaints):
            return ""
        if not findings.by_rating:
            return self.say("commonest", figures.count(topic), name=figures.name(topic))
        stars = figures.stars(topic)
        return stars and self.say(
            "commonest_rated", figures.count(topic), stars, name=figures.name(topic)
        )

    def _is_close(self) -> bool:
        """Whether chance alone could well have swapped the first two."""
        if len(actions := self.findings.actions[:2]) < 2:
            return False
        variance = sum(topic.urgency**2 / len(topic.complaints) for topic in actions)
        return (actions[0].urgency - actions[1].urgency) ** 2 < variance

    def _harms(self) -> str:
        """Without the kind that the lead is about."""
        say, evidence, actions = self.say, self.evidence, self.findings.actions
        kinds = [
            say(
                "grave_kind",
                evidence.count(POINTS, harm=harm),
                evidence.quote(self.findings.quotes(mentions, 1)[0], harm=harm),
                harm=say(f"harm.{harm}"),
            )
            for harm, mentions in self.findings.harms.items()
            if not (actions and harm == actions[0].harm)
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
