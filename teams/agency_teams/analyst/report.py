"""Readings to a report: the answer first, and under it the reading, assumptions and SQL."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from agency import Context, File, payloads
from agency_kit.dataset import Dataset
from agency_kit.facts import Answer, Claims, Question, Recorder, Word
from agency_kit.facts import CrossChecked as StoredCrossCheck
from agency_kit.metrics import Engine, Query
from agency_kit.phrases import Phrases, part
from agency_kit.questions import Explainer, Reading
from agency_kit.questions.model.model_reader import CrossChecked
from agency_kit.questions.words.glossary import Glossary
from agency_kit.reports import Block, Document, Dossier, Export, Format, Grid, Section, publish
from agency_kit.spans import Span, earlier
from agency_teams.analyst.changes import choices
from agency_teams.analyst.chart import chart_of, is_partial
from agency_teams.analyst.inquiry import Found
from agency_teams.analyst.output import Answers, AnswerTable, ReadingPart
from agency_teams.analyst.sentence import Sentence, asked_figure
from agency_teams.analyst.terminal import details

_ROWS_SHOWN = 100
_ROWS_HANDED_ON = 50


@dataclass
class Written:
    """One question's part of the report. `sentence` and `warnings` are templates."""

    table: AnswerTable
    sentence: str
    grid: Grid
    blocks: list[Block]
    sql: list[Block]
    export: Export
    warnings: Sequence[str] = ()


def write(
    found: list[Found],
    dataset: Dataset,
    ctx: Context,
    formats: Sequence[Format],
    glossary: Glossary | None,
) -> Answers:
    say = Phrases(__file__, "zh" if ctx.goal.language == "zh" else "en")
    with Engine(dataset, ctx) as engine:
        writer = _Writer(Recorder(engine), say, glossary)
        parts = [writer.part(each, number) for number, each in enumerate(found, 1)]
        document = writer.document(found, parts)
        report = publish(document, writer.facts.sheet, formats=formats)
    claims = Claims(Dossier.model_validate_json(report.facts.read_bytes()).sheet, say.language)
    for each in parts:
        if claims.described and (stored := claims.sheet.answers.get(each.export.answer)):
            first = stored.model_copy(update={"rows": stored.rows[:_ROWS_HANDED_ON]})
            each.table.header = claims.described.headings(stored)
            each.table.rows = [list(map(_plain, row)) for row in claims.described.cells(first)]
    text = details([(each.table, each.grid) for each in parts], claims.fill, say)
    return Answers(**dict(report), tables=[each.table for each in parts], details=text)


