"""Reports for any team: a `Document` of templates and a `FactSheet` become HTML, Markdown and CSV.

docs/facts.md shows how to write one.
"""

from agency_kit.reports.documents import (
    Block,
    Chart,
    Document,
    Dossier,
    Export,
    Format,
    Grid,
    Point,
    Section,
    Tile,
    Trace,
)
from agency_kit.reports.markdown import markdown
from agency_kit.reports.prose import prose_problem
from agency_kit.reports.publishing import publish
from agency_kit.reports.rendering import render, summary
from agency_kit.reports.report import FACTS_FILE, AnyReport, Report

__all__ = [
    "FACTS_FILE",
    "AnyReport",
    "Block",
    "Chart",
    "Document",
    "Dossier",
    "Export",
    "Format",
    "Grid",
    "Point",
    "Report",
    "Section",
    "Tile",
    "Trace",
    "markdown",
    "prose_problem",
    "publish",
    "render",
    "summary",
]
