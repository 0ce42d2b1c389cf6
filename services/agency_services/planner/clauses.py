"""A text's clauses, and what each one asks for."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from agency_services.planner.words import Word, read_words

Mood = Literal["ask", "make", "work", "effect", "aside", "condition", "negated"]

_DETERMINERS = ("article", "indefinite", "pronoun", "person")
_CONTENT = ("word", "deed", "medium", "beyond", "answer", "measure", "thing")
_DESTINATIONS = (
    "into",
    "to",
    "onto",
    "on",
    "in",
    "as",
    "via",
    "over",
    "成",
    "为",
    "到",
    "用",
    "通过",
)
_GROUPINGS = ("by", "per", "across", "between", "按", "按照")


@dataclass
class Clause:
    """An `ask` wants an answer, a `make` a thing, and `work` and `effect` the deed `action`.
    An `aside` qualifies another clause or gives background.
    """

    words: list[Word]
    mood: Mood = "aside"
    action: str = ""
    verb_at: int = -1
    sequel: bool = False
    """It follows a word such as "then"."""
    conjunct: bool = False
    """It has no verb of its own, and continues the clause before it."""
    tail: list[Word] = field(default_factory=list)
    """The words of the asides that continue it, as "and Bo" does "send it to Al"."""

    @property
    def is_deed(self) -> bool:
        return self.mood in ("work", "effect")

    def quote(self, text: str) -> str:
        return text[self.words[0].start : self.words[-1].end]

    @cached_property
    def terms(self) -> dict[str, float]:
        """What it is matched by, with weights."""
        nouns = [w for i, w in enumerate(self.words) if i != self.verb_at or w.role != "word"]
        terms = {word.term: word.weight for word in nouns if word.term}
        return terms | ({self.action: 1.0} if self.action not in ("", "make") else {})

    def has(self, *roles: str) -> bool:
        return any(word.role in roles for word in self.words)

    def unknown(self, known: Container[str], among: Sequence[Word] | None = None) -> list[Word]:
        """Its words that neither the lexicon nor `known` has."""
        verb = self.words[self.verb_at] if self.verb_at >= 0 else None
        own = [
            w for w in (self.words if among is None else among) if w.role == "word" and w != verb
        ]
        # A pair of characters that straddles two known words is no word.
        covered = {at for w in own if w.term in known for at in range(w.start, w.end)}
        return [w for w in own if w.start not in covered and w.end - 1 not in covered]

    @cached_property
    def object(self) -> list[Word]:
        """The words for what the verb acts on."""
        words = self.words
        fronted = next((i for i, w in enumerate(words) if w.text in ("把", "将")), len(words))
        if fronted < self.verb_at and self.mood != "make":
            return [word for word in words[fronted + 1 : self.verb_at] if word.role in _CONTENT]
        found: list[Word] = []
        for word in words[self.verb_at + 1 :]:
            if word.chinese:
                # What qualifies a Chinese noun stands before it.
                if word.text in ("给", "供") or (word.text in ("到", "成") and self.is_deed):
                    break
            elif word.role in ("question", "relative") or (found and word.text.endswith("ing")):
                break
            elif word.role == "preposition":
                if found or self.mood != "make" or word.text not in _DESTINATIONS:
                    break
            elif found and word.role in _DETERMINERS:
                break
            if word.role in _CONTENT:
                found.append(word)
        return found

    @cached_property
    def demands(self) -> list[str]:
        """Terms that must be some planned agent's own, whatever the rest of the clause says."""
        found = []
        for index, word in enumerate(self.words):
            if word.role == "beyond" or (word.role == "medium" and self._asks_for_medium(index)):
                found.append(word.term)
            elif word.role == "deed" and index > max(self.verb_at, 0):
                before = self.words[index - 1]
                if before.role == "indefinite" or before.text in ("with", "including", "via", "by"):
                    found.append(word.term)
        return found

    def _asks_for_medium(self, index: int) -> bool:
        """True for "as a PDF", and false for "this Excel file" or "video games"."""
        before, after = self.words[max(0, index - 2) : index], self.words[index + 1 : index + 2]
        if after and (after[0].role == "word" or after[0].text in ("里", "中", "里面")):
            return self.mood == "effect" and after[0].role == "word"
        if self.words[index].term == "recur":
            return self.mood == "effect"
        if before and before[-1].role == "article" and self.mood != "effect":
            return False
        led_to = any(w.text in ("as", "into", "via", "in", "成", "用") for w in before)
        wanted = self.mood in ("make", "work", "effect") or self.has("indefinite")
        return led_to or (wanted and not any(w.text in ("from", "从", "根据") for w in before))


