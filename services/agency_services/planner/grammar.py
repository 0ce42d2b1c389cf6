"""Parts a text into clauses, and finds the verb of each."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from agency_services.planner.clauses import DETERMINERS, Clause
from agency_services.planner.words import Word, read_words


@dataclass
class _Segment:
    words: list[Word] = field(default_factory=list)
    joint: str = ""
    """The word that joins it to the one before; empty after a pause."""
    sequel: bool = False
    requested: bool = False
    introduced: bool = False
    """It follows a colon."""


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
            if clause.conjunct and host and host.mood == clause.mood == "ask":
                host.tail += clause.words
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
        and second.words[0].role not in DETERMINERS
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
        whether = word.text == "if" and any(w.sense.verb == "ask" for w in segment.words[-2:])
        opens = role in ("negation", "condition") and not whether
        if segment.words and (
            (parts and not (role == "request" and _takes_request(word, segment.words, has_verb)))
            or (opens and not _is_question(segment.words) and segment.words[-1].role != "person")
            or _starts_deed(words, index, segment.words, has_verb)
        ):
            yield segment
            segment, has_verb = _Segment(), False
        if role == "joint":
            segment.joint = word.text
        segment.introduced |= word.text == ":"
        segment.sequel |= role == "sequel"
        segment.requested |= role in ("sequel", "request")
        if not parts:
            segment.words.append(word)
            has_verb |= bool(word.sense.verb) and word.text not in ("要", "想要", "需要")
    if segment.words:
        yield segment


def _takes_request(word: Word, before: list[Word], has_verb: bool) -> bool:
    """Whether a word such as "请" or "need to" stands inside a clause rather than opening one."""
    if word.chinese:
        return not has_verb
    return word.text.endswith("_to") and any(each.role == "question" for each in before[-6:])


def _is_question(words: list[Word]) -> bool:
    return any(word.role in ("question", "auxiliary") for word in words[:3])


def _starts_deed(words: list[Word], index: int, before: list[Word], has_verb: bool) -> bool:
    """Whether a further request starts with no conjunction: "…to send", "have it translated"."""
    word, previous = words[index], before[-1]
    after = words[index + 1] if index + 1 < len(words) else None
    if word.text == "给" and has_verb and not previous.sense.verb:
        return [each.role for each in words[index + 1 : index + 3]] == ["person", "word"]
    if word.sense.verb not in ("work", "effect") or before[0].role == "negation":
        return False
    if word.chinese:
        noun = word.sense.nounlike or previous.text == "的" or (after and after.text == "的")
        return has_verb and not noun and word.sense.verb == "effect" and not previous.sense.verb
    takes_object = after is not None and after.role in DETERMINERS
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
    leading = words[:at] if at >= 0 else words
    opening = next((w for w in leading if w.role not in ("person", "stop", "value")), words[0])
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
    for before, word in pairwise(words):
        by_means = before.text in ("by", "via", "通过", "用") and word.sense.verb == "effect"
        if by_means and clause.mood == "effect":
            clause.action = word.sense.action  # "notify me by email" is "email me"
    if clause.mood == "make" and clause.object and clause.object[-1].role == "deed":
        _take_verb(clause, clause.object[-1])  # "make a backup" is "back up"
        clause.verb_at = words.index(clause.object[-1])
        del clause.object
    return clause


def _take_verb(clause: Clause, verb: Word) -> None:
    kind = verb.sense.verb
    if kind in ("work", "effect", ""):
        clause.mood = "effect" if kind == "effect" else "work"
        clause.action = verb.sense.action or verb.term or verb.text
        return
    following = [w for w in clause.words[clause.verb_at + 1 :][:3] if w.role != "person"]
    for_me = any(w.text in ("me", "us") for w in clause.words[clause.verb_at + 1 :][:1])
    if (
        kind == "make"
        or (verb.text in ("find", "get") and for_me)
        or (following and following[0].role == "indefinite")
    ):
        clause.mood, clause.action = "make", "make"
    elif kind == "ask":
        clause.mood = "ask"


def _without_verb(clause: Clause, segment: _Segment, host: Clause | None) -> None:
    first = clause.words[0]
    last = next((word for word in reversed(clause.words) if word.role != "stop"), first)
    if host and (segment.introduced or (segment.joint == "or" and _is_question(host.words))):
        clause.conjunct = True
    elif clause.has("question") or first.role == "auxiliary" or first.term == "why":
        relative = first.text in ("which", "who") and segment.joint == "," and not segment.requested
        clause.mood = (
            "aside" if relative and clause.words[1:2] and clause.words[1].role != "word" else "ask"
        )
    elif first.role == "indefinite" and not clause.has("auxiliary"):
        clause.mood, clause.action = "make", "make"
    elif first.text in ("给", "把", "将", "替") and last.role == "word":
        clause.mood, clause.action = "work", last.term
    elif first.text in ("our", "my") and not (host and segment.joint):
        clause.mood = "aside"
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
        if word.role in ("thing", "data", "medium") and after and after[0].role in DETERMINERS[1:]:
            return index
        if word.role == "word":
            timed = len(after) > 1 and after[1].role == "time"
            acts_on = bool(after) and after[0].role in DETERMINERS and not timed
            commanded = segment.sequel and not word.text.endswith("s")
            return index if (acts_on or commanded) and not word.text.endswith("ed") else -1
        if word.role not in ("stop", "manner", "person", "value", "negation", "time"):
            break
    return -1


def _is_inverted(after: list[Word]) -> bool:
    """True for "do we…?", and false for "do a review"."""
    return bool(after) and after[0].role != "indefinite"


def _reads_as_verb(word: Word, after: list[Word], segment: _Segment, host: Clause | None) -> bool:
    takes_object = bool(after) and after[0].role in (*DETERMINERS, "question")
    if word.sense.inflected:
        deed = word.role == "deed" and word.text.endswith(("ing", "ed"))
        return deed or takes_object or word.role == "stop"
    if not word.sense.nounlike or takes_object or segment.requested:
        return True
    if not after or after[0].role == "auxiliary":
        return False
    if word.sense.verb != "effect":
        return after[0].role != "preposition" or after[0].text in ("on", "by", "for")
    in_list = host is None or host.has_grouping
    return (
        after[0].text in ("more", "some", "all", "every", "new")
        or (after[0].role == "value")
        or (after[0].role not in ("preposition", "measure", "thing", "data") and not in_list)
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
            if after and after.text == "的" and index:
                continue
            if word.text in ("要", "想要", "需要", "邮件") or (
                word.role == "answer" and index and not after
            ):
                weak = index if weak < 0 and not asking else weak
            elif not noun and not (asking and word.sense.verb in ("make", "effect") and index):
                return index
        elif word.role == "word" and after and after.role == "indefinite" and not asking:
            return index
    return weak
