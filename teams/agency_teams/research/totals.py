"""A table or a database as a source: claims and questions are read as queries about its rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal

from agency import Context, InputError
from agency_kit.dataset import Dataset
from agency_kit.documents import Passage
from agency_kit.metrics import Engine, Query
from agency_kit.phrases import Language
from agency_kit.questions import Explainer, Reader
from agency_kit.spans import Span
from agency_teams.research.corpus import Source, Total
from agency_teams.research.question import Question
from agency_teams.research.reading.amounts import Amount
from agency_teams.research.reading.lexicon import is_chinese, keys, words
from agency_teams.research.reading.moments import Moment
from agency_teams.research.reading.statements import Statement
from agency_teams.research.reading.subjects import Keys

_MOST_CLAIMS = 100
_MOST_ROWS = 10
_SLACK = timedelta(days=7)
"""How far short of a period's ends the rows may stop, and still be taken for all of it."""


def add_totals(
    source: Source,
    dataset: Dataset,
    statements: Sequence[Statement],
    questions: Sequence[Question],
    ctx: Context,
) -> None:
    """Each result becomes a passage of the source. What the reader cannot read is left alone."""
    language: Language = "zh" if ctx.goal.language == "zh" else "en"
    owner = _owner(statements, source.name)
    asked = frozenset[str]().union(*(question.words for question in questions))
    claims = [s for s in statements if _could_be_summed(s)]
    claims.sort(key=lambda claim: -len(asked & claim.words))
    with (
        Reader.open(dataset, as_of=ctx.now.date(), language=language, ctx=ctx) as reader,
        Engine(dataset, ctx) as engine,
    ):
        totals = _Totals(source, reader, engine, Explainer(dataset, language))
        for claim in claims[:_MOST_CLAIMS]:
            totals.check(claim, owner)
        for place, question in enumerate(questions):
            totals.answer(question, place, owner)


class _Totals:
    def __init__(self, source: Source, reader: Reader, engine: Engine, explain: Explainer) -> None:
        self._source, self._reader, self._engine, self._explain = source, reader, engine, explain
        self._found: dict[str, list[Total]] = {}

    def check(self, claim: Statement, owner: Keys) -> None:
        query = next(filter(None, map(self._read, _wordings(claim, owner))), None)
        if query is None or query.splits or len(query.figures) > 1:
            return
        for total in self._run(query):
            rows, period = self._engine.extent(query.metrics[0], query.time), query.period
            whole = _covers(rows, period) if period else rows is None
            self._source.totals.append(
                total.model_copy(update={"claim": claim.quote, "whole": whole})
            )

    def answer(self, question: Question, place: int, owner: Keys) -> None:
        text = question.text
        for word in reversed([word for word in words(text) if word.key in owner]):
            text = text[: word.start] + text[word.start + len(word.text) :].removeprefix("'s")
        query, metrics = self._read(text), tuple(self._engine.dataset.description.metrics)
        if query is None and question.wants == "words" and metrics:
            query = Query.model_validate({"metrics": metrics[:1], "period": self._engine.extent()})
        for total in self._run(query) if query else ():
            self._source.totals.append(total.model_copy(update={"question": place}))

    def _read(self, text: str) -> Query | None:
        with suppress(InputError):
            reading = self._reader.read(text)
            return reading.query if reading.named_metrics and not reading.unused else None
        return None

    def _run(self, query: Query) -> list[Total]:
        if (key := repr(query)) not in self._found:
            self._found[key] = list(self._results(query))
        return self._found[key]

    def _results(self, query: Query) -> Iterator[Total]:
        source = self._source
        try:
            result = self._engine.run(query)
        except InputError as error:  # such as a doubt about which column is meant
            source.unanswered += [str(error)] * (str(error) not in source.unanswered)
            return
        source.queries += result.sql
        unit = self._engine.dataset.description.metrics[query.metrics[0]].unit or ""
        reading = self._explain.sentence(query)
        for labels, (value, *_) in result.rows[:_MOST_ROWS]:
            if value is None:
                continue
            value = round(value * (100 if unit == "%" else 1), 2).normalize() + Decimal(0)
            named = (self._explain.period(n) if isinstance(n, Span) else n for n in labels)
            head = ", ".join([reading, *filter(None, named)]) + ": "
            figure = f"{value:,f}{unit if unit == '%' else f' {unit}'}".strip()
            yield Total(passage=len(source.passages), at=len(head), value=value, unit=unit)
            source.passages.append(Passage(head + figure, ("SQL",)))


def _could_be_summed(statement: Statement) -> bool:
    figure, period = statement.figure, statement.period
    return (
        isinstance(figure, Amount)
        and (figure.is_money or figure.dimension in ("count", "percent"))
        and statement.asserted
        and not (statement.repeatable or statement.words & {"#change", "#forecast"})
        and not (period and (period.vague or period.fiscal or period.as_of))
    )


def _owner(statements: Sequence[Statement], name: str) -> Keys:
    """Whose rows they are: the subject that the table is named for, or else the usual one."""
    subjects = Counter(statement.about for statement in statements if statement.about)
    named = [about for about in subjects if about & keys(name.replace("_", " "))]
    usual = [
        about
        for about in subjects
        if 2 * sum(n for a, n in subjects.items() if a & about) > subjects.total()
    ]
    return frozenset[str]().union(*(named or usual))


def _wordings(claim: Statement, owner: Keys) -> list[str]:
    """All that the claim says of its figure, as a question. Empty if some of it is not at hand."""
    wanted = (claim.words | claim.scope) - owner
    around = f"{claim.gist} {claim.setting} {claim.quote.location}"
    found = {w.key: w.text for w in reversed(words(around)) if w.key in wanted}
    order = dict.fromkeys(w.key for w in words(around) if w.key in wanted)
    if not wanted or wanted - found.keys():
        return []
    chinese, when = is_chinese(claim.gist), _in_words(claim.period)
    said = ("" if chinese else " ").join(found[key] for key in order)
    counted = isinstance(claim.figure, Amount) and claim.figure.dimension == "count"
    rest = " ".join(found[key] for key in order if key != claim.counted)
    counts = [f"how many {found.get(claim.counted)} {rest} {when}"] * (
        counted and claim.counted in found
    )
    return [*counts, f"{said} {when}"]


def _in_words(period: Moment | None) -> str:
    if period is None:
        return ""
    parts = [f"{period.year}", *(f"{number:02}" for number in (period.month, period.day) if number)]
    return f"in {period.part} {'-'.join(parts)}"


def _covers(rows: Span | None, period: Span) -> bool:
    slack = min(_SLACK, timedelta(days=period.days // 10))
    return bool(rows and rows.start <= period.start + slack and rows.end >= period.end - slack)
