"""A chart's SVG, which has only a few kinds of element, drawn on a PDF's page."""

from typing import Any
from xml.etree import ElementTree

from reportlab.lib.colors import Color, HexColor
from reportlab.platypus import Flowable

from agency_kit.reports.formats.pdf_fonts import Fonts

_SHIFTS = {"start": 0, "middle": 0.5, "end": 1}


class Drawing(Flowable):
    """As large as fits into a width and a height."""

    def __init__(self, svg: str, fonts: Fonts, width: float, height: float) -> None:
        super().__init__()
        self._root, self._fonts = ElementTree.fromstring(svg), fonts
        own_width, self._own_height = map(float, self._root.attrib["viewBox"].split()[2:])
        self._scale = min(width / own_width, height / self._own_height)
        self.width, self.height = own_width * self._scale, self._own_height * self._scale

    def draw(self) -> None:
        self.canv.scale(self._scale, self._scale)
        for element in self._root:
            self.canv.saveState()
            self._element(element.tag.partition("}")[2], element.attrib, element.text or "")
            self.canv.restoreState()

    def _element(self, tag: str, given: dict[str, str], text: str) -> None:
        canvas, top = self.canv, self._own_height
        paint: dict[str, Any] = {k: int(given.get(k, "none") != "none") for k in ("fill", "stroke")}
        if paint["fill"]:
            canvas.setFillColor(_colour(given["fill"]), float(given.get("fill-opacity", 1)))
        if paint["stroke"]:
            canvas.setStrokeColor(_colour(given["stroke"]))
            canvas.setLineWidth(float(given.get("stroke-width", 1)))

        def numbers(names: str) -> list[float]:
            return [float(given.get(name, 0)) for name in names.split()]

        match tag:
            case "rect":
                x, y, width, height = numbers("x y width height")
                canvas.rect(x, top - y - height, width, height, **paint)
            case "circle":
                x, y, radius = numbers("cx cy r")
                canvas.circle(x, top - y, radius, **paint)
            case "line":
                x1, y1, x2, y2 = numbers("x1 y1 x2 y2")
                canvas.line(x1, top - y1, x2, top - y2)
            case "polyline" | "polygon":
                path = canvas.beginPath()
                for place, point in enumerate(given["points"].split()):
                    x, y = map(float, point.split(","))
                    (path.lineTo if place else path.moveTo)(x, top - y)
                canvas.drawPath(path, **paint)
            case "text":
                (x, y), size = numbers("x y"), float(given.get("font-size", 13))
                face = "Helvetica-Bold" if "font-weight" in given else "Helvetica"
                width = self._fonts.width(text, face, size)
                line = canvas.beginText(
                    x - width * _SHIFTS[given.get("text-anchor", "start")], top - y
                )
                for font, piece in self._fonts.runs(text, face):
                    line.setFont(font, size)
                    line.textOut(piece)
                canvas.drawText(line)


def _colour(text: str) -> Color:
    return HexColor("#" + "".join(2 * digit for digit in text[1:]) if len(text) == 4 else text)
