"""The report's account of how it was made, and how far it can be trusted."""

from collections.abc import Iterator

from agency_kit.phrases import Phrases
from agency_teams.feedback.records import unpack
from agency_teams.feedback.report.evidence import REVIEW, TRIALS, Evidence
from agency_teams.feedback.report.findings import Findings
from agency_teams.feedback.report.patterns import is_bunched


def method(findings: Findings, evidence: Evidence, say: Phrases) -> Iterator[str]:
    extraction = findings.extraction
    yield say("points")
    yield say("automatic")
    if extraction.themes_found:
        yield say(f"{findings.kind}.found")
    if extraction.by_model:
        yield say("by_model")
    if extraction.rating:
        yield say("rated", evidence.sheet.name(extraction.rating))
    if is_bunched(findings.written):
        yield say("bunched")
    elif evidence.middle:
        yield say("trends")
    yield say.sentences(*_accuracy(findings, evidence, say))
    if findings.doubtful:
        yield say("review", evidence.count(REVIEW))
    if blank := len(findings.rows) - len(findings.written):
        yield say("blank", evidence.blanks(blank))
    yield say("checked")


def _accuracy(findings: Findings, evidence: Evidence, say: Phrases) -> Iterator[str]:
    if not findings.trials:
        comments = findings.extraction.comments
        labelled = unpack(comments.examples) + unpack(comments.corrections)
        yield say("too_few" if any(module for _, module, _ in labelled) else "untested")
        return
    right, sure = {"right": "true"}, {"needs_review": "false"}
    yield say("accuracy", evidence.count(TRIALS), evidence.share(TRIALS, right))
    if evidence.tally(TRIALS, sure):
        yield say("accuracy_sure", evidence.share(TRIALS, right, sure))
