"""Charts as SVG, drawn from facts alone. Text stays text, so the reader's fonts show Chinese."""

import math
import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from html import escape
from itertools import accumulate, groupby

from agency_kit.facts.claims import Claims, is_signed, style_of
from agency_kit.facts.definitions import Fact
from agency_kit.facts.wording import amount
from agency_kit.reports.documents import Chart, Point

_HEIGHT, _TOP, _BOTTOM, _RIGHT = 320, 64, 30, 24
_INK, _MUTED, _RULE, _SHADE = "#1c2733", "#566473", "#e3e8ee", "#eef4fb"
_BLUE, _ORANGE, _RED = "#1f62b0", "#d9730d", "#c62828"
# The last trace, which is the latest, gets the first colour.
COLOURS = (_BLUE, _ORANGE, "#3c9a7e", "#9a7bc0", "#a3adb8")
_FONTS = "system-ui, 'Segoe UI', Arial, 'PingFang SC', 'Microsoft YaHei', sans-serif"
_BAND = "#cfe0f3"
_KEYS = {
    "en": ("Unusual", "Incomplete", "Expected range"),
    "zh": ("异常", "数据不完整", "预期区间"),
}
_MOST_NAMED_FLAGS = 8
_Key = tuple[str, str, str]  # in a legend: its name, fill and stroke


def draw(chart: Chart, claims: Claims, *, narrow: bool = False) -> str:
    """A `narrow` one is laid out for a phone, where the other's text would be too small."""
    canvas = (_NarrowCanvas if narrow else _Canvas)(chart, claims)
    bottom = {"bars": canvas.bars, "waterfall": canvas.waterfall}.get(chart.shape, canvas.plot)()
    canvas.title(title := claims.fill(chart.title))
    width, height = canvas.width, bottom - canvas.top
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 {canvas.top} {width} {height}" '
        f'role="img" font-family="{_FONTS}" font-size="13">\n'
        f"<title>{escape(title)}</title>\n"
        f'<rect width="{width}" height="{height}" fill="#fff"/>\n'
        + "\n".join(canvas.elements)
        + "\n</svg>\n"
    )


def _text_width(text: str) -> float:
    """A generous guess, in pixels."""
    return sum(map(_letter_width, text))


def _letter_width(letter: str) -> float:
    if letter in "%+MWmw" or unicodedata.east_asian_width(letter) in "WF":
        return 13
    return 5 if letter in " ,.-:iljtI" else 9.4 if letter.isupper() else 8.3


def _shorten(text: str, width: float) -> str:
    if _text_width(text) <= width:
        return text
    while _text_width(text) > width - 10:
        text = text[:-1]
    return text + "…"


def _wrap(text: str, width: float) -> list[str]:
    """Lines break at spaces, and between Chinese characters."""
    lines = [""]
    for word in re.findall(r"[^\s\u3000-\u9fff]+\s*|.\s*", text):
        if lines[-1] and _text_width(lines[-1] + word.rstrip()) > width:
            lines.append("")
        lines[-1] += word
    return [_shorten(line.rstrip(), width) for line in lines]


def _ticks(values: list[Decimal], lines: bool) -> list[Decimal]:
    """Round values that take in the data, and zero unless that would flatten a line."""
    low, high = min([Decimal(0), *values]), max([Decimal(0), *values])
    if lines and high / 2 < min(values) < high:
        low = max(low, min(values) - max(high - min(values), high / 5) / 3)
    rough = (high - low) / 6 or Decimal(1)
    power = Decimal(1).scaleb(rough.adjusted())
    step = next(power * m for m in (1, 2, Decimal("2.5"), 5, 10) if power * m >= rough)
    first = math.floor(low / step)
    return [step * i for i in range(first, max(math.ceil(high / step), first + 1) + 1)]


@dataclass
class _Axes:
    left: float
    slot: float
    low: Decimal
    high: Decimal

    def x(self, index: float) -> float:
        return self.left + (index + 0.5) * self.slot

    def y(self, value: Decimal) -> float:
        share = float((self.high - value) / (self.high - self.low))
        return _TOP + share * (_HEIGHT - _TOP - _BOTTOM)


