"""The report's charts and tables."""

from collections.abc import Iterator, Sequence
from typing import Literal

from agency_kit.causes import Bridge, Step
from agency_kit.phrases import part
from agency_kit.reports import Block, Chart, Grid, Point, Trace
from agency_kit.series import Id, Judged, Move
from agency_kit.spans import PER_YEAR, Span
from agency_teams.sales.findings import Breakdown, Entry, Explanation, Findings, Swing
from agency_teams.sales.report.summary import step_name
from agency_teams.sales.report.wording import Wording

_MOST_POINTS, _FEWEST_POINTS = 108, 48
_MOST_YEARS = 4
_Shape = Literal["lines", "columns", "bars", "waterfall"]
_MOST_ROWS = 14


def _grid(caption: str, header: list[str], rows: list[list[str]], numeric: Sequence[int]) -> Block:
    """Without the columns that have nothing in them."""
    kept = [i for i in range(len(header)) if any(row[i] not in ("", "–") for row in rows)]
    grid = Grid(
        caption=caption,
        header=[header[i] for i in kept],
        rows=[[row[i] for i in kept] for row in rows],
        numeric=[place for place, i in enumerate(kept) if i in numeric],
    )
    return Block(grid=grid)


def _exact(*facts: Id) -> list[str]:
    return [part(fact, "exact") for fact in facts]


def _name(fact: Id, say: Wording) -> str:
    """A member under a heading that names its dimension."""
    return part(fact, "member" if None in say.fact(fact).where[-1].values else "label")


def _chart(name: str, shape: _Shape, title: str, rows: Sequence[tuple[str, Id]]) -> Block:
    trace = Trace(points=[Point(fact=fact) for _, fact in rows])
    labels = [label for label, _ in rows]
    return Block(chart=Chart(name=name, shape=shape, title=title, labels=labels, traces=[trace]))


def change(found: Findings, say: Wording) -> Iterator[Block]:
    for place, each in enumerate(found.explained):
        whole, sides = each.whole, _sides(each, say)
        if not (each.breakdowns or each.bridges or each.related):
            continue
        yield Block(
            text=say(
                "where_lead",
                whole.total,
                whole.base,
                now=sides[0],
                before=sides[1],
                text=say.moved(whole),
            )
        )
        yield from (_waterfall(bridge, each, say) for bridge in each.bridges)
        if each.related:
            rows = [_move_row(part(m.total, "measure"), m, say) for m in (whole, *each.related)]
            yield _moves(say("key_figures"), say("metric"), rows, each, say)
        if each.causes:
            rows = [
                [*_move_row(part(c.total, "member"), c, say), part(c.share)] for c in each.causes
            ]
            yield _moves(say("causes"), say("segment"), rows, each, say, say("of_change"))
        for number, breakdown in enumerate(each.breakdowns):
            yield from _breakdown(breakdown, each, say, charted=not place and not number)


def _sides(found: Explanation, say: Wording) -> list[str]:
    name = "measure" if found.whole.against == "metric" else "short"
    return [part(found.whole.total, name), part(found.whole.base, name)]


def _waterfall(bridge: Bridge, found: Explanation, say: Wording) -> Block:
    def label(step: Step) -> str:
        if step.name == "period":
            return say("step.period", step.amount)
        if step.name in ("order", "base_order"):
            return say("step.order", step.detail)
        counted = say("step.count", step.detail) if step.name in ("gained", "lost") else ""
        return step_name(step.name, found, say) + counted

    now, before = _sides(found, say)
    steps = [(label(step), step.amount) for step in bridge.steps]
    rows = [(before, found.whole.base), *steps, (now, found.whole.total)]
    kind = step_name(bridge.kind, found, say, "bridge") + (
        say("bridge.by", bridge.by) if bridge.kind == "ratio" else ""
    )
    return _chart(f"bridge-{bridge.kind}", "waterfall", kind, rows)


def _move_row(name: str, move: Move, say: Wording) -> list[str]:
    change = part(move.change, "exact") if say.has_percent(move) else "–"
    if say.number(move.total) > 0 and say.fact(move.base).number == 0:
        change = say("new")
    return [name, *_exact(move.total, move.base, move.difference), change]


