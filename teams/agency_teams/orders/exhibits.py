"""The drop report's tiles, charts and tables."""

from collections.abc import Sequence
from decimal import Decimal

from agency_kit.metrics.names import metric_of_role
from agency_kit.phrases import part
from agency_kit.reports import Block, Chart, Grid, Point, Tile, Trace
from agency_kit.series import member, total_of
from agency_kit.spans import DAY, Span
from agency_teams.orders.baseline import WEEK, same_weekdays
from agency_teams.orders.figures import Figures, hours
from agency_teams.orders.findings import Finding
from agency_teams.orders.verdict import normal_range

_MOST_MEMBERS = 6


def tiles(figures: Figures) -> Block:
    say, move = figures.say, figures.move()
    total, span = move.total, normal_range(figures, "tile_range")
    shown = [
        Tile(label=part(total, "measure"), value=part(total, "value"), note=part(total, "period")),
        Tile(label=say("tile_usual"), value=part(move.base, "value"), note=span),
        Tile(label=say("tile_change"), value=part(move.change), note=part(move.difference)),
    ]
    revenue = metric_of_role(figures.facts.engine, "revenue")
    for name in dict.fromkeys([*figures.counts.query.metrics, figures.counts.counting, revenue]):
        if name and (other := figures.measured.of(name)) is not figures.measured:
            other.by_period("day", Span(figures.peers[0], figures.day))
            move = figures.move(measured=other)
            note = say("tile_value", change=move.change)
            shown.append(
                Tile(label=part(move.total, "measure"), value=part(move.total, "value"), note=note)
            )
    return Block(tiles=shown)


def trends(figures: Figures) -> list[Block]:
    day, blocks = figures.day, []
    for name, days in (
        ("weekdays", [*same_weekdays(day), day]),
        ("days", Span(day - 4 * WEEK + DAY, day).each_day()),
    ):
        totals = [figures.total(each) for each in days if each >= figures.history.first]
        chart = Chart(
            name=name,
            shape="columns",
            title=figures.say(f"{name}_chart"),
            labels=[part(total, "day") for total in totals],
            traces=[Trace(points=[Point(fact=total) for total in totals])],
            shaded=(len(totals) - 1, len(totals) - 1),
        )
        blocks.append(Block(chart=chart))
    return blocks


def hours_chart(figures: Figures, findings: Sequence[Finding]) -> Block:
    used = [
        hour for day in figures.weeks.spans for hour in figures.history.hours.get(day.start, {})
    ]
    moves = [figures.move(hours(h), figures.orders) for h in range(min(used), max(used) + 1)]
    marked = [hour - min(used) for finding in findings for hour in finding.hours]
    chart = Chart(
        name="hours",
        shape="lines",
        title=figures.say("hours_chart"),
        labels=[part(move.total, "label") for move in moves],
        traces=[
            Trace(name=figures.say("usual"), points=[Point(fact=move.base) for move in moves]),
            Trace(
                name=part(figures.total(), "period"), points=[Point(fact=m.total) for m in moves]
            ),
        ],
        shaded=(marked[0], marked[-1]) if marked else None,
    )
    return Block(chart=chart)


def breakdown(figures: Figures, column: str) -> Block:
    """The members that moved most, the largest loss first, and then the rest together."""
    measured, say, around = figures.measured, figures.say, figures.weeks.around
    now, *before = (measured.by(column, day) for day in (Span(figures.day, figures.day), *around))
    scale = measured.number(figures.usual()) / (
        sum(measured.total(day) or 0 for day in around) or 1
    )
    moved = {
        name: (now.get(name) or Decimal(0)) - scale * sum(day.get(name) or 0 for day in before)
        for name in sorted({name for day in (now, *before) for name in day}, key=str)
    }
    largest = sorted(moved, key=lambda name: -abs(moved[name]))
    shown = sorted(
        largest[: _MOST_MEMBERS + (len(moved) == _MOST_MEMBERS + 1)], key=moved.__getitem__
    )
    moves = [figures.move((member(column, name),)) for name in shown]
    rows = [
        [
            part(m.total, "member"),
            *(part(f, "value") for f in (m.total, m.base, m.difference, m.change)),
        ]
        for m in moves
    ]
    if len(shown) < len(moved) and sum(filter(None, now.values())) == measured.number(
        figures.total()
    ):
        rest = f"{figures.move().difference} - {total_of([move.difference for move in moves])}"
        others = measured.formula(
            rest, "signed amount", figures.total(), where=(member(column, *shown, rest=True),)
        )
        rows.append([part(others, "member"), "", "", part(others, "value"), ""])
    first = moves[0].total
    header = [part(first, "by"), part(first, "short"), *map(say, ("usual", "difference", "change"))]
    return Block(
        grid=Grid(caption=say("by", now=first), header=header, rows=rows, numeric=[1, 2, 3, 4])
    )
