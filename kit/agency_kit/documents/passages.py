"""A paragraph, heading or table row, and where it stands."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from unicodedata import normalize

_INVISIBLE = re.compile(
    r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u202a-\u202e\u2066-\u2069\ud800-\udfff"
    r"\ufdd0-\ufdef\ufeff\ufffe\uffff]"
)
_WIDE = r"[\u3000-\u9fff\uff00-\uffef]"
_BREAK_IN_CHINESE = re.compile(rf"(?<={_WIDE})\n(?={_WIDE}|\d)|(?<=\d)\n(?={_WIDE})")
_LONGEST_HEADING = 200
MOST_COLUMNS = 200


@dataclass(frozen=True, slots=True)
class Passage:
    """`text` is one line. `headings` are those above it, outermost first, and a heading's own.

    A table row has `cells`, each a column's name and a value, and reads "Name: value; …".
    """

    text: str
    headings: tuple[str, ...] = ()
    page: int = 0
    paragraph: int = 0
    row: int = 0
    cells: tuple[tuple[str, str], ...] = ()

    @property
    def is_heading(self) -> bool:
        return not (self.paragraph or self.row)

    def location(self, language: str = "en") -> str:
        """The page, or else the section, or else the paragraph; and a row's number."""
        page, paragraph, row, comma = (
            ("第{}页", "第{}段", "第{}行", "，")
            if language == "zh"
            else ("page {}", "paragraph {}", "row {}", ", ")
        )
        parts = [page.format(self.page)] if self.page else list(self.headings[-1:])
        if self.row:
            parts.append(row.format(self.row))
        return comma.join(parts) or paragraph.format(self.paragraph)


def one_line(text: str) -> str:
    """Chinese has no spaces, so a line break inside it stands for nothing."""
    visible = normalize("NFC", _INVISIBLE.sub("", text))
    lines = "\n".join(line.strip() for line in visible.splitlines())
    return " ".join(_BREAK_IN_CHINESE.sub("", lines).split())


def row_passage(
    header: Sequence[str], values: Sequence[object], row: int, headings: tuple[str, ...] = ()
) -> Passage:
    """Empty cells are left out."""
    texts = ["" if value is None else one_line(str(value)) for value in values]
    names = [*map(one_line, header), *[""] * (len(texts) - len(header))]
    cells = tuple((name, text) for name, text in zip(names, texts, strict=False) if text)
    line = "; ".join(f"{name}: {text}" if name else text for name, text in cells)
    return Passage(line, headings, row=row, cells=cells)


class Outline:
    """Gathers a document's passages in reading order."""

    def __init__(self) -> None:
        self.passages: list[Passage] = []
        self._levels: dict[int, str] = {}
        self._paragraphs = 0

    def heading(self, text: str, level: int) -> None:
        if len(line := one_line(text)) > _LONGEST_HEADING:
            self.paragraph(line)
        elif line:
            self._levels = {n: t for n, t in self._levels.items() if n < level} | {level: line}
            self.passages.append(Passage(line, tuple(self._levels.values())))

    def paragraph(self, text: str, page: int = 0) -> None:
        if line := one_line(text):
            self._paragraphs += 1
            headings = tuple(self._levels.values())
            self.passages.append(Passage(line, headings, page, self._paragraphs))

    def table(self, rows: Sequence[Sequence[str]], caption: str = "") -> None:
        """The first row names the columns, unless the table is a list of labels and values."""
        rows = [row[:MOST_COLUMNS] for row in rows if any(cell.strip() for cell in row)]
        while len(rows) > 1 and len({cell for cell in rows[0] if cell}) == 1 and rows[0][0]:
            if max(map(len, rows)) == 1:
                break
            caption, rows = f"{caption} {rows[0][0]}", rows[1:]
        headings = (*self._levels.values(), *filter(None, [one_line(caption)[:_LONGEST_HEADING]]))
        if len(rows) == 1 or all(len(row) == 1 for row in rows):
            for row in rows:
                self.paragraph(" | ".join(row))
            return
        labelled = all(len(row) == 2 for row in rows) and _is_value(rows[0][1])
        for number, row in enumerate(rows if labelled else rows[1:], 1):
            header, values = (row[:1], row[1:]) if labelled else (rows[0], row)
            if (passage := row_passage(header, values, number)).text:
                self.passages.append(replace(passage, headings=headings))


def _is_value(cell: str) -> bool:
    return bool(re.match(r"\W*\d", cell)) and not re.fullmatch(r"\s*(19|20)\d\d\D*", cell)
