"""Text to words, each with what the lexicon says of it."""

import re
import tomllib
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from importlib.resources import files
from string import ascii_lowercase
from typing import Any, NamedTuple

from agency.periods._time_words import fold

HAN = "\u3400-\u9fff"
_PIECE = re.compile(
    r"(?P<slot>\{\w+\})"
    r"|(?P<value>\"[^\"]{1,500}\"|“[^”]{1,500}”|「[^」]{1,500}」|`[^`]{1,500}`"
    r"|(?<![a-z0-9])[#@][a-z][a-z0-9_-]{0,64}"
    r"|(?<![a-z0-9])(?:[a-z]{2,12}://|[~.]?/)[!-+\--~]*[a-z0-9/]"
    r"|[a-z0-9][a-z0-9_+/-]{0,64}(?:[.@][a-z0-9][a-z0-9_+/-]{0,64})+|\d+(?:,\d{3})*(?:st|nd|rd|th)?)"
    rf"|(?P<han>[{HAN}]+)|(?P<latin>[^\W_{HAN}]+)|(?P<mark>[,.;:?!。、&+—])"
)
_NUMERALS = re.compile("第?[零〇一二两三四五六七八九十]+")
_SUFFIX = re.compile(r"(?<=...)(?:ations?|ated?|ates|ating|ings?|ed|(?<![su])s)$")
_ADVERB = re.compile(r"...(?:al|e|t|ful|ous|ing|ed|r|ck|ab|gh)ly$")
_FIRST_PERSON = re.compile(r"\b(?:me|my|myself)\b|我")
_IRREGULAR = {"sold": "sell", "bought": "buy", "paid": "pay", "spent": "spend", "wrote": "write"}
_PARTED = re.compile("(?:it|them|those|these|that|this) (?:down|out|up|away)")
_LONGEST = 6
_MOST_SLIPS = 12
# One character is a verb only at the start of a phrase or before one of these.
_AFTER_VERB = "一个份张封条篇首下给到成我出了好进"

_WEIGHTS = {"word": 1.0, "medium": 1.0, "beyond": 1.0, "deed": 1.0, "answer": 0.5, "measure": 0.5}


@dataclass(frozen=True)
class Sense:
    """`role` is a heading of the lexicon, or: `word` for a noun that it gives no sense, `deed` for
    a verb of work or effect, `value` for a number, address or quotation, and `slot` for `{name}`.
    """

    role: str
    term: str = ""
    verb: str = ""
    action: str = ""
    nounlike: bool = False
    inflected: bool = False


class Word(NamedTuple):
    text: str
    start: int
    end: int
    sense: Sense

    @property
    def role(self) -> str:
        return self.sense.role

    @property
    def term(self) -> str:
        """What goals and specs are matched by. Empty for a word that tells agents not apart."""
        return self.sense.term

    @property
    def weight(self) -> float:
        return _WEIGHTS.get(self.sense.role, 0)

    @property
    def chinese(self) -> bool:
        return "\u3400" <= self.text[0] <= "\u9fff"


def stem(word: str) -> str:
    word = _IRREGULAR.get(word, word)
    if len(word) > 4 and word.endswith(("ies", "ied")):
        word = word[:-3] + "y"
    word = _SUFFIX.sub("", word)
    doubled = len(word) > 3 and word[-1] == word[-2]
    return word[:-1] if doubled or (len(word) > 2 and word[-1] == "e") else word


@cache
def _tables() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("lexicon.toml").read_text("utf-8"))


@cache
def channels() -> set[str]:
    """The media that are places to put something, rather than forms to give it."""
    return {stem(group.split()[0]) for group in _tables()["notions"]["channel"]}


@cache
def commands() -> set[str]:
    """Words that are verbs where a clause opens with them."""
    return set(_tables()["commands"].split())


@cache
def listed(name: str) -> frozenset[str]:
    """The words under one of the lexicon's keys, given as "table.key"."""
    table, key = name.split(".")
    return frozenset(_tables()[table][key].split())


@cache
def _lexicon() -> tuple[dict[str, Sense], dict[str, Sense], set[str]]:
    """Senses by spelling and by stem, and the beginnings of phrases."""
    tables = _tables()
    senses: dict[str, Sense] = {}
    for role, listed in (tables["grammar"] | tables["plain"]).items():
        senses |= {word: Sense(role, word * (role == "word")) for word in listed.split()}
    for role, groups in tables["notions"].items():
        for group in map(str.split, groups):
            senses |= dict.fromkeys(group, Sense(role.replace("channel", "medium"), stem(group[0])))
    for verb, groups in tables["verbs"].items():
        for group in map(str.split, groups):
            deed = verb in ("work", "effect")
            action = stem(group[0].rstrip("?")) if deed else verb
            for entry in group:
                word, nounlike = entry.rstrip("?"), entry.endswith("?")
                if nounlike:
                    alone = Sense("word", stem(word))
                else:
                    alone = Sense("deed", action) if deed else Sense("stop")
                known = senses.get(word, alone)
                senses[word] = replace(known, verb=verb, action=action, nounlike=nounlike)
    stems = {
        stem(word): replace(sense, inflected=True)
        for word, sense in reversed(senses.items())
        if sense.role not in tables["grammar"] or sense.verb
    }
    parts = [word.split("_") for word in senses]
    return senses, stems, {"_".join(p[:n]) for p in parts for n in range(1, len(p))}


