"""The collector: documents, tables and databases become passages that can be quoted."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from agency import Context, Database, File, InputError, agent
from agency_kit.dataset import describe
from agency_kit.documents import (
    Passage,
    document_format,
    read_passages,
    row_passage,
    split_sentences,
)
from agency_kit.tables import RawTable, ReadOptions, parquet_sql, read_files, session
from agency_kit.tools import sql
from agency_teams.research.corpus import Corpus, Library, ResearchCorpus, Source
from agency_teams.research.question import read_questions
from agency_teams.research.reading.statements import read_statements

_MOST_SOURCES = 50
_MOST_ROWS = 5000
_MOST_CHARACTERS = 5_000_000
_COPIED = 0.8


@agent(
    role="collector",
    timeout=1800,
    tools=sql.TOOLS,
    reads_in_place=True,
    examples=["extract the passages of these documents", "提取这些文档的段落"],
)
def collect_sources(
    sources: list[File | Database], ctx: Context, sheet: str | None = None, question: str = ""
) -> ResearchCorpus:
    """Extract quotable passages from PDF, Word and other documents, spreadsheets and databases."""
    from agency_teams.research.totals import add_totals

    questions = read_questions(question := question or ctx.goal.text)
    if not (1 if questions else 2) <= len(sources) <= _MOST_SOURCES:
        raise InputError(
            f"Cross-checking takes 2 to {_MOST_SOURCES} sources, and got {len(sources)}. "
            "Give each separately, with -i."
        )
    read: list[Source] = []
    tables: list[tuple[Source, File | Database | RawTable]] = []
    characters = 0
    for given in sources:
        source, table = _read(given, sheet, ctx)
        tables += [(source, table)] if table else []
        characters += sum(len(passage.text) for passage in source.passages)
        if characters > _MOST_CHARACTERS:
            raise InputError(
                f"With {source.name}, the sources are past the limit of {_MOST_CHARACTERS:,} "
                "characters. Give fewer or shorter ones."
            )
        name, number = source.name, 1
        while any(source.name == earlier.name for earlier in read):
            source.name = f"{name} ({(number := number + 1)})"
        read.append(source)
    mark_copies(read)
    documents = [source for source in read if source.format == "document"]
    statements = read_statements(documents, ctx.goal.language) if tables else []
    for source, table in tables if statements or questions else ():
        try:
            add_totals(source, describe([table], ctx.scratch, ctx=ctx), statements, questions, ctx)
        except InputError as error:
            # Quoted rows are a source even if what they mean cannot be worked out.
            if not source.passages:
                raise
            source.unanswered.append(str(error))
    text = File.from_bytes("sources.json", Library(sources=read).model_dump_json())
    return Corpus(names=[source.name for source in read], text=text, question=question)


def _read(
    given: File | Database, sheet: str | None, ctx: Context
) -> tuple[Source, File | Database | RawTable | None]:
    """The source, and what to query if it is no document."""
    if isinstance(given, Database) or sql.is_database_file(given):
        return _read_database(sql.open_source(given, ctx)), given
    if document_format(given):
        passages = read_passages(given)
        return Source(
            name=given.name, sha256=given.sha256, format="document", passages=passages
        ), None
    raw = read_files([given], ctx.scratch, ReadOptions(sheet=sheet), ctx.ask_sync)
    large = raw.table.rows > _MOST_ROWS
    with session() as db:
        query = f"SELECT COLUMNS(*)::VARCHAR FROM {parquet_sql(raw.table.path)}"
        rows = [] if large else db.execute(query).fetchall()
    origin, header = raw.sources[0], [column.name for column in raw.table.columns]
    title = (" ".join(origin.titles),) * bool(origin.titles)
    return Source(
        name=given.name,
        sha256=given.sha256,
        format=origin.format,
        left_out=origin.sheets_left_out,
        summed=[given.name] * large,
        passages=[*(Passage(text, title) for text in title), *_rows(header, rows, title)],
    ), raw


def _read_database(db: sql.Source) -> Source:
    source = Source(name=db.label, sha256="", format="database")
    for table in db.tables():
        result = db.query(f"SELECT * FROM {table.sql} LIMIT {_MOST_ROWS + 1}")
        if len(result.rows) > _MOST_ROWS:
            source.summed.append(table.name)
            continue
        source.queries.append(result.query)
        rows = [[None if isinstance(v, bytes) else v for v in row] for row in result.rows]
        source.passages += _rows(result.columns, rows, (table.name,))
    if not (source.passages or source.summed):
        raise InputError(f"{db.label} has no table or view with any rows. Give another source.")
    text = "\n".join(passage.text for passage in source.passages)
    return source.model_copy(update={"sha256": hashlib.sha256(text.encode()).hexdigest()})


def _rows(
    header: Sequence[str], rows: Sequence[Sequence[object]], headings: tuple[str, ...]
) -> Iterator[Passage]:
    for number, row in enumerate(rows, 1):
        if (passage := row_passage(header, row, number)).text:
            yield replace(passage, headings=headings)


def mark_copies(sources: Sequence[Source]) -> None:
    """A source that mostly repeats another, in any format, is no second witness."""
    texts = [
        {
            re.sub(r"\W+", "", sentence).casefold()
            for passage in source.passages
            for sentence in split_sentences(passage.text)
            if not passage.is_heading
        }
        for source in sources
    ]
    for number, (source, text) in enumerate(zip(sources, texts, strict=True)):
        for earlier, its in zip(sources[:number], texts, strict=False):
            sizes = sorted(sum(map(len, each)) for each in (text, its))
            if sizes[0] and sum(map(len, text & its)) >= _COPIED * sizes[0]:
                source.copy_of = earlier.copy_of or earlier.name
                break
