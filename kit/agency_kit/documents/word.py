"""Word (.docx) files."""

import zipfile
from typing import Any

from agency import File, InputError
from agency.extras import needs
from agency_kit.documents.passages import Outline

_LARGEST_XML = 200 << 20
# A paragraph's own `text` leaves out tracked insertions, content controls and text boxes.
_TEXT = ".//*[self::w:t or self::w:tab or self::w:br][not(ancestor::w:moveFrom or ancestor::w:del)]"
_BLOCKS = ".//*[self::w:p or self::w:tbl][not(ancestor::w:tbl or ancestor::w:p)]"


def read_word(file: File, outline: Outline) -> None:
    with needs("documents"):
        import docx
        from docx.table import Table

    with zipfile.ZipFile(file.path) as archive:
        if sum(member.file_size for member in archive.infolist()) > _LARGEST_XML:
            raise InputError(f"{file.name} unpacks to over {_LARGEST_XML >> 20} MB. Split it.")
    document = docx.Document(str(file.path))
    styles = {style.style_id: (style.name or "").lower() for style in document.styles}
    for block in document.element.body.xpath(_BLOCKS):
        if block.tag.endswith("}tbl"):
            rows = Table(block, document).rows
            outline.table([[_text(cell._tc) for cell in row.cells] for row in rows])
            continue
        style = styles.get(block.style, "")
        if style == "title" or (style.startswith("heading ") and style[8:].isdecimal()):
            outline.heading(_text(block), int(style[8:] or 0))
        else:
            outline.paragraph(_text(block))


def _text(element: Any) -> str:
    paragraphs = [element] if element.tag.endswith("}p") else element.xpath("./w:p")
    return "\n".join(
        "".join(part.text or "" if part.tag.endswith("}t") else " " for part in p.xpath(_TEXT))
        for p in paragraphs
    )