@dataclass
class _Segment:
    words: list[Word] = field(default_factory=list)
    joint: str = ""
    """The word that joins it to the one before; empty after a pause."""
    sequel: bool = False
    requested: bool = False


def read_clauses(text: str) -> list[Clause]:
    clauses: list[Clause] = []
    host: Clause | None = None
    for segment in _segments(read_words(text), text):
        clause = _read(segment, host)
        if clause.conjunct and host and _share_head(host, clause):
            clauses[-1] = host = replace(host, words=host.words + clause.words)
            continue
        if clause.conjunct and host and clause.mood == "aside":
            host.tail += clause.words
        else:
            host = clause
        clauses.append(clause)
    return clauses


def _share_head(first: Clause, second: Clause) -> bool:
    """Whether the two are one phrase, as in "write a cost and margin report"."""
    return (
        first.mood == "make"
        and not first.tail
        and len(first.words) < 20
        and not any(word.role == "answer" for word in first.object[-1:] if not word.chinese)
        and second.words[0].role not in _DETERMINERS
        and second.words[-1].role == "answer"
        and (second.words[0].chinese or not first.has("preposition"))
        and (len(second.words) > 1 or not first.object)
    )


def _segments(words: list[Word], text: str) -> Iterator[_Segment]:
    segment = _Segment()
    has_verb = False
    for index, word in enumerate(words):
        role = word.role
        if word.text == "," and text[word.start] == "，":
            role = "pause"
        parts = role in ("joint", "pause", "sequel", "request")
        opens = role in ("negation", "condition") and not (
            word.text == "if" and segment.words and segment.words[-1].sense.verb
        )
        if segment.words and (
            (parts and not (role == "request" and word.chinese and not has_verb))
            or (opens and not _is_question(segment.words) and segment.words[-1].role != "person")
            or _starts_deed(words, index, segment.words, has_verb)
        ):
            yield segment
            segment, has_verb = _Segment(), False
        if role == "joint":
            segment.joint = word.text
        segment.sequel |= role == "sequel"
        segment.requested |= role in ("sequel", "request")
        if not parts:
            segment.words.append(word)
            has_verb |= bool(word.sense.verb) and word.text not in ("要", "想要")
    if segment.words:
        yield segment


def _is_question(words: list[Word]) -> bool:
    return any(word.role in ("question", "auxiliary") for word in words[:3])


def _starts_deed(words: list[Word], index: int, before: list[Word], has_verb: bool) -> bool:
    """Whether a further request starts with no conjunction: "…to send", "have it translated"."""
    word, previous = words[index], before[-1]
    after = words[index + 1] if index + 1 < len(words) else None
    if word.sense.verb not in ("work", "effect") or before[0].role == "negation":
        return False
    if word.chinese:
        noun = word.sense.nounlike or previous.text == "的" or (after and after.text == "的")
        return has_verb and not noun and word.sense.verb == "effect" and not previous.sense.verb
    takes_object = after is not None and after.role in _DETERMINERS
    if word.text.endswith("ing"):
        return previous.text in ("before", "after", "by") and takes_object
    if word.text.endswith("ed") or word.text == "sent":
        passive = previous.role in ("pronoun", "answer") or previous.text in ("be", "results")
        return passive and (after is None or after.text in ("to", "into", "and", ".", ","))
    if (
        word.sense.inflected
        or word.text == "how_many"
        or any(w.role == "question" for w in before[-6:])
    ):
        return False
    if previous.text == "to":
        return takes_object or not word.sense.nounlike
    return previous.role in ("time", "value") and takes_object and not word.sense.nounlike


def _read(segment: _Segment, host: Clause | None) -> Clause:
    words = segment.words
    clause = Clause(words, sequel=segment.sequel)
    find = _chinese_verb if any(word.chinese for word in words) else _english_verb
    clause.verb_at = at = find(segment, host)
    opening = next((w for w in words if w.role not in ("person", "stop", "value")), words[0])
    if at >= 0:
        _take_verb(clause, words[at])
    refused = any(w.text in ("no", "not", "不") for w in (words[:1] + words[max(at - 1, 0) : at]))
    carried = host and host.mood == "negated" and segment.joint in ("or", "或", "或者")
    if opening.role == "negation" or refused or carried:
        clause.mood = "negated"
    elif opening.role == "condition":
        clause.mood = "condition"
    elif at < 0:
        _without_verb(clause, segment, host)
    if clause.mood == "make" and clause.object and clause.object[-1].role == "deed":
        _take_verb(clause, clause.object[-1])  # "make a backup" is "back up"
        clause.verb_at = words.index(clause.object[-1])
        del clause.object
    return clause


