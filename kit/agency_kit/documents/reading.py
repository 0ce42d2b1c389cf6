"""A file to its passages, by its content where that shows its format, and else by its name."""

import re
import zipfile
from pathlib import Path
from typing import Literal

from agency import File, InputError
from agency.errors import AgencyError
from agency_kit.documents.markup import read_html, read_markdown
from agency_kit.documents.passages import Outline, Passage
from agency_kit.documents.pdf import read_pdf
from agency_kit.documents.word import read_word

Format = Literal["pdf", "word", "html", "markdown", "text"]

_LARGEST_FILE = 200 << 20
_LARGEST_TEXT = 20 << 20
_NAMED: dict[str, Format] = {
    **dict.fromkeys([".html", ".htm", ".xhtml"], "html"),
    **dict.fromkeys([".md", ".markdown"], "markdown"),
    **dict.fromkeys([".doc", ".docx"], "word"),
    ".pdf": "pdf",
}
_TABLES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xls", ".xlsx", ".parquet")
_OFFICE = b"\xd0\xcf\x11\xe0"
_PACKED = (b"PK\x03\x04", b"\x1f\x8b", b"PAR1", b"SQLite format 3\0", _OFFICE)
_PAGE = re.compile(
    rb"\W{0,64}<(?:!doctype html|html|head|body|\?xml[^>]*>\s*<(?:!doctype )?html)", re.I
)
_ITEM = re.compile(r"\n(?=[ \t]*(?:[-*•]|\d{1,2}[.)、])\s)|(?<=[.。!！?？:：])[ \t]*\n")


def document_format(file: File) -> Format | None:
    """None for a table, a database or an archive."""
    start, suffix = _start(file), Path(file.name).suffix.lower()
    if start.lstrip().startswith(b"%PDF-"):
        return "pdf"
    if start.startswith(b"PK") and zipfile.is_zipfile(file.path):
        with zipfile.ZipFile(file.path) as archive:
            return "word" if any(n.startswith("word/") for n in archive.namelist()) else None
    if _PAGE.match(start):
        return "html"
    if suffix in _NAMED:
        return _NAMED[suffix]
    if start.startswith(_PACKED) or suffix in _TABLES:
        return None
    return "markdown" if re.search(rb"^(?:\xef\xbb\xbf)?#{1,6} \S", start, re.M) else "text"


def read_passages(file: File) -> list[Passage]:
    """In reading order. A file that yields no text is an `InputError` that says why."""
    kind, outline = document_format(file), Outline()
    if kind is None:
        raise InputError(
            f"{file.name} is not a document. Give a PDF, Word, HTML, Markdown or text file."
        )
    if file.size > (most := _LARGEST_FILE if kind in ("pdf", "word") else _LARGEST_TEXT):
        raise InputError(f"{file.name} is past the limit of {most >> 20} MB. Split it.")
    if _start(file).startswith(_OFFICE):
        raise InputError(
            f"{file.name} has a password, or is in Word's old format. "
            "Save it as .docx without a password."
        )
    try:
        _read(file, kind, outline)
    except (AgencyError, MemoryError):
        raise
    except Exception as error:  # the parsers raise errors of every kind on a damaged file
        raise InputError(
            f"{file.name} is damaged, or is not what its name says ({type(error).__name__}). "
            "Save or download it again."
        ) from None
    if not outline.passages:
        raise InputError(f"{file.name} holds no text. Check that it is the right file.")
    return outline.passages


def _read(file: File, kind: Format, outline: Outline) -> None:
    match kind:
        case "pdf":
            read_pdf(file, outline)
        case "word":
            read_word(file, outline)
        case "html":
            read_html(file.read_text(), outline)
        case "markdown":
            read_markdown(file.read_text(), outline)
        case "text":
            text = "\n".join(line.rstrip() for line in file.read_text().splitlines())
            for block in text.split("\n\n"):
                for paragraph in _ITEM.split(block):
                    outline.paragraph(paragraph)


def _start(file: File) -> bytes:
    with file.path.open("rb") as content:
        return content.read(2048)
