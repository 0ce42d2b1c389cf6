"""A dossier to the text of each file. The same dossier always gives the same bytes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from agency_kit.facts.claims import PLACEHOLDER, Claims, TemplateError, style_of
from agency_kit.facts.definitions import TEXT_KINDS
from agency_kit.facts.wording import rounded
from agency_kit.reports.charts import draw
from agency_kit.reports.documents import Dossier, Export
from agency_kit.reports.markdown import markdown
from agency_kit.tables import csv_text

if TYPE_CHECKING:
    from jinja2 import Template

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")
_FIGURES = (None, "value", "exact", "size", "rows", "tally", "move", "versus", "verdict", "flag")


def render(dossier: Dossier) -> dict[str, str]:
    """By file name: report.html, report.md, the charts and the exports."""
    document = dossier.template
    claims = Claims(dossier.sheet, document.language)
    charts = {chart.name: draw(chart, claims) for chart in document.charts()}
    files = {
        "report.html": _page().render(
            document=document, fill=claims.fill, mark=partial(_marked, claims), charts=charts
        ),
        "report.md": markdown(document, claims),
    }
    files |= {f"charts/{name}.svg": svg for name, svg in charts.items()}
    for export in document.exports:
        files[export.name] = csv_text(*exported(export, claims))
    return files


def exported(export: Export, claims: Claims) -> tuple[list[str], Sequence[Sequence[object]]]:
    """Its header and its cells."""
    if not export.answer:
        header = list(map(claims.fill, export.header))
        return header, [[_cell(cell, claims) for cell in row] for row in export.rows]
    if twice := claims.sheet.cross_checked.get(export.answer):
        cells = [[Decimal(c) if c and _NUMBER.fullmatch(c) else c for c in r] for r in twice.rows]
        return list(twice.header), cells
    if not (claims.described and (answer := claims.sheet.answers.get(export.answer))):
        raise TemplateError(
            f'{export.name} holds the answer "{export.answer}", which is not there.'
        )
    return claims.described.headings(answer), claims.described.cells(answer)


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


def _cell(template: str, claims: Claims) -> object:
    found = PLACEHOLDER.fullmatch(template)
    if not found or found[2] or (fact := claims.fact(found[1])).kind in TEXT_KINDS:
        return claims.fill(template)
    if style_of(fact) == "verdict":
        return bool(fact.sign)
    if fact.value is None or fact.kind in ("first", "last"):
        return fact.value
    number = Decimal(fact.value)
    if style_of(fact) == "count":
        return number
    if claims.described and style_of(fact) == "amount":
        # A total keeps its own places. A fraction that is shown as percent needs two more.
        exact = fact.kind in ("value", "difference") and number == rounded(number, 6)
        places = 6 if exact else 4 if claims.measure(fact).unit == "%" else 2
        number = rounded(number, places)
        return rounded(number, 2) if rounded(number, 2) == number else number.normalize()
    cents = rounded(number, 2)
    return number.normalize() if fact.kind in ("sum", "difference") and cents != number else cents


@cache
def _page() -> Template:
    from jinja2 import Environment, StrictUndefined

    pages = Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined
    )
    return pages.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
