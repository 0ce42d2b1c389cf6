"""Charts as PNG, since mail programs do not show SVG."""

import re
import unicodedata
from functools import cache
from html import escape, unescape
from importlib.util import find_spec
from pathlib import Path, PurePosixPath

from agency import File

_WIDTH = 1440
_SHOWN_AS_IS = ("image/png", "image/jpeg", "image/gif")
# These would make the renderer read other files.
_OUTSIDE = re.compile(r"<(?:[^\s<>:]+:)?(?:image|feImage)\b|<!ENTITY")
_UNASSIGNED = "\U000e0fff"


def picture(chart: File) -> File | None:
    """A chart for a mail's body, or None if it cannot be drawn faithfully on this machine."""
    if chart.media_type in _SHOWN_AS_IS:
        return chart
    svg = chart.read_text() if chart.media_type == "image/svg+xml" else ""
    scripts = {unicodedata.name(c, "").partition(" ")[0]: c for c in set(svg) if c.isalpha()}
    if not svg or _OUTSIDE.search(svg) or not all(map(_has_font, scripts.values())):
        return None
    title = re.search(r"<title>([^<]*)</title>", svg)
    name = PurePosixPath(chart.name).with_suffix(".png").name
    return File.from_bytes(name, _png(svg, _WIDTH), summary=unescape(title[1]) if title else "")


@cache
def _has_font(letter: str) -> bool:
    def drawn(text: str) -> bytes:
        return _png(
            '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 20 20">'
            f'<text y="15" font-family="Arial, sans-serif">{escape(text)}</text></svg>',
            20,
        )

    return drawn(letter) != drawn(_UNASSIGNED)


def _png(svg: str, width: int) -> bytes:
    from resvg_py import svg_to_bytes

    # A bare container has no fonts, so take the one that comes with matplotlib.
    package = find_spec("matplotlib")
    folders = package.submodule_search_locations if package else None
    fonts = [str(f) for p in folders or () for f in Path(p).glob("mpl-data/fonts/ttf/DejaVuSans*")]
    return bytes(
        svg_to_bytes(
            svg_string=svg,
            width=width,
            background="#fff",
            font_files=sorted(fonts),
            sans_serif_family="DejaVu Sans",
        )
    )
