"""Reads each of a goal's questions: by its words, else by a model, else by asking."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import date

from agency import Context, File, InputError, TaskError
from agency.periods import find_period
from agency_kit.dataset import Dataset, settle
from agency_kit.metrics import Comparison, Query
from agency_kit.phrases import Phrases
from agency_kit.questions import Explainer, NotReadError, Reader, Reading
from agency_kit.questions.model.model_reader import CrossChecked, ModelReader
from agency_kit.questions.reading import LearnedError
from agency_kit.questions.words.glossary import Glossary
from agency_kit.reports import FACTS_FILE, Dossier
from agency_teams.analyst.changes import changed
from agency_teams.analyst.output import Change

Found = Reading | CrossChecked
MOST_QUESTIONS = 10


class Inquiry:
    def __init__(self, dataset: Dataset, ctx: Context, as_of: date) -> None:
        self._dataset, self._ctx, self._as_of = dataset, ctx, as_of
        self._say = Phrases(__file__, "zh" if ctx.goal.language == "zh" else "en")
        self.glossary: Glossary | None = None
        """The data's names and members, once they have been read."""

    def given(self, text: str, file: File) -> list[Found]:
        """A saved query is asked as it stands. The goal is only its title."""
        query = Query.from_yaml(file.read_text(), file.name)
        return [Reading(text, query, self._dataset, notes=[self._say("given", file=file.name)])]

    def changed(self, change: Change) -> list[Found]:
        """An earlier query with one part changed. Its own words are its title."""
        with self._reader() as reader:
            before, query = changed(change, reader.glossary)
        explain = Explainer(self._dataset, self._say.language)
        kept = {part.field for part in explain.parts(query)}
        lost = [
            part.text
            for part in explain.parts(before)
            if part.field not in (change.field, "having", *kept)
            and (part.field, change.field) != ("order", "limit")
        ]
        if change.field != "having":
            tests = {explain.threshold(query, test) for test in query.having}
            lost += sorted({explain.threshold(before, test) for test in before.having} - tests)
        notes = [self._say("no_longer", text=self._say.listed(lost))] if lost else []
        return [Reading(explain.sentence(query), query, self._dataset, notes=notes)]

    @contextmanager
    def _reader(self) -> Iterator[Reader]:
        with Reader.open(
            self._dataset, as_of=self._as_of, language=self._say.language, ctx=self._ctx
        ) as reader:
            self.glossary = reader.glossary
            yield reader

    def read(self, text: str, period: str | None, against: str | None) -> list[Found]:
        found = list[Found]()
        with self._reader() as reader:
            questions = reader.questions(text)
            if len(questions) > MOST_QUESTIONS:
                raise InputError(self._say("too_many", count=str(MOST_QUESTIONS)))
            earlier, before = self._earlier()
            for question in questions:
                if period and not find_period(text):
                    question = f"{question}, {period}"
                if before and not earlier and reader.points_back(question):
                    # No query holds the question before, so the two are read as one.
                    question = f"{before} {question}"
                    if not self._ctx.model:
                        raise InputError(self._say("nothing_to_follow"))
                each = self._read(reader, question, earlier)
                if isinstance(each, Reading) and against:
                    each = _against(reader, each, against)
                found.append(each)
                earlier, before = each.query if isinstance(each, Reading) else None, question
            self._dataset = reader.dataset
        return found

    def settled(self, found: list[Found]) -> Dataset:
        """The dataset, once the doubts that bear on these answers are settled."""
        queries = [each.query for each in found if isinstance(each, Reading)]
        metrics = [name for query in queries for name in query.metrics]
        dated = any(q.period or any(not e.column for e in (*q.splits, *q.filters)) for q in queries)
        return (
            settle(self._dataset, self._ctx.ask_sync, metrics, dated, self._ctx)
            if queries
            else self._dataset
        )

    def _earlier(self) -> tuple[Query | None, str]:
        """The last question that was answered before this run: its query, and its words."""
        for turn in reversed(self._ctx.history):
            if "answer.csv" in turn.files and (file := turn.files.get(FACTS_FILE)):
                self._ctx.wait(self._ctx.workspace.fetch(file))
                dossier = Dossier.model_validate_json(file.read_bytes())
                last = dossier.sheet.answers.get(dossier.template.exports[-1].answer)
                return last.query if last else None, turn.goal
        return None, self._ctx.history[-1].goal if self._ctx.history else ""

    def _read(self, reader: Reader, question: str, earlier: Query | None) -> Found:
        ask, model = self._ctx.ask_sync, self._ctx.model
        if not model or model.dry_run:
            return reader.read(question, earlier, ask)
        try:
            return reader.read(question, earlier)
        except NotReadError as error:
            if error.final:
                raise
        try:
            # A model's SQL cannot wait to learn which doubts bear on it.
            with suppress(LearnedError):
                found = ModelReader(reader, question, self._ctx, earlier, ask).read()
                if isinstance(found, CrossChecked) and found.dataset.doubts:
                    settle(found.dataset, metrics=list(found.dataset.description.metrics))
                return found
            return self._read(reader, question, earlier)
        except InputError:
            raise
        except TaskError as error:
            if error.guard == "budget":
                raise
            failure = self._say("model_failed", problem=str(error).rstrip("."))
        try:
            reading = reader.read(
                question, earlier, lambda key, text, options: ask(key, f"{failure} {text}", options)
            )
        except NotReadError as error:
            raise InputError(f"{failure} {error}") from None
        return replace(reading, notes=[failure, *reading.notes])


def _against(reader: Reader, reading: Reading, column: str) -> Reading:
    other = reader.read(column).query
    defined = reading.query.define_metrics | other.define_metrics
    query = reading.query.but(compare=Comparison(metric=other.metrics[0]), define_metrics=defined)
    return replace(reading, query=query)
