"""Has a model read a question, and holds what it says to the words and to the data."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from agency import Context, InputError
from agency_kit.dataset.models import Dataset
from agency_kit.metrics import Engine, Query
from agency_kit.questions.model.outline import outline
from agency_kit.questions.model.replies import Proposal, Written
from agency_kit.questions.model.sandbox import MOST_ROWS, Rows, Sandbox
from agency_kit.questions.model.word_check import Findings, WordCheck
from agency_kit.questions.reader import Reader
from agency_kit.questions.reading import Ask, NotReadError, Reading, Word
from agency_kit.texts import texts

_SECONDS = 300
_LONGEST_PROSE = 600
_MOST_MEMBERS = 1_000_000


@dataclass(frozen=True)
class CrossChecked:
    """The rows that two separately written statements both gave."""

    text: str
    reading: str
    dataset: Dataset
    sql: tuple[str, str]
    result: Rows
    words: list[Word]
    notes: list[str]


class ModelReader:
    """One question. A model that fails raises `TaskError`, and one that declines `NotReadError`."""

    def __init__(
        self,
        reader: Reader,
        text: str,
        ctx: Context,
        earlier: Query | None = None,
        ask: Ask | None = None,
    ) -> None:
        assert ctx.model
        self._reader, self._ctx, self._model, self._ask = reader, ctx, ctx.model, ask
        setting, tokenizer = reader.setting(text, earlier), reader.tokenize(text)
        self._say, self._prompts = setting.say, texts(__file__, "prompts.toml")
        self._check = check = WordCheck(tokenizer, reader.unknown(tokenizer), setting)
        unknown = [tokenizer.text[run.start : run.end] for run in check.unknown]
        data = outline(reader.glossary, check.tokens, unknown, cell_values=ctx.model.cell_values)
        # The data comes first, so that a server can reuse that part of the prompt.
        self._data: dict[str, Any] = {"data": data, "today": str(setting.as_of)}
        if earlier:
            self._data["earlier"] = earlier.model_dump(mode="json", exclude_defaults=True)
        self._data |= {"question": tokenizer.text, "unknown_words": unknown}

    def read(self) -> Reading | CrossChecked:
        proposal = self._model.ask_sync(
            self._prompts["read"],
            self._data,
            output=Proposal,
            validate=lambda reply: list(self._complaints(reply)),
            timeout=_SECONDS,
        )
        if proposal.verdict == "decline":
            raise NotReadError(self._say("unread.model", reason=_line(proposal.reason)))
        if proposal.verdict == "sql":
            return self._cross_check(proposal)
        assert proposal.query
        notes = self._settle(self._check.of_query(proposal.query, proposal.words))
        words = self._check.words(proposal.words)
        return Reading(self._check.text, proposal.query, self._reader.dataset, words, notes=notes)

    def _complaints(self, proposal: Proposal) -> Iterator[str]:
        if proposal.verdict == "sql" and not (proposal.reading and proposal.columns):
            yield "Give `reading` and `columns`."
        if proposal.verdict != "query":
            return
        if not (query := proposal.query):
            yield "Give `query`."
            return
        try:
            with Engine(
                self._reader.dataset.model_copy(update={"doubts": []}), self._ctx
            ) as engine:
                engine.run(query)
                yield from _absent(engine, query)
        except InputError as error:
            yield self._without_values(error)
            return
        yield from self._check.of_query(query, proposal.words).complaints

    def _without_values(self, error: InputError) -> str:
        quotes_cell = any(sign in str(error).casefold() for sign in ("conver", "invalid input"))
        hidden = quotes_cell and not self._model.cell_values
        return "A value does not fit its type." if hidden else str(error)

    def _settle(self, findings: Findings) -> list[str]:
        """A person confirms each name that the model only guessed."""
        say = self._say
        for words, meaning in findings.guesses.items():
            problem = say("ask.guess", words=words, name=meaning.name)
            self._reader.confirm(words, [meaning], say, self._ask, problem, may_leave=False)
        taken = (say("note.corrected", typed=a, word=b) for a, b in findings.taken.items())
        return [say("note.model"), *taken]

    def _cross_check(self, proposal: Proposal) -> CrossChecked:
        named = [t.value.term for t in self._check.tokens if t.kind in ("member", "filter")]
        lifted = [term.column for term in named if self._reader.glossary.schema.is_tested(term)]
        sandbox = Sandbox(self._reader.dataset, self._ctx.scratch, self._ctx, lifted)
        results: dict[str, Rows] = {}

        def complaints(reply: Written) -> list[str]:
            if not reply.sql.strip():
                return []
            if found := self._check.of_sql(reply.sql, reply.words).complaints:
                return found
            try:
                results[reply.sql] = rows = sandbox.run(reply.sql)
            except InputError as error:
                return [self._without_values(error)]
            return ["Return exactly the `columns`."] * (len(rows.columns) != len(proposal.columns))

        data = self._data | {"reading": proposal.reading, "columns": proposal.columns}
        first, second = (
            self._model.ask_sync(
                self._prompts["sql"] + route,
                data,
                output=Written,
                validate=complaints,
                timeout=_SECONDS,
            )
            for route in self._prompts["routes"]
        )
        if not (first.sql.strip() and second.sql.strip()):
            raise NotReadError(self._say("unread.model", reason=_line(proposal.reading)))
        one, other = results[first.sql], results[second.sql]
        if one.more or other.more:
            raise NotReadError(self._say("unread.too_many", count=f"{MOST_ROWS:,}"), final=True)
        if not _agree(one, other):
            raise NotReadError(self._say("unread.disagree"), final=True)
        notes = self._settle(self._check.of_sql(first.sql, first.words))
        result = one._replace(columns=[_line(column) for column in proposal.columns])
        words = self._check.words(first.words)
        return CrossChecked(
            self._check.text,
            _line(proposal.reading).rstrip(".。"),
            self._reader.dataset,
            (first.sql, second.sql),
            result,
            words,
            notes,
        )


def _absent(engine: Engine, query: Query) -> Iterator[str]:
    """A filter on a member or a period that the data lacks would answer with a confident nought."""
    for test in (*query.filters, *query.share_of):
        listed = test.column and not test.part and test.operator.endswith("in")
        if listed and engine.type_of(test.column) == "text":
            fold = str.casefold if test.compare == "text" else str
            members = set(map(fold, engine.members(test.column, limit=_MOST_MEMBERS)))
            for value in (v for v in test.values if v and fold(v) not in members):
                yield f'"{test.column}" has no "{value}". Use its spelling, or decline.'
    for span in filter(None, (query.period, query.compare.period if query.compare else None)):
        if not ((extent := engine.extent(query.metrics[0], query.time)) and span.overlap(extent)):
            yield "The data has nothing for that period. Decline."


def _agree(one: Rows, other: Rows) -> bool:
    """The same rows, in any order, to within rounding."""
    numeric = [a and b for a, b in zip(one.numeric, other.numeric, strict=True)]

    def parted(row: list[str | None]) -> tuple[list[str], list[float]]:
        cells = list(zip(row, numeric, strict=True))
        labels = [repr(cell) for cell, number in cells if not number or cell is None]
        return labels, [float(cell) for cell, number in cells if number and cell is not None]

    pairs = zip(sorted(map(parted, one.rows)), sorted(map(parted, other.rows)), strict=False)
    return len(one.rows) == len(other.rows) and all(
        labels == others
        and all(
            math.isclose(a, b, rel_tol=1e-7, abs_tol=1e-9)
            for a, b in zip(figures, more, strict=True)
        )
        for (labels, figures), (others, more) in pairs
    )


def _line(text: str) -> str:
    return " ".join(text.split())[:_LONGEST_PROSE]
