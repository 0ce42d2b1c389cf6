"""A document and its facts to a report's files."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from agency import Database, File, Table
from agency.redaction import without_credentials
from agency_kit.dataset import Dataset, dataset_yaml, title
from agency_kit.facts.definitions import Fact, FactSheet
from agency_kit.facts.described import DescribedWording
from agency_kit.facts.queries import queries_of
from agency_kit.metrics.engine import FOR_ONE_REPORT
from agency_kit.metrics.query import QUERY_FILE
from agency_kit.phrases import Language
from agency_kit.reports.documents import Document, Dossier, Format
from agency_kit.reports.rendering import render, render_format, summary
from agency_kit.reports.report import DATASET_FILE, FACTS_FILE, Report
from agency_kit.tables import Accounting, RawTable, ReadOptions, session
from agency_kit.tables.sql import write_parquet


def publish(
    document: Document,
    sheet: FactSheet,
    attachments: Sequence[File] = (),
    formats: Sequence[Format] = (),
) -> Report:
    """Render every file of a report. Facts that the document does not use are left out."""
    document = document.model_copy(update={"formats": sorted({*document.formats, *formats})})
    sheet, described = _used(sheet, document), sheet.described
    if described:
        from agency_kit.facts.statements import statements_of

        shown = {"described": _without_passwords(described)}
        sheet = sheet.model_copy(update=shown | {"titles": _titles(sheet, document.language)})
        dossier = Dossier(
            version=2, template=document, sheet=sheet, sql=statements_of(sheet), narrow_charts=True
        )
    else:
        dossier = Dossier(
            version=1, template=document, sheet=sheet, sql=queries_of(sheet), narrow_charts=True
        )
    files = {name: File.from_bytes(name, content) for name, content in render(dossier).items()}
    heading, text = summary(dossier)
    others = [File.from_bytes(f"report.{f}", render_format(dossier, f)) for f in document.formats]
    others += [*(files[export.name] for export in document.exports), *attachments]
    given = {file.name for file in others}
    others += [File.from_bytes(*each) for each in _readings(sheet) if each[0] not in given]
    return Report(
        title=heading,
        summary=text,
        language=document.language,
        html=files["report.html"],
        markdown=files["report.md"],
        charts=[file for name, file in files.items() if name.endswith(".svg")],
        exports=others,
        facts=File.from_bytes(FACTS_FILE, dossier.to_json()),
        collected=sheet.collected or _first_file(described),
        described=described,
    )


def _used(sheet: FactSheet, document: Document) -> FactSheet:
    waiting, used = list(document.fact_ids() & sheet.facts.keys()), set()
    for name in waiting:
        if name not in used:
            used.add(name)
            waiting += sheet.facts[name].operands
    facts = {name: fact for name, fact in sheet.facts.items() if name in used}
    asked = {fact.answer for fact in facts.values()} | {e.answer for e in document.exports}
    answers = {name: answer for name, answer in sheet.answers.items() if name in asked}
    sheet = sheet.model_copy(update={"facts": facts, "answers": answers})
    for name, fact in facts.items():
        if fact.kind == "figures":
            facts[name] = Fact(kind="figures", value=str(sheet.figures))
    return sheet


def _first_file(dataset: Dataset | None) -> RawTable:
    """Runs that are stored expect every report to have a collected table."""
    if (
        file := next((s.file for s in dataset.sources.values() if s.file), None)
        if dataset
        else None
    ):
        return file.raw
    with tempfile.TemporaryDirectory() as folder, session() as db:
        write_parquet(db, "SELECT 1 AS nothing LIMIT 0", path := Path(folder, "none.parquet"), 1)
        empty = Table.from_bytes(path.name, path.read_bytes(), rows=0, columns=[])
    return RawTable(table=empty, sources=[], options=ReadOptions(), accounting=Accounting(used=0))


def _without_passwords(dataset: Dataset) -> Dataset:
    sources = dict(dataset.sources)
    for name, source in sources.items():
        if isinstance(source.database, Database):
            safe = Database(database=without_credentials(source.database.database))
            sources[name] = source.model_copy(update={"database": safe})
    return dataset.model_copy(update={"sources": sources})


def _titles(sheet: FactSheet, language: Language) -> dict[str, str]:
    """They are stored, so that a report renders the same when a catalogue has changed."""
    assert sheet.described
    description, words = sheet.described.description, DescribedWording(sheet, language)
    titles = {name: title(sheet.described, name, language) for name in description.metrics}
    titles = {
        name: title(sheet.described, name, language) for name in description.dimensions
    } | titles
    tests = [test for fact in sheet.facts.values() for test in (*fact.where, *fact.among)]
    splits = [split for answer in sheet.answers.values() for split in answer.query.splits]
    columns = {each.column for each in tests} | {each.column for each in splits}
    return {name: words.column(name) for name in sorted(columns - {""})} | titles | sheet.titles


def _readings(sheet: FactSheet) -> Iterator[tuple[str, str]]:
    """The description and the query, to give back with `-i`."""
    if sheet.described:
        own = sheet.described.model_copy(
            update={"description": sheet.described.description.model_copy(deep=True)}
        )
        for path, reason in own.reasons.items():
            if reason == FOR_ONE_REPORT:
                section, _, name = path.partition(".")
                getattr(own.description, section).pop(name, None)
        yield DATASET_FILE, dataset_yaml(own)
    if sheet.answers:
        yield QUERY_FILE, next(iter(sheet.answers.values())).query.to_yaml()
