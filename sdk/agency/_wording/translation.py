"""Errors, questions and advice in the reader's language.

The journal keeps them in English, since two people may read one run in two languages. An interface
translates them as it shows them, a sentence at a time, from each package's `messages.zh.toml`:

    [sentences]
    'Task "{0}" failed: {1}' = '任务“{0}”失败：{1:message}'

A slot is the user's text and stays as it is, unless it is marked as a `message` of more sentences,
as a `part` or a `list` of them, which the table `parts` translates, or as `words` of the table
`words`. `composed` has sentences that the code puts together from pieces, and `options` has
answers, as `KEY=OPTION`. A sentence with no entry stays in English.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

LANGUAGES = ("en", "zh")

_SLOT = re.compile(r"\{(\d)(?::(message|part|list|words))?\}")
_QUOTED = re.compile(r'"[^"\n]*"')
_BREAK = re.compile(r"\([^()\n]*\)|(?P<gap>(?<=[.?。？]) +|(?<=…) (?=[A-Z])|\s*\n[\s-]*)")
_JOINER = re.compile(r", or |, and |, | or | and ")
_HAN, _LATIN_WORD = re.compile(r"[\u4e00-\u9fff]"), re.compile(r"[A-Za-z]+")
_MOST_DEPTH = 8
_MOST_CHARS = 10_000


@dataclass(frozen=True)
class _Entry:
    literals: list[str]
    wording: str

    @property
    def wraps(self) -> bool:
        return bool(self.literals[0]) and ":message}" in self.wording

    def slots(self, text: str, masked: str) -> list[str] | None:
        """What stands between the literals. It never backtracks, so it takes linear time."""
        if len(self.literals) == 1:
            return [] if masked == self.literals[0] else None
        first, *middle, last = self.literals
        at, end = len(first), len(text) - len(last)
        if at > end or not (masked.startswith(first) and masked.endswith(last)):
            return None
        found = []
        for literal in middle:
            if (start := masked.find(literal, at, end)) < 0:
                return None
            found.append(text[at:start])
            at = start + len(literal)
        return [*found, text[at:end]]


def language_of(goal: str) -> str:
    """A Chinese name does not make an English goal Chinese."""
    return "zh" if len(_HAN.findall(goal)) > len(_LATIN_WORD.findall(goal)) else "en"


def translated(message: str, language: str) -> str:
    """What is past `_MOST_CHARS` is a dump, and stays as it is."""
    if language == "en":
        return message
    return _message(message[:_MOST_CHARS], language, 0) + message[_MOST_CHARS:]


def translated_part(part: str, language: str) -> str:
    """A label or a single word of Agency's own, such as a state."""
    tables = ("parts", "words") if language != "en" else ()
    return next(filter(None, (_lookup(part, table, language, 0) for table in tables)), part)


def option_label(key: str, option: str, language: str) -> str:
    """What to call one answer to the question `key`. One that comes from the data is unchanged."""
    known = language != "en" and _lookup(f"{key}={option}", "options", language, 0)
    return known or option


def sentences(message: str) -> Iterator[tuple[str, str]]:
    """Each sentence, and the space after it. None ends inside quotes or brackets."""
    at = 0
    for found in _BREAK.finditer(_masked(message)):
        if found["gap"]:
            yield message[at : found.start()], found["gap"]
            at = found.end()
    yield message[at:], ""


def _message(message: str, language: str, depth: int) -> str:
    said = ""
    for sentence, gap in sentences(message):
        said += _lookup(sentence, "sentences", language, depth) or sentence
        said += gap.lstrip(" ") if said.endswith(("。", "？")) else gap
    return said


def _lookup(text: str, table: str, language: str, depth: int) -> str | None:
    masked = _masked(text)
    for entry in _entries(language)[table] if depth < _MOST_DEPTH else ():
        if (slots := entry.slots(text, masked)) is not None:
            return _filled(entry.wording, slots, language, depth + 1)
    return None


def _filled(wording: str, slots: list[str], language: str, depth: int) -> str:
    def fill(slot: re.Match[str]) -> str:
        text = slots[int(slot[1])]
        match slot[2]:
            case "message":
                return _message(text, language, depth)
            case "part":
                return _lookup(text, "parts", language, depth) or text
            case "list" | "words":
                return _list(text, "parts" if slot[2] == "list" else "words", language, depth)
        return text

    return _SLOT.sub(fill, wording)


def _list(text: str, table: str, language: str, depth: int) -> str:
    def one(piece: str, table: str) -> str:
        return _lookup(piece, table, language, depth) or piece

    said, at = "", 0
    for joiner in _JOINER.finditer(_masked(text)):
        said += one(text[at : joiner.start()], table) + one(joiner[0], "words")
        at = joiner.end()
    return said + one(text[at:], table)


def _masked(text: str) -> str:
    """Of the same length, with quoted text blanked out so that no entry matches in it."""
    return _QUOTED.sub(lambda quoted: f'"{"_" * (len(quoted[0]) - 2)}"', text)


def catalogues(language: str) -> list[Path]:
    """Those of the SDK, the command, the services, the kit and each installed team."""
    from importlib.metadata import entry_points
    from importlib.util import find_spec

    ours = [*entry_points(group="console_scripts", name="agency")]
    ours += [*entry_points(group="agency.mesh"), *entry_points(group="agency.figures")]
    ours += entry_points(group="agency.agents")
    packages = sorted({"agency", *(point.module.partition(".")[0] for point in ours)})
    specs = filter(None, map(find_spec, packages))
    folders = (folder for spec in specs for folder in spec.submodule_search_locations or ())
    paths = (Path(folder) / f"messages.{language}.toml" for folder in folders)
    return [path for path in paths if path.is_file()]


@cache
def _entries(language: str) -> dict[str, list[_Entry]]:
    """By table. One that wraps a message comes first, and then the one with the most words."""
    import tomllib

    tables: dict[str, list[_Entry]] = {"sentences": [], "parts": [], "words": [], "options": []}
    for path in catalogues(language):
        for name, rows in tomllib.loads(path.read_text(encoding="utf-8")).items():
            table = tables["sentences" if name == "composed" else name]
            for english, wording in rows.items():
                masked = _QUOTED.sub(lambda q: q[0] if "{" in q[0] else _masked(q[0]), english)
                table.append(_Entry(re.split(r"\{\d\}", masked), wording))
    for table in tables.values():
        table.sort(key=lambda entry: (not entry.wraps, -len("".join(entry.literals))))
    return tables
