"""A goal as the planner reads it."""

import re
from bisect import bisect_right
from collections.abc import Container
from dataclasses import dataclass

from agency import payloads
from agency._contracts import limits
from agency.errors import Refused
from agency.periods import find_period
from agency.periods._time_words import find_mentions
from agency.v1.values_pb2 import Goal
from agency_services.planner.language.clauses import Clause
from agency_services.planner.language.grammar import read_clauses
from agency_services.planner.language.words import HAN

_MOST_CLAUSES = 200
_ASKED_LANGUAGE = re.compile(
    r"(?P<zh>\bin (?:simplified )?(?:chinese|mandarin)\b|\b(?:an?|the) chinese (?:report|version)"
    r"|用(?:中文|汉语)|中文(?:版|的?报告))"
    r"|(?P<en>\bin (?:plain |simple )?english\b|用英[文语]|英文(?:版|的?报告|写|输出))",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class ParsedGoal:
    goal: Goal
    clauses: list[Clause]

    def quoted(self, clause: Clause) -> str:
        return f'"{payloads.excerpt(clause.quote(self.goal.text), 100)}"'


def read_request(text: str, known: Container[str] = ()) -> ParsedGoal:
    """A goal that is to be planned."""
    reading = read_goal(text, known)
    if not reading.clauses:
        raise Refused("The goal is empty. Say what you want done, or give a plan with --plan.")
    if len(reading.clauses) > _MOST_CLAUSES:
        raise Refused(
            f"The goal is past the limit of {_MOST_CLAUSES} clauses. "
            "Say what to do in the goal, and give long text as an input with -i."
        )
    return reading


def read_goal(text: str, known: Container[str] = ()) -> ParsedGoal:
    """A mistyped word is read as the one among the `known` terms or the lexicon that it means."""
    if len(text) > limits.GOAL_CHARS:
        raise Refused(
            f"The goal is past the limit of {limits.GOAL_CHARS:,} characters. "
            "Say what to do in the goal, and give long text as an input with -i."
        )
    clauses = read_clauses(text, known)
    _mark_forecasts(text, clauses)
    goal = Goal(text=text, language=_language(text, clauses), period=_period(text, clauses))
    return ParsedGoal(goal, clauses)


def _language(text: str, clauses: list[Clause]) -> str:
    """The language that the goal asks for, or else the one that its sentences are built in."""
    if asked := _ASKED_LANGUAGE.search(text):
        return asked.lastgroup or "en"
    # Users' own nouns may be in any language, so the lexicon's words decide.
    votes = [
        1 if word.chinese else -1
        for clause in clauses
        for word in clause.words
        if word.role not in ("word", "value")
    ]
    return "zh" if (sum(votes) >= 0 and re.search(f"[{HAN}]", text)) else "en"


def _period(text: str, clauses: list[Clause]) -> str:
    """The time in "send it by 5 March" counts only where that deed is the whole goal."""
    characters = list(text)
    for clause in clauses:
        for word in {*clause.words} - {*clause.matter}:
            characters[word.start : word.end] = " " * (word.end - word.start)
    alone = all(clause.mood == "effect" or not clause.terms for clause in clauses)
    return find_period("".join(characters)) or (find_period(text) if alone else "")


def _mark_forecasts(text: str, clauses: list[Clause]) -> None:
    """A question about the future asks for a forecast, whatever its words."""
    starts = [clause.words[0].start for clause in clauses]
    ahead = {
        bisect_right(starts, mention.start) - 1
        for mention in find_mentions(text)
        if mention.moment and (mention.moment.back or 0) < 0
    }
    for index, clause in enumerate(clauses):
        future = index in ahead or any(word.text in ("will", "ll") for word in clause.words)
        advice = any(word.text in ("should", "应该", "该") for word in clause.words)
        # How much of something should be had depends on what is to come.
        amount = advice and [word.text for word in clause.words[:2]] == ["how", "much"]
        if clause.mood == "ask" and (amount or (future and not advice)):
            clause.outside.append("forecast")
