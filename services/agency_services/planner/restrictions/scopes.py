"""Which clauses of a goal restrict which task."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from agency_services.planner.language.clauses import Clause
from agency_services.planner.language.goals import ParsedGoal
from agency_services.planner.planned_tasks import PlannedTask
from agency_services.planner.restrictions.tokens import find, tokens_of, wordings

_SENTENCE_END = re.compile(r"[.;?!。；？！\n]")

Served = Mapping[PlannedTask, Sequence[Clause]]
"""The clauses that asked for each task."""


@dataclass
class Scope:
    """A clause and those that continue it."""

    clauses: list[Clause]
    start: int
    """Where its text starts, with the words that join it to the clause before."""
    tasks: list[PlannedTask]
    is_own: bool = False
    """It asks for those tasks, and does not only qualify them."""
    is_shared: bool = False
    """It narrows the items of every deed, so "the rest" does not take what it leaves out."""

    @property
    def first(self) -> Clause:
        return self.clauses[0]

    @property
    def end(self) -> int:
        return self.clauses[-1].words[-1].end


def scopes_of(reading: ParsedGoal, served: Served, deeds: Sequence[PlannedTask]) -> list[Scope]:
    """`deeds` are the tasks that can be restricted. A scope of none of them has no tasks."""
    text, scopes = reading.goal.text, list[Scope]()
    for clause in reading.clauses:
        own = [step for step, clauses in served.items() if any(clause is c for c in clauses)]
        asks = bool(own) and clause.mood not in ("condition", "negated") and not _is_phrase(clause)
        last = scopes[-1] if scopes else None
        if last and _continues(last, clause, own):
            last.clauses.append(clause)
        else:
            scopes.append(Scope([clause], last.end if last else 0, own * asks, is_own=asks))
    requests = [scope for scope in scopes if scope.is_own]
    for at, scope in enumerate(scopes):
        if not scope.is_own:
            sentence = _sentence(text, scopes, at)
            scope.tasks = _qualified(text, scope, sentence, requests, deeds)
            scope.is_shared = not any(each.is_own for each in sentence) and not scope.first.action
    for scope in scopes:
        scope.tasks = [task for task in scope.tasks if task in deeds]
    return scopes


def _is_phrase(clause: Clause) -> bool:
    return clause.verb_at < 0 and clause.mood != "effect"


def _continues(last: Scope, clause: Clause, own: Sequence[PlannedTask]) -> bool:
    if clause.conjunct:
        return not own or not last.is_own or {*own} <= {*last.tasks}
    # Chinese puts what is left out before its verb: "紧急的不要退".
    glued = last.end == clause.words[0].start and clause.words[0].chinese
    return glued and clause.mood == "negated" and not last.is_own


def _sentence(text: str, scopes: list[Scope], at: int) -> list[Scope]:
    starts = [
        i
        for i, s in enumerate(scopes)
        if _SENTENCE_END.search(text, s.start, s.first.words[0].start)
    ]
    first = max((i for i in starts if i <= at), default=0)
    return scopes[first : min((i for i in starts if i > at), default=len(scopes))]


def _qualified(
    text: str,
    scope: Scope,
    sentence: list[Scope],
    requests: list[Scope],
    deeds: Sequence[PlannedTask],
) -> list[PlannedTask]:
    """The tasks that a condition, a negation or a bare phrase is about."""
    if actions := {c.action for c in scope.clauses if c.mood == "negated"} - {"", "make"}:
        return [task for task in deeds if actions & task.agent.actions]
    before = [each for each in sentence if each.is_own and each.start < scope.start]
    after = [each for each in sentence if each.is_own and each.start > scope.start]
    if not before and not after:
        earlier = [each for each in requests if each.start < scope.start]
        if scope.first.mood == "condition":
            return (earlier or requests)[-1].tasks if requests else []
        return list(deeds)
    opening = scope.first.words[0]
    joined = not text[scope.start : opening.start].strip()
    closes = any(find(tokens_of(text[scope.start : scope.end]), wordings("excludes_before")))
    leads = scope.first.mood == "condition" or (opening.chinese and not closes)
    if before and (not after or not leads or (joined and not opening.chinese)):
        return before[-1].tasks
    # A condition holds to the end of its sentence, or up to the next one or "otherwise".
    tasks = list(after[0].tasks)
    for each in sentence[sentence.index(after[0]) + 1 :] if scope.first.mood == "condition" else ():
        words = tokens_of(text[each.start : each.end])
        if each.first.mood == "condition" or any(find(words, wordings("rest"))):
            break
        tasks += each.tasks * each.is_own
    return tasks
