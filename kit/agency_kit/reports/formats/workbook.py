"""report.xlsx: the report, its charts over their own cells, each CSV file, and a pivot."""

import io
import math
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from itertools import accumulate
from typing import Any

from rich.cells import cell_len
from xlsxwriter import Workbook

from agency_kit.facts.claims import Claims
from agency_kit.facts.definitions import StoredAnswer
from agency_kit.phrases import Phrases
from agency_kit.reports.charts import COLOURS
from agency_kit.reports.documents import Block, Chart, Document
from agency_kit.reports.formats.cells import Cell, Cells
from agency_kit.spans import Span

_COLUMNS, _FIRST_WIDTH, _WIDTH = 7, 36, 20
_LINE_HEIGHT, _CHART_ROWS = 15, 18
_MOST_PIVOT_COLUMNS = 250
_GREY = "#566473"
_LOOKS: dict[str, dict[str, Any]] = {
    "": {},
    "title": {"bold": True, "font_size": 18},
    "heading": {"bold": True, "font_size": 13, "bottom": 1, "bottom_color": "#aab4c0"},
    "caption": {"bold": True},
    "text": {"text_wrap": True},
    "note": {"text_wrap": True, "font_color": _GREY},
    "code": {"text_wrap": True, "font_name": "Consolas", "font_size": 9},
    "header": {"bold": True, "bg_color": "#e3e8ee", "text_wrap": True},
}


def workbook(document: Document, claims: Claims) -> bytes:
    out = io.BytesIO()
    with Workbook(out, {"in_memory": True}) as book:
        # A fixed date, so that the same report gives the same bytes.
        book.set_properties({"title": claims.fill(document.title), "created": datetime(2000, 1, 1)})
        _Book(book, claims).write(document)
    return out.getvalue()


