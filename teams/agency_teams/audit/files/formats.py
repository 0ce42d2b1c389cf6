"""Compares a workbook or a PDF with the one that the data gives, by what a reader sees in it."""

import io

from agency_kit.reports.documents import Format
from agency_teams.audit.files.alignment import Problem, compare_file

FORMATS: dict[str, Format] = {"report.xlsx": "xlsx", "report.pdf": "pdf"}


def compare_format(name: str, expected: bytes, delivered: bytes) -> list[Problem]:
    """Another version of a library, or saving a workbook again, changes only the bytes."""
    if expected == delivered:
        return []
    read = _pages if FORMATS[name] == "pdf" else _cells
    try:
        text = read(delivered)
    except Exception as error:  # a damaged file can fail anywhere in a parser
        return [Problem("unverifiable claim", name, detail=f"It cannot be read: {error}")]
    return compare_file(name, read(expected), text)


def _pages(content: bytes) -> str:
    from pypdf import PdfReader

    return "\n".join(page.extract_text() for page in PdfReader(io.BytesIO(content)).pages)


def _cells(content: bytes) -> str:
    """A line for each row. A workbook's charts are drawn from its cells."""
    from python_calamine import CalamineWorkbook

    book, lines = CalamineWorkbook.from_filelike(io.BytesIO(content)), []
    for name in book.sheet_names:
        lines.append(name)
        for row in book.get_sheet_by_name(name, load_merged_cells=False).to_python():
            cells = (f"{cell:.13g}" if isinstance(cell, float) else str(cell) for cell in row)
            lines.append(" | ".join(cells).rstrip(" |"))
    return "\n".join(lines)
