"""A workbook with its wide gaps closed, so that reading costs what its filled cells do.

The reader fills the whole rectangle around a sheet's cells, which one stray cell can make huge.
"""

import re
import zipfile
from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from agency import InputError
from agency_kit.tables.read.sheet_xml import column_number

_SMALL_AREA = 2_000_000
_LARGEST_SPARSE_AREA = 20_000_000
_SPARSE = 30
_WIDEST_GAP = 3
_ROW = re.compile(rb"""(<(?:\w+:)?row\b[^>]*?\sr=["'])(\d+)""")
_FILLED = re.compile(rb"""<(?:\w+:)?c\b[^>]*?\sr=["']([A-Z]+)(\d+)[^>]*(?<!/)>""")
_PLACE = re.compile(rb"""(<(?:\w+:)?(?:c|mergeCell|dimension)\b[^>]*?\sr(?:ef)?=["'])([A-Z\d:]+)""")
_EMPTY_ODS_CELLS = re.compile(rb'(<table:table-cell\b[^>]*?columns-repeated=")\d{3,}(?="[^>]*/>)')
_EMPTY_ODS_ROWS = re.compile(
    rb'(<table:table-row\b[^>]*?rows-repeated=")\d{4,}'
    rb'(?="[^>]*(?:/>|>(?:\s*<table:table-cell\b[^>]*/>)*\s*</table:table-row>))'
)


def without_gaps(path: Path, name: str, to: Path) -> Path:
    """`path` itself, unless a sheet is mostly gaps. The closed-up copy is written at `to`."""
    if not zipfile.is_zipfile(path):
        return path
    with zipfile.ZipFile(path) as archive:
        members = archive.namelist()
        closed = {
            member: xml
            for member in members
            if member == "content.xml" or re.fullmatch(r"xl/worksheets/[^/]+\.xml", member)
            if (xml := _closed(archive.read(member), name, ods=member == "content.xml"))
        }
        if not closed:
            return path
        with zipfile.ZipFile(to, "w") as copy:
            for member in members:
                copy.writestr(member, closed.get(member) or archive.read(member))
    return to


def _closed(xml: bytes, name: str, *, ods: bool) -> bytes | None:
    if ods:
        closed = _EMPTY_ODS_ROWS.sub(rb"\g<1>2", _EMPTY_ODS_CELLS.sub(rb"\g<1>2", xml))
        return closed if len(closed) < len(xml) else None
    last = max((int(row) for _, row in _ROW.findall(xml)), default=0)
    letters = next((n for n in (3, 2) if re.search(rb"""r=["'][A-Z]{%d}""" % n, xml)), 1)
    bound = last * 26**letters
    if bound <= max(_SMALL_AREA, _SPARSE * (xml.count(b"v>") + xml.count(b"is>")) // 2):
        return None
    filled = _FILLED.findall(xml)
    columns = set(map(column_number, {column for column, _ in filled}))
    rows = {int(row) for _, row in filled}
    if max(rows, default=0) * max(columns, default=0) <= max(_SMALL_AREA, _SPARSE * len(filled)):
        return None
    row_at, column_at = _closing(rows), _closing(columns)
    if row_at(max(rows)) * column_at(max(columns)) > max(
        _LARGEST_SPARSE_AREA, _SPARSE * len(filled)
    ):
        raise InputError(
            f"{name} has a sheet whose few cells are spread over {len(rows):,} rows and "
            f"{len(columns):,} columns. Move the table to a sheet of its own, or save it as CSV."
        )

    def moved(cell: re.Match[bytes]) -> bytes:
        return _letters(column_at(column_number(cell[1]))) + b"%d" % row_at(int(cell[2]))

    places = partial(re.compile(rb"([A-Z]+)(\d+)").sub, moved)
    # An empty cell has only a format, and could land on a filled one.
    xml = re.sub(rb"<(?:\w+:)?c\b[^>]*/>", b"", xml)
    xml = _PLACE.sub(lambda found: found[1] + places(found[2]), xml)
    return _ROW.sub(lambda found: found[1] + b"%d" % row_at(int(found[2])), xml)


def _closing(used: Iterable[int]) -> Callable[[int], int]:
    """Each place's new one. A place within a gap goes to the used one before it."""
    old, new = [0], [0]
    for place in sorted(used):
        new.append(new[-1] + min(place - old[-1], _WIDEST_GAP))
        old.append(place)
    return lambda place: new[bisect_right(old, place) - 1] or min(place, 1)


def _letters(column: int) -> bytes:
    return (_letters(column // 26 - 1) if column >= 26 else b"") + bytes([65 + column % 26])
