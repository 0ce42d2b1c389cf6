"""report.md."""

import re
from collections.abc import Callable, Iterator

from agency_kit.facts.claims import Claims
from agency_kit.reports.documents import Block, Document

# Besides markup: the dot, colon or @ that would turn a name into a link.
_SPECIAL = re.compile(r"[\\`*\[\]<>|~&#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|@")
_LIST_MARK = re.compile(r"^(\d+(?=[.)] )|(?=[-+] |[-=]+$))")


def markdown(document: Document, claims: Claims, mark: Callable[[str], str] = str) -> str:
    """`mark` gets the text of each placeholder, for a caller that must know where they are."""

    def fill(template: str) -> str:
        return claims.fill(template, lambda text: mark(_escape(text)))

    parts = [f"# {fill(document.title)}", fill(document.subtitle)]
    for section in document.sections:
        parts.append(f"## {fill(section.heading)}")
        for block in section.blocks:
            parts += _paragraphs(block, fill)
            # Indented, since a fence could be closed from inside. A claim has no line break.
            parts.append("\n".join(f"    {claims.fill(line, mark)}" for line in block.code))
    return "\n\n".join(filter(None, parts)) + "\n"


def _escape(text: str) -> str:
    return _LIST_MARK.sub(r"\1\\", _SPECIAL.sub(r"\\\g<0>", text))


def _paragraphs(block: Block, fill: Callable[[str], str]) -> Iterator[str]:
    def row(cells: list[str]) -> str:
        return f"| {' | '.join(map(fill, cells))} |"

    yield fill(block.text)
    yield block.note and f"*{fill(block.note)}*"
    yield "\n".join(f"- {fill(item)}" for item in block.bullets)
    yield "\n".join(f"{place}. {fill(item)}" for place, item in enumerate(block.steps, 1))
    if tiles := block.tiles:
        labels, values = [t.label for t in tiles], [f"**{t.value}**" for t in tiles]
        notes = [tile.note for tile in tiles]
        yield "\n".join(map(row, [labels, ["---"] * len(tiles), values, notes]))
    if grid := block.grid:
        rule = ["---:" if i in grid.numeric else "---" for i in range(len(grid.header))]
        yield grid.caption and f"**{fill(grid.caption)}**"
        yield "\n".join(map(row, [grid.header, rule, *grid.rows]))
    if chart := block.chart:
        yield f"![{fill(chart.title)}](charts/{chart.name}.svg)"
