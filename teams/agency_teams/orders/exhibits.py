"""The drop report's tiles, charts and tables."""

from collections.abc import Sequence

from agency_kit.facts import DAY, Condition, Span
from agency_kit.reports import Block, Chart, Grid, Point, Tile, Trace
from agency_teams.orders.baseline import WEEK, same_weekdays
from agency_teams.orders.counts import HOUR, ORDERS, VALUE
from agency_teams.orders.figures import Figures
from agency_teams.orders.findings import Finding
from agency_teams.orders.phrases import Phrases
from agency_teams.orders.verdict import normal_range

_MOST_MEMBERS = 6


def part(fact: str, name: str = "value") -> str:
    return f"{{{fact}:{name}}}"


def tiles(figures: Figures, say: Phrases) -> Block:
    total, span = figures.sum(), normal_range(figures, say, "tile_range")
    shown = [
        Tile(label=part(total, "measure"), value=part(total), note=part(total, "period")),
        Tile(label=say("tile_usual"), value=part(figures.usual()), note=span),
        Tile(
            label=say("tile_change"), value=part(figures.change()), note=part(figures.difference())
        ),
    ]
    for other in figures.totals.keys() & {ORDERS, VALUE}:
        total = figures.sum(other)
        note = say("tile_value", change=figures.change(other))
        shown.append(Tile(label=part(total, "measure"), value=part(total), note=note))
    return Block(tiles=shown)


def trends(figures: Figures, say: Phrases) -> list[Block]:
    day, blocks = figures.day, []
    for name, days in (
        ("weekdays", [*same_weekdays(day), day]),
        ("days", Span(day - 4 * WEEK + DAY, day).each_day()),
    ):
        totals = [figures.sum(on=each) for each in days if each >= figures.history.first]
        chart = Chart(
            name=name,
            shape="columns",
            title=say(f"{name}_chart"),
            labels=[part(total, "day") for total in totals],
            traces=[Trace(points=[Point(fact=total) for total in totals])],
            shaded=(len(totals) - 1, len(totals) - 1),
        )
        blocks.append(Block(chart=chart))
    return blocks


def hours_chart(figures: Figures, say: Phrases, findings: Sequence[Finding]) -> Block:
    hours = [hour for hour in figures.members(HOUR) if hour]
    each = [figures.among(HOUR, hour) for hour in hours]
    marked = [hours.index(str(h)) for f in findings if f.measure == HOUR for h in f.where.values]
    usual: list[Point | None] = [Point(fact=figures.usual(HOUR, hour)) for hour in each]
    own: list[Point | None] = [Point(fact=figures.sum(HOUR, hour)) for hour in each]
    chart = Chart(
        name="hours",
        shape="lines",
        title=say("hours_chart"),
        labels=[part(figures.quote(HOUR, hour)) for hour in hours],
        traces=[
            Trace(name=say("usual"), points=usual),
            Trace(name=part(figures.sum(), "period"), points=own),
        ],
        shaded=(marked[0], marked[-1]) if marked else None,
    )
    return Block(chart=chart)


def breakdown(figures: Figures, say: Phrases, measure: str) -> Block:
    """The members that moved most, the largest loss first, and then the rest together."""

    def row(where: Condition) -> list[str]:
        ids = [figures.sum(measure, where), figures.usual(measure, where)]
        ids += [figures.difference(measure, where), figures.change(measure, where)]
        return [part(ids[0], "member"), *map(part, ids)]

    def move(member: str | None) -> float:
        where = figures.among(measure, member)
        return float(figures.total(figures.day, measure, where) - figures.expected(measure, where))

    members = sorted(figures.members(measure), key=lambda member: -abs(move(member)))
    shown = sorted(members[: _MOST_MEMBERS + (len(members) == _MOST_MEMBERS + 1)], key=move)
    rows = [row(figures.among(measure, member)) for member in shown]
    if len(shown) < len(members):
        rows.append(row(figures.among(measure, *shown, rest=True)))
    first = figures.sum(measure, figures.among(measure, shown[0]))
    header = [
        part(first, "by"),
        part(first, "short"),
        say("usual"),
        say("difference"),
        say("change"),
    ]
    caption = say("by", now=first)
    return Block(grid=Grid(caption=caption, header=header, rows=rows, numeric=[1, 2, 3, 4]))
