"""A clause, and what it asks for."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import dropwhile, pairwise, takewhile
from typing import Literal

from agency_services.planner.language.words import Word, channels, listed, stem

Mood = Literal["ask", "make", "work", "effect", "aside", "condition", "negated"]

DETERMINERS = ("article", "indefinite", "pronoun", "person")
_CONTENT = ("word", "deed", "medium", "beyond", "answer", "measure", "thing", "data")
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
_POINTERS = ("these", "attached", "attachment", "uploaded", "这些", "这批", "这份", "附件")
_SOURCES = ("from", "从", "根据", "来自")
_NEVER_GIVEN = ("internet", "transl")
_REPORTING = ("think", "thinks", "says", "shows", "showed", "looks", "来看")
_SMALL = ("stop", "preposition", "auxiliary", *DETERMINERS)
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
    joint: str = ""
    """The word that joins it to the clause before; empty after a pause."""
    opening: bool = False
    """It is the text's first."""
    tail: list[Word] = field(default_factory=list)
    """The words that continue it, as "and Bo" does "send it to Al"."""

    @property
    def is_deed(self) -> bool:
        return self.mood in ("work", "effect")

    @property
    def is_question(self) -> bool:
        why = any(
            (word.term == "why" and not word.sense.inflected) or word.text in ("if", "多少")
            for word in self.words
        )
        return why or self.has("question") or self.words[0].role == "auxiliary"

    @property
    def is_request(self) -> bool:
        """False for a remark, and for a bare phrase that might be one."""
        command = self.verb_at >= 0 and self.words[self.verb_at].text not in _REPORTING
        return self.mood != "aside" and (command or self.is_deed or self.is_question)

    @property
    def is_bare(self) -> bool:
        """As "and why" and "figures attached" are, which lean on another clause for a subject."""
        if self.points and not self.is_request:
            return not self.terms
        return not self.has("word", "thing", "data", "time", "measure") and len(self.terms) < 2

    @property
    def has_receiver(self) -> bool:
        """Whether it hands something to a #channel, a @name, or someone other than the user."""
        if self.is_question and self.verb_at < 0:
            return False
        if any(word.role == "value" and word.text[0] in "#@" for word in self.words):
            verb = self.words[self.verb_at].text if self.verb_at >= 0 else ""
            return verb in listed("uses.handing") or not (self.opening or self.is_question)
        if self.verb_at < 0 or self.words[self.verb_at].text not in listed("uses.handing"):
            return False
        after = [w for w in self.words[self.verb_at + 1 :] if w.role != "article"][:1]
        return any(word.text in listed("uses.receivers") for word in after)

    @property
    def points(self) -> bool:
        """Whether it points at what was given: "these notes", "the attached", "这三份"."""
        return any(word.text in _POINTERS for word in self.words) or any(
            first.text == "这" and (second.role == "value" or second.text in ("几", "份"))
            for first, second in pairwise(self.words)
        )

    @property
    def _ends_with_verb(self) -> bool:
        return all(word.role == "stop" for word in self.words[self.verb_at + 1 :])

    @property
    def has_grouping(self) -> bool:
        return any(word.text in _GROUPINGS for word in self.words)

    def command(self, verb_at: int) -> None:
        """Reads it anew, as the effect that this word names."""
        self.mood, self.verb_at, self.action = "effect", verb_at, self.words[verb_at].sense.action
        self.conjunct = False
        for derived in ("terms", "wording", "object", "matter", "demands"):
            vars(self).pop(derived, None)

    def quote(self, text: str) -> str:
        return text[self.words[0].start : self.words[-1].end]

    @cached_property
    def terms(self) -> dict[str, float]:
        """What it is matched by, with weights."""
        nouns = [w for i, w in enumerate(self.words) if i != self.verb_at or w.role != "word"]
        terms = {word.term: word.weight for word in nouns if word.term}
        return terms | ({self.action: 1.0} if self.action not in ("", "make") else {})

    @cached_property
    def wording(self) -> dict[str, float]:
        """Its terms, and the everyday words that may be all there is to a name: "sort rows"."""
        plain = ("thing", "data", "manner", "time")
        found = {f"={stem(word.text)}": 0.0 for word in self.words if word.role in plain}
        if 1 not in self.terms.values():
            found = dict.fromkeys(found, 1.0)
        if self.verb_at >= 0 and self.mood in ("ask", "aside", "make"):
            verb = self.words[self.verb_at]
            found[f"={stem(verb.text)}"] = 1.0 if verb.sense.verb == "shape" else 0.3
        return found | self.terms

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
        if fronted < self.verb_at and (self.mood != "make" or self._ends_with_verb):
            return [word for word in words[fronted + 1 : self.verb_at] if word.role in _CONTENT]
        found: list[Word] = []
        qualified_until = max((word.start for word in words if word.text == "的"), default=0)
        turned = (at for at, w in enumerate(words) if w.text == "into" and self.mood == "make")
        start = max(self.verb_at, next(turned, -1)) + 1
        for at, word in enumerate(words[start:], start):
            if word.chinese:
                # What qualifies a Chinese noun stands before it.
                if self.mood == "make" and word.start < qualified_until:
                    continue
                if word.text in ("给", "供") or (word.text in ("到", "成") and self.is_deed):
                    break
            elif word.role in ("question", "relative") or (found and word.text.endswith("ing")):
                break
            elif word.text == "by" and words[at - 1].text in (
                w.text for w in words[at + 1 : at + 2]
            ):
                found = []  # "a line by line comparison"
            elif word.role == "preposition":
                leads_on = self.mood == "ask" or (
                    self.mood == "make" and word.text in _DESTINATIONS
                )
                if found or not leads_on:
                    break
            elif found and word.role == "indefinite" and self.mood == "effect":
                found = []  # what came first was the receiver: "send each member a card"
            elif found and word.role in DETERMINERS:
                break
            if word.role in _CONTENT:
                found.append(word)
        return found

    @cached_property
    def matter(self) -> list[Word]:
        """Its words, without those that say where or when an effect is to land."""
        if self.mood != "effect":
            return self.words
        if any(word.chinese for word in self.words):
            by_address = self.words[self.verb_at].sense.verb != "effect" and not self.object
            return [w for w in self.words if w.role in _CONTENT] if by_address else self.object
        after = self.words[self.verb_at + 1 :]
        if told := list(dropwhile(lambda word: word.text != "whether", after)):
            return told
        if not any(word.role in _CONTENT for word in self.object):
            return []
        return list(takewhile(lambda word: word.text not in ("to", "with", "by", "before"), after))

    @cached_property
    def outside(self) -> list[str]:
        """Its terms for what only a document could hold. Without one they are `demands`."""
        return [word.term for word in self.words if word.role == "beyond"]

    @cached_property
    def demands(self) -> list[str]:
        """Terms that must be some planned agent's own, whatever the rest of the clause says."""
        found = []
        for index, word in enumerate(self.words):
            to_do = word.role == "beyond" and (index == self.verb_at or word.term in _NEVER_GIVEN)
            to_do &= word.text != "the_web" or self.mood != "aside"
            if to_do or (word.role == "medium" and self._asks_for_medium(index)):
                found.append(word.term)
            elif word.role == "deed" and index > max(self.verb_at, 0):
                before = self.words[index - 1]
                led = before.text in ("with", "including", "via", "by") or word.text == "cc"
                if led or before.role == "indefinite":
                    found.append(word.term)
        return found

    def _asks_for_medium(self, index: int) -> bool:
        """True for "as a PDF", and false for "this Excel file" or "video games"."""
        before, after = self.words[max(0, index - 2) : index], self.words[index + 1 : index + 2]
        if self.words[index].term == "recur":
            return self.mood == "effect" or (self.mood == "make" and not self.opening)
        qualifies = any(w.role in ("data", "word") for w in after)
        source = self.points or any(w.text in _SOURCES for w in before)
        source |= qualifies and any(word.role == "article" for word in before)
        if not self.opening and not source and self.words[index].term in channels():
            return True
        if after and (after[0].role == "word" or after[0].text in ("里", "中", "里面", "的")):
            new = self.mood == "make" and any(word.role == "indefinite" for word in before[-1:])
            return (new or self.mood == "effect") and after[0].role == "word"
        if before and before[-1].role == "article" and self.mood != "effect":
            moved = self.mood != "ask" or (not self.opening and self.words[0].text == "get")
            return moved and before[0].text in ("to", "into", "onto", "on")
        led_to = any(w.text in ("as", "into", "via", "in", "成", "用") for w in before)
        wanted = self.mood in ("make", "work", "effect") or self.has("indefinite")
        return led_to or (wanted and not any(w.text in _SOURCES for w in before))


def gist(clauses: Sequence[Clause]) -> set[str]:
    """What they say, whatever the order and the small words. "=" marks a word with no term."""
    words = [word for clause in clauses for word in clause.words]
    said = (w for w in words if w.sense.verb or w.role not in _SMALL)
    plain = ("thing", "data", "manner", "question", "stop")
    deeds = {clause.action for clause in clauses if clause.is_deed}
    return deeds | {w.term or "=" * (w.role in plain) + stem(w.text) for w in said}
