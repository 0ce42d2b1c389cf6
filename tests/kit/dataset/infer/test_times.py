from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.kit.dataset.totals import (
    Asked,
    days,
    described,
    figures,
    january,
    monthly,
    sqlite,
    write,
)

DAYS = days("2024-01-01", "2024-03-31")


def time_of(dataset):
    return next(iter(dataset.description.tables.values())).time.partition(".")[2].strip('"')


@pytest.mark.parametrize(
    ("other", "sale", "lag"),
    [
        ("审核日期", "单据日期", 1),
        ("current_period_end", "created", 1),
        ("Ship Date", "Order Date", 1),
        ("posted-date-time", "posted-date", 0),
        ("b", "a", 3),
        ("b", "a", -900),
    ],
)
def test_the_day_of_the_sale_wins_over_another_step(other, sale, lag):
    rows = [(day + timedelta(lag), day, 5) for day in DAYS]
    dataset = described(write([other, sale, "Sales"], rows))
    assert (time_of(dataset), dataset.doubts) == (sale, [])


def test_dates_that_are_as_likely_are_asked_about_only_where_time_matters():
    path = write(["a", "b", "Sales"], zip(DAYS, reversed(DAYS), range(100), strict=False))
    assert figures(described(path)) == sum(range(91))
    with pytest.raises(Asked) as asked:
        january(path)
    assert (asked.value.key, asked.value.options) == ("date", ["a", "b"])
    assert january(path, date="B") == sum(range(60, 91))


@pytest.mark.parametrize(
    ("header", "year", "parts", "months"),
    [
        (["Year", "Month"], 2023, [1, 2, 3], [1, 2, 3]),
        (["Jahr", "Monat"], 2023, ["Januar", "Februar", "März"], [1, 2, 3]),
        (["年份", "月份"], "2023年", ["1月", "2月", "3月"], [1, 2, 3]),
        (["Year", "Quarter"], 2023, ["Q1", "Q2", "Q3"], [1, 4, 7]),
        (["Year", "Week"], 2023, [1, 6, 10], [1, 2, 3]),
    ],
)
def test_a_date_may_be_written_in_parts(header, year, parts, months):
    rows = [(year, part, 100 + index) for index, part in enumerate(parts)]
    grain = "quarter" if "Quarter" in header else "month"
    found = figures(described(write([*header, "Sales"], rows)), grain=grain)
    assert found == {f"2023-{month:02}": 100 + index for index, month in enumerate(months)}


def test_written_quarters_give_way_to_months():
    rows = [(f"2024 Q{(month + 2) // 3}", 2024, month, month % 5 + 5) for month in range(1, 13)]
    assert monthly(described(write(["Quarter", "Year", "Month", "Sales"], rows)))["2024-05"] == 5


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        (["Fiscal Year", "Month"], [(2024, n) for n in (4, 5, 6)], "financial year"),
        (["Date", "Item"], [(d if d.day == 1 else None, "Tea") for d in DAYS], "has no date"),
    ],
)
def test_rows_that_cannot_be_placed_in_time_are_asked_about(header, rows, message):
    with pytest.raises(Asked, match=message):
        january(write([*header, "Sales"], [(*row, 5) for row in rows]))


ZONE = "America/New_York"
# In New York, the first is in January and the others in February.
TIMES = [
    datetime(2024, *at, tzinfo=ZoneInfo(ZONE)) for at in ((1, 31, 22, 5), (2, 1, 0, 30), (2, 20, 9))
]
FORMS = {
    "iso": lambda at: f"{at:%Y-%m-%d %H:%M:%S}",
    "Z": lambda at: f"{at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
    "offset": lambda at: at.astimezone(ZoneInfo("Asia/Kolkata")).isoformat(),
    "short offset": lambda at: f"{at.astimezone(ZoneInfo('Asia/Shanghai')):%Y-%m-%d %H:%M:%S}+08",
    "shopify": lambda at: f"{at.astimezone(ZoneInfo('America/St_Johns')):%Y-%m-%d %H:%M:%S %z}",
    "seconds": lambda at: int(at.timestamp()),
    "milliseconds": lambda at: int(at.timestamp() * 1000),
    "american": lambda at: f"{at:%m/%d/%Y %I:%M %p}",
    "chinese": lambda at: f"{at:%Y年%m月%d日 %H时%M分}",
    "mail": lambda at: f"{at.astimezone(UTC):%a, %d %b %Y %H:%M:%S} GMT",
    "compact": lambda at: f"{at:%Y%m%d%H%M%S}",
    "compact day": lambda at: int(f"{at:%Y%m%d}"),
    "changed midway": lambda at: f"{at:%Y-%m-%d %H:%M}" if at.month < 2 else f"{at:%Y/%m/%d %H:%M}",
}


@pytest.mark.parametrize("form", FORMS)
def test_files_and_databases_put_any_form_of_time_in_the_users_month(form):
    rows = [(FORMS[form](at), 10 + n) for n, at in enumerate(TIMES)]
    for path in (
        write(["created_at", "total"], rows),
        sqlite({"orders (created_at, total)": rows}),
    ):
        assert monthly(described(path, timezone=ZONE)) == {"2024-01": 10, "2024-02": 23}


@pytest.mark.parametrize(("column", "options"), [("at", {"stored_in": "UTC"}), ("date_utc", {})])
def test_times_without_a_zone_are_moved_from_the_one_that_they_are_stored_in(column, options):
    rows = [(FORMS["iso"](at.astimezone(UTC)), 10 + n) for n, at in enumerate(TIMES)]
    for path in (write([column, "total"], rows), sqlite({f"orders ({column}, total)": rows})):
        assert monthly(described(path, timezone=ZONE, **options)) == {"2024-01": 10, "2024-02": 23}


def test_julian_days_are_read():
    rows = [(at.replace(tzinfo=UTC).timestamp() / 86400 + 2440587.5, 10) for at in TIMES]
    assert january(sqlite({"orders (created_at, total)": rows})) == 10