class _Canvas:
    width, top = 860, 0
    name_above = 0  # the room above a bar for its name

    def __init__(self, chart: Chart, claims: Claims) -> None:
        self.chart, self.claims = chart, claims
        self.elements: list[str] = []
        self.labels = [claims.fill(label) for label in chart.labels]
        self.points = [point for trace in chart.traces for point in trace.points if point]

    def add(self, tag: str, text: str = "", tip: str = "", **attributes: float | str) -> None:
        written = "".join(
            f' {name.replace("_", "-")}="{value if isinstance(value, str) else round(value, 1)}"'
            for name, value in attributes.items()
        )
        inner = escape(text) + (tip and f"<title>{escape(tip)}</title>")
        self.elements.append(f"<{tag}{written}>{inner}</{tag}>" if inner else f"<{tag}{written}/>")

    def label(
        self, text: str, x: float, y: float, anchor: str, fill: str = _MUTED, **more: str
    ) -> None:
        self.add("text", text, x=x, y=y, text_anchor=anchor, fill=fill, **more)

    def title(self, text: str) -> None:
        self._title_line(_shorten(text, self.width / 1.2), 18)

    def _title_line(self, text: str, y: float) -> None:
        self.add("text", text, x=0, y=y, fill=_INK, font_size=15, font_weight=600)
        self.elements.insert(0, self.elements.pop())

    def _names(self, most: float) -> tuple[list[str], float]:
        """The bars' names, and where they end."""
        names = [_shorten(label, most) for label in self.labels]
        return names, max(map(_text_width, names)) + 4

    def _name_bar(self, name: str, edge: float, y: float) -> None:
        self.label(name, edge, y + 15, "end", _INK)

    def _guide(self, x: float, top: float, bottom: float) -> None:
        self.add("line", x1=x, x2=x, y1=top, y2=bottom, stroke=_MUTED)

    def _legend(self, keys: list[_Key], x: float, y: float = 40) -> None:
        for name, fill, stroke in keys:
            self.add("circle", cx=x + 5, cy=y, r=4.5, fill=fill, stroke=stroke, stroke_width=1.5)
            self.label(name, x + 15, y + 4.5, "start")
            x += _text_width(name) + 36

    def _labelled(self, every: int) -> range:
        """The periods that are named under the axis."""
        return range(0, len(self.labels), every)

    def value(self, point: Point) -> Decimal:
        return self.claims.fact(point.fact).number or Decimal(0)

    def flagged(self, point: Point) -> bool:
        return bool(point.outlier and self.claims.fact(point.outlier).sign)

    def tip(self, point: Point) -> str:
        return self.claims.fill(f"{{{point.fact}:period}}: {{{point.fact}:exact}}")

    def bars(self) -> int:
        """Horizontal bars on either side of zero. Returns the height."""
        values = [self.value(point) for point in self.points]
        written = [self.claims.part(point.fact, "exact") for point in self.points]
        names, edge = self._names(300)
        room = max(map(_text_width, written)) + 10
        low, high = min([Decimal(0), *values]), max([Decimal(0), *values])
        left = edge + 10 + room * (low < 0)
        scale = (self.width - left - (room if high > 0 else _RIGHT)) / float(high - low or 1)
        zero, top, row = left - float(low) * scale, 36 + self.name_above, 28 + self.name_above
        for index, point in enumerate(self.points):
            name, value, text = names[index], values[index], written[index]
            y, end = top + index * row, zero + float(value) * scale
            self._name_bar(name, edge, y)
            rest = any(c.operator == "not in" for c in self.claims.fact(point.fact).where)
            colour = COLOURS[-1] if rest else _ORANGE if value < 0 else _BLUE
            self.add("rect", x=min(zero, end), y=y, width=abs(end - zero), height=20, fill=colour)
            x, anchor = (end - 6, "end") if value < 0 else (end + 6, "start")
            self.label(text, x, y + 15, anchor, data_fact=point.fact)
        bottom = 36 + len(values) * row
        self._guide(zero, top - 4, bottom - 4)
        return bottom + 4

    def waterfall(self) -> int:
        """From one total to another, one step a row. Returns the height."""
        *moves, last = [self.value(point) for point in self.points]
        ends = [*accumulate(moves), last]
        low, high = min(Decimal(0), *ends), max(Decimal(0), *ends)
        # Steps would be too small to see beside whole totals, so the totals' bars are cut.
        if cut := min(ends) > 2 * (high - min(ends)) > 0:
            low = min(ends) - (high - min(ends)) / 2
        written = [self.claims.part(point.fact, "value") for point in self.points]
        names, edge = self._names(340)
        scale = (self.width - edge - max(map(_text_width, written)) - 24) / float(high - low or 1)
        xs = [edge + 10 + float(end - low) * scale for end in (max(low, Decimal(0)), *ends)]
        top, row = 36 + self.name_above, 30 + self.name_above
        for index, point in enumerate(self.points):
            total, y = index in (0, len(moves)), top + index * row
            start, end = xs[0 if total else index], xs[index + 1]
            colour = _MUTED if total else _ORANGE if end < start else _BLUE
            self._name_bar(names[index], edge, y)
            width = max(abs(end - start), 1)
            self.add("rect", x=min(start, end), y=y, width=width, height=20, fill=colour)
            if total and cut:
                slash = {"x1": start + 10, "x2": start + 18, "y1": y + 21, "y2": y - 1}
                self.add("line", "", "", stroke="#fff", stroke_width=4, **slash)
            if index < len(moves):
                self._guide(end, y + 20, y + row)
            self.label(written[index], max(start, end) + 6, y + 15, "start", data_fact=point.fact)
        return 36 + len(self.points) * row

    def plot(self) -> int:
        """Lines or columns over time. Returns the height."""
        axes = self._axes()
        self._band(axes)
        traces = self.chart.traces
        colours = [COLOURS[i % len(COLOURS)] for i in reversed(range(len(traces)))]
        for trace, colour in zip(traces, colours, strict=True):
            if self.chart.shape == "lines":
                self._line(axes, trace.points, colour)
            else:
                self._columns(axes, trace.points)
        keys = [(self.claims.fill(t.name), c, c) for t, c in zip(traces, colours, strict=True)]
        unusual, partial, expected = _KEYS[self.claims.language]
        keys += [(expected, _BAND, _BAND)] * any(point.low for point in self.points)
        keys += [(unusual, _RED, _RED)] * any(map(self.flagged, self.points))
        keys += [(partial, "#fff", _MUTED)] * any(point.partial for point in self.points)
        self._legend([key for key in keys if key[0]], axes.left)
        return _HEIGHT

    def _axes(self) -> _Axes:
        values = [self.value(point) for point in self.points]
        top = max(values) + abs(max(values)) / 2
        ends = [min(end, top) for point in self.points if point.low for end in self._range(point)]
        ticks = _ticks(values + ends, self.chart.shape == "lines")
        names = [self._tick(tick, self.claims.fact(self.points[0].fact)) for tick in ticks]
        left = max(map(_text_width, names)) + 12
        axes = _Axes(left, (self.width - left - _RIGHT) / len(self.labels), ticks[0], ticks[-1])
        floor = _HEIGHT - _BOTTOM
        if self.chart.shaded:
            first, last = self.chart.shaded
            x, width = axes.x(first - 0.5), (last - first + 1) * axes.slot
            self.add("rect", x=x, y=_TOP, width=width, height=floor - _TOP, fill=_SHADE)
        for tick, name in zip(ticks, names, strict=True):
            y, stroke = axes.y(tick), _RULE if tick else _MUTED
            self.add("line", x1=left, x2=self.width - _RIGHT, y1=y, y2=y, stroke=stroke)
            self.label(name, left - 8, y + 4, "end")
        needed = (max(map(_text_width, self.labels)) + 14) / axes.slot
        every = next((n for n in (1, 2, 3, 4, 6) if n >= needed), math.ceil(needed / 12) * 12)
        for index in self._labelled(every):
            x, text = axes.x(index), self.labels[index]
            self.add("line", x1=x, x2=x, y1=floor, y2=floor + 4, stroke=_MUTED)
            self.label(text, min(x, self.width - _text_width(text) / 2), floor + 19, "middle")
        return axes

    def _range(self, point: Point) -> list[Decimal]:
        return [self.claims.fact(end).number or Decimal(0) for end in (point.low, point.high)]

    def _band(self, axes: _Axes) -> None:
        """A range that runs past the top of the chart is cut there."""
        points = enumerate(self.chart.traces[-1].points)
        ranged = [(i, self._range(point)) if point and point.low else None for i, point in points]
        for run in (list(filter(None, run)) for known, run in groupby(ranged, bool) if known):
            (first, opening), (last, closing) = run[0], run[-1]
            spots = [(first - 0.4, opening), *run, (last + 0.4, closing)]
            outline = [(i, high) for i, (_, high) in spots]
            outline += [(i, low) for i, (low, _) in reversed(spots)]
            path = " ".join(f"{axes.x(i):.1f},{axes.y(min(v, axes.high)):.1f}" for i, v in outline)
            self.add("polygon", points=path, fill=_BAND, fill_opacity="0.7")

    def _tick(self, tick: Decimal, sample: Fact) -> str:
        if style_of(sample) == "percent":
            return f"{'+' * (tick > 0 and is_signed(sample))}{tick.normalize():,f}%"
        if (measure := self.claims.measure(sample)).unit == "%" and self.claims.described:
            return f"{(tick * 100).normalize():,f}%"
        return amount(tick, measure, self.claims.language, short_from=10**4, trim=True)

    def _line(self, axes: _Axes, points: list[Point | None], colour: str) -> None:
        placed = [
            (p, axes.x(i), axes.y(self.value(p))) if p else None for i, p in enumerate(points)
        ]
        for joined, run in groupby(placed, lambda spot: spot is not None and not spot[0].partial):
            if joined:
                path = " ".join(f"{spot[1]:.1f},{spot[2]:.1f}" for spot in run if spot)
                self.add("polyline", points=path, fill="none", stroke=colour, stroke_width=2)
        for point, x, y in filter(None, placed):
            fill, edge, radius = colour, colour, min(2.5, axes.slot / 6)
            if point.partial:
                fill, radius = "#fff", 4
            elif self.flagged(point):
                fill, edge, radius = _RED, _RED, 5
            paint = {"fill": fill, "stroke": edge, "data_fact": point.fact}
            self.add("circle", "", self.tip(point), cx=x, cy=y, r=radius, **paint)
        flags = [spot for spot in placed if spot and self.flagged(spot[0])]
        if len(flags) <= _MOST_NAMED_FLAGS:
            self._name_flags(flags, axes)

    def _name_flags(self, flags: list[tuple[Point, float, float]], axes: _Axes) -> None:
        taken = [(x, y + 5) for _, x, y in flags]
        for point, x, y in sorted(flags, key=lambda flag: -flag[2]):
            text = self.claims.part(point.fact, "short")
            width = _text_width(text)
            low = self.claims.fact(point.outlier).sign < 0 and y < _HEIGHT - _BOTTOM - 40
            x = min(max(x, axes.left + width / 2), self.width - width / 2)
            y += 20 if low else -10
            while any(abs(x - tx) < width and abs(y - ty) < 14.5 for tx, ty in taken):
                y += 7 if low else -7
            taken.append((x, y))
            self.label(text, x, y, "middle", _RED)

    def _columns(self, axes: _Axes, points: list[Point | None]) -> None:
        zero, width = axes.y(Decimal(0)), min(axes.slot * 0.7, 48)
        for index, point in enumerate(points):
            if point:
                x, y = axes.x(index) - width / 2, axes.y(self.value(point))
                fill = _RED if self.flagged(point) else "#7fa6d4"
                box = {"x": x, "y": min(y, zero), "width": width, "height": abs(y - zero)}
                self.add("rect", "", self.tip(point), fill=fill, data_fact=point.fact, **box)


