"""A dossier to the text of each file. The same dossier always gives the same bytes."""

from __future__ import annotations

from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from agency_kit.facts.claims import PLACEHOLDER, Claims
from agency_kit.reports.charts import draw
from agency_kit.reports.documents import Dossier, Format
from agency_kit.reports.exports import exported
from agency_kit.reports.markdown import markdown
from agency_kit.tables import csv_text

if TYPE_CHECKING:
    from jinja2 import Template

_FIGURES = (None, "value", "exact", "size", "rows", "tally", "move", "versus", "verdict", "flag")


def render(dossier: Dossier) -> dict[str, str]:
    """By file name: report.html, report.md, the charts and the exports."""
    document = dossier.template
    claims = Claims(dossier.sheet, document.language)
    charts = {chart.name: draw(chart, claims) for chart in document.charts()}
    narrow = {
        c.name: draw(c, claims, narrow=True) for c in document.charts() if dossier.narrow_charts
    }
    files = {
        "report.html": _page().render(
            document=document,
            fill=claims.fill,
            mark=partial(_marked, claims),
            charts=charts,
            narrow=narrow,
        ),
        "report.md": markdown(document, claims),
    }
    files |= {f"charts/{name}.svg": svg for name, svg in charts.items()}
    for export in document.exports:
        files[export.name] = csv_text(*exported(export, claims))
    return files


def render_format(dossier: Dossier, form: Format) -> bytes:
    """report.xlsx or report.pdf."""
    claims = Claims(dossier.sheet, dossier.template.language)
    if form == "pdf":
        from agency_kit.reports.formats.pdf import pdf

        return pdf(dossier.template, claims)
    from agency_kit.reports.formats.workbook import workbook

    return workbook(dossier.template, claims)


def summary(dossier: Dossier) -> tuple[str, str]:
    """The title, and the first section's sentences, as plain text."""
    document = dossier.template
    fill = Claims(dossier.sheet, document.language).fill
    blocks = document.sections[0].blocks
    lines = [fill(line) for block in blocks for line in (block.text, *block.bullets) if line]
    return fill(document.title), "\n".join(lines)


def _marked(claims: Claims, template: str) -> str:
    """HTML in which each figure names its fact, so that a viewer can show its definition."""
    from markupsafe import Markup

    pieces, end = [], 0
    for found in PLACEHOLDER.finditer(template):
        name, part = found.groups()
        text = claims.part(name, part)
        if part in _FIGURES and claims.fact(name).kind not in ("name", "label"):
            text = Markup('<span data-fact="{}">{}</span>').format(name, text)
        pieces += [template[end : found.start()], text]
        end = found.end()
    return Markup().join([*pieces, template[end:]])


@cache
def _page() -> Template:
    from jinja2 import Environment, StrictUndefined

    pages = Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined
    )
    return pages.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
