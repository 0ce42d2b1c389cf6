import pytest

from agency import InputError
from tests.teams.sales.team import days, run, write

DAYS = days("2024-01-01", "2024-02-29")


def kinds(column, measure, **amounts):
    rows = [(day, kind, amount) for day in DAYS for kind, amount in amounts.items()]
    return write(["Date", column, measure], rows)


def january(result):
    return result.table()["2024-01"]["total"]


@pytest.mark.parametrize(("actual", "planned"), [("Actual", "Budget"), ("实际", "预算")])
def test_budget_rows_are_not_added_to_actual_ones(actual, planned):
    path = kinds("Kind", "Revenue", **{planned: 100, actual: 10})
    assert january(result := run(path)) == "310.00"
    assert f"Only rows with Kind = {actual}" in result.text
    assert january(run(path, where=f"Kind = {planned}")) == "3100.00"


def test_a_brand_called_budget_is_a_member_like_any_other():
    assert january(run(kinds("Brand", "Revenue", Budget=100, Premium=10))) == "3410.00"


def test_revenue_is_not_added_to_costs_and_units_in_the_same_column():
    path = kinds("Metric", "Value", Revenue=10, Cost=7, Units=1)
    assert january(run(path)) == "310.00"
    assert "Cost came to 203 in February 2024" in run(path, "How is cost doing?").text
    assert january(run(path, metric="units")) == "31.00"


@pytest.mark.parametrize("status", ["Voided", "已作废", "Cancelled"])
def test_void_rows_are_no_sales(status):
    path = kinds("Status", "Amount", Paid=10, **{status: 5})
    assert january(result := run(path)) == "310.00"
    assert f"Only rows with Status ≠ {status}" in result.text
    assert january(run(path, where="Status is not null")) == "465.00"


def test_a_negative_void_row_takes_its_sale_back():
    assert january(run(kinds("Status", "Amount", Paid=10, Void=-4))) == "186.00"


def test_the_summary_gives_the_total_without_rows_that_were_refunded():
    summary = run(kinds("Status", "Amount", Paid=10, Refunded=5)).report.summary
    assert "includes rows with Status = Refunded. Without them it is 290." in summary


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
    assert "By Category, Cocoa is largest in February 2024, at 29,000." in summary


def test_a_goal_about_a_ratio_is_told_that_the_report_has_totals():
    assert "does not work out averages" in run(chain(), "Show the average sale").report.summary


@pytest.mark.parametrize(
    ("column", "amounts"),
    [
        ("Line", {"Revenue": 10, "COGS": 4, "Gross profit": 6, "Rent": 1}),
        ("Name", {"Product Sales": 7, "Services": 3, "Total Income": 10, "Net Income": 2}),
        ("", {"Sales": 10, "Orders": 4, "Target": 12}),
        ("Shop", {"Oslo": 7, "Rome": 3, "Total Sales": 10, "Average": 5}),
        ("Rating", {"Good": 5, "Poor": 1.67, "Average": 3.33}),
        ("Type", {"Income": 10, "Expense": 4}),
        ("收/支", {"收入": 10, "支出": 4}),
        ("amount-description", {"Principal": 10, "Tax": 1, "Commission": -2}),
        ("Type", {"charge": 10, "payout": -9}),
        ("Payment Type", {"Card": 6, "Transfer": 4}),
        ("Transaction Type", {"Invoice": 10, "Payment": 8, "Estimate": 30}),
        ("Status", {"Paid": 10, "Draft": 4}),
        ("Type", {"Bottle": 6, "Draft": 4}),
        ("Stage", {"Closed Won": 10, "Closed Lost": 4, "Proposal": 2}),
        ("Channel", {"Direct sales": 6, "Non-profit": 4}),
        ("Category", {"Direct Sales": 6, "Cost": 3, "Hardware": 1}),
        ("Category", {"Sales": 10, "Cost": 3}),
        ("Account", {"Product Sales": 10, "COGS": 3}),
        ("Account", {"Acme Sales Ltd": 6, "Target": 4}),
        ("Account", {"Sales": 6, "Shipping Income": 4}),
        ("Customer Status", {"Won": 6, "Lost": 4}),
        ("Subscription Status", {"active": 6, "canceled": 4}),
        ("Payment Type", {"Invoice": 6, "Deposit": 4}),
        ("Debit/Credit Card", {"Debit": 6, "Credit": 4}),
        ("Retailer", {"Target": 6, "Real": 3, "Walmart": 1}),
        ("Version", {"Real Leather": 6, "Vegan": 4}),
        ("Ticket Type", {"Single": 6, "Return": 4}),
        ("Type", {"Invoice": 14, "Credit Note": -4}),
        ("单据类型", {"销售出库": 14, "销售退货": 4}),
        ("event_type", {"purchase": 10, "view": 30, "cart": 12}),
        ("Room Type", {"Standard": 6, "View": 4}),
        ("is_canceled", {"0": 10, "1": 4}),
        ("是否作废", {"否": 10, "是": 4}),
        ("Free cancellation", {"No": 6, "Yes": 4}),
    ],
)
def test_only_the_rows_that_are_sales_are_added_up(column, amounts):
    assert january(run(kinds(column, "Amount", **amounts))) == "310.00"


