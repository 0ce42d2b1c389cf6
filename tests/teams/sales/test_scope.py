import pytest

from tests.teams.sales.team import days, run, write

DAYS = days("2024-01-01", "2024-02-29")


def kinds(column, measure, **amounts):
    rows = [(day, kind, amount) for day in DAYS for kind, amount in amounts.items()]
    return write(["Date", column, measure], rows)


def january(result):
    return result.table()["2024-01"]["total"]


def test_revenue_is_not_added_to_costs_and_units_in_the_same_column():
    path = kinds("Metric", "Value", Revenue=10, Cost=7, Units=1)
    assert january(run(path)) == "310.00"
    assert "came to 203 in February 2024" in run(path, "How is cost doing?").text
    assert january(run(path, metric="units")) == "31.00"


def chain():
    lines = [
        ("West", "Oregon", "Tea", "Monthly", 1),
        ("West", "Oregon", "Coffee", "Annual", 10),
        ("East", "West Virginia", "Tea", "Annual", 100),
        ("华南", "Maine", "Cocoa", "Annual", 1000),
    ]
    header = ["Date", "Region", "State", "Category", "Plan", "Sales"]
    return write(header, [(day, *line) for day in DAYS for line in lines])


@pytest.mark.parametrize(
    ("goal", "daily"),
    [
        ("Compare Tea and Coffee sales", 111),
        ("Tea sales in the West", 1),
        ("How are sales in Maine?", 1000),
        ("Sales in West Virginia", 100),
        ("Sales excluding the West", 1100),
        ("Sales without Tea and Coffee", 1000),
        ("Compare the West with the rest", 1111),
        ("Write a monthly sales report", 1111),
        ("分析华南的销售", 1000),
        ("分析Tea的销售", 101),
        ("分析华南以外的销售", 111),
    ],
)
def test_the_members_that_a_goal_names_set_the_scope(goal, daily):
    assert january(run(chain(), goal)) == f"{31 * daily}.00"


def test_a_member_that_sells_on_some_days_has_complete_months_where_the_table_does():
    rows = [(day, "Tea", 10) for day in DAYS]
    rows += [(day, "Pots", 10) for day in DAYS[:-3] if day.toordinal() % 3]
    result = run(write(["Date", "Category", "Sales"], rows), "Report on Pots sales")
    assert (result.analysis.period, result.marked("partial")) == ("2024-02", [])


def test_a_goal_about_the_top_members_gets_them_by_size():
    summary = run(chain(), "Which are the top categories?").report.summary
    assert "By Category, Cocoa is largest in January–February 2024, at 60,000." in summary


def test_a_goal_about_an_average_gets_the_average():
    assert "came to 278 in February 2024" in run(chain(), "Show the average sale").report.summary


def test_a_credit_note_without_a_sign_also_takes_back_its_units():
    rows = [(day, "Invoice", 3, 10) for day in DAYS] + [
        (day, "Credit Note", 1, 4) for day in DAYS[:31]
    ]
    result = run(write(["Date", "Type", "Quantity", "Amount"], rows), "Sales in February 2024")
    assert january(result) == "186.00"
    assert "up 40.3%" in result.text  # from 62 units to 87
