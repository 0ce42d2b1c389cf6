"""The parts of the report that only some goals ask for: a subject, a split, or what is growing."""

from collections import Counter
from collections.abc import Iterator

from agency_kit.phrases import Phrases, part
from agency_kit.reports import Block, Grid
from agency_teams.feedback.report.evidence import POINTS, Evidence
from agency_teams.feedback.report.findings import Findings

_MOST_MEMBERS = 30
_QUOTES = {"negative": 2, "positive": 1}


def about_subjects(findings: Findings, evidence: Evidence, say: Phrases) -> Iterator[Block]:
    subjects = findings.extraction.comments.scope.subjects
    for subject, column in zip(subjects, evidence.subjects, strict=True):
        name, mentions = evidence.sheet.name(subject), findings.about(subject)
        if not mentions:
            yield Block(text=say("subject_absent", name))
            continue
        counts = [evidence.count(POINTS, **{column: "true", "sentiment": s}) for s in _QUOTES]
        yield Block(text=say("subject", name, *counts))
        quotes = [
            say("quoted", text=part(evidence.quote(text, sentiment=sentiment)))
            for sentiment, most in _QUOTES.items()
            for text in findings.quotes(
                [m for m in mentions if m.point.sentiment == sentiment], most
            )
        ]
        if quotes:
            yield Block(bullets=quotes)


def caveats(findings: Findings, evidence: Evidence, say: Phrases, growing: bool) -> Iterator[str]:
    scope = findings.extraction.comments.scope
    if scope.growth and not growing:
        yield say("none_growing" if evidence.middle else "no_trend")
    if scope.unused:
        words = (say("quoted", text=part(evidence.sheet.name(text))) for text in scope.unused)
        yield say("unused", words=say.join("list", words))


def split_tables(findings: Findings, evidence: Evidence, say: Phrases) -> Iterator[Block]:
    for place, name in enumerate(findings.extraction.comments.scope.splits):
        column, rated = evidence.groups[place], bool(findings.extraction.rating)
        sizes = Counter(row.groups[place] for row in findings.written if row.groups[place])
        problems = Counter(
            (row.groups[place], topic) for topic in findings.ranked for row, _ in topic.complaints
        )
        first = {member: topic for (member, topic), _ in reversed(problems.most_common())}
        rows = []
        for member in sorted(member for member, _ in sizes.most_common(_MOST_MEMBERS)):
            own, topic = {column: member}, first.get(member)
            facts = [
                evidence.quote(member, column),
                evidence.count(POINTS, point="1", **own),
                evidence.count(POINTS, sentiment="negative", **own),
                *([evidence.mean_rating(point="1", **own)] if rated else []),
                evidence.quote(topic.name, topic.column, **own) if topic else "",
            ]
            rows.append(list(map(part, facts)))
        keys = ["comments", "complaints", *["rating"] * rated, "first"]
        header = [part(evidence.sheet.name(name)), *(say(f"column.{key}") for key in keys)]
        yield Block(grid=Grid(caption="", header=header, rows=rows, numeric=[*range(1, len(keys))]))
        if len(sizes) > len(rows):
            yield Block(note=say("more"))