def _take_verb(clause: Clause, verb: Word) -> None:
    kind = verb.sense.verb
    if kind in ("work", "effect", ""):
        clause.mood = "effect" if kind == "effect" else "work"
        clause.action = verb.sense.action or verb.term
        return
    following = [w for w in clause.words[clause.verb_at + 1 :][:3] if w.role != "person"]
    if kind == "make" or (following and following[0].role == "indefinite"):
        clause.mood, clause.action = "make", "make"
    elif kind == "ask":
        clause.mood = "ask"


def _without_verb(clause: Clause, segment: _Segment, host: Clause | None) -> None:
    first = clause.words[0]
    if clause.has("question") or first.role == "auxiliary" or first.term == "why":
        clause.mood = "aside" if first.text in ("which", "who") and segment.joint == "," else "ask"
    elif first.role == "indefinite" and not clause.has("auxiliary"):
        clause.mood, clause.action = "make", "make"
    elif first.role in ("preposition", "person", "relative", "pronoun") or clause.has("auxiliary"):
        clause.conjunct = bool(segment.joint)
    elif host and segment.joint and not segment.requested:
        clause.conjunct = True
        in_phrase = any(w.role == "preposition" for w in host.words[host.verb_at + 1 :])
        if host.mood == "negated" or not in_phrase:
            clause.mood, clause.action = host.mood, host.action
    elif segment.requested and first.chinese and first.role == "word" and host:
        clause.mood, clause.action = "work", first.term
    else:
        clause.mood = "ask"


def _english_verb(segment: _Segment, host: Clause | None) -> int:
    words = segment.words
    for index, word in enumerate(words):
        after = words[index + 1 : index + 3]
        if word.sense.verb and not (word.role == "auxiliary" and _is_inverted(after)):
            if _reads_as_verb(word, after, segment, host):
                return index
            break
        if word.role == "word":
            timed = len(after) > 1 and after[1].role == "time"
            acts_on = bool(after) and after[0].role in _DETERMINERS and not timed
            commanded = segment.sequel and not word.text.endswith("s")
            return index if (acts_on or commanded) and not word.text.endswith("ed") else -1
        if word.role not in ("stop", "manner", "person", "value", "negation", "time"):
            break
    return -1


def _is_inverted(after: list[Word]) -> bool:
    """True for "do we…?", and false for "do a review"."""
    return bool(after) and after[0].role != "indefinite"


def _reads_as_verb(word: Word, after: list[Word], segment: _Segment, host: Clause | None) -> bool:
    takes_object = bool(after) and after[0].role in (*_DETERMINERS, "question")
    if word.sense.inflected:
        deed = word.role == "deed" and word.text.endswith(("ing", "ed"))
        return deed or takes_object or word.role == "stop"
    if not word.sense.nounlike or takes_object or segment.requested:
        return True
    if not after or after[0].role == "auxiliary":
        return False
    if word.sense.verb != "effect":
        return after[0].role != "preposition" or after[0].text in ("on", "by", "for")
    in_list = host is None or any(w.text in _GROUPINGS for w in host.words)
    return after[0].role in ("stop", "value") or (
        after[0].role not in ("preposition", "measure", "thing") and not in_list
    )


def _chinese_verb(segment: _Segment, host: Clause | None) -> int:
    words = segment.words
    asking = any(word.role == "question" or word.text == "为什么" for word in words)
    fronted = any(word.text in ("把", "将", "给") for word in words)
    weak = -1
    for index, word in enumerate(words):
        after = words[index + 1] if index + 1 < len(words) else None
        if word.sense.verb:
            noun = word.sense.nounlike and (asking or not (segment.requested or fronted))
            if word.text in ("要", "想要", "邮件") or (
                word.role == "answer" and index and not after
            ):
                weak = index if weak < 0 and not asking else weak
            elif not noun and not (asking and word.sense.verb in ("make", "effect") and index):
                return index
        elif word.role == "word" and after and after.role == "indefinite" and not asking:
            return index
    return weak
