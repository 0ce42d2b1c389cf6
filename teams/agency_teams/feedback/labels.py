"""The user's module names and labelled examples, as people type them."""

import re
from collections.abc import Iterable
from pathlib import Path

from agency import File, InputError
from agency_kit.facts import find_column
from agency_kit.tables import Ask, RawTable, read_files, unguarded
from agency_teams.feedback.columns import (
    SEPARATOR,
    cells,
    first_lines,
    heading_key,
    is_plain,
    text_column,
)
from agency_teams.feedback.records import OTHER, Example, same_text

MOST_MODULES = 500

_LONGEST_NAME = 120
_CLAUSE = 15
_LIST_MARK = re.compile(r"^([-*•]\s+|\d+[.)]\s+|\d+、)")
_MODULE_HEADING = re.compile(
    r"(module|label|category|categorie|topic|theme|class|intent|tag|area)s?( name)?|name"
    r"|(功能)?模块(名称?)?|分类|类别|标签|主题"
)
_OTHERS = ("other", "others", "其他", "其它")
_SENTIMENTS = {
    **dict.fromkeys(("positive", "pos", "正面", "积极", "好评"), "positive"),
    **dict.fromkeys(("negative", "neg", "负面", "消极", "差评"), "negative"),
    **dict.fromkeys(("neutral", "中性", "中评"), "neutral"),
}


def read_modules(given: File | str, folder: Path, ask: Ask) -> list[str]:
    """One name a line, one line of names, or a table with a column of them."""
    if isinstance(given, str):
        if re.fullmatch(r"\S+\.(txt|csv|xlsx)", given):
            raise InputError(f"{given} looks like a file. Give it with -i modules={given}.")
        lines = given.splitlines()
    elif not (len(lines := first_lines(given, folder)) == 1 or (lines and is_plain(given))):
        raw = read_files([given], folder, ask=ask)
        names = [column.name for column in raw.table.columns]
        headed = [name for name in names if _MODULE_HEADING.fullmatch(heading_key(name))]
        column = (headed or names)[0]
        lines = [column, *cells(raw, column)]
    lines = [line for line in map(str.strip, lines) if line and not line.startswith("# ")]
    if len(lines) == 1:
        lines = SEPARATOR.split(lines[0])
    elif lines and _MODULE_HEADING.fullmatch(heading_key(lines[0])):
        del lines[0]
    modules = distinct_modules(_LIST_MARK.sub("", line.strip()) for line in lines)
    if not modules:
        raise InputError("The module list has no names. Write one name a line, or leave it out.")
    return modules


def distinct_modules(names: Iterable[str]) -> list[str]:
    """The first spelling of each, without `other`, which is always there."""
    spellings: dict[str, str] = {}
    for name in map(same_text, names):
        if len(name) > _LONGEST_NAME:
            raise InputError(
                f'The module "{name[:40]}…" is past the limit of {_LONGEST_NAME} characters. '
                "Give short names."
            )
        if name and _module_key(name) not in _OTHERS:
            spellings.setdefault(_module_key(name), name)
    if len(spellings) > MOST_MODULES:
        raise InputError(
            f"There are {len(spellings):,} modules, and the limit is {MOST_MODULES}. "
            "Check that the file holds module names, and merge some."
        )
    return list(spellings.values())


def read_examples(file: File, folder: Path, ask: Ask) -> list[Example]:
    """A text column with a column of modules or of sentiments, or both as in items.csv."""
    raw = read_files([file], folder, ask=ask)
    text = text_column(raw, None, ask, "text")
    others = {c.name: cells(raw, c.name) for c in raw.table.columns if c.name != text}
    toned = next((name for name, labels in others.items() if _are_sentiments(labels)), None)
    labelled = _module_column(raw, [name for name in others if name != toned], bool(toned), ask)
    blank = [""] * raw.table.rows
    rows = zip(
        cells(raw, text),
        others[labelled] if labelled else blank,
        others[toned] if toned else blank,
        strict=True,
    )
    examples = [
        Example(same_text(unguarded(text)), same_text(unguarded(module)), _sentiment(sentiment))
        for text, module, sentiment in rows
    ]
    if not (examples := [e for e in examples if e.text and (e.module or e.sentiment)]):
        raise InputError(f"{file.name} has no row with both a text and a label. Add some.")
    return examples


def are_corrections(examples: list[Example], modules: list[str], comments: list[str]) -> bool:
    """Whether they mend some labels of an earlier run, and do not show what each module covers."""
    labels = [example.module for example in examples if example.module]
    written = set(map(same_text, comments)) if labels else set()
    if not labels or sum(example.text in written for example in examples) < 0.8 * len(examples):
        return False
    different = set(map(_module_key, labels))
    if modules:
        return len(labels) < 2 * len(modules) or 2 * len(different) < len(modules)
    # A theme that was found is named by a clause of some comment.
    text = "\n".join(written)
    quoted = [label for label in set(labels) if len(label.encode()) >= _CLAUSE and label in text]
    return 2 * len(quoted) >= len(different - set(_OTHERS)) and len(examples) < len(written)


def respelled(examples: list[Example], modules: list[str]) -> list[Example]:
    """With each module spelled as in `modules`."""
    spellings = {_module_key(name): name for name in modules} | dict.fromkeys(_OTHERS, OTHER)
    return [e._replace(module=spellings.get(_module_key(e.module), "")) for e in examples]


def holds_labels(heading: str, some: list[str]) -> bool:
    """Whether a column gives each comment's module or sentiment."""
    return bool(_MODULE_HEADING.fullmatch(heading_key(heading))) or _are_sentiments(some)


def in_words(module: str) -> str:
    """`cardArrival` and `card_arrival` as "card arrival", for the embedding model."""
    return heading_key(module) or module


def _module_key(name: str) -> str:
    return " ".join(re.split(r"[\s_-]+", name.casefold())).strip()


def _sentiment(label: str) -> str:
    return _SENTIMENTS.get(heading_key(label), "")


def _are_sentiments(labels: list[str]) -> bool:
    filled = [label for label in labels if label.strip()]
    return sum(bool(_sentiment(label)) for label in filled) > 0.8 * len(filled)


def _module_column(raw: RawTable, names: list[str], optional: bool, ask: Ask) -> str | None:
    headed = [name for name in names if _MODULE_HEADING.fullmatch(heading_key(name))]
    likely, file = headed or ([] if optional else names), raw.sources[0].name
    if len(likely) > 1:
        answer = ask("label", f"Which column of {file} holds the module?", likely)
        return find_column(answer, names, "answer.examples_label")
    if not likely and not optional:
        raise InputError(f"{file} has no column of labels. Give it a text and a module column.")
    return likely[0] if likely else None