class _Book:
    def __init__(self, book: Any, claims: Claims) -> None:
        self._book, self._claims, self._cells = book, claims, Cells(claims)
        self._say, self._formats = Phrases(__file__, claims.language), dict[Any, Any]()
        self._page = book.add_worksheet(self._say("workbook.report"))
        self._row = self._data_row = 0

    def write(self, document: Document) -> None:
        page = self._page
        page.hide_gridlines(2)
        page.set_column(0, 0, _FIRST_WIDTH)
        page.set_column(1, 2 * _COLUMNS, _WIDTH)
        page.fit_to_pages(1, 0)
        for export in document.exports:
            self._sheet(export.name.removesuffix(".csv"), list(self._cells.export(export)))
            if answer := self._claims.sheet.answers.get(export.answer):
                self._pivot(answer)
        if document.charts():
            self._data = self._book.add_worksheet(self._name(self._say("workbook.charts")))
            self._data.set_column(0, 2 * _COLUMNS, _WIDTH + 4)
            self._data.fit_to_pages(1, 0)
        self._paragraph(document.title, "title")
        self._paragraph(document.subtitle, "note")
        for section in document.sections:
            self._row += 1
            self._paragraph(section.heading, "heading")
            for block in section.blocks:
                self._block(block)

    def _name(self, wanted: str) -> str:
        taken = {sheet.name.casefold() for sheet in self._book.worksheets()} | {"history"}
        names = (wanted[:27] + f" {n}" * (n > 1) for n in range(1, len(taken) + 2))
        return next(name for name in names if name.casefold() not in taken)

    def _format(self, look: str, number: str = "", align: str = "") -> Any:
        if (key := (look, number, align)) not in self._formats:
            own = {"valign": "top", "num_format": number or "General", "align": align or None}
            self._formats[key] = self._book.add_format(
                _LOOKS[look] | {k: v for k, v in own.items() if v}
            )
        return self._formats[key]

    def _put(
        self, sheet: Any, row: int, column: int, cell: Cell, look: str = "", align: str = ""
    ) -> None:
        """By type, so that text never becomes a formula, a number or a link."""
        value = cell.value
        form = self._format(look, cell.format, align or "left" * isinstance(value, date))
        if isinstance(value, str):
            sheet.write_string(row, column, value, form)
        elif isinstance(value, date):
            sheet.write_datetime(row, column, value, form)
        else:
            sheet.write(row, column, value, form)

    def _table(self, sheet: Any, top: int, rows: Sequence[Sequence[Cell]], look: str = "") -> None:
        numeric = {i for row in rows[1:50] for i, c in enumerate(row) if isinstance(c.value, float)}
        for place, row in enumerate(rows):
            for column, cell in enumerate(row):
                align = "right" * (column in numeric)
                self._put(sheet, top + place, column, cell, look if place else "header", align)

    def _sheet(self, name: str, rows: Sequence[Sequence[Cell]], fixed: int = 0) -> None:
        sheet = self._book.add_worksheet(self._name(name))
        self._table(sheet, 0, rows)
        for place, column in enumerate(zip(*rows[:200], strict=False)):
            texts = (cell_len(c.value) + 2 if isinstance(c.value, str) else 14 for c in column)
            sheet.set_column(place, place, min(60, max(texts) + 2))
        sheet.freeze_panes(1, fixed)
        sheet.fit_to_pages(1, 0)
        sheet.autofilter(0, 0, len(rows) - 1, max(len(rows[0]) - 1, 0))

    def _pivot(self, answer: StoredAnswer) -> None:
        """The first figure, with the split that has fewer members across."""
        if len(answer.query.labelled) != 2 or not (described := self._claims.described):
            return
        members: list[dict[Any, Cell]] = [{}, {}]
        figures = {}
        for row, cells in zip(answer.rows, self._cells.answer(answer), strict=True):
            figures[row.labels] = cells[2]
            for side in (0, 1):
                members[side][row.labels[side]] = cells[side]
        down, across = (0, 1) if len(members[1]) <= len(members[0]) else (1, 0)
        if not figures or len(members[across]) > _MOST_PIVOT_COLUMNS:
            return
        ordered = [
            sorted(own, key=_in_time) if split.grain or split.part else list(own)
            for own, split in zip(members, answer.query.labelled, strict=True)
        ]
        headings = described.headings(answer)
        rows = [[Cell(f"{headings[2]}: {headings[down]} × {headings[across]}")]]
        rows[0] += [members[across][label] for label in ordered[across]]
        for label in ordered[down]:
            keys = ((other, label) if down else (label, other) for other in ordered[across])
            rows.append([members[down][label], *(figures.get(key, Cell(None)) for key in keys)])
        self._sheet(self._say("workbook.pivot"), rows, fixed=1)

    def _paragraph(self, template: str, look: str, lead: str = "") -> None:
        if not (text := self._claims.fill(template)):
            return
        self._page.merge_range(self._row, 0, self._row, _COLUMNS - 1, "", self._format(look))
        self._put(self._page, self._row, 0, Cell(lead + text), look)
        # A merged cell does not grow by itself.
        lines = math.ceil(cell_len(lead + text) / (_FIRST_WIDTH + _WIDTH * (_COLUMNS - 1)))
        size = _LOOKS[look].get("font_size", 11) / 11
        self._page.set_row(self._row, min(400, (lines * _LINE_HEIGHT + 2) * size))
        self._row += 1

    def _grid(self, rows: Iterable[Iterable[str]]) -> None:
        cells = [list(map(self._cells.of, row)) for row in rows]
        self._table(self._page, self._row, cells, "text")
        for row in cells:
            texts = [cell.value if isinstance(cell.value, str) else "" for cell in row]
            sizes = (
                cell_len(t) / ((_WIDTH if i else _FIRST_WIDTH) - 2) for i, t in enumerate(texts)
            )
            if (lines := math.ceil(max(sizes, default=0))) > 1:
                self._page.set_row(self._row, min(400, lines * _LINE_HEIGHT))
            self._row += 1
        self._row += 1

    def _block(self, block: Block) -> None:
        self._paragraph(block.text, "text")
        self._paragraph(block.note, "note")
        for item in block.bullets:
            self._paragraph(item, "text", "• ")
        for place, item in enumerate(block.steps, 1):
            self._paragraph(item, "text", f"{place}. ")
        for line in block.code:
            self._paragraph(line, "code")
        if tiles := block.tiles:
            self._grid(zip(*((tile.label, tile.value, tile.note) for tile in tiles), strict=True))
        if grid := block.grid:
            self._paragraph(grid.caption, "caption")
            self._grid([grid.header, *grid.rows])
        if block.chart:
            self._chart(block.chart)

    def _chart_columns(self, chart: Chart) -> list[list[Cell]]:
        """With headings. A waterfall adds each bar's gap, and its parts above and below zero."""
        fill, say = self._claims.fill, self._say

        def column(name: str, facts: Iterable[str]) -> list[Cell]:
            cells = (self._cells.figure(self._claims.fact(f)) if f else Cell(None) for f in facts)
            return [Cell(name), *cells]

        columns = [[Cell(fill(text)) for text in (chart.title, *chart.labels)]]
        for trace in chart.traces:
            columns.append(column(fill(trace.name), (p.fact if p else "" for p in trace.points)))
        points = chart.traces[-1].points
        if any(point and point.low for point in points):
            columns.append(column(say("workbook.low"), (p.low if p else "" for p in points)))
            columns.append(column(say("workbook.high"), (p.high if p else "" for p in points)))
        if chart.shape == "waterfall":
            *moves, last = (c.value if isinstance(c.value, float) else 0.0 for c in columns[1][1:])
            ends, form = [*accumulate(moves), last], columns[1][1].format
            bars = [sorted(pair) for pair in zip([0.0, *ends[:-2], 0.0], ends, strict=True)]
            parts = {
                "gap": [max(low, 0.0) + min(high, 0.0) for low, high in bars],
                "above": [max(high, 0.0) - max(low, 0.0) for low, high in bars],
                "below": [min(low, 0.0) - min(high, 0.0) for low, high in bars],
            }
            for name, values in parts.items():
                columns.append([Cell(say(f"workbook.{name}")), *(Cell(v, form) for v in values)])
        return columns

    def _chart(self, chart: Chart) -> None:
        columns, top, sheet = self._chart_columns(chart), self._data_row, self._data.name
        self._table(self._data, top, list(zip(*columns, strict=False)))
        self._data_row += len(chart.labels) + 2
        shape = {"lines": "line", "columns": "column"}.get(chart.shape, "bar")
        stacked, traces = chart.shape == "waterfall", len(chart.traces)
        drawn = self._book.add_chart({"type": shape} | ({"subtype": "stacked"} if stacked else {}))
        first, last = top + 1, top + len(chart.labels)
        for place in range(1, len(columns)):
            if look := _look(chart, place, columns[1][1:]):
                cells = {"categories": [sheet, first, 0, last, 0], "name": [sheet, top, place]}
                drawn.add_series({"values": [sheet, first, place, last, place], **cells, **look})
        form = next((cell.format for cell in columns[1][1:] if cell.format), "General")
        lines = {"visible": True, "line": {"color": "#e3e8ee"}}
        values = {
            "num_format": form.replace(".00", "") if _is_large(columns[1]) else form,
            "major_gridlines": lines,
        }
        labels = {"label_position": "low", "reverse": shape == "bar"}
        drawn.set_x_axis(values if shape == "bar" else labels)
        drawn.set_y_axis(labels if shape == "bar" else values)
        drawn.set_title({"name": [sheet, top, 0], "name_font": {"size": 12}})
        drawn.set_legend({"position": "bottom"} if traces > 1 else {"none": True})
        rows = max(_CHART_ROWS, min(len(chart.labels), 50) + 5 if shape == "bar" else 0)
        drawn.set_size({"width": 1000, "height": 20 * (rows - 1)})
        self._page.insert_chart(self._row, 0, drawn, {"description": columns[0][0].value})
        self._row += rows


def _look(chart: Chart, column: int, figures: Sequence[Cell]) -> dict[str, Any] | None:
    """How a column of a chart's cells is drawn, if it is."""
    traces = len(chart.traces)
    colour = COLOURS[(traces - column) % len(COLOURS)]
    if chart.shape == "waterfall":
        if column < 3:
            return {"fill": {"none": True}, "gap": 50} if column == 2 else None
        steps = (COLOURS[isinstance(c.value, float) and c.value < 0] for c in figures[1:-1])
        return {"points": [{"fill": {"color": each}} for each in (_GREY, *steps, _GREY)]}
    if chart.shape != "lines":
        return {"fill": {"color": colour}, "gap": 50} if column <= traces else None
    if column > traces:
        return {"line": {"color": "#a3adb8", "dash_type": "dash", "width": 1}}
    return {"line": {"color": colour, "width": 2}}


def _is_large(cells: Iterable[Cell]) -> bool:
    return any(isinstance(cell.value, float) and abs(cell.value) >= 100 for cell in cells)


def _in_time(label: Span | str | None) -> tuple[bool, Any]:
    return label is None, int(label) if isinstance(label, str) else label
