"""PDF files."""

import logging
import re
from collections.abc import Iterator
from unicodedata import normalize

from agency import File, InputError
from agency.extras import needs
from agency_kit.documents.passages import Outline

_MOST_PAGES = 5000
_FULL_LINE = 0.7
# PDFs give ligatures for letters, and radicals for the Chinese characters that look like them.
_PLAIN = {
    code: normalize("NFKC", chr(code)) for code in (*range(0xFB00, 0xFB07), *range(0x2F00, 0x2FD6))
} | dict(
    zip(
        map(ord, "⺠⺟⻁⻄⻅⻆⻉⻋⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻬⻮⻰⻳⼾"),
        "民母虎西见角贝车长门青韦页风飞食马骨鬼鱼鸟卤麦黄齐齿龙龟户",
        strict=True,
    )
)


def read_pdf(file: File, outline: Outline) -> None:
    with needs("documents"):
        import pypdf

    logging.getLogger("pypdf").setLevel(logging.ERROR)
    reader = pypdf.PdfReader(file.path)
    # A file that only forbids printing or editing opens with the empty password.
    try:
        locked = reader.is_encrypted and not reader.decrypt("")
    except pypdf.errors.DependencyError:
        locked = True
    if locked:
        raise InputError(f"{file.name} is encrypted. Save a copy without a password.")
    if len(reader.pages) > _MOST_PAGES:
        raise InputError(f"{file.name} is past the limit of {_MOST_PAGES:,} pages. Split it.")
    scanned = 0
    for number, page in enumerate(reader.pages, 1):
        text = page.extract_text().translate(_PLAIN)
        scanned += len(text.strip()) < 20 and len(page.images) > 0
        for paragraph in _paragraphs(text):
            outline.paragraph(paragraph, number)
    if not outline.passages or scanned * 2 > len(reader.pages):
        raise InputError(
            f"{file.name} has pictures of pages in place of text, as a scan does. "
            "Run text recognition (OCR) on it first."
        )


def _paragraphs(text: str) -> Iterator[str]:
    """A PDF has only lines. A short one ends a paragraph, unless the next goes on in lower case."""
    lines = [line.strip() for line in text.splitlines()]
    full, held = max(map(len, lines), default=0) * _FULL_LINE, list[str]()
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        held.append(line)
        if not following or (len(line) < full and not following[0].islower()):
            yield re.sub(r"(?<=[a-z])-\n(?=[a-z])", "", "\n".join(held))
            held = []
