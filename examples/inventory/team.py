"""An inventory report whose ratios are audited. docs/inventory.md walks through it."""

from collections.abc import Sequence

from agency import Context, InputError, agent
from agency_kit.dataset import Described, Metric, settle
from agency_kit.facts import Recorder, period_of
from agency_kit.metrics import Comparison, Engine, Order, Query, Split, Threshold
from agency_kit.reports import (
    AnyReport,
    Block,
    Chart,
    Document,
    Format,
    Point,
    Section,
    Tile,
    Trace,
    publish,
)
from agency_kit.tools import sql

NEEDED = ["stock", "sold", "stock_value", "out_of_stock"]
RATIOS = {
    "average_stock": Metric(sql="stock", over_time="average"),
    "sold_a_day": Metric(sql="sold", over_time="average"),
    "days_of_cover": Metric(sql="stock / sold_a_day"),
    "turnover": Metric(sql="sold / average_stock"),
}


@agent(
    examples=["write an inventory report", "which products will run out of stock?"],
    review="audit_report",
    deliverables=["report.html", "report.md"],
    tools=sql.TOOLS,
    reads_in_place=True,
)
def report_inventory(
    described: Described, ctx: Context, lead_time: int = 14, formats: Sequence[Format] = ()
) -> AnyReport:
    """Write an inventory report: stock, turnover, days of cover and what to reorder."""
    if missing := [name for name in NEEDED if name not in described.description.metrics]:
        raise InputError(f"Define the metrics {', '.join(missing)} in dataset.yaml.")
    with Engine(settle(described, ctx.ask_sync, NEEDED), ctx) as engine:
        engine.define(RATIOS)
        facts = Recorder(engine)
        document = compose(facts, lead_time)
    report = publish(document, facts.sheet, formats=formats)
    for file in report.files:
        ctx.deliver(file.name, file)
    return report


def compose(facts: Recorder, lead_time: int) -> Document:
    """The text holds placeholders and no digits, so the auditor can recompute every number."""
    if not (days := facts.engine.extent("stock")):
        raise InputError("The stock has no dates. Name its date column with -p date=COLUMN.")
    month = period_of(days.end, "month")
    headline = facts.answer(
        Query(
            metrics=("stock_value", "turnover", "days_of_cover", "out_of_stock"),
            period=month,
            compare=Comparison(to="previous"),
        )
    )
    tiles = []
    for metric in headline.query.metrics:
        value, move = headline.fact(0, metric), headline.fact(0, metric, "difference")
        label, note = f"{{{value}:measure}}", f"{{{move}:versus}}"
        tiles.append(Tile(label=label, value=f"{{{value}:value}}", note=note))

    by_product = Query(
        metrics=("days_of_cover", "stock", "sold", "turnover", "out_of_stock"),
        splits=(Split(column="product"),),
        period=month,
        order=(Order(descending=False),),
    )
    products = facts.answer(by_product)
    short = facts.answer(by_product.but(having=[Threshold(operator="<", value=lead_time)]))
    reorder = [
        f"Reorder {short.label(row)}: its stock lasts {{{short.fact(row)}:value}} days."
        for row in short.result.rows
    ]

    months = facts.answer(Query(metrics=("turnover",), splits=(Split(grain="month"),)))
    chart = Chart(
        name="turnover",
        shape="columns",
        title="Turnover: units sold for each unit in stock",
        labels=[months.label(row, 0, "short") for row in months.result.rows],
        traces=[Trace(points=[Point(fact=months.fact(row)) for row in months.result.rows])],
    )

    worth = headline.fact()
    summary = [
        Block(text=f"At the end of {{{worth}:period}}, the stock was worth {{{worth}:value}}."),
        Block(bullets=reorder or ["No product runs out before a new order would arrive."]),
        Block(tiles=tiles),
    ]
    return Document(
        language="en",
        title=f"Inventory, {{{worth}:period}}",
        sections=[
            Section(heading="Summary", blocks=summary),
            Section(heading="Products", blocks=[Block(grid=products.grid()), Block(chart=chart)]),
            Section(heading="Data and checks", blocks=facts.checks("en")),
        ],
        exports=[products.export("products.csv")],
    )
