"""Lines up a delivered file with the one that the data gives, and names each difference."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Literal

from agency import payloads
from agency.periods import MONTHS
from agency_kit.facts.claims import Claims
from agency_kit.reports.documents import Document
from agency_kit.reports.markdown import markdown

ProblemKind = Literal[
    "wrong figure",
    "flipped direction",
    "wrong period",
    "wrong unit",
    "invented number",
    "changed claim",
    "missing claim",
    "unverifiable claim",
    "wrong reading",
    "changed wording",
]

# Noncharacters, which `Claims` never lets through from the data.
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS)
_PERIOD = (
    rf"\d{{4}}-(?:W\d\d|Q\d|\d\d(?:-\d\d)?)\b|\d+年|\d+(?:至\d+)?[月日]|第?[一二三四\d]+(?:季度|周)|\b[QH]\d\b"
    rf"|\b[Ww]eek \d+|\b(?:\d\d?(?:–\d\d?)? )?(?:{_MONTH})\b"
    r"|(?<![\d,.$])\b(?:19|20)\d\d\b(?![,.]\d)"
    r"|\b(?:[Mm]onth|[Yy]ear|[Ww]eek|[Qq]uarter)(?:ly|s)?\b|\b(?:MoM|YoY|QoQ|WoW)\b|[同环]比"
)
_DIRECTION = (
    r"[+−]|(?<!\w)-(?=\S?\d)|(?i:\b(?:up|down|level|r[io]ses?|f[ae]lls?|grew|growth|gains?|drop\w*"
    r"|[id][ne]creas\w+|declin\w+|high(?:er)?|low(?:er)?|above|below)\b)"
    r"|增长|增加|上升|上涨|下降|下滑|下跌|减少|持平|[增降]幅|[高低]"
)
_UNIT = (
    r"[$€£¥₹%‰]|(?<=\d)(?:[KkMmBT]|bn|pp)\b|[万亿]|[美欧日港]?元|英镑|个百分点|\b(?:USD|EUR|GBP|CNY|JPY|BRL)\b"
    r"|\b(?:thousand|million|billion|percent|points?|dollars|euros|pounds|units|bottles|rows?|kg)\b"
)
_NUMBER = (
    r"\d+(?:[.,]\d+)*|(?i:\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundreds?|dozens?|half|halved|third|twice"
    r"|(?:doubl|tripl)\w+)\b)|百分之.|[一二两三四五六七八九十百千]+[成倍家半笔]|翻[倍番]"
)
_TOKEN = re.compile(
    f"(?P<period>{_PERIOD})|(?P<direction>{_DIRECTION})|(?P<unit>{_UNIT})|(?P<number>{_NUMBER})"
    r"|(?P<turn>(?i:\b(?:not?|never|none|unusual(?:ly)?|true|false|included|left|\w*complete)\b)|[不未没无]|异常)"
    r"|(?P<word>[A-Za-z]+|\S)"
)
_MARKUP = set("*_|:#\\-")
_LONGEST_LINE = 3000
_MOST_PER_FILE = 200


@dataclass(frozen=True)
class Problem:
    kind: ProblemKind
    file: str
    line: int = 0
    found: str = ""
    expected: str = ""
    detail: str = ""

    @property
    def harmless(self) -> bool:
        return self.kind == "changed wording"

    def __str__(self) -> str:
        place = self.file + (f", line {self.line}" if self.line else "")
        said = [f'it says "{self.found}"'] * bool(self.found)
        said += [f'the data gives "{self.expected}"'] * bool(self.expected)
        parts = [f"{place}: {self.kind}", ", but ".join(said)]
        return ": ".join(filter(None, parts)) + (f". In: {self.detail}" if self.detail else ".")


@dataclass(frozen=True)
class _Token:
    text: str
    kind: str
    start: int
    end: int
    claim: tuple[int, int] | None


def compare_markdown(document: Document, claims: Claims, delivered: str) -> list[Problem]:
    """Words that are no part of a claim may be edited; those come back as `harmless`."""
    marked = markdown(document, claims, lambda text: _OPEN + text + _CLOSE)
    return _compare("report.md", marked, delivered, strict=False)


def compare_file(name: str, expected: str, delivered: str) -> list[Problem]:
    return _compare(name, expected, delivered, strict=True)


def _plain(marked: str) -> str:
    return marked.replace(_OPEN, "").replace(_CLOSE, "")


def _compare(name: str, marked: str, delivered: str, *, strict: bool) -> list[Problem]:
    if _plain(marked) == delivered:
        return []
    wanted = [line.strip() for line in marked.splitlines() if line.strip()]
    given = [
        (n, line.strip())
        for n, line in enumerate(_plain(delivered).splitlines(), 1)
        if line.strip()
    ]
    lines = SequenceMatcher(None, list(map(_plain, wanted)), [line for _, line in given], False)
    problems: list[Problem] = []
    for tag, a, b, c, d in lines.get_opcodes():
        number = given[min(c, len(given) - 1)][0] if given else 0
        for old, new in _pair(wanted[a:b], given[c:d]) if tag != "equal" else ():
            number, line = new or (number, "")
            problems += _differences(name, number, old or "", line, strict)
            if len(problems) >= _MOST_PER_FILE:
                return problems
    return list(dict.fromkeys(problems))


def _pair(
    old: Sequence[str], new: Sequence[tuple[int, str]]
) -> Iterator[tuple[str | None, tuple[int, str] | None]]:
    """Each expected line with the delivered line most like it, in order."""
    if len(old) == len(new) or len(old) * len(new) > 2500:
        yield from zip_longest(old, new)
        return
    rest = list(new)
    for line in old:
        words = set(_words(_plain(line)))
        alike = [len(words & (w := set(_words(text)))) / len(words | w) for _, text in rest]
        if max(alike, default=0) < 0.4:
            yield line, None
            continue
        best = alike.index(max(alike))
        yield from ((None, added) for added in rest[:best])
        yield line, rest[best]
        rest = rest[best + 1 :]
    yield from ((None, added) for added in rest)


def _words(line: str) -> list[str]:
    return [found[0] for found in _TOKEN.finditer(line[:_LONGEST_LINE])]


def _tokens(marked: str) -> list[_Token]:
    claims = [
        (found.start() - 2 * index, found.end() - 2 * index - 2)
        for index, found in enumerate(re.finditer(f"{_OPEN}.*?{_CLOSE}", marked))
    ]
    return [
        _Token(
            found[0],
            found.lastgroup or "word",
            *found.span(),
            next((c for c in claims if c[0] < found.end() and found.start() < c[1]), None),
        )
        for found in _TOKEN.finditer(_plain(marked))
        if found.lastgroup != "word" or found[0] not in _MARKUP
    ]


def _differences(name: str, number: int, marked: str, line: str, strict: bool) -> Iterator[Problem]:
    expected = _plain(marked)
    if len(line) > len(expected) + _LONGEST_LINE:
        yield Problem("unverifiable claim", name, number, detail=payloads.excerpt(line))
        return
    old, new = _tokens(marked), _tokens(line)
    edits = SequenceMatcher(None, [t.text for t in old], [t.text for t in new], len(old) > 400)
    changed = [edit for edit in edits.get_opcodes() if edit[0] != "equal"]
    if strict and not changed:
        yield Problem(
            "changed claim", name, number, payloads.excerpt(line), payloads.excerpt(expected)
        )
    for _, a, b, c, d in changed:
        inside = 0 < a < len(old) and old[a].claim is not None and old[a - 1].claim == old[a].claim
        in_claim = strict or inside or any(token.claim for token in old[a:b])
        beside_figure = a > 0 and old[a - 1].kind == "number" and old[a - 1].claim is not None
        kinds = _kinds(old[a:b], new[c:d], in_claim, beside_figure)
        if not line and kinds != ["changed wording"]:
            kinds = ["missing claim"]
        around = line[max(0, new[min(c, len(new) - 1)].start - 80) :][:200] if new else ""
        for kind in kinds:
            found, wanted = _phrase(line, new, c, d), _phrase(expected, old, a, b)
            if kind in ("invented number", "unverifiable claim") and a == b:
                wanted = ""
            yield Problem(kind, name, number, found, wanted, around)


def _kinds(
    old: list[_Token], new: list[_Token], in_claim: bool, beside_figure: bool
) -> list[ProblemKind]:
    def of(kind: str, tokens: list[_Token]) -> list[str]:
        return [token.text for token in tokens if token.kind == kind]

    def differ(kind: str) -> bool:
        return of(kind, old) != of(kind, new)

    if len(of("number", new)) > len(of("number", old)):
        return ["invented number"]
    if not old and len(new) > 2:
        if any(map(str.isdigit, "".join(of("period", new)))):
            return ["invented number"]
        return ["unverifiable claim" if differ("direction") or in_claim else "changed wording"]
    if not new and of("number", old):
        return ["missing claim"]
    named: dict[str, ProblemKind] = {
        "number": "wrong figure",
        "direction": "flipped direction",
        "period": "wrong period",
        "unit": "wrong unit",
    }
    if kinds := [problem for kind, problem in named.items() if differ(kind)]:
        return kinds
    if beside_figure and new and new[0].text.isalpha() and not (old and old[0].claim is None):
        return ["wrong unit"]
    return ["changed claim" if in_claim or differ("turn") else "changed wording"]


def _phrase(line: str, tokens: list[_Token], first: int, end: int) -> str:
    """The edited tokens, with the rest of the figure or period that they are a part of."""

    def joined(left: _Token, right: _Token) -> bool:
        kinds = {left.kind, right.kind}
        gap = right.start - left.end
        return (kinds <= {"number", "unit", "direction"} and gap <= ("direction" in kinds)) or (
            kinds == {"period"} and gap <= 1
        )

    if first == end:
        near = [i for i in (first - 1, first) if 0 <= i < len(tokens)]
        figures = [i for i in near if tokens[i].kind in ("number", "unit")]
        if not figures:
            return ""
        first, end = figures[0], figures[0] + 1
    while first > 0 and joined(tokens[first - 1], tokens[first]):
        first -= 1
    while end < len(tokens) and joined(tokens[end - 1], tokens[end]):
        end += 1
    return payloads.excerpt(line[tokens[first].start : tokens[end - 1].end], 160)
