import io

import pytest
import xlsxwriter

from agency import InputError

ROWS = [["Date", "Amount"], ["2024-03-25", 5], ["2024-03-26", 7]]


def workbook(cells):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(ROWS):
            sheet.write_row(number, 0, row)
        for place in cells:
            sheet.write(*place, "x")
    return content.getvalue()


@pytest.mark.parametrize("place", [(1_048_575, 16_383), (1_048_575, 99), (1_048_575, 0)])
def test_a_stray_cell_far_from_the_table_is_a_note(tables, place):
    clean = tables.clean(workbook([place]))
    assert [column.name for column in clean.columns] == ["Date", "Amount"]
    assert (clean.accounting.used, clean.accounting.set_aside["note"]) == (2, 1)


def test_a_few_cells_over_a_huge_area_are_refused(tables):
    with pytest.raises(InputError, match="spread over 5,003 rows"):
        tables.read(workbook((100 * n, 3 * n) for n in range(1, 5001)))


def test_millions_of_blank_lines_after_a_table_are_no_rows(tables):
    assert tables.read("Date,Amount\r\n2024-03-25,5\r\n" + "\r\n" * 9_000_000).accounting.used == 1
