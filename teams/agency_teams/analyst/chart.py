"""The chart of an answer, where one helps."""

from agency_kit.facts import Answer
from agency_kit.metrics import Figure, Label, Row
from agency_kit.reports import Chart, Point, Trace
from agency_kit.spans import Span
from agency_teams.analyst.sentence import asked_figure

_MOST_BARS = 20
_MOST_COLUMNS = 12
_MOST_POINTS = 400
_MOST_TRACES = 6


def chart_of(answer: Answer, name: str, title: str, extent: Span | None) -> Chart | None:
    """Periods run along a line, and members are bars. A second split gives each its own colour."""
    query, figure = answer.query, asked_figure(answer.query)
    splits, rows = query.labelled, answer.result.rows
    timed = next((n for n, split in enumerate(splits) if split.grain or split.part), None)
    if query.limit or query.having:
        timed = None
    if len(rows) < 2 or (timed is not None and len(splits) > 2):
        return None

    def point(row: Row, shown: Figure = figure) -> Point | None:
        if answer.result.figure(row, shown.metric, shown.show) is None:
            return None
        period = row.labels[timed or 0]
        partial = isinstance(period, Span) and is_partial(period, extent)
        return Point(fact=answer.fact(row, shown.metric, shown.show), partial=partial)

    if timed is None:
        rows = rows[:_MOST_BARS]
        labels = [" · ".join(answer.label(row, n) for n in range(len(splits))) for row in rows]
        if query.compare and figure.show == "value":
            figure = Figure(metric=figure.metric, show="difference")
        bars = Trace(points=[point(row, figure) for row in rows])
        return Chart(name=name, shape="bars", title=title, labels=labels, traces=[bars])
    steps = {row.labels[timed]: row for row in rows if row.labels[timed] is not None}
    order = sorted(steps, key=lambda label: label if isinstance(label, Span) else int(label or 0))
    groups: dict[tuple[Label, ...], dict[Label, Row]] = {}
    for row in rows:
        others = row.labels[:timed] + row.labels[timed + 1 :]
        groups.setdefault(others, {})[row.labels[timed]] = row
    if len(groups) > _MOST_TRACES or not 1 < len(steps) <= _MOST_POINTS:
        return None
    traces = [
        Trace(
            name=answer.label(next(iter(group.values())), 1 - timed) if others else "",
            points=[point(group[step]) if step in group else None for step in order],
        )
        for others, group in groups.items()
    ]
    if query.compare and len(traces) == 1 and figure.show == "value":
        base = Figure(metric=figure.metric, show="base")
        headings = answer.grid(limit=0).header[len(splits) :]
        traces[0].name, earlier = (headings[query.figures.index(each)] for each in (figure, base))
        traces.append(Trace(name=earlier, points=[point(steps[step], base) for step in order]))
    few = len(traces) == 1 and (len(steps) <= _MOST_COLUMNS or splits[timed].part)
    labels = [answer.label(steps[step], timed, "short") for step in order]
    return Chart(
        name=name, shape="columns" if few else "lines", title=title, labels=labels, traces=traces
    )


def is_partial(period: Span, extent: Span | None) -> bool:
    """A few days without rows at either end are no gap."""
    covered = period.overlap(extent) if extent else period
    return not covered or period.days - covered.days > period.days // 10 + (period.days > 7)