@lru_cache(maxsize=50_000)
def _sense(word: str) -> Sense:
    senses, stems, _ = _lexicon()
    if sense := senses.get(word) or stems.get(stem(word)):
        return sense
    return Sense("stop") if _ADVERB.search(word) else Sense("word", stem(word))


def read_words(text: str) -> list[Word]:
    folded = fold(text.replace("\n", ";"))
    pieces = list(_PIECE.finditer(folded))
    senses, _, beginnings = _lexicon()
    words: list[Word] = []
    index = 0
    while index < len(pieces):
        piece, last = pieces[index], index
        if piece.lastgroup == "han":
            words += _read_chinese(piece[0], piece.start())
        elif piece.lastgroup in ("slot", "value"):
            words.append(Word(piece[0], *piece.span(), Sense(piece.lastgroup)))
        else:
            spelling = phrase = piece[0]
            for ahead in range(index + 1, min(index + _LONGEST, len(pieces))):
                if phrase not in beginnings:
                    break
                if (phrase := f"{phrase}_{pieces[ahead][0]}") in senses:
                    spelling, last = phrase, ahead
            if last == index and spelling in beginnings:
                parted = [each[0] for each in pieces[index : index + 3]]  # "boil it down"
                phrase = "_".join(parted[::2])
                if _PARTED.fullmatch(" ".join(parted[1:])) and phrase in senses:
                    spelling, last = phrase, index + 2
            words.append(Word(spelling, piece.start(), pieces[last].end(), _sense(spelling)))
        index = last + 1
    return words


def respelled(words: list[Word], known: Container[str]) -> list[Word]:
    """Two letters swapped, one left out or doubled, or a wrong vowel.

    No slip is ever read as an effect.
    """
    senses = _lexicon()[0]

    def meant(text: str) -> Iterator[Sense]:
        for at in range(1, len(text)):
            start, end = text[:at], text[at:]
            spellings = [
                start + end[1:2] + end[0] + end[2:],
                *(start + c + end for c in ascii_lowercase),
            ]
            spellings += [start + c + end[1:] for c in "aeiou" if len(text) > 7]
            for spelling in spellings + [start + end[1:]] * (end[0] == start[-1]):
                if sense := senses.get(spelling):
                    yield sense
                elif stem(spelling) in known:
                    yield Sense("word", stem(spelling))

    def is_safe(sense: Sense) -> bool:
        telling = sense.term or sense.role == "time" or sense.verb == "ask"
        return sense.verb != "effect" and bool(telling)

    odd = [
        w.text
        for w in words
        if w.role == "word"
        and w.term not in known
        and not (w.text in senses or w.text in commands())
    ]
    mended = {
        text: next(filter(is_safe, meant(text)), None)
        for text in [text for text in odd if text.isascii() and 5 < len(text) < 20][:_MOST_SLIPS]
    }
    return [word._replace(sense=mended.get(word.text) or word.sense) for word in words]


def _read_chinese(run: str, offset: int) -> Iterator[Word]:
    """The lexicon's words, longest first. What lies between them becomes pairs of characters."""
    index = unknown_from = 0
    while index < len(run):
        text, sense = _chinese_word(run, index, index == unknown_from)
        if sense:
            yield from _pairs(run[unknown_from:index], offset + unknown_from)
            yield Word(text, offset + index, offset + index + len(text), sense)
            unknown_from = index + len(text)
        index += len(text)
    yield from _pairs(run[unknown_from:], offset + unknown_from)


def _chinese_word(run: str, index: int, at_boundary: bool) -> tuple[str, Sense | None]:
    senses = _lexicon()[0]
    for end in range(min(index + _LONGEST, len(run)), index + 1, -1):
        if sense := senses.get(run[index:end]):
            return run[index:end], sense
    if run[index + 1 : index + 2] in ("不", "没") and run[index + 2 : index + 3] == run[index]:
        return run[index : index + 3], Sense("question")  # "大不大" asks whether it is large
    if numeral := _NUMERALS.match(run, index):
        return numeral[0], Sense("value")
    character, following = run[index], run[index + 1 : index + 2]
    if character == "别" and index == 0:
        return character, Sense("negation")
    sense = senses.get(character)
    if sense and sense.verb and not (at_boundary or (following and following in _AFTER_VERB)):
        return character, None
    return character, sense


def _pairs(run: str, offset: int) -> Iterator[Word]:
    for index in range(max(len(run) - 1, bool(run))):
        pair = run[index : index + 2]
        yield Word(pair, offset + index, offset + index + len(pair), Sense("word", pair))


def says(text: str, value: str) -> bool:
    """As whole words, so that neither "me" is found in "summer" nor an address within another."""
    value = fold(value).strip()
    if value == "me":
        return bool(_FIRST_PERSON.search(text))
    pattern = rf"(?<![a-z0-9_@.+-]){re.escape(value)}(?![a-z0-9_@]|[.-][a-z0-9])"
    return bool(value and re.search(pattern, text))


def name_words(name: str) -> list[Word]:
    """The words of an identifier or a file's name."""
    return read_words(re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]", " ", name))