@pytest.mark.parametrize("returned", [1, -1])
def test_credit_notes_that_have_no_sign_are_subtracted(returned):
    rows = [(day, "Invoice", 3, 10) for day in DAYS]
    rows += [(day, "Credit Note", returned, 4) for day in DAYS[:31]]
    result = run(write(["Date", "Type", "Quantity", "Amount"], rows), "Sales in February 2024")
    assert january(result) == "186.00"
    assert "subtracted: 31 rows with Type = Credit Note" in result.text
    assert "up 40.3%" in result.text  # from 62 units to 87


def test_debits_are_not_added_to_credits():
    path = kinds("Soll/Haben", "Umsatz", H=10, S=4)
    with pytest.raises(InputError, match="marks amounts as H or S"):
        run(path)
    assert january(run(path, where="Soll/Haben = H")) == "310.00"
    assert january(run(kinds("Soll/Haben", "Umsatz", H=10, S=-4))) == "186.00"


def test_all_income_counts_when_a_second_column_names_its_accounts():
    lines = [("Sales", "Income", 6), ("Consulting", "Income", 4), ("COGS", "Expense", 3)]
    rows = [(day, *line) for day in DAYS for line in lines]
    assert january(run(write(["Date", "Account", "Type", "Amount"], rows))) == "310.00"


@pytest.mark.parametrize(("off", "total"), [(0, "9.00"), (1, "19.00")])
def test_a_member_that_is_the_sum_of_the_others_in_every_month_is_a_total(off, total):
    rows = [
        (f"2024-{month:02}", shop, sales)
        for month, oslo in enumerate([5, 9, 3, 8, 2, 7], 1)
        for shop, sales in [("Acme", oslo + 4 + off * (month == 1)), ("Oslo", oslo), ("Rome", 4)]
    ]
    assert january(run(write(["Month", "Shop", "Sales"], rows))) == total


def test_a_partner_with_a_fixed_half_is_no_total():
    rows = [
        (f"2024-{month:02}", partner, share * size)
        for month, size in enumerate([5, 9, 3, 8, 2, 7], 1)
        for partner, share in [("Ann", 5), ("Bob", 3), ("Cy", 2)]
    ]
    assert january(run(write(["Month", "Partner", "Sales"], rows))) == "50.00"


def test_a_total_beside_members_that_overlap_stops_the_run():
    members = {"TotalUS": 10, "West": 4, "East": 3, "South": 3, "Seattle": 2}
    path = kinds("Region", "Sales", **members)
    with pytest.raises(InputError, match="""-p where="Region = 'TotalUS'"""):
        run(path)
    assert january(run(path, where="Region = 'TotalUS'")) == "310.00"
    assert january(run(kinds("Customer", "Sales", **members))) == "682.00"


def test_rows_flagged_as_cancelled_are_no_sales():
    path = kinds("Cancelled", "Amount", No=10, Yes=5)
    assert january(result := run(path)) == "310.00"
    assert "Only rows with Cancelled ≠ Yes" in result.text
    assert january(run(path, where="Cancelled is not null")) == "465.00"


@pytest.mark.parametrize(("flag", "doubted"), [("Refunded", True), ("Returning Customer", False)])
def test_the_summary_gives_the_total_without_rows_flagged_as_refunded(flag, doubted):
    summary = run(kinds(flag, "Amount", No=10, Yes=5)).report.summary
    assert (f"{flag} = Yes. Without them it is 290." in summary) == doubted


def test_a_status_with_one_member_left_is_no_dimension():
    assert run(kinds("Status", "Amount", Paid=10, Void=5)).analysis.dimensions == []