def _moves(
    caption: str, first: str, rows: list[list[str]], found: Explanation, say: Wording, *more: str
) -> Block:
    header = [first, *_sides(found, say), say("difference"), say("change"), *more]
    return _grid(caption, header, rows, range(1, len(header)))


def _breakdown(
    breakdown: Breakdown, found: Explanation, say: Wording, *, charted: bool
) -> Iterator[Block]:
    rising = say.number(found.whole.difference) > 0
    movers = sorted(breakdown.movers, key=lambda m: say.number(m.difference), reverse=rising)
    title, others = say("by", movers[0].difference), [*filter(None, [breakdown.others])]
    if charted:
        differences = [*(move.difference for move in movers), *others]
        yield _chart("contribution", "bars", title, [(part(d, "member"), d) for d in differences])
    rows = [_move_row(_name(move.total, say), move, say) for move in movers]
    rows += [[part(rest, "member"), "", "", *_exact(rest), ""] for rest in others]
    rows.append(_move_row(say("all"), found.whole, say))
    yield _moves("" if charted else title, part(movers[0].total, "by"), rows, found, say)


def mix(found: Findings, say: Wording) -> Iterator[Block]:
    for place, shares in enumerate(found.mix):
        first = shares[0].total
        title = say("mix_chart", first)
        if place == 0:
            yield _chart(
                "breakdown", "bars", title, [(part(s.total, "member"), s.total) for s in shares]
            )
        header = [part(first, "by"), part(first, "measure"), say("share")]
        rows = [[part(s.total, "member"), *_exact(s.total), part(s.share)] for s in shares]
        yield _grid(title if place else "", header, rows, [1, 2])


def _timeline(found: Findings, say: Wording, most: int) -> dict[Span, Entry | None]:
    """Consecutive periods up to the report's own, without stray dates far from the rest."""
    entries = {say.span(entry.total): entry for entry in found.series[found.grain]}
    whole = [span for span, entry in entries.items() if not entry.partial] or list(entries)
    near = [s for s in entries if whole[0].previous() <= s and s.previous() <= whole[-1]]
    periods = [near[-1]]
    while periods[0] > near[0]:
        periods.insert(0, periods[0].previous())
    end = say.span(found.headline.total).end
    upto = sum(period.start <= end for period in periods) + most // 8
    return {period: entries.get(period) for period in periods[: max(upto, most)][-most:]}


def _over_time(
    name: str,
    shape: _Shape,
    title: str,
    points: dict[Span, Point | None],
    found: Findings,
    say: Wording,
) -> Block:
    focus = say.span(found.headline.total)
    inside = [index for index, period in enumerate(points) if period.overlap(focus)]
    shaded = found.period_basis != "none" and 0 < len(inside) < len(points)
    chart = Chart(
        name=name,
        shape=shape,
        title=title,
        labels=[part(point.fact, "short") if point else "" for point in points.values()],
        traces=[Trace(points=list(points.values()))],
        shaded=(inside[0], inside[-1]) if shaded else None,
    )
    return Block(chart=chart)


def _point(entry: Entry | None, say: Wording, *, band: bool = False) -> Point | None:
    if not entry or say.fact(entry.total).value is None:
        return None
    point = Point(fact=entry.total, partial=entry.partial)
    if judged := entry.judged:
        point.outlier = judged.verdict
        point.low, point.high = (judged.low, judged.high) if band else ("", "")
    return point


def trend(found: Findings, say: Wording) -> Iterator[Block]:
    if not found.series.get(found.grain):
        return
    total, focused = found.headline.total, found.period_basis != "none"
    entries = found.series[found.grain]
    inside = [entry for entry in entries if say.span(total).holds(say.span(entry.total))]
    most = max(_FEWEST_POINTS, len(inside) * 2) if focused else _MOST_POINTS
    points = {p: _point(entry, say, band=True) for p, entry in _timeline(found, say, most).items()}
    if any(points.values()):
        shape: _Shape = "lines" if len(points) > 2 else "columns"
        yield _over_time("trend", shape, say("trend_chart", total), points, found, say)
    if found.judged:
        season = say("and_season") if found.seasonal and found.grain != "year" else ""
        yield Block(note=say("band", season=season))
    listed = inside if focused else entries[-_MOST_ROWS:]
    if len(listed) > 1 and (found.detailed or (focused and len(listed) <= _MOST_ROWS)):
        header = [say("period"), part(total, "measure")]
        header += map(say, ("on_previous", "on_year", "judgement"))
        rows = [
            [
                part(entry.total, "heading"),
                *_exact(entry.total, entry.previous, entry.year),
                say("partial")
                if entry.partial
                else _flag(entry.judged.verdict if entry.judged else ""),
            ]
            for entry in listed
        ]
        yield _grid(say("detail", total), header, rows, [1, 2, 3])
    yield from _years(found, say)


