"""Images and PDFs, which go to a model as content."""

import io
import logging
import re
from dataclasses import dataclass
from typing import Any

from agency import extras
from agency._contracts import limits
from agency._contracts.references import File
from agency.errors import InputError

PDF = "application/pdf"
MOST_BYTES = 20 * limits.MB
_SIGNATURES = {
    PDF: rb"\s*%PDF-\d",
    "image/png": rb"\x89PNG\r\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}
_MOST_PAGES = 1000
_LEAST_PAGE_CHARS = 20  # fewer, beside a picture, is a scan with a page number


@dataclass(frozen=True)
class Attachment:
    """An image counts as one page."""

    file: File
    media_type: str
    pages: int = 1

    @property
    def is_pdf(self) -> bool:
        return self.media_type == PDF


def attachment_of(file: File) -> Attachment | None:
    """It goes by the content, as providers refuse a file whose stated type is wrong."""
    if file._data is not None:
        start = file._data[:64]
    else:
        with file.path.open("rb") as content:
            start = content.read(64)
    kind = next((k for k, sign in _SIGNATURES.items() if re.match(sign, start, re.DOTALL)), None)
    if kind is None and file.media_type == PDF:  # readers allow anything before its header
        kind = PDF
    if kind is None:
        return None
    if kind != PDF and file.size > MOST_BYTES:
        raise InputError(f"{file.name} is past the limit of 20 MB for a model. Make it smaller.")
    return Attachment(file, kind, len(_pages(file)) if kind == PDF else 1)


def pdf_text(file: File) -> str:
    """Refuses a PDF with a scanned page, since an answer without that page could be wrong."""
    texts = []
    for number, page in enumerate(_pages(file), 1):
        try:
            text = page.extract_text().strip()
            scanned = len(text) < _LEAST_PAGE_CHARS and len(page.images) > 0
        except Exception:
            raise _unreadable(file) from None
        if scanned:
            raise InputError(f"Page {number} of {file.name} is a picture, with no text to send.")
        texts.append(f"[page {number}]\n{text}" if text else "")
    if not any(texts):
        raise InputError(f"{file.name} has no text to send.")
    return "\n\n".join(filter(None, texts))


def _pages(file: File) -> list[Any]:
    with extras.needs("models"):
        import pypdf

    logging.getLogger("pypdf").setLevel(logging.ERROR)
    try:
        pages = pypdf.PdfReader(io.BytesIO(file._data) if file._data else file.path).pages
        if len(pages) <= _MOST_PAGES:
            return list(pages)
    except Exception:  # a damaged file raises errors of every kind
        raise _unreadable(file) from None
    raise InputError(
        f"{file.name} is past the limit of {_MOST_PAGES:,} pages for a model. Split it."
    )


def _unreadable(file: File) -> InputError:
    return InputError(f"{file.name} is damaged or encrypted. Save a new copy, without a password.")
