"""HTML and Markdown. Only what a reader of the page would see is kept."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from agency.extras import needs
from agency_kit.documents.passages import MOST_COLUMNS, Outline

if TYPE_CHECKING:
    from bs4 import Tag

_UNSEEN = {"script", "style", "template", "noscript", "head", "nav", "svg", "select", "del", "s"}
_INLINE = {
    *("a", "abbr", "b", "bdi", "cite", "code", "data", "em", "font", "i", "ins", "kbd", "mark"),
    *("q", "small", "span", "strong", "sub", "sup", "time", "u", "var", "wbr", "br", "img"),
}
_HIDING = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_WIDEST_CELL, _TALLEST_CELL = 50, 65_534


def read_markdown(text: str, outline: Outline) -> None:
    """It needs no extra. Raw HTML in it stays text, apart from comments."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    rows: list[list[str]] = []
    opening = ""
    for token in parser.parse(text.removeprefix("\ufeff")):
        if token.type == "inline":
            parts, struck = [], 0
            for child in token.children or ():
                struck += child.nesting * (child.tag == "s")
                if not struck and not child.content.startswith("<!--"):
                    parts.append("\n" if child.type.endswith("break") else child.content)
            if opening in ("th", "td"):
                rows[-1].append("".join(parts))
            elif opening.startswith("h"):
                outline.heading("".join(parts), int(opening[1]))
            else:
                outline.paragraph("".join(parts))
        elif token.type == "tr_open":
            rows.append([])
        elif token.type == "table_close":
            outline.table(rows)
            rows = []
        elif not token.content.lstrip().startswith("<!--"):
            outline.paragraph(token.content)
        opening = token.tag


def read_html(text: str, outline: Outline) -> None:
    """Nothing here recurses or looks up a node's parents, since unclosed tags nest without end."""
    with needs("documents"):
        from bs4 import BeautifulSoup

    page = BeautifulSoup(text, "html.parser")
    if page.title and not page.h1:
        outline.heading(page.title.get_text(), 0)
    held: list[str] = []
    # None marks the end of a block.
    waiting: list[Tag | str | None] = [None, page]
    while waiting:
        node = waiting.pop()
        if isinstance(node, str):
            held.append(node)
        elif node is not None and node.name in _INLINE:
            waiting += reversed(_shown(node))
        else:
            outline.paragraph("".join(held))
            held = []
            if node is None:
                continue
            if re.fullmatch("h[1-6]", node.name):
                outline.heading(_text(node), int(node.name[1]))
            elif node.name == "table" and not _first(node, "table", "h1", "h2", "h3"):
                caption = _first(node, "caption")
                outline.table(_rows(node), _text(caption) if caption else "")
            else:
                waiting += [None, *reversed(_shown(node))]


def _shown(tag: Tag) -> list[Tag | str]:
    """Its children that a reader sees."""
    from bs4.element import NavigableString, Tag

    shown: list[Tag | str] = []
    for child in tag.contents:
        if type(child) is NavigableString:
            shown.append(str(child))
        elif not isinstance(child, Tag) or _is_unseen(child):
            continue
        elif child.name == "sup" and (mark := child.get_text().strip("[]")).isdecimal():
            shown.append(f"[{mark}]")  # or a footnote's number would join the figure before it
        else:
            shown.append("\n" if child.name == "br" else child)
    return shown


def _is_unseen(tag: Tag) -> bool:
    hidden = tag.has_attr("hidden") or _HIDING.search(str(tag.get("style", "")))
    return bool(hidden or tag.name == "title" or (tag.name in _UNSEEN and not tag.find("body")))


def _inside(tag: Tag) -> Iterator[Tag | str]:
    waiting = _shown(tag)[::-1]
    while waiting:
        yield (node := waiting.pop())
        if not isinstance(node, str):
            waiting += reversed(_shown(node))


def _text(tag: Tag) -> str:
    return "".join(node for node in _inside(tag) if isinstance(node, str))


def _first(tag: Tag, *names: str) -> Tag | None:
    return next((n for n in _inside(tag) if not isinstance(n, str) and n.name in names), None)


def _cells(table: Tag) -> list[list[tuple[Tag, list[str]]]]:
    """Each row's cells with their own text, without that of cells that they were not closed for."""
    lines: list[list[tuple[Tag, list[str]]]] = []
    waiting: list[tuple[Tag | str, list[tuple[Tag, list[str]]], list[str]]] = [(table, [], [])]
    while waiting:
        node, line, parts = waiting.pop()
        if isinstance(node, str):
            parts.append(node)
            continue
        if node.name == "tr":
            lines.append(line := [])
        elif node.name in ("td", "th"):
            line.append((node, parts := []))
        waiting += ((child, line, parts) for child in reversed(_shown(node)))
    return lines


def _rows(table: Tag) -> list[list[str]]:
    """A merged cell is repeated in each place that it covers, so that columns stay aligned."""
    rows: list[list[str]] = []
    above: dict[int, tuple[str, int]] = {}
    for number, line in enumerate(_cells(table)):
        row = {column: text for column, (text, last) in above.items() if last >= number}
        column = 0
        for cell, parts in line:
            text, last = "".join(parts).strip(), number + _span(cell, "rowspan", _TALLEST_CELL) - 1
            for _ in range(_span(cell, "colspan", _WIDEST_CELL)):
                while column in row:
                    column += 1
                row[column] = text
                if column < MOST_COLUMNS:
                    above[column] = text, last
        rows.append([row.get(column, "") for column in range(max(row, default=-1) + 1)])
    return rows


def _span(cell: Tag, name: str, most: int) -> int:
    given = str(cell.get(name, ""))[:5]
    return max(1, min(int(given), most)) if given.isdecimal() else 1
