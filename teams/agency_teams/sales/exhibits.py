"""The report's charts, tables and CSV files."""

from collections.abc import Iterator

from agency_kit.facts import PER_YEAR, Span, periods_in
from agency_kit.reports import Block, Chart, Export, Grid, Point, Trace
from agency_teams.sales.findings import (
    Comparison,
    Entry,
    Findings,
    Move,
    Standing,
    Swing,
)
from agency_teams.sales.phrases import Phrases, part

_MOST_POINTS = 240
_MOST_COLUMNS = 48
_MOST_YEARS = 4
_MOST_ROWS = 14
_STEPS = {"week": "wow_pct", "month": "mom_pct", "quarter": "qoq_pct"}


def exports(found: Findings) -> list[Export]:
    files = []
    for grain, entries in found.series.items():
        changes = {"previous": _STEPS.get(grain), "year": "yoy_pct"}
        changes = {field: name for field, name in changes.items() if name}
        rows = [
            [
                part(entry.total, "code"),
                part(entry.total),
                *(part(fact) if (fact := getattr(entry, field)) else "" for field in changes),
                str(entry.partial).lower(),
                part(entry.outlier) if entry.outlier else "false",
            ]
            for entry in entries
        ]
        header = [grain, "total", *filter(None, changes.values()), "partial", "unusual"]
        files.append(Export(name=f"{grain}ly.csv", header=header, rows=rows))
    return files


def _span(entry: Entry | Standing, say: Phrases) -> Span:
    span = say.fact(entry.total).span
    assert span
    return span


def entries_in_focus(found: Findings, say: Phrases) -> list[Entry]:
    focus = _span(found.headline, say)
    return [entry for entry in found.series[found.grain] if focus.holds(_span(entry, say))]


def _timeline(found: Findings, say: Phrases, most: int) -> dict[Span, Entry | None]:
    """Consecutive periods up to the report's own, without stray dates far from the rest."""
    entries = {_span(entry, say): entry for entry in found.series[found.grain]}
    whole = [span for span, entry in entries.items() if not entry.partial] or list(entries)
    near = [s for s in entries if whole[0].previous() <= s and s.previous() <= whole[-1]]
    periods = periods_in(Span(near[0].start, near[-1].end), found.grain)
    end = _span(found.headline, say).end
    upto = sum(period.start <= end for period in periods) + most // 8
    return {period: entries.get(period) for period in periods[: max(upto, most)][-most:]}


def _shaded(found: Findings, say: Phrases, periods: list[Span]) -> tuple[int, int] | None:
    focus = _span(found.headline, say)
    inside = [index for index, period in enumerate(periods) if period.overlap(focus)]
    wanted = found.period_basis != "none" and 0 < len(inside) < len(periods)
    return (inside[0], inside[-1]) if wanted else None


def _point(entry: Entry | None) -> Point | None:
    return Point(fact=entry.total, outlier=entry.outlier, partial=entry.partial) if entry else None


def _labels(timeline: dict[Span, Entry | None]) -> list[str]:
    return [part(entry.total, "short") if entry else "" for entry in timeline.values()]


def trend(found: Findings, say: Phrases, detailed: bool) -> Iterator[Block]:
    total, focused = found.headline.total, found.period_basis != "none"
    most = 108 if found.grain == "week" else _MOST_POINTS
    if focused:
        most = max(_MOST_COLUMNS, len(entries_in_focus(found, say)) * 2)
    timeline = _timeline(found, say, most)
    chart = Chart(
        name="trend",
        shape="lines" if len(timeline) > 2 else "columns",
        title=say("trend_chart", total),
        labels=_labels(timeline),
        traces=[Trace(points=[_point(entry) for entry in timeline.values()])],
        shaded=_shaded(found, say, list(timeline)),
    )
    yield Block(chart=chart)
    if len(found.glance) > 1:
        header = [say("period"), part(total, "measure"), say("on_previous"), say("on_year")]
        rows = [_glance_row(standing, say) for standing in found.glance]
        yield Block(grid=_grid(say("glance"), header, rows, [1, 2, 3]))
    listed = entries_in_focus(found, say) if focused else found.series[found.grain][-_MOST_ROWS:]
    if len(listed) > 1 and (detailed or (focused and len(listed) <= _MOST_ROWS)):
        yield Block(grid=_detail(listed, say))
    if years := _years(found, say):
        yield Block(chart=years)


def _grid(caption: str, header: list[str], rows: list[list[str]], numeric: list[int]) -> Grid:
    """Without the columns that have nothing in them."""
    kept = [i for i in range(len(header)) if any(row[i] not in ("", "–") for row in rows)]
    return Grid(
        caption=caption,
        header=[header[i] for i in kept],
        rows=[[row[i] for i in kept] for row in rows],
        numeric=[place for place, i in enumerate(kept) if i in numeric],
    )


def _glance_row(standing: Standing, say: Phrases) -> list[str]:
    changes = [standing.against(kind) for kind in ("previous", "year")]
    return [
        part(standing.total, "heading"),
        part(standing.total, "exact"),
        *(part(c.change if c and not c.shortened else "", "exact") for c in changes),
    ]


def _detail(entries: list[Entry], say: Phrases) -> Grid:
    total = entries[0].total
    header = [
        say("period"),
        part(total, "measure"),
        *map(say, ("on_previous", "on_year", "judgement")),
    ]
    rows = [
        [
            part(entry.total, "heading"),
            *(part(fact, "exact") for fact in (entry.total, entry.previous, entry.year)),
            say("partial") if entry.partial else part(entry.outlier, "flag"),
        ]
        for entry in entries
    ]
    return _grid(say("detail", total), header, rows, [1, 2, 3])


