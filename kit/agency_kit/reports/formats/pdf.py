"""report.pdf."""

import io
from collections.abc import Iterator
from html import escape
from typing import Any

from reportlab.lib.colors import HexColor
from reportlab.lib.enums import TA_RIGHT
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import CondPageBreak, Flowable, Paragraph, SimpleDocTemplate, Spacer, Table
from rich.cells import cell_len

from agency_kit.facts.claims import Claims
from agency_kit.reports.charts import draw
from agency_kit.reports.documents import Block, Document, Grid, Tile
from agency_kit.reports.formats.pdf_charts import Drawing
from agency_kit.reports.formats.pdf_fonts import Fonts

_MARGIN, _PADDING = 44, 4
_WIDTH, _HEIGHT = (side - 2 * _MARGIN - 12 for side in A4)
_INK, _MUTED, _RULE, _SHADE = map(HexColor, ("#1c2733", "#566473", "#dde3ea", "#f3f6fa"))
_BOLD = {"fontName": "Helvetica-Bold"}
_LOOKS: dict[str, dict[str, Any]] = {
    "title": {"fontSize": 20, "spaceAfter": 4, **_BOLD},
    "heading": {"fontSize": 14, "spaceBefore": 14, "spaceAfter": 6, **_BOLD},
    "lead": {"fontSize": 12, "spaceAfter": 6, **_BOLD},
    "text": {"fontSize": 10, "spaceAfter": 5},
    "item": {"fontSize": 10, "spaceAfter": 3, "leftIndent": 16, "bulletIndent": 2},
    "note": {"fontSize": 8.5, "spaceAfter": 5, "textColor": _MUTED},
    "code": {"fontSize": 7.5, "fontName": "Courier"},
    "caption": {"fontSize": 10, "spaceBefore": 6, "spaceAfter": 3, **_BOLD},
    "header": {"fontSize": 8.5, "textColor": _MUTED, **_BOLD},
    "cell": {"fontSize": 8.5},
    "figure": {"fontSize": 15, **_BOLD},
}


def pdf(document: Document, claims: Claims) -> bytes:
    out, pages = io.BytesIO(), _Pages(document, claims)
    story: list[Flowable] = [
        pages.text(document.title, "title"),
        pages.text(document.subtitle, "note"),
    ]
    for place, section in enumerate(document.sections):
        story += [CondPageBreak(110), pages.text(section.heading, "heading")]
        for index, block in enumerate(section.blocks):
            story += pages.block(block, lead=not (place or index))
    margins: dict[str, Any] = {
        f"{side}Margin": _MARGIN for side in ("left", "right", "top", "bottom")
    }
    about: dict[str, Any] = {
        "title": claims.fill(document.title),
        "lang": document.language,
        "author": "",
    }
    file = SimpleDocTemplate(out, pagesize=A4, invariant=True, **margins | about)
    file.build(story, onFirstPage=_number, onLaterPages=_number)
    return out.getvalue()


def _number(canvas: Canvas, _: object) -> None:
    canvas.setFont("Helvetica", 8)
    canvas.setFillColor(_MUTED)
    canvas.drawCentredString(A4[0] / 2, _MARGIN / 2, str(canvas.getPageNumber()))


class _Pages:
    def __init__(self, document: Document, claims: Claims) -> None:
        self._claims = claims
        self._charts = {chart.name: draw(chart, claims) for chart in document.charts()}
        shown = document.model_copy(update={"exports": []}).templates()
        self._fonts = Fonts("".join([*map(claims.fill, shown), *self._charts.values()]))

    def text(self, template: str, look: str, bullet: str | None = None, **more: Any) -> Paragraph:
        given: dict[str, Any] = {"fontName": "Helvetica", "textColor": _INK} | _LOOKS[look] | more
        pieces = self._fonts.runs(text := self._claims.fill(template), str(given["fontName"]))
        # Chinese has no spaces to break a line at.
        unspaced = cell_len(text) - len(text) > 4
        style = ParagraphStyle(
            look,
            leading=_LOOKS[look]["fontSize"] * 1.4,
            wordWrap="CJK" if unspaced else None,
            **given,
        )
        marked = "".join(f'<font name="{font}">{escape(piece)}</font>' for font, piece in pieces)
        return Paragraph(marked, style, bulletText=bullet)

    def block(self, block: Block, lead: bool) -> Iterator[Flowable]:
        if block.text:
            yield self.text(block.text, "lead" if lead else "text")
        if block.note:
            yield self.text(block.note, "note")
        yield from (self.text(item, "item", "•") for item in block.bullets)
        yield from (self.text(item, "item", f"{n}.") for n, item in enumerate(block.steps, 1))
        yield from (self.text(line, "code") for line in block.code)
        if block.tiles:
            yield self._tiles(block.tiles)
        if block.grid and block.grid.header:
            yield from (
                CondPageBreak(80),
                self.text(block.grid.caption, "caption"),
                self._grid(block.grid),
            )
        if block.chart:
            yield from (
                Spacer(0, 8),
                Drawing(self._charts[block.chart.name], self._fonts, _WIDTH, _HEIGHT),
                Spacer(0, 8),
            )

    def _tiles(self, tiles: list[Tile]) -> Table:
        cells = [
            [self.text(t.label, "note"), self.text(t.value, "figure"), self.text(t.note, "note")]
            for t in tiles
        ]
        every = (0, 0), (-1, -1)
        style: Any = [("BACKGROUND", *every, _SHADE), ("VALIGN", *every, "TOP")]
        style += [
            ("INNERGRID", *every, 6, "white"),
            ("TOPPADDING", *every, 6),
            ("LEFTPADDING", *every, 9),
        ]
        return Table(
            [cells], [_WIDTH / len(tiles)] * len(tiles), style=style, spaceBefore=6, spaceAfter=8
        )

    def _grid(self, grid: Grid) -> Table:
        rows = [grid.header, *grid.rows]
        cells = [
            [
                self.text(
                    cell, "cell" if place else "header", alignment=TA_RIGHT * (i in grid.numeric)
                )
                for i, cell in enumerate(row)
            ]
            for place, row in enumerate(rows)
        ]
        every = (0, 0), (-1, -1)
        style: Any = [
            ("LINEBELOW", *every, 0.5, _RULE),
            ("LINEBELOW", (0, 0), (-1, 0), 0.7, _MUTED),
        ]
        style += [("VALIGN", *every, "TOP"), ("VALIGN", (0, 0), (-1, 0), "BOTTOM")]
        style += [(f"{side}PADDING", *every, _PADDING) for side in ("LEFT", "RIGHT")]
        return Table(
            cells, self._widths(rows), style=style, repeatRows=1, splitInRow=1, spaceAfter=8
        )

    def _widths(self, rows: list[list[str]]) -> list[float]:
        """Short columns get all that they need, and the others share the rest."""

        def width(template: str) -> float:
            text = self._claims.fill(template)
            return self._fonts.width(text, "Helvetica-Bold", 8.5) + 2 * _PADDING + 1

        needs = [max(map(width, column)) for column in zip(*rows, strict=True)]
        room, widths = float(_WIDTH), needs.copy()
        for done, place in enumerate(sorted(range(len(needs)), key=needs.__getitem__)):
            widths[place] = min(needs[place], room / (len(needs) - done))
            room -= widths[place]
        return [max(each * _WIDTH / sum(widths), 2 * _PADDING + 9) for each in widths]
