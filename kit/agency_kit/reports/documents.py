"""A report before it is rendered. Every `str` is a template, unless said to be a fact's id."""

import json
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from agency_kit.facts.claims import PLACEHOLDER
from agency_kit.facts.definitions import CSV_NAME, FactSheet
from agency_kit.phrases import Language

Format = Literal["xlsx", "pdf"]


class _Model(BaseModel):
    model_config = ConfigDict(defer_build=True, extra="forbid")


class Tile(_Model):
    label: str
    value: str
    note: str = ""


class Grid(_Model):
    """A table. `numeric` lists the columns that are set flush right."""

    caption: str
    header: list[str]
    rows: list[list[str]]
    numeric: list[int] = []


class Point(_Model):
    """Each text is a fact's id. A partial point is drawn hollow and apart from its line."""

    fact: str
    outlier: str = ""
    partial: bool = False
    low: str = ""
    high: str = ""
    """The ends of its expected range, which is drawn as a band."""


class Trace(_Model):
    name: str = ""
    points: list[Point | None]


class Chart(_Model):
    """Each trace has one point, or None, for each label. `name` becomes charts/NAME.svg.

    A waterfall's first and last points are totals, and the others the steps between them.
    """

    name: str = Field(pattern=r"^[a-z][a-z0-9-]*$")
    shape: Literal["lines", "columns", "bars", "waterfall"]
    title: str
    labels: list[str]
    traces: list[Trace]
    shaded: tuple[int, int] | None = None
    """The first and last label of the period that the report is about."""


class Block(_Model):
    """One part of a section; set one field. `note` is small print."""

    text: str = ""
    note: str = ""
    bullets: list[str] = []
    steps: list[str] = []
    code: list[str] = []
    """Lines that are shown as they are, such as a query's."""
    tiles: list[Tile] = []
    grid: Grid | None = None
    chart: Chart | None = None


class Section(_Model):
    heading: str
    blocks: list[Block]


class Export(_Model):
    """A CSV file. A cell that is one bare placeholder is written as a plain number or flag."""

    name: Annotated[str, Field(pattern=CSV_NAME)]
    header: list[str] = []
    rows: list[list[str]] = []
    answer: str = ""
    """The id of an answer, whose whole result it holds instead."""


class Document(_Model):
    """The first section is the summary."""

    language: Language
    title: str
    subtitle: str = ""
    sections: list[Section]
    exports: list[Export] = []
    formats: list[Format] = []

    def blocks(self) -> Iterator[Block]:
        for section in self.sections:
            yield from section.blocks

    def charts(self) -> list[Chart]:
        return [block.chart for block in self.blocks() if block.chart]

    def file_names(self) -> list[str]:
        charts = [f"charts/{chart.name}.svg" for chart in self.charts()]
        forms = [f"report.{form}" for form in ("md", "html", *self.formats)]
        return [*forms, *charts, *(export.name for export in self.exports)]

    def templates(self) -> Iterator[str]:
        """All the text that a reader can see."""
        yield from (self.title, self.subtitle, *(section.heading for section in self.sections))
        for block in self.blocks():
            yield from (block.text, block.note, *block.bullets, *block.steps, *block.code)
            for tile in block.tiles:
                yield from (tile.label, tile.value, tile.note)
            if chart := block.chart:
                yield from (chart.title, *chart.labels, *(trace.name for trace in chart.traces))
            if block.grid:
                yield block.grid.caption
        tables: list[Grid | Export] = [block.grid for block in self.blocks() if block.grid]
        for table in [*tables, *self.exports]:
            for row in (table.header, *table.rows):
                yield from row

    def fact_ids(self) -> set[str]:
        used = {found[1] for text in self.templates() for found in PLACEHOLDER.finditer(text)}
        for chart in self.charts():
            for trace in chart.traces:
                for point in filter(None, trace.points):
                    used.update(filter(None, (point.fact, point.outlier, point.low, point.high)))
        return used


class Dossier(_Model):
    """facts.json: the template, and the facts with their definitions, rules and sources."""

    version: Literal[1, 2]
    """2 if the facts are about described data."""
    template: Document
    sheet: FactSheet
    sql: dict[str, str] = {}
    """By fact, a query for readers. It follows from the definition."""
    narrow_charts: bool = False
    """Whether report.html also has each chart as laid out for a phone."""

    def to_json(self) -> str:
        """One fact, row or rule a line, so that people can read and compare these files."""
        return _layout(self.model_dump(mode="json", exclude_defaults=True), 0) + "\n"


def _layout(value: Any, depth: int) -> str:
    flat, indent = json.dumps(value, ensure_ascii=False), "\n" + " " * (depth + 1)
    if len(flat) <= 240 or not isinstance(value, dict | list):
        return flat
    if isinstance(value, list):
        members = [_layout(member, depth + 1) for member in value]
    else:
        members = [f"{json.dumps(key)}: {_layout(item, depth + 1)}" for key, item in value.items()]
    return flat[0] + indent + f",{indent}".join(members) + indent[:-1] + flat[-1]