def _years(found: Findings, say: Phrases) -> Chart | None:
    years: dict[int, dict[int, Entry]] = {}
    for entry in found.series.get("month", []):
        start = _span(entry, say).start
        if start.year <= _span(found.headline, say).end.year:
            years.setdefault(start.year, {})[start.month] = entry
    full = [months for months in years.values() if sum(not e.partial for e in months.values()) > 1]
    shown = full[-_MOST_YEARS:]
    names = {month: part(e.total, "month") for months in shown for month, e in months.items()}
    if len(names) == sum(map(len, shown)):
        return None
    return Chart(
        name="years",
        shape="lines",
        title=say("years_chart", found.headline.total),
        labels=[names.get(month, "") for month in range(1, 13)],
        traces=[
            Trace(
                name=part(next(iter(months.values())).total, "year"),
                points=[_point(months.get(month)) for month in range(1, 13)],
            )
            for months in shown
        ],
    )


def contributions(found: Findings, say: Phrases, detailed: bool) -> Iterator[Block]:
    explained = [comparison for comparison in found.explained if comparison.breakdowns]
    for index, comparison in enumerate(explained):
        yield Block(
            text=say("where_lead", comparison.difference, comparison.total, comparison.base)
        )
        for place, breakdown in enumerate(
            comparison.breakdowns[: 2 if index and not detailed else None]
        ):
            movers = sorted(breakdown.movers, key=lambda m: say.number(m.difference))
            if say.fact(comparison.difference).sign > 0:
                movers.reverse()
            movers += [breakdown.others] if breakdown.others else []
            title = say("where_chart", movers[0].difference)
            charted = index == 0 and place < 2
            if charted:
                name = ("contribution", "contribution-second")[place]
                yield _bars(name, title, [move.difference for move in movers])
            yield Block(grid=_movers("" if charted else title, movers, comparison, say))
    if explained:
        yield Block(note=say("where_note"))


def _bars(name: str, title: str, facts: list[str]) -> Block:
    labels = [part(fact, "member") for fact in facts]
    trace = Trace(points=[Point(fact=fact) for fact in facts])
    return Block(chart=Chart(name=name, shape="bars", title=title, labels=labels, traces=[trace]))


def _movers(caption: str, movers: list[Move], whole: Comparison, say: Phrases) -> Grid:
    def row(name: str, move: Move) -> list[str]:
        amounts = (part(fact, "exact") for fact in (move.total, move.base, move.difference))
        return [name, *amounts, say("new") if move.new else part(move.change, "exact")]

    header = [part(movers[0].total, "by"), part(whole.total, "short"), part(whole.base, "short")]
    rows = [row(part(move.total, "member"), move) for move in movers]
    return Grid(
        caption=caption,
        header=[*header, say("difference"), say("change")],
        rows=[*rows, row(say("all"), whole)],
        numeric=[1, 2, 3, 4],
    )


def mix(found: Findings, say: Phrases) -> Iterator[Block]:
    for place, shares in enumerate(found.mix):
        first = shares[0].total
        title = say("mix_chart", first)
        if place == 0:
            yield _bars("breakdown", title, [share.total for share in shares])
        header = [part(first, "by"), part(first, "measure"), say("share")]
        rows = [[part(s.total, "member"), part(s.total, "exact"), part(s.share)] for s in shares]
        yield Block(grid=_grid(title if place else "", header, rows, [1, 2]))


def and_season(found: Findings, say: Phrases) -> str:
    return say("and_season") if found.seasonal and found.grain != "year" else ""


def swings(found: Findings, say: Phrases) -> Iterator[Block]:
    if not found.swings:
        return
    context = [say("range", found.typical_move, found.wide_move)] if found.wide_move else []
    if found.judged:
        context.append(say("meaning", season=and_season(found, say)))
        context += [] if found.seasonal else [say("no_season")]
    yield Block(text=say.sentences(*context))
    timeline = _timeline(found, say, max(_MOST_COLUMNS, PER_YEAR[found.grain]))
    points = [
        Point(fact=entry.previous, outlier=entry.outlier)
        if entry and entry.previous and say.fact(entry.previous).value is not None
        else None
        for entry in timeline.values()
    ]
    if sum(point is not None for point in points) > 2:
        chart = Chart(
            name="changes",
            shape="columns",
            title=say("swings_chart", found.headline.total),
            labels=_labels(timeline),
            traces=[Trace(points=points)],
            shaded=_shaded(found, say, list(timeline)),
        )
        yield Block(chart=chart)
    for against, listed in found.swings.items():
        step = say(f"step_{found.grain if against == 'previous' else 'year'}")
        remarks = "drivers" if any(swing.drivers for swing in listed) else "remark"
        header = [say("period"), part(found.headline.total, "measure")]
        header += map(say, ("base", "change", "judgement", remarks))
        rows = [_swing_row(swing, say) for swing in listed]
        yield Block(grid=_grid(say("swings_grid", step=step), header, rows, [1, 2, 3]))


def _swing_row(swing: Swing, say: Phrases) -> list[str]:
    move = swing.move
    drivers = say.join("semicolon", (say("driver", driver) for driver in swing.drivers))
    return [
        part(move.total, "short"),
        *(part(fact, "exact") for fact in (move.total, move.base, move.change)),
        part(swing.outlier, "flag"),
        say.join("stop", [drivers, swing.base_swing and say("base_swing", swing.base_swing)]),
    ]
