"""HTML and Markdown. Only what a reader of the page would see is kept."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from agency.extras import needs
from agency_kit.documents.passages import Outline

if TYPE_CHECKING:
    from bs4 import Tag

_UNSEEN = {"script", "style", "template", "noscript", "head", "nav", "svg", "select", "del", "s"}
_INLINE = {
    *("a", "abbr", "b", "bdi", "cite", "code", "data", "em", "font", "i", "ins", "kbd", "mark"),
    *("q", "small", "span", "strong", "sub", "sup", "time", "u", "var", "wbr", "br", "img"),
}
_HIDING = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_WIDEST_CELL = 50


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
    with needs("documents"):
        from bs4 import BeautifulSoup
        from bs4.element import NavigableString, Tag

    page = BeautifulSoup(text, "html.parser")
    if page.title and not page.h1:
        outline.heading(page.title.get_text(), 0)
    for tag in page.find_all(True):
        if tag.decomposed:
            continue
        hidden = tag.has_attr("hidden") or _HIDING.search(str(tag.get("style", "")))
        if hidden or tag.name == "title" or (tag.name in _UNSEEN and not tag.find("body")):
            tag.decompose()
        elif tag.name in ("br", "sup"):  # or a footnote's number would join the figure before it
            mark = tag.get_text().strip("[]")
            tag.insert_before("\n" if tag.name == "br" else "")
            if tag.name == "sup" and mark.isdecimal():
                tag.string = f"[{mark}]"
    held: list[str] = []
    # No recursion, since unclosed tags nest without end. None marks the end of a block.
    waiting: list[object] = [None, page]
    while waiting:
        node = waiting.pop()
        if type(node) is NavigableString:
            held.append(str(node))
        elif isinstance(node, Tag) and node.name in _INLINE:
            waiting += reversed(node.contents)
        elif node is None or isinstance(node, Tag):
            outline.paragraph("".join(held))
            held = []
            if node is None:
                continue
            if re.fullmatch("h[1-6]", node.name):
                outline.heading(node.get_text(), int(node.name[1]))
            elif node.name == "table" and not node.find(["table", "h1", "h2", "h3"]):
                outline.table(_rows(node), node.caption.get_text() if node.caption else "")
            else:
                waiting += [None, *reversed(node.contents)]


def _rows(table: Tag) -> list[list[str]]:
    """A merged cell is repeated in each place that it covers, so that columns stay aligned."""
    rows: list[list[str]] = []
    above: dict[int, tuple[str, int]] = {}
    for number, line in enumerate(table.find_all("tr")):
        row = {column: text for column, (text, last) in above.items() if last >= number}
        column = 0
        for cell in line.find_all(["td", "th"]):
            if cell.find_parent("tr") is not line:
                continue
            own = (s for s in cell.strings if s.find_parent(["td", "th"]) is cell)
            text = "".join(own).strip()
            for _ in range(_span(cell, "colspan")):
                while column in row:
                    column += 1
                row[column], above[column] = text, (text, number + _span(cell, "rowspan") - 1)
        rows.append([row.get(column, "") for column in range(max(row, default=-1) + 1)])
    return rows


def _span(cell: Tag, name: str) -> int:
    given = str(cell.get(name, ""))[:4]
    return max(1, min(int(given), _WIDEST_CELL)) if given.isdecimal() else 1
