import pytest
import xlsxwriter

from agency import InputError
from agency_kit.dataset import dataset_yaml
from tests.kit.dataset.totals import Asked, described, figures, said, write

HEADER = ["Date", "Item", "Amount"]


def book(*names, broken=""):
    with xlsxwriter.Workbook("book.xlsx") as made:
        for place, name in enumerate(names):
            sheet = made.add_worksheet(name)
            sheet.write_row(0, 0, HEADER)
            sheet.write_row(1, 0, [f"2024-0{place + 1}-15", "Tea", 10**place])
        if broken:
            sheet = made.add_worksheet(broken)
            sheet.write_row(0, 0, ["Name", "Size"])
            sheet.write_row(1, 0, ["a", "=1+1"])
    return "book.xlsx"


@pytest.mark.parametrize(
    ("names", "total"),
    [
        (["Jan", "Feb 2024"], 11),
        (["Sales 2023", "Sales 2024"], 11),
        (["Oslo", "North", "华东"], 111),
        (["Sheet1", "Sheet2"], 11),
        (["Purchases", "Sales"], 10),
        (["Jan", "Feb", "Budget"], 11),
    ],
)
def test_sheets_that_differ_by_a_period_or_a_place_are_one_table(names, total):
    assert figures(described(book(*names))) == total


def test_other_like_sheets_are_asked_about_once():
    with pytest.raises(Asked) as asked:
        described(book("Alpha", "Signed"))
    assert asked.value.options == ["Alpha,Signed", "Alpha", "Signed"]
    for sheet, total in (("signed", 10), ("Alpha,Signed", 11)):
        given = dataset_yaml(described("book.xlsx", sheet=sheet))
        assert figures(described("book.xlsx", given=given)) == total


def test_a_broken_sheet_that_is_not_needed_is_only_noted():
    dataset = described(book("Sales", broken="Notes"))
    assert figures(dataset) == 1
    assert "Notes is not used: Cell B2" in said(dataset)


def test_a_file_of_a_series_may_not_lack_the_amount():
    whole = write([*HEADER, "Shop"], [("2024-01-15", "Tea", 1, "Oslo")], "a.csv")
    short = write(["Date", "Item", "Shop"], [("2024-02-15", "Tea", "Oslo")], "b.csv")
    with pytest.raises(InputError, match=r'b\.csv lacks "Amount"'):
        described(whole, short)


def test_too_many_different_tables_are_refused(monkeypatch):
    monkeypatch.setattr("agency_kit.dataset.sources.files.MOST_TABLES", 2)
    paths = [write([f"a{n}", f"b{n}"], [("x", 1)], f"t{n}.csv") for n in range(3)]
    with pytest.raises(InputError, match="3 different tables, and the limit is 2"):
        described(*paths)


def test_two_tables_side_by_side_are_named():
    path = write(["Date", "Sales", "", "Date", "Sales"], [("2024-01-15", 1, "", "2024-02-15", 2)])
    with pytest.raises(InputError, match="side by side"):
        described(path)
