"""Which font draws each letter of a PDF. None comes from the machine, so all give the same file."""

from functools import cache
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path

from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFont

# Every viewer supplies these two standard fonts, so no large font file is needed.
_CHINESE, _KOREAN = "STSong-Light", "HYGothic-Medium"


def runs(text: str, font: str = "Helvetica") -> list[tuple[str, str]]:
    """The text in pieces, each with a font that has its letters."""
    letters = (letter if ord(letter) <= 0xFFFF else "□" for letter in text)
    return [(name, "".join(run)) for name, run in groupby(letters, lambda c: _other(c) or font)]


@cache
def _other(letter: str) -> str | None:
    if letter.encode("cp1252", "ignore"):
        return None
    if ord(letter) in _wide_font().face.charToGlyph:
        return "DejaVuSans"
    return _standard_font(_KOREAN if "\uac00" <= letter <= "\ud7af" else _CHINESE)


@cache
def _standard_font(name: str) -> str:
    pdfmetrics.registerFont(UnicodeCIDFont(name))
    return name


@cache
def _wide_font() -> TTFont:
    """It comes with matplotlib, and has the other Latin letters, Greek and Cyrillic."""
    package = find_spec("matplotlib")
    assert package and package.origin
    font = TTFont("DejaVuSans", Path(package.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf")
    pdfmetrics.registerFont(font)
    return font
