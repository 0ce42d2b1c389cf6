"""Word (.docx) files."""

import zipfile
from typing import Any

from agency import File, InputError
from agency.extras import needs
from agency_kit.documents.passages import MOST_COLUMNS, Outline

_LARGEST_XML = 200 << 20
# A paragraph's own `text` leaves out tracked insertions, content controls and text boxes.
_TEXT = ".//*[self::w:t or self::w:tab or self::w:br][not(ancestor::w:moveFrom or ancestor::w:del)]"
_BLOCKS = ".//*[self::w:p or self::w:tbl][not(ancestor::w:tbl or ancestor::w:p)]"


def read_word(file: File, outline: Outline) -> None:
    with needs("documents"):
        import docx

    with zipfile.ZipFile(file.path) as archive:
        if sum(member.file_size for member in archive.infolist()) > _LARGEST_XML:
            raise InputError(f"{file.name} unpacks to over {_LARGEST_XML >> 20} MB. Split it.")
    document = docx.Document(str(file.path))
    styles = {style.style_id: (style.name or "").lower() for style in document.styles}
    for block in document.element.body.xpath(_BLOCKS):
        if block.tag.endswith("}tbl"):
            outline.table(_rows(block))
            continue
        style = styles.get(block.style, "")
        if style == "title" or (style.startswith("heading ") and style[8:].isdecimal()):
            outline.heading(_text(block), int(style[8:] or 0))
        else:
            outline.paragraph(_text(block))


def _rows(table: Any) -> list[list[str]]:
    """A merged cell is repeated in each place that it covers.

    The library's `row.cells` would walk up to the top of a merged cell again from each of its rows.
    """
    rows: list[list[str]] = []
    above: list[str] = []
    for line in table.tr_lst:
        row = [""] * min(line.grid_before, MOST_COLUMNS)
        for cell in line.tc_lst:
            goes_on = cell.vMerge == "continue" and len(row) < len(above)
            row += [above[len(row)] if goes_on else _text(cell)] * min(cell.grid_span, MOST_COLUMNS)
        rows.append(above := row)
    return rows


def _text(element: Any) -> str:
    paragraphs = [element] if element.tag.endswith("}p") else element.xpath("./w:p")
    return "\n".join(
        "".join(part.text or "" if part.tag.endswith("}t") else " " for part in p.xpath(_TEXT))
        for p in paragraphs
    )
