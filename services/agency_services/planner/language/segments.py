"""Parts a text's words where one request ends and the next begins."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from agency_services.planner.language.clauses import DETERMINERS
from agency_services.planner.language.words import Sense, Word

_LISTING = ("和", "与", "及", "以及", "、")


@dataclass
class Segment:
    words: list[Word] = field(default_factory=list)
    joint: str = ""
    """The word that joins it to the one before; empty after a pause."""
    sequel: bool = False
    requested: bool = False
    supposed: bool = False
    """It ends with a word such as "的话", which makes it a condition."""
    fronted: bool = False
    """Its object stands before its verb, after "把"."""
    introduced: bool = False
    """It follows a colon."""


def segments_of(words: list[Word], text: str) -> Iterator[Segment]:
    segment = Segment()
    has_verb = False
    for index, alone in enumerate(words):
        word = _in_context(alone, segment, has_verb)
        role = "pause" if word.text == "," and text[word.start] == "，" else word.role
        segment.fronted |= word.text in ("把", "将")
        if role == "consequence":
            segment.supposed, role = bool(segment.words), "sequel"
        parts = role in ("joint", "pause", "sequel", "request")
        whether = word.text == "if" and any(w.sense.verb == "ask" for w in segment.words[-2:])
        opens = role in ("negation", "condition") and not whether
        if segment.words and (
            (parts and not (role == "request" and _takes_request(word, segment.words, has_verb)))
            or (opens and not opens_question(segment.words) and segment.words[-1].role != "person")
            or _starts_deed(words, index, segment.words, has_verb)
        ):
            yield segment
            segment, has_verb = Segment(), False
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


def _in_context(word: Word, segment: Segment, has_verb: bool) -> Word:
    """The word with the sense that those before it leave it."""
    previous = segment.words[-1].text if segment.words else ""
    # What stands between "把" and its verb is one object, however many nouns it lists.
    in_object = segment.fronted and not has_verb
    follows_noun = word.text in ("之后", "最后") and previous and not has_verb
    # A noun and its verb before "之后" only date what follows.
    follows_noun = follows_noun or (word.text == "之后" and _is_event(segment))
    # Nouns that are listed before any verb are one subject.
    in_subject = bool(previous) and not has_verb and segment.words[-1].role == "word"
    in_subject |= (previous, word.text) == ("要", "跟")
    if follows_noun or ((in_object or in_subject) and word.text in (*_LISTING, "跟")):
        return word._replace(sense=Sense("stop"))
    if (
        in_object
        and word.sense.verb not in ("", "effect")
        and previous in ("把", "将", "的", *_LISTING)
    ):
        return word._replace(sense=Sense("answer", word.term))
    if (previous, word.text) == ("to", "change"):  # no change in figures
        return word._replace(sense=replace(word.sense, term=""))
    return word


def _is_event(segment: Segment) -> bool:
    plain = not (segment.requested or segment.fronted)
    return plain and [w.role for w in segment.words] == ["word", "deed"]


def _takes_request(word: Word, before: list[Word], has_verb: bool) -> bool:
    """Whether a word such as "请" or "need to" stands inside a clause rather than opening one."""
    if word.chinese:
        return not has_verb or word.text in ("能不能", "能否", "可否", "可不可以")
    inner = word.text.endswith(("_to", "_i", "_we"))
    return inner and any(each.role == "question" for each in before[-6:])


def opens_question(words: list[Word]) -> bool:
    return any(word.role in ("question", "auxiliary") for word in words[:3])


def _starts_deed(words: list[Word], index: int, before: list[Word], has_verb: bool) -> bool:
    """Whether a further request starts with no conjunction: "…to send", "have it translated"."""
    word, previous = words[index], before[-1]
    after = words[index + 1] if index + 1 < len(words) else None
    if word.text == "给" and has_verb and not previous.sense.verb:
        return [each.role for each in words[index + 1 : index + 3]] == ["person", "word"]
    if previous.text == "后" and has_verb and after:
        return (
            word.text in ("把", "将") or after.text in ("到", "给") or word.sense.verb == "effect"
        )
    ahead = [each.text for each in words[index : index + 6]]
    copied = "cc" in ahead[2:] and word.text == "with" and "and" not in ahead
    if copied or (word.text in ("cc", "copying") and previous.text not in ("in", "on")):
        return has_verb and before[0].role != "negation"
    if word.sense.verb not in ("work", "effect") or before[0].role == "negation":
        return False
    if word.chinese:
        noun = (
            word.sense.nounlike or previous.text in ("的", "一封") or (after and after.text == "的")
        )
        noun = noun or any(each.sense.action == word.sense.action for each in before[-3:])
        return has_verb and not noun and word.sense.verb == "effect" and not previous.sense.verb
    takes_object = after is not None and after.role in DETERMINERS
    if before[0].role == "condition" and len(before) > 2 and not word.sense.inflected:
        return takes_object and previous.role != "person"  # "if it fell restart the job"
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
