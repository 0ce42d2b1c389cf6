"""Finds the verb of a segment, as its place among the words, or -1."""

from agency_services.planner.language.clauses import DETERMINERS, Clause
from agency_services.planner.language.segments import Segment
from agency_services.planner.language.words import Word, commands

_HASTE = (
    "直接",
    "马上",
    "立刻",
    "立即",
    "批量",
    "都",
    "全部",
    "就",
    "逐条",
    "逐一",
    "尽快",
    "自动",
)
_PARTICLES = ("back", "down", "up", "out", "off")


def english_verb(segment: Segment, host: Clause | None) -> int:
    words = segment.words
    for index, word in enumerate(words):
        after = words[index + 1 : index + 3]
        if word.sense.verb and not (word.role == "auxiliary" and _is_inverted(after)):
            if index and _tells(words[index - 1], word):
                break
            if _reads_as_verb(word, after, segment, host):
                return index
            break
        governs = after and (after[0].role in DETERMINERS[1:] or after[0].text in ("each", "all"))
        if word.role in ("thing", "data", "medium") and governs:
            return index
        if host and not index and word.text == "drop" and after and after[0].role in DETERMINERS:
            return index
        if word.role == "word":
            timed = len(after) > 1 and after[1].role == "time"
            acts_on = bool(after) and after[0].role in DETERMINERS and not timed
            acts_on |= (
                len(after) > 1 and after[0].text in _PARTICLES and after[1].role in DETERMINERS
            )
            commanded = segment.sequel and not word.text.endswith("s")
            commanded |= bool(after) and (
                word.text in commands() or (after[0].text in _PARTICLES[2:] and len(after) > 1)
            )
            told = index and _tells(words[index - 1], word) and not segment.sequel
            return index if (acts_on or commanded) and not (told or word.text[-2:] == "ed") else -1
        if word.role not in ("stop", "manner", "person", "value", "negation", "time"):
            break
    return -1


def _tells(subject: Word, verb: Word) -> bool:
    """As in "we raised prices" and "I run a shop", which ask for nothing."""
    past = verb.sense.inflected and verb.text.endswith(("ed", "wrote", "bought", "paid"))
    wish = verb.text.startswith(("want", "need", "d_", "would_", "wonder"))
    ongoing = subject.text in ("m", "re", "ve", "each") and verb.sense.inflected
    own = ongoing or subject.text in ("i", "we") or (past and subject.role in ("person", "manner"))
    return own and not wish


def _is_inverted(after: list[Word]) -> bool:
    """True for "do we…?", and false for "do a review"."""
    return bool(after) and after[0].role != "indefinite"


def _reads_as_verb(word: Word, after: list[Word], segment: Segment, host: Clause | None) -> bool:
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
        after[0].text in ("more", "some", "all", "every", "new", "two", "three", "five", "ten")
        or (after[0].role == "value")
        or (after[0].role not in ("preposition", "measure", "thing", "data") and not in_list)
    )


def chinese_verb(segment: Segment, host: Clause | None) -> int:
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
            if after and after.sense.verb == "effect" and word.role == "answer" and fronted:
                continue
            if index and after and words[index - 1].text in ("个", "的" * asking):
                continue
            # In "会议室预订业务的收入", the verb is part of a name.
            inside = (
                index and words[index - 1].role == "word" and not (fronted or segment.requested)
            )
            if inside and host is None and any(each.text == "的" for each in words[index:]):
                continue
            if word.text in ("要", "想要", "需要", "邮件") or (
                word.role == "answer" and index and not after
            ):
                weak = index if weak < 0 and not asking else weak
            elif not noun and not (asking and word.sense.verb in ("make", "effect") and index):
                return index
        elif word.role == "word" and after and after.role == "indefinite" and not asking:
            before_deed = any(each.role == "deed" for each in words[index + 2 : index + 3])
            if not before_deed:
                return index
    asking &= not segment.requested
    return weak if weak >= 0 or asking or segment.joint == "和" else _everyday_verb(words)


def _everyday_verb(words: list[Word]) -> int:
    """One of the lexicon's `commands`, where no subject stands right before it."""
    for index, word in enumerate(words):
        free = not index or words[index - 1].text in (*_HASTE, "个")
        noun = any(each.text in ("的", "是", "了") for each in words[index + 1 :])
        if free and not noun and word.role == "word" and {word.text, word.text[0]} & commands():
            return index
    return -1
