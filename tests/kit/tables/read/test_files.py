import gzip
import json
import random
import zipfile
from datetime import date
from decimal import Decimal

import pytest

from agency import InputError
from agency_kit.tables import parquet_sql, read_paths, rows_sql

CLEAN = (
    "Date,Region,Amount\n2024-01-15,North,1200.50\n2024-02-20,South,-30.25\n2024-03-05,North,7\n"
)
ROWS = [
    (date(2024, 1, 15), "North", Decimal("1200.50")),
    (date(2024, 2, 20), "South", Decimal("-30.25")),
    (date(2024, 3, 5), "North", Decimal(7)),
]
HEADER = ["Date", "Region", "Amount"]
RECORDS = [{"Date": str(d), "Region": r, "Amount": float(a)} for d, r, a in ROWS]
SHEET = [HEADER, *ROWS]

FORMS = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.strip(),
    "stray spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "letter case": CLEAN.replace("North,7", "north,7"),
    "empty rows": "\n,,\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "empty first column": "," + CLEAN.strip().replace("\n", "\n,"),
    "title rows": "Sales report\nPrinted,2024-04-01\n\n" + CLEAN,
    "padded title rows": '"Sales, all\nregions",,\n,,\n' + CLEAN,
    "totals row": CLEAN + "Total,,1177.25\n",
    "totals row without a label": CLEAN + ",,1177.25\n",
    "totals row in Chinese": CLEAN + ",合计,1177.25\n",
    "subtotals": CLEAN.replace("2024-02", "2024-01 Total,,1200.50\n2024-02"),
    "footnotes": CLEAN + "Grand Total,,1177.25\n\nExported on 2024-04-01 by the shop system\n",
    "ruled lines": CLEAN.replace("Amount\n", "Amount\n----,---,---\n   \n") + "=====\n",
    "units row": CLEAN.replace("Amount\n", "Amount\n,,USD\n"),
    "units row of signs": CLEAN.replace("Amount\n", "Amount\n,-,€\n"),
    "repeated header": CLEAN.replace("2024-02", "Date,Region,Amount\n2024-02"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "gzip": gzip.compress(CLEAN.encode()),
    "json": json.dumps(RECORDS, indent=1),
    "json in an envelope": json.dumps({"count": 3, "result": {"rows": RECORDS}}),
    "json columns": json.dumps({key: [record[key] for record in RECORDS] for key in HEADER}),
    "json numbered columns": json.dumps(
        {key: dict(enumerate(r[key] for r in RECORDS)) for key in HEADER}
    ),
    "json rows": json.dumps([HEADER, *(list(record.values()) for record in RECORDS)]),
    "json lines": "\n".join(map(json.dumps, RECORDS)),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_of_file_reads_as_the_clean_one(tables, form):
    clean = tables.clean(FORMS[form])
    assert [column.name for column in clean.columns] == HEADER
    assert tables.query(rows_sql(clean)) == ROWS


def test_an_accent_is_one_however_it_is_encoded(tables):
    clean = tables.clean(CLEAN.replace("North", "Lie\u0300ge", 1).replace("North", "Liège"))
    assert len({region for _, region, _ in tables.query(rows_sql(clean))}) == 2


@pytest.mark.parametrize(
    ("encoding", "header", "region"),
    [
        ("gbk", "日期,地区,销售额", "华东"),
        ("cp1252", "Date,Région,Montant €", "Côte d’Azur"),
        ("cp1252", "Datum,Region,Umsatz", "München"),
        ("cp1252", "Data,MÊS,Vendas", "SÃO PAULO"),
        ("cp1252", "Date,Region,Amount", "España"),
        ("cp1252", "Date,Region,Amount", "CAFÉ CRÈME"),
        ("big5", "日期,地區,銷售額", "台北"),
        ("cp1251", "Дата,Регион,Сумма", "Москва"),
        ("cp1250", "Data,Województwo,Sprzedaż", "Łódź"),
        ("cp949", "날짜,지역,매출", "서울"),
        ("cp932", "日付,地域,売上", "東京"),
        ("utf-8", "日期,地区,销售额", "华东"),
    ],
)
def test_text_is_decoded(tables, encoding, header, region):
    text = CLEAN.replace("Date,Region,Amount", header).replace("South", region)
    clean = tables.clean(text.encode(encoding))
    assert [column.name for column in clean.columns] == header.split(",")
    assert tables.query(rows_sql(clean))[1][1] == region


def test_an_accent_far_into_a_windows_file_is_decoded(tables):
    text = CLEAN + "2024-03-06,North,1\n" * 9000 + "2024-03-07,Zürich,2\n"
    assert tables.rows(text.encode("cp1252"))[-1][1] == "Zürich"


@pytest.mark.parametrize(("encoding", "city"), [("gbk", "北京"), ("cp1251", "Москва")])
def test_one_word_among_digits_and_english_is_decoded(tables, encoding, city):
    text = CLEAN + "2024-03-06,North,1\n" * 9000 + f"2024-03-07,{city},2\n"
    assert tables.rows(text.encode(encoding))[-1][1] == city


@pytest.mark.parametrize("cities", [["München"], ["华东", "上海"]])
def test_utf_8_with_a_line_in_another_encoding_is_refused(tables, cities):
    text = CLEAN + "".join(f"2024-03-06,{city},1\n" for city in cities)
    with pytest.raises(InputError, match="mixes text encodings"):
        tables.read(text.encode() + "2024-03-07,Café,2\n".encode("cp1252"))


def test_an_unclear_encoding_is_asked_about_and_the_answer_kept(tables):
    content = CLEAN.replace("South", "Юг").encode("cp1251")
    with pytest.raises(InputError, match=r'"Юг" in cp1251.*-p encoding='):
        tables.read(content)
    assert tables.read(content, ask=lambda *_: "cp1251").options.encoding == "cp1251"
    assert tables.rows(content, encoding="cp1251")[1][1] == "Юг"
    with pytest.raises(InputError, match='cannot be read in the encoding "klingon"'):
        tables.read(content, encoding="klingon")


@pytest.mark.parametrize("note", ["x", '"two\nlines"'])
def test_short_rows_are_padded_in_a_file_of_many_buffers(tables, note):
    lines = f"2024-01-15,1,{note}\n2024-01-16,2,{'y' * 900}\n2024-01-17,4\n\n" * 10_000
    raw = tables.read("Date,Amount,Note\n" + lines)
    query = f"SELECT count(*), sum(Amount::INT), count(Note) FROM {parquet_sql(raw.table.path)}"
    assert tables.query(query) == [(30_000, 70_000, 20_000)]
    assert raw.accounting.set_aside == {}


@pytest.mark.parametrize(
    ("last", "stored"),
    [
        ("2024-02-01,,North", "DECIMAL(18,2)"),
        ("2024-02-01,-7", "DECIMAL(18,2)"),
        ("Total,44988,\nSource: till", "DECIMAL(18,2)"),
        (",44988,", "DECIMAL(18,2)"),
        ("2024-02-01,0.125,North", "VARCHAR"),
        ("2024-02-01,n/a,North", "VARCHAR"),
        ("2024-02-01,(5),North", "VARCHAR"),
        ("Date,Amount,Region", "VARCHAR"),
    ],
)
def test_a_large_files_amounts_are_typed_early_only_if_none_changes(
    tables, monkeypatch, last, stored
):
    text = "Date,Amount,Region\n" + "".join(f"2024-01-15,{n}.46,North\n" for n in range(300)) + last
    small = tables.clean(text)
    monkeypatch.setattr("agency_kit.tables.read.plain_numbers._WORTH_TYPING", 0)
    large = tables.clean(text)
    assert large.raw.table.columns[1].type == stored
    assert tables.query(rows_sql(large)) == tables.query(rows_sql(small))
    assert (large.accounting, large.columns) == (small.accounting, small.columns)


@pytest.mark.parametrize("tail", [0, 200])
@pytest.mark.parametrize(
    ("name", "cell", "stored"),
    [
        ("Units", "-7", "BIGINT"),
        ("Order ID", "", "BIGINT"),
        ("Order ID", "-7", "VARCHAR"),
        *(("Units", c, "VARCHAR") for c in ("007", "1.5", "1e3", "0x1F", "1_0", " 7", "9" * 16)),
    ],
)
def test_a_large_files_whole_numbers_are_typed_early_only_if_none_changes(
    tables, monkeypatch, tail, name, cell, stored
):
    rows = (f"2024-01-15,{n},{n}.46\n" for n in range(300))
    text = f"Date,{name},Amount\n{''.join(rows)}2024-02-01,{cell},1.5\n"
    small = tables.clean(text)
    monkeypatch.setattr("agency_kit.tables.read.plain_numbers._WORTH_TYPING", 0)
    monkeypatch.setattr("agency_kit.tables.read.plain_numbers._TAIL_BYTES", tail)
    large = tables.clean(text)
    assert [c.type for c in large.raw.table.columns] == ["VARCHAR", stored, "DECIMAL(18,2)"]
    assert tables.query(rows_sql(large)) == tables.query(rows_sql(small))
    assert (large.doubts, large.columns) == (small.doubts, small.columns)


def test_a_large_files_amounts_still_settle_another_columns_mark(tables, monkeypatch):
    monkeypatch.setattr("agency_kit.tables.read.plain_numbers._WORTH_TYPING", 0)
    rows = tables.rows("Date,Amount,Weight\n2024-01-15,1.46,1.234\n2024-01-16,2.46,2.345\n")
    assert rows[0][2] == Decimal("1.234")


@pytest.mark.parametrize(
    "header",
    [
        "Start Date,What could be better?\n,Open-Ended Response\n",
        "StartDate,Q1\nStart Date,What could be better?\n"
        '"{""ImportId"":""a""}","{""ImportId"":""Q1""}"\n',
    ],
)
def test_a_survey_tools_further_header_rows_are_no_answers(tables, header):
    rows = tables.rows(header + "2024-05-01,Speed\n2024-05-02,Price\n,Undated\n2024-05-03,Size\n")
    assert [row[1] for row in rows] == ["Speed", "Price", "Undated", "Size"]


def test_rows_that_are_set_aside_are_counted_by_reason(tables):
    raw = tables.read(
        "Q1 sales\n" + CLEAN + ",,\nDate,Region,Amount\nTotal,,1177.25\nSource: till\n"
    )
    assert raw.accounting.set_aside == {"empty": 1, "note": 1, "repeated_header": 1, "total": 1}
    assert (raw.accounting.read, raw.accounting.used) == (7, 3)
    assert raw.sources[0].titles == ["Q1 sales"]


@pytest.mark.parametrize("title", ["Sales, 2024", "Sales, all regions"])
def test_a_title_as_wide_as_the_header_is_a_title(tables, title):
    raw = tables.read(f"{title}\nDate,Sales\n2024-01-01,5\n2024-01-02,6\n")
    assert ([column.name for column in raw.table.columns], raw.table.rows) == (["Date", "Sales"], 2)


def test_a_zipped_file_is_read(tables):
    with zipfile.ZipFile(path := tables.file(""), "w") as archive:
        archive.writestr("export/sales.csv", CLEAN)
    assert tables.rows(path) == ROWS


def test_yearly_totals_among_month_numbers_are_set_aside(tables):
    rows = "2023,1,5\n2023,2,6\n2023,Total,11\n2024,1,7\n2024,2,8\n2024,Total,15\n"
    assert [sales for *_, sales in tables.rows("Year,Month,Sales\n" + rows)] == [5, 6, 7, 8]


def test_a_customer_named_total_is_data(tables):
    assert len(tables.rows(CLEAN + "2024-03-09,Total,55\n2024-03-10,Colgate Total,5\n")) == 5


def test_dated_total_rows_are_set_aside_when_they_add_up(tables):
    rows = "2024-01,A,1\n2024-01,B,2\n2024-01,Total,3\n2024-02,A,4\n2024-02,B,5\n2024-02,Total,9\n"
    assert [amount for *_, amount in tables.rows("Month,Shop,Sales\n" + rows)] == [1, 2, 4, 5]


@pytest.mark.parametrize("end", [",Razem,1177.25\n", ",*,1170.25\n,*,7\n,**,1177.25\n"])
def test_undated_rows_that_add_up_are_totals_whatever_their_label(tables, end):
    assert tables.rows(CLEAN + "2024-03-06,North,0\n" + end)[:-1] == ROWS


def test_a_last_row_without_a_date_is_data(tables):
    assert tables.rows(CLEAN + ",,12\n")[-1] == (None, None, 12)


def test_comments_keep_their_order_and_line_breaks(tables):
    comments = ["Total", 'Slow,\nand "odd"', "total disaster", "=cmd()", "5", "Fine, thanks"] * 3
    for rows in ([[c] for c in comments], [[c, "app"] for c in comments]):
        raw = tables.read(tables.csv([["text", "channel"][: len(rows[0])], *rows]))
        assert tables.query(f"FROM {parquet_sql(raw.table.path)}") == list(map(tuple, rows))


def test_unquoted_sentences_under_one_heading_are_one_column(tables):
    lines = ["Good", "Slow, but it works", "No refund; why?", "Crashes", "Hm, well, no", "Nice"]
    assert tables.rows("text\n" + "\n".join(lines)) == [(line,) for line in lines]


def test_odd_column_names_are_kept_apart(tables):
    raw = tables.read('a,A,"x""; DROP",,file_row_number\n1,2,3,4,5\n')
    names = [column.name for column in raw.table.columns]
    assert names == ["a", "A 2", 'x"; DROP', "Column 4", "file_row_number 2"]


def test_a_path_is_no_pattern(tables, tmp_path):
    (tmp_path / "sales1.csv").write_text("Other\nwords\n")
    (path := tmp_path / "sales[1].csv").write_text(CLEAN)
    assert tables.rows(path) == ROWS


def test_parquet_is_used_where_it_is(tables):
    path = tables.parquet("SELECT DATE '2024-01-15' AS day, 2.55::FLOAT AS price, [1] AS tags")
    clean = tables.clean(path)
    assert clean.raw.table.path == path
    assert tables.query(rows_sql(clean)) == [(date(2024, 1, 15), Decimal("2.55"), "[1]")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (" \n,,\n", "is empty"),
        ("Date,Amount\n", "no rows"),
        (CLEAN.partition("\n")[2], "no header"),
        ("Sales\n" + CLEAN.partition("\n")[2], "no header"),
        (random.Random(1).randbytes(5000), "not a table"),
        (b"%PDF-1.7\n1 0 obj\n", "not a table"),
        (b"PK\x03\x04 broken", "not a workbook"),
        (b"PAR1 broken", "damaged Parquet"),
        (gzip.compress(CLEAN.encode())[:-9], "damaged or locked archive"),
        (CLEAN + "2024-03-09,North,1,200.50\n", "Line 5 .* 4 cells"),
        (CLEAN.replace("South", '"South'), "Line 3 .* quote"),
        ('[{"a": 1},\n{"a": ]', "not valid JSON at line 2"),
        (CLEAN + "\nSummary\nMonth,,Amount\n2024-01,,1200.50\n", 'second table .* "Month"'),
        ('// sales\n[{"a": 1}]', "not valid JSON at line 1"),
        ("[]", "no records"),
        ('[{"a":' + "[" * 100_000, "nested too deeply"),
        (",".join(f"c{i}" for i in range(2001)) + "\n", "limit is 2,000"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_bad_file_gets_its_cause(tables, content, cause):
    with pytest.raises(InputError, match=cause):
        tables.read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.csv cannot be read"):
        read_paths(["gone.csv"], tmp_path)


def test_files_are_stacked_by_column_name(tables):
    later = "amount; REGION;date\n7,00;North;2024-03-05\n"
    assert tables.rows(CLEAN.rpartition("2024-03")[0], later) == ROWS


def test_typed_and_text_files_are_stacked(tables):
    typed = tables.parquet("SELECT DATE '2024-04-01' AS Date, 'West' AS Region, 1.234 AS Amount")
    assert tables.rows(CLEAN, typed) == [*ROWS, (date(2024, 4, 1), "West", Decimal("1.234"))]


def test_files_with_other_columns_are_refused(tables):
    with pytest.raises(InputError, match='lacks "Region", adds "Shop"'):
        tables.read(CLEAN, CLEAN.replace("Region", "Shop"))


def test_overlapping_exports_are_asked_about(tables):
    later = tables.workbook(Sales=[HEADER, ROWS[0], ROWS[0], (date(2024, 4, 1), "West", 1)])
    with pytest.raises(InputError, match=r"overlaps file0.*-p overlap=drop\|keep"):
        tables.read(CLEAN, later)
    raw = tables.read(CLEAN, later, ask=lambda *_: "drop")
    assert (raw.table.rows, raw.accounting.set_aside) == (5, {"overlap": 1})
    assert raw.options.overlap == "drop"
    assert tables.read(CLEAN, later, overlap="keep").table.rows == 6


def test_a_workbook_with_a_title_and_a_total_reads_as_the_clean_file(tables):
    sheet = [[], ["Sales"], [], *SHEET, ["Total", None, ("=SUM(C5:C7)", 1177.25)]]
    assert tables.rows(tables.workbook(Sales=[[None, *row] for row in sheet])) == ROWS


def test_like_sheets_are_stacked_and_the_others_named(tables):
    book = tables.workbook(
        Notes=[["Read me"], ["Nothing"]],
        Jan=SHEET[:2],
        Rest=[HEADER, *ROWS[1:]],
        Summary=SHEET,
        Regions=[["Region", "Sum"], ["North", 1207.5]],
    )
    clean = tables.clean(book)
    assert tables.query(rows_sql(clean)) == ROWS
    assert clean.raw.sources[0].sheets == ["Jan", "Rest"]
    assert clean.raw.sources[0].sheets_left_out == ["Notes", "Summary", "Regions"]
    assert tables.rows(book, sheet="jan") == ROWS[:1]
    with pytest.raises(InputError, match='Did you mean "Rest"'):
        tables.read(book, sheet="Rests")


def test_two_different_dated_sheets_are_asked_about(tables):
    book = tables.workbook(Sales=SHEET, Costs=[["Paid", "Payee", "Cost"], *ROWS])
    with pytest.raises(InputError, match=r"-p sheet=Sales\|Costs"):
        tables.read(book)


def test_a_number_cell_is_never_ambiguous_but_typed_text_is(tables):
    assert tables.rows(tables.workbook(S=[["Shop", "Kg"], ["a", 1.234]]))[0][1] == Decimal("1.234")
    assert tables.rows('[{"Kg": 1.234}]') == [(Decimal("1.234"),)]
    with pytest.raises(InputError, match="decimal_mark"):
        tables.rows(tables.workbook(S=[["Shop", "Kg"], ["a", "1.234"]]))


@pytest.mark.parametrize("stored", ["", 0])
def test_a_formula_with_no_stored_value_is_an_error(tables, stored):
    book = tables.workbook(Sales=[*SHEET, [date(2024, 4, 1), "West", ("=2*3", stored)]])
    assert b"<f>" in zipfile.ZipFile(tables.file(book)).read("xl/worksheets/sheet1.xml")
    with pytest.raises(InputError, match=r'C5 on sheet "Sales" .* no stored value'):
        tables.read(book)


@pytest.mark.parametrize(
    "header",
    [
        "Shop,Jan 2024,Feb 2024,Total",
        "Shop,Jan-24,Feb-24,Q1",
        "Shop,2024-01,2024-02,Total",
        "门店,2024年1月,2024年2月,合计",
        "Vendas 2024\nLoja,JAN,FEV,Total",
        "2024年销售\n门店,1月,2月,合计",
    ],
)
def test_months_as_columns_become_rows(tables, header):
    clean = tables.clean(header + "\nA,1,2,3\nB,,4,4\nTotal,1,6,7\n")
    january, february = date(2024, 1, 1), date(2024, 2, 1)
    rows = [("A", january, 1), ("A", february, 2), ("B", february, 4)]
    assert tables.query(rows_sql(clean)) == rows
    assert clean.raw.sources[0].months_as_columns


def test_months_with_no_year_are_asked_about(tables):
    content = "Shop,Nov,Dec,Jan\nA,1,2,3\n"
    with pytest.raises(InputError, match='Which year is "Nov"'):
        tables.read(content)
    assert tables.rows(content, year=2023)[-1] == ("A", date(2024, 1, 1), 3)


def test_months_beside_a_year_column_keep_their_names(tables):
    assert tables.rows("Year,Jan,Feb\n2023,1,2\n") == [(2023, "Jan", 1), (2023, "Feb", 2)]


@pytest.mark.parametrize("before", [2, 2500])
def test_a_json_key_that_first_appears_late_becomes_a_column(tables, before):
    records = [{"n": n, "paid": n == 0} for n in range(before)]
    records += [{"shop": {"city": "Oslo"}, "n": before}, {"paid": None, "n": before + 1}]
    table = tables.read("\n".join(map(json.dumps, records))).table
    rows = tables.query(f'SELECT n, paid, "shop.city" FROM {parquet_sql(table.path)}')
    assert [int(n) for n, *_ in rows] == list(range(before + 2))
    assert [row[1:] for row in (*rows[:2], *rows[-2:])] == [
        ("true", None),
        ("false", None),
        (None, "Oslo"),
        (None, None),
    ]
