"""What a team is handed: the user's words, without the parts that are other jobs."""

from collections.abc import Container, Iterable, Sequence
from itertools import dropwhile

from agency import payloads
from agency._contracts.schemas import Schema
from agency_services.planner.language.clauses import Clause
from agency_services.planner.language.goals import ParsedGoal
from agency_services.planner.language.words import Word, listed, name_words
from agency_services.planner.matching.agent_index import Team

QUESTION, FORMATS, CHANGE = "question", "formats", "change"

_ENDS = " \t\n,;:，；：、—"
_STOPS = ".?!。？！"


def parameters_for(
    team: Team, reading: ParsedGoal, clauses: Sequence[Clause], effects: Sequence[Clause] = ()
) -> dict[str, bytes]:
    """The `question` and `formats` of a team that answers for these clauses.

    It answers for what is negated too, unless that is another job. With no request among the
    clauses, one of the `effects` holds the question: "mail me the figures for May".
    """
    asks = any(clause.is_request and not clause.is_bare for clause in clauses)
    effect = next((c for c in effects if c.has("word", "measure", "time") and not asks), None)
    clauses = [c for c in clauses if c.mood != "negated" and not only_wishes_format(team, c)]
    clauses += [c for c in reading.clauses if c.mood == "negated" and not _names_a_job(c)]
    wished = format_wishes(team, reading.clauses)
    params = {FORMATS: payloads.dumps(list(dict.fromkeys(wished.values())))} if wished else {}
    question = _question(reading, clauses, effect, wished)
    needed = any(QUESTION in member.takes.required for member in team.members)
    if team.last.takes_questions and question and (needed or question != reading.goal.text.strip()):
        params[QUESTION] = payloads.dumps(question)
    return params


def format_wishes(team: Team, clauses: Iterable[Clause]) -> dict[Word, str]:
    """Each word that asks for a format which the team can write, with that format."""
    inputs = [m.takes.fields[FORMATS] for m in team.members if FORMATS in m.takes.fields]
    offered = {w.term: v for each in inputs for v in _choices(each) for w in name_words(v)}
    return {
        word: offered[word.term]
        for clause in clauses
        if clause.mood != "negated"
        for word in clause.words
        if word.role == "medium"
        and word.term in offered
        and (word.term in clause.demands or (clause.conjunct and len(clause.words) < 3))
    }


def only_wishes_format(team: Team, clause: Clause) -> bool:
    """As "and export it to Excel" does."""
    wished = format_wishes(team, [clause])
    sends = clause.mood == "effect" and clause.action not in ("archiv", "download")
    rest = [w for at, w in enumerate(clause.words) if at != clause.verb_at and w not in wished]
    return bool(wished) and not sends and all(map(_is_about_format, rest))


def _names_a_job(clause: Clause) -> bool:
    """As "don't mail it" and "no slides" do, and "not the West" does not."""
    verb = clause.words[clause.verb_at].sense.verb if clause.verb_at >= 0 else ""
    deeds = [w for w in clause.words if w.role == "deed" and w.sense.verb == "effect"]
    nouns = clause.unknown(())
    return (
        verb == "effect"
        or clause.has("beyond")
        or bool(not nouns and (deeds or clause.has("medium")))
    )


def _is_about_format(word: Word) -> bool:
    small = word.role in ("stop", "article", "indefinite", "pronoun", "person", "preposition")
    return small or word.text in listed("uses.formats")


def _choices(schema: Schema) -> list[str]:
    forms = (schema.items or schema).forms
    return [value for form in forms for value in form.values or () if isinstance(value, str)]


def _question(
    reading: ParsedGoal, own: Sequence[Clause], effect: Clause | None, wished: Container[Word]
) -> str:
    """Each clause keeps the words that join it to the one before, and its own full stop."""
    text, clauses = reading.goal.text, reading.clauses
    kept, start = [False] * len(text), 0
    for clause in clauses:
        end = len(text) if clause is clauses[-1] else clause.words[-1].end
        end += end < len(text) and text[end] in _STOPS
        if any(clause is each for each in own):
            start = start if any(kept) or not start else clause.words[0].start
            kept[start:end] = [True] * (end - start)
        elif clause is effect and (words := _acted_on(clause)):
            start = words[0].start - (any(kept) and text[words[0].start - 1] == " ")
            kept[start : words[-1].end] = [True] * (words[-1].end - start)
        start = end
    for clause in clauses:
        for at, word in enumerate(clause.words):
            if word in wished:
                first, last = _format_phrase(clause.words, at)
                kept[first.start : last.end] = [False] * (last.end - first.start)
    found = "".join(character for character, keep in zip(text, kept, strict=False) if keep)
    return found.strip(_ENDS) if found != text else text.strip()


def _acted_on(effect: Clause) -> list[Word]:
    return list(dropwhile(lambda word: word.role in ("person", "manner"), effect.matter))


def _format_phrase(words: Sequence[Word], at: int) -> tuple[Word, Word]:
    """The whole of "as a PDF file", but only "PDF" of "a PDF report"."""
    first = last = at
    while last + 1 < len(words) and words[last + 1].text in listed("uses.format_nouns"):
        last += 1
    if last + 1 == len(words) or words[last + 1].role not in ("word", "answer"):
        first -= first > 0 and words[first - 1].role in ("indefinite", "article")
        first -= first > 0 and words[first - 1].role == "preposition"
    return words[first], words[last]
