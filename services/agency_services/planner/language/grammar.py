"""Reads a text as clauses, each with its mood and action."""

from collections.abc import Container
from dataclasses import replace
from itertools import pairwise

from agency_services.planner.language.clauses import DETERMINERS, Clause
from agency_services.planner.language.segments import Segment, opens_question, segments_of
from agency_services.planner.language.verbs import chinese_verb, english_verb
from agency_services.planner.language.words import Word, read_words, respelled

_WHETHER = ("whether", "if", "是否", "是不是", "有没有")
_UNSENT = ("draft", "prepare", "compose", "起草", "拟")
_PLACES = ("archive", "archives", "inbox", "email", "邮箱")
_FOR_KEEPING = (
    "on_file",
    "on_record",
    "for_later",
    "for_future_reference",
    "for_the_record",
    "for_the_records",
    "for_our_records",
    "for_my_records",
)


def read_clauses(text: str, known: Container[str] = ()) -> list[Clause]:
    clauses: list[Clause] = []
    host: Clause | None = None
    words = read_words(text)
    for segment in segments_of(respelled(words, known) if known else words, text):
        clause = _read(segment, host)
        if host and clauses[-1] is host and _is_one_question(host, clause):
            clauses[-1] = host = replace(host, words=host.words + clause.words)
            continue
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


def _is_one_question(first: Clause, second: Clause) -> bool:
    """A Chinese question may come after a list of its subjects: "甲和乙比怎么样"."""
    listed = second.joint in ("和", "与", "跟", "及", "、") and second.is_question
    return listed and first.mood == second.mood == "ask" and not first.is_question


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


def _read(segment: Segment, host: Clause | None) -> Clause:
    words = segment.words
    if host and host.mood == "condition" and segment.joint == "," and not host.sequel:
        segment.sequel = segment.requested = host.opening or not host.joint  # "if so, do this"
    clause = Clause(
        words,
        sequel=segment.sequel,
        joint=":" if segment.introduced else segment.joint,
        opening=host is None,
    )
    find = chinese_verb if any(word.chinese for word in words) else english_verb
    clause.verb_at = at = find(segment, host)
    leading = words[:at] if at >= 0 else words
    opening = next((w for w in leading if w.role not in ("person", "stop", "value")), words[0])
    if at >= 0:
        _take_verb(clause, words[at])
    beside = words[:1] + (words[at - 1 : at] if at > 0 else [])
    refused = any(word.text in ("no", "not", "不") for word in beside)
    # What users will do themselves is not asked for.
    refused |= (
        at > 0
        and any(w.text in ("ll", "我自己", "我们自己") for w in words[:at])
        and not clause.is_question
        and clause.is_deed
    )
    carried = host and host.mood == "negated" and segment.joint in ("or", "或", "或者")
    if opening.role == "negation" or refused or carried:
        clause.mood = "negated"
    elif opening.role == "condition" or (segment.supposed and not clause.is_deed):
        clause.mood = "condition"
    elif at < 0:
        _without_verb(clause, segment, host)
    if clause.mood not in ("negated", "condition"):
        _take_means(clause)
        if (
            not clause.is_deed
            and clause.has_receiver
            and not (clause.opening and not clause.has("value"))
        ):
            clause.mood, clause.action, clause.conjunct = "effect", "send", False
    if clause.mood != "negated" and _narrates(clause, segment):
        clause.mood, clause.action, clause.verb_at = "aside", "", -1
    if (
        clause.mood == "make"
        and clause.object
        and clause.object[-1].role == "deed"
        and not clause.unknown((), clause.object)
    ):
        _take_verb(clause, clause.object[-1])  # "make a backup" is "back up"
        clause.verb_at = words.index(clause.object[-1])
        del clause.object
    sent = next((at for at, w in enumerate(words) if w.sense.action == "send"), 0)
    if clause.mood in ("effect", "make") and any(w.text in _UNSENT for w in words[:sent]):
        clause.mood, clause.action = "work", "draft"  # what is only to be drafted must not go out
    return clause


def _narrates(clause: Clause, segment: Segment) -> bool:
    """Whether an opening deed is told of, not asked for: it is past, or the user's own plan."""
    words, at = clause.words, clause.verb_at
    if at < 1 or segment.requested or segment.fronted or not clause.opening:
        return False
    if clause.mood == "make" and at > 1 and words[at - 1].text == "要":
        return words[at - 2].role == "time" or words[at - 2].text == "马上"
    return any(word.text in ("了", "过") for word in words[at + 1 : -1][:1]) or (
        clause.is_deed and words[-1].text == "了" and at < len(words) - 2
    )


