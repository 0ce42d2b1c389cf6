"""Which font draws each letter of a PDF."""

import hashlib
import io
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path

from fontTools import ttLib
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.cu2quPen import Cu2QuPen
from fontTools.pens.recordingPen import DecomposingRecordingPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFont

# The usual Chinese fonts of Linux, Windows and macOS, by file name. They are tried first.
_PREFERRED = (
    "notosanscjk-regular",
    "notosanscjksc-r",
    "wqy",
    "msyh.",
    "hiragino sans gb",
    "simhei",
)


class Fonts:
    """Helvetica, then DejaVu Sans, then this machine's fonts, whose letters go into the file.

    Chinese that none of them has is left to the standard font that most viewers supply.
    """

    def __init__(self, text: str) -> None:
        letters = {letter for letter in text if not letter.encode("cp1252", "ignore")}
        self._fonts = {c: "DejaVuSans" for c in letters if ord(c) in _dejavu().face.charToGlyph}
        missing = {letter for letter in letters - self._fonts.keys() if ord(letter) <= 0xFFFF}
        for font in _installed() if missing else ():
            if found := sorted(c for c in missing if ord(c) in (font.getBestCmap() or ())):
                self._fonts |= dict.fromkeys(found, _embedded(font, found))
                if not (missing := missing.difference(found)):
                    break
        if missing:
            pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))
            self._fonts |= dict.fromkeys(missing, "STSong-Light")

    def runs(self, text: str, font: str = "Helvetica") -> list[tuple[str, str]]:
        """The text in pieces, each with a font that has its letters."""
        letters = (letter if ord(letter) <= 0xFFFF else "?" for letter in text)
        pieces = groupby(letters, lambda letter: self._fonts.get(letter, font))
        return [(name, "".join(piece)) for name, piece in pieces]

    def width(self, text: str, font: str, size: float) -> float:
        return sum(pdfmetrics.stringWidth(piece, own, size) for own, piece in self.runs(text, font))


@cache
def _dejavu() -> TTFont:
    """It comes with matplotlib, and has the other Latin letters, Greek and Cyrillic."""
    package = find_spec("matplotlib")
    assert package and package.origin
    font = TTFont("DejaVuSans", Path(package.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf")
    pdfmetrics.registerFont(font)
    return font


def _installed() -> Iterator[ttLib.TTFont]:
    """Those with outlines. Of a collection, its face for simplified Chinese or else its first."""
    from matplotlib.font_manager import findSystemFonts

    def rank(path: str) -> tuple[bool, bool, str]:
        name = Path(path).name.lower()
        return not name.startswith(_PREFERRED), "bold" in name or "serif" in name, path

    for path in sorted(findSystemFonts(), key=rank):
        with suppress(ttLib.TTLibError, OSError), Path(path).open("rb") as file:
            many = file.read(4) == b"ttcf"
            file.seek(0)
            faces = ttLib.TTCollection(file, lazy=True) if many else [ttLib.TTFont(file, lazy=True)]
            font = max(faces, key=lambda face: " SC" in (face["name"].getBestFamilyName() or ""))
            if "glyf" in font or "CFF " in font:
                yield font


def _embedded(font: ttLib.TTFont, letters: list[str]) -> str:
    """Registers these letters as a small TrueType font, the only kind that ReportLab embeds."""
    name = "F" + hashlib.sha256("".join(letters).encode()).hexdigest()[:12]
    shapes, names = font.getGlyphSet(), font.getBestCmap()
    glyphs, metrics = {".notdef": TTGlyphPen(None).glyph()}, {".notdef": (0, 0)}
    for letter in letters:
        shape, outline = shapes[names[ord(letter)]], DecomposingRecordingPen(shapes)
        shape.draw(outline)
        outline.replay(Cu2QuPen(pen := TTGlyphPen(None), max_err=1))
        glyph = glyphs[f"u{ord(letter):X}"] = pen.glyph()
        glyph.recalcBounds(None)
        metrics[f"u{ord(letter):X}"] = shape.width, glyph.xMin
    built = FontBuilder(size := font["head"].unitsPerEm, isTTF=True)
    built.setupHead(unitsPerEm=size, created=0, modified=0)
    built.setupGlyphOrder(list(glyphs))
    built.setupCharacterMap({ord(letter): f"u{ord(letter):X}" for letter in letters})
    built.setupGlyf(glyphs)
    built.setupHorizontalMetrics(metrics)
    built.setupHorizontalHeader(ascent=size * 88 // 100, descent=size * -12 // 100)
    built.setupNameTable({"familyName": name, "styleName": "Regular", "psName": name})
    built.setupOS2(fsType=0)
    built.setupPost()
    built.save(out := io.BytesIO())
    out.seek(0)
    pdfmetrics.registerFont(TTFont(name, out))
    return name