class _NarrowCanvas(_Canvas):
    """Names stand above their bars. The legend and the title wrap, and grow upwards."""

    width, name_above = 330, 16

    def title(self, text: str) -> None:
        lines = _wrap(text, self.width / 1.15)
        self.top -= 19 * (len(lines) - 1)
        for index, line in reversed(list(enumerate(lines))):
            self._title_line(line, self.top + 18 + 19 * index)

    def _names(self, most: float) -> tuple[list[str], float]:
        return [_shorten(label, self.width) for label in self.labels], -10

    def _name_bar(self, name: str, edge: float, y: float) -> None:
        self.label(name, 0, y - 5, "start", _INK)

    def _guide(self, x: float, top: float, bottom: float) -> None:
        """It would cross the names."""

    def _legend(self, keys: list[_Key], x: float, y: float = 40) -> None:
        rows: list[list[_Key]] = []
        for name, fill, stroke in keys:
            key = _shorten(name, self.width - 15), fill, stroke
            if rows and sum(_text_width(k[0]) + 36 for k in (*rows[-1], key)) - 21 <= self.width:
                rows[-1].append(key)
            else:
                rows.append([key])
        self.top -= 18 * len(rows[1:])
        for index, row in enumerate(rows):
            super()._legend(row, 0, self.top + y + 18 * index)

    def _labelled(self, every: int) -> range:
        """Few have room, and the newest is one of them."""
        return range((len(self.labels) - 1) % every, len(self.labels), every)
