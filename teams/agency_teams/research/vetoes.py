"""Why two figures that are near in meaning are still not about the same thing."""

import re

from agency_teams.research.comparison import modifiers, names_in_chinese
from agency_teams.research.corpus import Stance
from agency_teams.research.reading.lexicon import group_keys, is_chinese, keys, phrases
from agency_teams.research.reading.moments import Moment
from agency_teams.research.reading.statements import Statement
from agency_teams.research.reading.subjects import Keys

_FEW_WORDS = 2
_FEW_CHARACTERS = 4
_LOOSE_MODIFIERS = frozenset(("#including", "#most", "#least", "#past", "#cumulative"))


def vetoed(one: Statement, stance: Stance, other: Statement, *, loosely: bool) -> bool:
    """`loosely` lets one of them leave its period unsaid, when there is other evidence."""
    unlike = modifiers(one) ^ modifiers(other)
    if stance == "against":
        if one.repeatable or other.repeatable or "#forecast" in modifiers(one):
            return True
        unlike -= {"#including"} if loosely else set()
    elif not unlike >= {"#most", "#least"}:
        unlike -= _LOOSE_MODIFIERS
    return (
        bool(unlike)
        or _other_subject(one, other)
        or _other_measure(one, other)
        or _other_period(one.period, other.period, stance, loosely)
    )


def differ_in_a_word(one: Statement, stance: Stance, other: Statement) -> bool:
    """Sentences that are the same but for a word or two are telling two things apart by those."""
    ours, theirs = _own_words(one, other), _own_words(other, one)
    if is_chinese(one.gist) != is_chinese(other.gist):
        return False
    few = _FEW_CHARACTERS if is_chinese(one.gist) else _FEW_WORDS
    # Of two equal figures, one may come with more words than the other.
    differ = ours and theirs if stance == "for" else ours or theirs
    return bool(differ) and max(len(ours), len(theirs)) <= few


def _own_words(one: Statement, other: Statement) -> Keys:
    return one.words - other.words - other.context - keys(other.setting) - one.about


def _other_subject(one: Statement, other: Statement) -> bool:
    if names_in_chinese(one) != names_in_chinese(other) and one.names and other.names:
        return not (one.period and other.period)  # the names cannot be compared
    if _titled(one) and _titled(other):
        return one.about != other.about
    pairs = ((one, other), (other, one))
    # What a sentence is plainly about outweighs what its source takes for granted.
    plain = [a.subject or a.about for a, _ in pairs]
    said = [b.about | keys(b.setting) for _, b in pairs]
    named = (b.subject | there for (_, b), there in zip(pairs, said, strict=True))
    if all(own and own.isdisjoint(there) for own, there in zip(plain, named, strict=True)):
        return True
    known = [b.context | there for (_, b), there in zip(pairs, said, strict=True)]
    unknown = [a.about - there for (a, _), there in zip(pairs, known, strict=True)]
    if not is_chinese(one.gist):
        unknown = [a.names - b.names - there for (a, b), there in zip(pairs, known, strict=True)]
    sections = [a.scope - b.words - b.context for a, b in pairs]
    numbers = [{key for key in a.words - b.words if key[0].isdecimal()} for a, b in pairs]
    return all(unknown) or all(sections) or all(numbers) or _opposed(one, other)


def _titled(statement: Statement) -> bool:
    return any(key.startswith("《") for key in statement.about)


def _opposed(one: Statement, other: Statement) -> bool:
    opposites = phrases("opposites")
    ours, theirs = ({*re.findall(opposites.pattern, each.gist.lower())} for each in (one, other))
    return bool({opposites[w] for w in ours - theirs} & {opposites[w] for w in theirs - ours})


def _other_measure(one: Statement, other: Statement) -> bool:
    known = group_keys("measures") | group_keys("events")
    ours, theirs = one.words & known, other.words & known
    if isinstance(one.figure, Moment):
        return not ours & theirs & group_keys("events")
    return bool(ours - theirs and theirs - ours)


def _other_period(a: Moment | None, b: Moment | None, stance: Stance, loosely: bool) -> bool:
    if not (a and b) or a.vague or b.vague:
        dated = [each for each in (a, b) if each]
        spans = [each for each in dated if not (each.as_of or each.vague)]
        since = stance == "against" and spans and any(m.as_of and not m.year for m in dated)
        return any(m.part or m.month for m in spans) or bool(since or (dated and not loosely))
    if a.fiscal != b.fiscal or a.year != b.year:
        return True
    if (a.as_of or b.as_of) and loosely and a.part == b.part:
        return stance == "against" and bool(a.month and b.month) and abs(a.month - b.month) > 1
    return a.when != b.when