class _Writer:
    def __init__(self, facts: Recorder, say: Phrases, glossary: Glossary | None) -> None:
        self.facts, self._say, self._glossary = facts, say, glossary
        self._lines: list[str] = []

    def _text(self, text: str) -> str:
        """A template for words about the question, which may hold digits."""
        self._lines.append(text)
        return part(self.facts.name(text))

    def part(self, found: Found, number: int) -> Written:
        return (
            self._queried(found, number)
            if isinstance(found, Reading)
            else self._crossed(found, number)
        )

    def document(self, found: list[Found], parts: list[Written]) -> Document:
        say, alone = self._say, len(parts) == 1
        sections = [
            Section(
                heading=say("heading.answers"),
                blocks=[Block(bullets=[each.sentence for each in parts])],
            )
        ] * (not alone)
        for each in parts:
            lead = [Block(text=each.sentence), *(Block(text=text) for text in each.warnings)]
            heading = say("heading.answer") if alone else self._text(each.table.question)
            read = [Block(text=say("read_as", text=self._text(each.table.reading)))]
            if each.table.assumptions:
                read.append(Block(bullets=[self._text(note) for note in each.table.assumptions]))
            if alone:
                sections.append(Section(heading=heading, blocks=lead + each.blocks))
                sections.append(Section(heading=say("heading.reading"), blocks=read))
            else:
                sections.append(Section(heading=heading, blocks=lead + each.blocks + read))
        text = " ".join(each.text for each in found)
        title = self._text(text) if alone else say("heading.title")
        words = [Word(text=w.text, bound_to=w.bound_to) for each in found for w in each.words]
        words = words or [Word(text=text, bound_to="title")]
        self.facts.sheet.question = Question(
            text=text, words=tuple(words), reading=tuple(dict.fromkeys(self._lines))
        )
        checks = Section(heading=say("heading.checks"), blocks=self.facts.checks(say.language))
        sql = Section(heading="SQL", blocks=[block for each in parts for block in each.sql])
        exports = [each.export for each in parts]
        return Document(
            language=say.language, title=title, sections=[*sections, checks, sql], exports=exports
        )

    def _queried(self, reading: Reading, number: int) -> Written:
        say, engine = self._say, self.facts.engine
        answer, query = self.facts.answer(reading.query), reading.query
        explain = Explainer(engine.dataset, say.language)
        extent = engine.extent(query.metrics[0], query.time)
        scope = [explain.condition(test) for test in query.filters]
        scope += [explain.period(query.period)] if query.period else []
        name = explain.figure(query, asked_figure(query))
        if query.share_of:
            name = say(
                "share_where", name=name, test=say.listed(map(explain.condition, query.share_of))
            )
        title = self._text(name[:1].upper() + name[1:])
        tests = say.listed(explain.threshold(query, each) for each in query.having)
        steps = say.listed(map(explain.split, query.splits))
        say = say.given(title=title, test=self._text(tests or name), step=self._text(steps or name))
        sentence = Sentence(
            answer, say, (scope and self._text(say.join("comma", scope))) or "", self._text(name)
        )
        grid, rows = answer.grid(limit=_ROWS_SHOWN), answer.result.rows
        file = _file_name(number)
        if (
            query.compare
            and query.labelled
            and not query.grain
            and asked_figure(query).show == "value"
        ):
            title = self._text(say("difference", name=name, base=explain.base(query)))
        chart = chart_of(answer, f"answer-{number}", title, extent)
        blocks = [Block(chart=chart)] if chart else []
        blocks += [Block(grid=grid)] if len(rows) * len(grid.header) > 1 else []
        if len(rows) > _ROWS_SHOWN:
            blocks.append(Block(note=say("more_rows", file=self._text(file))))
        notes = [*reading.notes, *self._assumptions(answer, extent)]
        notes += [say("unused", text=say.listed(reading.unused))] * bool(reading.unused)
        table = AnswerTable(
            question=reading.text,
            reading=explain.sentence(query),
            assumptions=notes,
            check="audited",
            header=[],
            rows=[],
            row_count=len(rows),
            file=file,
            query=query.model_dump(mode="json", exclude_defaults=True),
            parts=[
                ReadingPart(text=each.text, field=each.field, place=each.place)
                for each in explain.parts(query)
            ],
        )
        if self._glossary:
            offered = choices(query, self._glossary, explain, extent)
            table.choices = File.from_bytes("choices.json", payloads.dumps(offered))
        warnings = [self._text(text) for text in self._warnings(answer, extent, explain)]
        return Written(
            table,
            str(sentence),
            grid,
            blocks,
            [Block(code=answer.sql)],
            answer.export(file),
            warnings,
        )

    def _warnings(self, answer: Answer, extent: Span | None, explain: Explainer) -> Iterator[str]:
        """What would mislead a reader who stops at the sentence."""
        query, say = answer.query, self._say
        periods: list[Span | None] = (
            [query.period]
            if not query.grain
            else [
                label
                for row in answer.result.rows
                for label in row.labels
                if isinstance(label, Span)
            ]
        )
        if query.period and query.compare and not query.grain:
            to = query.compare.to
            periods += filter(
                None, [earlier(query.period, to, None, 1) if to else query.compare.period]
            )
        if extent and (partial := sorted({p for p in periods if p and is_partial(p, extent)})):
            named = say.listed(map(explain.period, partial))
            yield say("partial", periods=named, first=str(extent.start), last=str(extent.end))
        if answer.result.overlapping:
            yield say("overlapping", name=say.listed(map(explain.name, answer.result.overlapping)))
        if self._is_tied(answer):
            yield say("tied")

    def _is_tied(self, answer: Answer) -> bool:
        query, figure = answer.query, asked_figure(answer.query)
        if not query.limit or query.ranked_within or answer.result.groups <= query.limit:
            return False
        result = self.facts.engine.run(query.but(limit=query.limit + 1))
        last, following = (
            result.figure(row, figure.metric, figure.show) for row in result.rows[-2:]
        )
        return last == following

    def _assumptions(self, answer: Answer, extent: Span | None) -> Iterator[str]:
        query: Query = answer.query
        metrics = self.facts.engine.dataset.description.metrics
        if any(metrics[name].over_time for name in query.metrics):
            yield self._say("level")
        elif extent and not query.period:
            yield self._say("all_data", first=str(extent.start), last=str(extent.end))

    def _crossed(self, found: CrossChecked, number: int) -> Written:
        say, result, file = self._say, found.result, _file_name(number)
        name = f"x{number}"
        self.facts.sheet.cross_checked[name] = StoredCrossCheck(
            sql=found.sql, header=tuple(result.columns), rows=tuple(map(tuple, result.rows))
        )
        # A year is a label, though it is a number.
        figures = [
            n
            for n, numeric in enumerate(result.numeric)
            if numeric and (n or len(result.columns) == 1 or len(result.rows) == 1)
        ]
        shown = [
            [self._text(_shown(cell, n in figures)) for n, cell in enumerate(row)]
            for row in result.rows[:_ROWS_SHOWN]
        ]
        grid = Grid(
            caption="", header=list(map(self._text, result.columns)), rows=shown, numeric=figures
        )
        if len(result.rows) == 1:
            pairs = (
                say("cell", name=name, value=value)
                for name, value in zip(grid.header, grid.rows[0], strict=True)
            )
            sentence = say("lead.one_row", cells=say.join("semicolon", pairs))
        elif result.rows:
            sentence = say(
                "lead.rows",
                count=self._text(f"{len(result.rows):,}"),
                first=say.join("label_gap", grid.rows[0]),
            )
        else:
            sentence = say("lead.empty")
        rows = [
            [_plain(Decimal(c)) if n and c else c for c, n in zip(row, result.numeric, strict=True)]
            for row in result.rows[:_ROWS_HANDED_ON]
        ]
        table = AnswerTable(
            question=found.text,
            reading=found.reading,
            assumptions=found.notes,
            check="cross-checked",
            header=result.columns,
            rows=rows,
            row_count=len(result.rows),
            file=file,
        )
        sql = [
            Block(code=[self._text(line.strip()) for line in each.splitlines() if line.strip()])
            for each in found.sql
        ]
        return Written(
            table,
            sentence,
            grid,
            [Block(grid=grid)] * bool(rows),
            sql,
            Export(name=file, answer=name),
            [say("cross_checked")],
        )


def _plain(cell: str | Decimal | None) -> str | int | float | None:
    if not isinstance(cell, Decimal):
        return cell
    return int(cell) if cell == cell.to_integral_value() else float(cell)


def _shown(cell: str | None, is_figure: bool) -> str:
    if not (cell and is_figure):
        return cell or "–"
    number = Decimal(cell)
    return (
        f"{number:,.0f}"
        if number == number.to_integral_value()
        else f"{number:,.{2 if abs(number) >= 1 else 4}f}"
    )


def _file_name(number: int) -> str:
    return "answer.csv" if number == 1 else f"answer-{number}.csv"