def _flag(verdict: Id) -> str:
    return part(verdict, "flag")


def _years(found: Findings, say: Wording) -> Iterator[Block]:
    years: dict[int, dict[int, Entry]] = {}
    for entry in found.series.get("month", []):
        start = say.span(entry.total).start
        if start.year <= say.span(found.headline.total).end.year:
            years.setdefault(start.year, {})[start.month] = entry
    full = [months for months in years.values() if sum(not e.partial for e in months.values()) > 1]
    shown = full[-_MOST_YEARS:]
    names = {month: part(e.total, "month") for months in shown for month, e in months.items()}
    if len(names) == sum(map(len, shown)):
        return
    traces = [
        Trace(
            name=part(next(iter(months.values())).total, "year"),
            points=[_point(months.get(month), say) for month in range(1, 13)],
        )
        for months in shown
    ]
    title, labels = (
        say("years_chart", found.headline.total),
        [names.get(m, "") for m in range(1, 13)],
    )
    yield Block(chart=Chart(name="years", shape="lines", title=title, labels=labels, traces=traces))


def unusual(found: Findings, say: Wording) -> Iterator[Block]:
    def row(judged: Judged, name: str, remarks: Sequence[str] = ()) -> list[str]:
        figures = [*_exact(judged.total, judged.expected), say("range", judged.low, judged.high)]
        remark = say.join("semicolon", [say("new_level") * judged.lasting, *remarks])
        return [part(judged.total, "short"), name, *figures, _flag(judged.verdict), remark]

    rows = [
        (
            each.period,
            row(
                each.period,
                say("all") * bool(found.segments),
                [say("driver", c.difference) for c in each.causes],
            ),
        )
        for each in found.unusual
    ]
    rows += [(judged, row(judged, part(judged.total, "member"))) for judged in found.segments]
    if rows:
        rows.sort(key=lambda pair: say.span(pair[0].total), reverse=True)
        header = [say("period"), say("segment"), part(found.headline.total, "measure")]
        header += map(say, ("expected", "expected_range", "judgement", "remark"))
        yield _grid("", header, [cells for _, cells in rows[: 2 * _MOST_ROWS]], [2, 3, 4])


def swings(found: Findings, say: Wording) -> Iterator[Block]:
    if not found.swings:
        return
    typical = found.typical_move and say("typical", found.typical_move)
    yield Block(text=say.sentences(typical, say("meaning") * found.judged))
    points = {
        period: Point(fact=entry.previous, outlier=entry.judged.verdict if entry.judged else "")
        if entry and entry.previous and say.fact(entry.previous).value is not None
        else None
        for period, entry in _timeline(
            found, say, max(_FEWEST_POINTS, PER_YEAR[found.grain])
        ).items()
    }
    if sum(map(bool, points.values())) > 2:
        title = say("swings_chart", found.headline.total)
        yield _over_time("changes", "columns", title, points, found, say)
    for against, listed in found.swings.items():
        step = say(f"grain.{found.grain if against == 'previous' else 'year'}.step")
        remarks = "drivers" if any(swing.drivers for swing in listed) else "remark"
        header = [say("period"), part(found.headline.total, "measure")]
        header += map(say, ("base", "change", "own_level", remarks))
        rows = [_swing_row(swing, say) for swing in listed]
        yield _grid(say("swings_grid", step=step), header, rows, [1, 2, 3])


def _swing_row(swing: Swing, say: Wording) -> list[str]:
    move = swing.move
    drivers = say.join("semicolon", (say("driver", driver) for driver in swing.drivers))
    odd = say.signed("swing_base", swing.odd_base.gap) if swing.odd_base else ""
    figures = _exact(move.total, move.base, say.change(move))
    return [
        part(move.total, "short"),
        *figures,
        _flag(swing.verdict),
        say.join("stop", [drivers, odd]),
    ]
