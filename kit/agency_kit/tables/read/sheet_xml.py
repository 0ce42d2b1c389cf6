"""What a workbook's cell values do not show: merged cells and formulas with no value."""

import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

_FORMULA = re.compile(
    rb"<(?:\w+:)?c\b([^>]*)>\s*<(?:\w+:)?f\b[^>]*?(?:/>|>[^<]*</(?:\w+:)?f>)\s*"
    rb"(?:<(?:\w+:)?v(?: [^>/]*)?>([^<]*))?"
)
_MERGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+)(\d+):[A-Z]+(\d+)""")
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class Merge(NamedTuple):
    """A merged cell's first column, and its first and last row, counted from zero."""

    column: int
    top: int
    bottom: int


def inspect_sheets(
    path: Path, name: str, titles: list[str]
) -> tuple[dict[str, list[Merge]], dict[str, str]]:
    """The merged cells of each sheet, and a message for each that has a formula with no value."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if "xl/workbook.xml" in archive.namelist():
                found = list(_xlsx(archive, name, titles))
                return {t: merges for t, merges, _ in found}, {t: p for t, _, p in found if p}
            if "content.xml" in archive.namelist():
                return _ods(archive.read("content.xml")), {}
    return _binary(path, titles), {}


def _xlsx(
    archive: zipfile.ZipFile, name: str, titles: list[str]
) -> Iterator[tuple[str, list[Merge], str]]:
    book = archive.read("xl/workbook.xml")
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    for sheet in ElementTree.fromstring(book).iterfind(".//{*}sheet"):
        if (title := sheet.get("name", "")) in titles:
            target = targets[next(v for key, v in sheet.items() if key.endswith("}id"))]
            xml = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
            found = _MERGE.findall(xml)
            merges = [Merge(column_number(c), int(top) - 1, int(end) - 1) for c, top, end in found]
            yield title, merges, _unset_formula(xml, book, f'sheet "{title}" of {name}')


def column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters))) - 1


def _unset_formula(xml: bytes, book: bytes, label: str) -> str:
    """Programs that write formulas without calculating them store nothing, or zero everywhere."""
    # A pattern that starts with a rare letter is found fastest.
    formulas = _FORMULA.findall(xml) if re.search(rb"f(?<=[<:]f)[ >/]", xml) else []
    unset = [cell for cell, value in formulas if not value and b't="str"' not in cell]
    if b'fullCalcOnLoad="1"' in book and all(value == b"0" for _, value in formulas):
        unset = [cell for cell, _ in formulas]
    if not unset:
        return ""
    cell = b"".join(re.findall(rb'\br="(\w+)"', unset[0])).decode()
    return (
        f"Cell {cell} on {label} is a formula with no stored value. "
        "Open the file in a spreadsheet program, recalculate it and save it."
    )


def _ods(content: bytes) -> dict[str, list[Merge]]:
    sheets: dict[str, list[Merge]] = {}
    if b"number-rows-spanned" not in content:
        return sheets
    merges: list[Merge] = []
    row = 0
    for _, element in ElementTree.iterparse(io.BytesIO(content)):
        if element.tag == f"{_ODS}table":
            sheets[element.get(f"{_ODS}name", "")], merges, row = merges, [], 0
        elif element.tag == f"{_ODS}table-row":
            column = 0
            for cell in element:
                if rows := cell.get(f"{_ODS}number-rows-spanned"):
                    merges.append(Merge(column, row, row + int(rows) - 1))
                column += int(cell.get(f"{_ODS}number-columns-repeated", 1))
            row += int(element.get(f"{_ODS}number-rows-repeated", 1))
            element.clear()
    return sheets


def _binary(path: Path, titles: list[str]) -> dict[str, list[Merge]]:
    """`.xls` and `.xlsb`."""
    from python_calamine import CalamineWorkbook

    with path.open("rb") as content:
        book = CalamineWorkbook.from_filelike(content)
    return {
        title: [
            Merge(column, top, bottom)
            for (top, column), (bottom, _) in book.get_sheet_by_name(
                title, load_merged_cells=True
            ).merged_cell_ranges
        ]
        for title in titles
    }