def _take_means(clause: Clause) -> None:
    """An effect may be told by where it lands: "by email", "into the archive", an address."""
    words = clause.words
    for at, word in enumerate(words):
        before = [each.text for each in words[max(at - 2, 0) : at]]
        means = word.sense.verb == "effect" and before[-1:] in (["by"], ["via"], ["通过"], ["用"])
        place = word.text in _PLACES and bool({"in", "into", "to", "get", "到", "进"} & {*before})
        place |= word.text in _FOR_KEEPING
        address = word.role == "value" and "@" in word.text[1:] and "/" not in word.text
        if clause.mood == "effect":
            clause.action = word.sense.action if means else clause.action
            clause.action = "send" if address and before == ["over", "to"] else clause.action
        elif before[-1:] == ["be"] and word.role == "deed" and word.sense.verb == "effect":
            clause.mood, clause.action, clause.conjunct = "effect", word.sense.action, False
        elif words[0].role not in ("question", "auxiliary"):
            told = place or (means and word.role == "deed")
            wishes = not at and clause.mood == "make"
            sent = address and ("to" in before or wishes or any(each.chinese for each in words))
            sent |= (
                "to" in before
                and word.role in ("person", "manner")
                and _moves(words[max(at - 8, 0) : at])
            )
            if told or sent:
                clause.mood, clause.conjunct = "effect", False
                clause.action = word.sense.action if told else "send"


def _moves(words: list[Word]) -> bool:
    return any(word.text in ("get", "go", "goes", "deliver", "hand") for word in words)


def _take_verb(clause: Clause, verb: Word) -> None:
    kind = verb.sense.verb
    if verb.sense.action == "verify" and any(word.text in _WHETHER for word in clause.words):
        clause.mood = "ask"
        return
    if kind in ("work", "effect", ""):
        clause.mood = "effect" if kind == "effect" else "work"
        clause.action = verb.sense.action or verb.term * (verb.role != "measure") or verb.text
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


def _without_verb(clause: Clause, segment: Segment, host: Clause | None) -> None:
    first = clause.words[0]
    last = next((word for word in reversed(clause.words) if word.role != "stop"), first)
    if host and (
        (segment.introduced and not clause.is_question)
        or (segment.joint == "or" and opens_question(host.words))
    ):
        clause.conjunct = True
    elif clause.has("question") or first.role == "auxiliary" or first.term == "why":
        relative = first.text in ("which", "who") and segment.joint == "," and not segment.requested
        clause.mood = (
            "aside" if relative and clause.words[1:2] and clause.words[1].role != "word" else "ask"
        )
    elif host and segment.joint and _is_statement(host.words) and not segment.requested:
        clause.conjunct = first.role != "word" or not first.chinese
    elif (first.role == "indefinite" and not clause.has("auxiliary")) or (
        host and any(a.text == "成" and b.role == "indefinite" for a, b in pairwise(clause.words))
    ):
        clause.mood, clause.action = "make", "make"
    elif first.text == "把" and clause.has_grouping:
        clause.mood = "ask"
    elif first.text in ("给", "把", "将", "替") and last.role == "word":
        clause.mood, clause.action = "work", last.term
    elif (
        host
        and all(w.text != "被" for w in clause.words)
        and (verb := _unlisted_verb(clause.words))
    ):
        clause.mood, clause.action = "work", verb.text
    elif segment.sequel and first.text == "在" and len(clause.unknown(())) > 2:
        clause.mood, clause.action = "work", last.text  # "then in that place do…"
    elif first.text in ("just", "only") and host and host.mood == "negated":
        clause.mood = "ask"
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


def _is_statement(words: list[Word]) -> bool:
    """As in "I have a…", whose list goes on in what follows."""
    return words[0].role == "person" and any(
        w.text in ("got", "have", "attached") for w in words[1:3]
    )


def _unlisted_verb(words: list[Word]) -> Word | None:
    """Chinese marks a deed even where its verb is unknown: "把…清掉", "建到…里"."""
    if any(word.text in ("把", "将") for word in words) and words[-1].term not in (
        "classify",
        "top",
    ):
        return None if words[-1].role == "stop" else words[-1]
    marked = (first for first, second in pairwise(words) if second.text in ("到", "给"))
    return next((word for word in marked if word.role in ("word", "medium") and word.chinese), None)
