import io
import zipfile
from datetime import date
from decimal import Decimal

import pytest
import xlsxwriter
import xlwt

JAN, FEB = date(2024, 1, 15), date(2024, 2, 20)
GRID = [
    ["Date", "Region", "Store No", "Item", "Amount", "Freight"],
    [JAN, "North", 7, "Tea", 1.234, 9],
    [None, None, None, "Jam", 20, None],
    [FEB, None, None, "Tea", 30, 5],
    [FEB, None, 8, "Oil", 40, 6],
]
# Column, first row and last row. The last row's region is blank, and not merged.
MERGES = [(0, 1, 2), (1, 1, 3), (2, 1, 3), (5, 1, 2)]
FILLED = [
    (JAN, "North", 7, "Tea", Decimal("1.234"), 9),
    (JAN, "North", 7, "Jam", 20, None),
    (FEB, "North", 7, "Tea", 30, 5),
    (FEB, None, 8, "Oil", 40, 6),
]


def cells(grid, offset):
    for row, values in enumerate(grid, offset):
        yield from ((row, c, v) for c, v in enumerate(values, offset) if v is not None)


def xlsx(grid, merges, offset):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        for column, top, end in ([n + offset for n in merge] for merge in merges):
            sheet.merge_range(top, column, end, column, "")
        for cell in cells(grid, offset):
            sheet.write(*cell)
    return out.getvalue()


def xls(grid, merges, offset):
    out, book = io.BytesIO(), xlwt.Workbook()
    sheet, dated = book.add_sheet("Sales"), xlwt.easyxf(num_format_str="yyyy-mm-dd")
    for row, column, value in cells(grid, offset):
        sheet.write(row, column, value, *[dated] * isinstance(value, date))
    for column, top, end in ([n + offset for n in merge] for merge in merges):
        sheet.merge(top, end, column, column)
    book.save(out)
    return out.getvalue()


def ods(grid, merges, offset):
    spans = {(top, column): end - top + 1 for column, top, end in merges}
    covered = {(row, column) for column, top, end in merges for row in range(top + 1, end + 1)}

    def cell(place, value):
        if value is None:
            return "<table:covered-table-cell/>" if place in covered else "<table:table-cell/>"
        kind = {
            str: '"string"',
            date: f'"date" office:date-value="{value}"',
        }.get(type(value), f'"float" office:value="{value}"')
        span = f' table:number-rows-spanned="{spans[place]}"' if place in spans else ""
        text = f"<text:p>{value}</text:p>"
        return f"<table:table-cell office:value-type={kind}{span}>{text}</table:table-cell>"

    left = f'<table:table-cell table:number-columns-repeated="{offset}"/>' * bool(offset)
    above = f'<table:table-row table:number-rows-repeated="{offset}">{left}</table:table-row>'
    rows = above * bool(offset) + "".join(
        f"<table:table-row>{left}{''.join(cell((r, c), v) for c, v in enumerate(row))}"
        "</table:table-row>"
        for r, row in enumerate(grid)
    )
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Sales">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return out.getvalue()


@pytest.mark.parametrize("offset", [0, 2])
@pytest.mark.parametrize("write", [xlsx, xls, ods])
def test_merged_labels_are_filled_down_and_a_merged_amount_counts_once(tables, write, offset):
    assert tables.rows(write(GRID, MERGES, offset)) == FILLED


@pytest.mark.parametrize("write", [xlsx, xls, ods])
def test_a_record_merged_over_two_rows_is_one_row(tables, write):
    grid = [["Date", "Amount"], [JAN, 5], [None, None], [FEB, 7]]
    clean = tables.clean(write(grid, [(0, 1, 2), (1, 1, 2)], 0))
    assert (clean.accounting.used, clean.accounting.set_aside) == (2, {"empty": 1})
