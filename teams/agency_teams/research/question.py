"""What a goal asks of the sources, beyond checking them against each other."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

from agency_teams.research.reading.amounts import Amount
from agency_teams.research.reading.lexicon import content, group_keys, keys, phrases, words
from agency_teams.research.reading.moments import Moment, combined, find_moments
from agency_teams.research.reading.statements import Statement
from agency_teams.research.reading.subjects import Keys

_PARTS = re.compile(
    r"(?<=[?？:：;；。])|(?<=\.)\s+(?=[A-Z])|,? and (?=what|when|how|who|why|where)"
)
_LISTS = re.compile(r"[,、和与及]|\band\b")


@dataclass(frozen=True)
class Question:
    """`wants` is a key of the lexicon's `asks`, or empty."""

    text: str
    label: str
    """The measure that it is about, if the goal lists several."""
    words: Keys
    names: Keys
    period: Moment | None
    wants: str
    several: bool
    """It asks for more than one figure."""

    def admits(self, statement: Statement) -> bool:
        """Whether the statement is of the kind, the period and the subject that are asked for."""
        figure, period, asked = statement.figure, statement.period, self.period
        if not statement.asserted or isinstance(figure, Moment) != (self.wants == "date"):
            return False
        if self.names and statement.about and not self.names & (statement.words | statement.about):
            return False
        ours, theirs = (each & group_keys("measures") for each in (self.words, statement.words))
        if ours and theirs and not ours & theirs:
            return False
        if not (asked and period) or asked.vague or period.vague:
            return True
        if asked.year and period.year != asked.year:
            return False
        return period.as_of or (asked.part, asked.month) == (period.part, period.month)

    def bonus(self, statement: Statement) -> float:
        """What the words and the unit add to a statement's likeness in meaning."""
        figure, marks = statement.figure, group_keys("modifiers")
        relative = isinstance(figure, Amount) and figure.dimension in ("percent", "points")
        wants_relative = self.wants == "percent" or bool(self.words & {"#rise", "#fall"})
        return (
            0.2 * len(self.words & statement.words) / len(self.words)
            + 0.1 * (statement.counted in self.words)
            - 0.15 * (relative != wants_relative and bool(self.wants))
            - 0.1 * ("#change" in statement.words and not wants_relative)
            - 0.1 * bool((self.words ^ statement.words) & marks)
            - 0.05 * statement.repeatable
        )


def read_questions(goal: str) -> list[Question]:
    found = []
    for part in map(str.strip, _PARTS.split(goal)):
        asks = [phrases("asks")[m] for m in re.findall(phrases("asks").pattern, part)]
        rest = re.sub(f"{phrases('asks').pattern}|{phrases('task').pattern}", " ", part)
        if not keys(rest):
            continue
        names = content([w for w in words(part)[1:] if not w.group and w.text[0].isupper()])
        wants = next((kind for kind in ("date", "percent", "amount", "words") if kind in asks), "")
        period = combined(find_moments(part))
        asked = Question(part, "", keys(rest), frozenset(names), period, wants, "several" in asks)
        found += _by_measure(asked)
    return found


def _by_measure(question: Question) -> list[Question]:
    """ "What were sales and profit?" is a question about each."""
    found = words(question.text)
    joints = [joint.span() for joint in _LISTS.finditer(question.text)]
    measures = [word for word in found if word.group == "measures"]
    listed = all(any(a.start < at < b.start for at, _ in joints) for a, b in pairwise(measures))
    if len(measures) < 2 or not listed:
        return [question]
    items = []
    for measure in measures:
        start = max(
            (
                w.start
                for w in found
                if w.group == "modifiers" and 0 <= measure.start - w.start - len(w.text) <= 1
            ),
            default=measure.start,
        )
        items.append((start, measure.start + len(measure.text)))
    before, after = question.text[: items[0][0]], question.text[items[-1][1] :]
    labels = [question.text[start:end] for start, end in items]
    rest = question.words - keys(" ".join(labels))
    return [
        replace(question, text=before + label + after, label=label, words=rest | keys(label))
        for label in labels
    ]
