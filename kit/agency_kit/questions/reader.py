"""Reads a question by its words. Each word is accounted for, or the question is not answered."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import date
from itertools import groupby

from agency import Context, InputError
from agency_kit.dataset.models import Dataset
from agency_kit.metrics import Engine, Query
from agency_kit.phrases import Language, Phrases
from agency_kit.questions import suggestions
from agency_kit.questions.explanation import Explainer
from agency_kit.questions.grammar.assembly import Parse, parses
from agency_kit.questions.grammar.draft import Setting
from agency_kit.questions.grammar.follow_ups import refers_back
from agency_kit.questions.reading import Ask, LearnedError, NotReadError, Reading, words_of
from agency_kit.questions.tokens import Token, UnreadError
from agency_kit.questions.words.glossary import Glossary
from agency_kit.questions.words.lexicon import Job
from agency_kit.questions.words.text import is_han, normalized
from agency_kit.questions.words.tokenizer import Tokenizer

LONGEST_QUESTION = 1000
_SAME_COST = 0.03
_FURTHEST = 1.45
"""How much dearer than the cheapest cut a reading may be. Beyond it, words lose their meaning."""
_MOST_READINGS = 5
_MOST_UNKNOWN = 3
_ASKING = ("which", "howmuch")
_FIGURES = ("measure", "count", "verb", "which", "share", "rate")
_NAMING = ("noun", "measure", "most", "verb", "rate")


class Reader:
    """`with Reader.open(dataset, as_of=today) as reader`. Without `ask`, a doubt is an error."""

    def __init__(
        self,
        dataset: Dataset,
        engine: Engine,
        *,
        as_of: date,
        language: Language | None = None,
        job: Job | None = None,
    ) -> None:
        self.glossary = Glossary.of(dataset, engine)
        self._as_of, self._language, self._job = as_of, language, job
        self._left_out: set[str] = set()

    @classmethod
    @contextmanager
    def open(
        cls,
        dataset: Dataset,
        *,
        as_of: date,
        language: Language | None = None,
        job: Job | None = None,
        ctx: Context | None = None,
    ) -> Iterator[Reader]:
        # Doubts about the data are asked once it is known which of them bear on the question.
        with Engine(dataset.model_copy(update={"doubts": []}), ctx) as engine:
            yield cls(dataset, engine, as_of=as_of, language=language, job=job)

    @property
    def dataset(self) -> Dataset:
        return self.glossary.dataset

    def setting(self, text: str, earlier: Query | None = None) -> Setting:
        language = self._language or ("zh" if is_han(text) else "en")
        return Setting(self.glossary, self._as_of, Phrases(__file__, language), self._job, earlier)

    def tokenize(self, text: str) -> Tokenizer:
        if len(text) > LONGEST_QUESTION:
            raise InputError(f"The question is past {LONGEST_QUESTION:,} characters. Shorten it.")
        return Tokenizer(normalized(text), self.glossary, self._job or Job())

    def questions(self, text: str) -> list[str]:
        """The separate questions in a goal. A sentence that asks nothing joins its neighbour."""
        tokenizer = self.tokenize(text)
        clauses: list[list[Token]] = [[]]
        tokens = tokenizer.cuts[0].tokens
        for token, after in zip(tokens, [*tokens[1:], None], strict=True):
            if token.kind in ("and", "but") and after and _asks([after]):
                clauses.append([])
            clauses[-1].append(token)
            if token.kind in ("stop", "comma"):
                clauses.append([])
        found: list[list[Token]] = [[]]
        for clause in filter(None, clauses):
            ended = found[-1] and found[-1][-1].kind == "stop"
            both = _has_figure(found[-1]) and (_has_figure(clause) or _asks(clause))
            anew = _asks(clause) and (_asks(found[-1]) or clause[0].kind == "and")
            told = not _asks(found[-1]) and any(t.kind in ("is", "change") for t in found[-1])
            named = any(token.kind in _NAMING for token in clause)
            if both and named and not told and (ended or (anew and not tokenizer.cuts[0].unknown)):
                found.append([])
            found[-1] += clause
        texts = [tokenizer.text[each[0].start : each[-1].end] for each in found if each]
        return [each.strip(" ,;") for each in texts] if len(texts) > 1 else [text]

    def points_back(self, text: str) -> bool:
        """Whether it is worded as a change to the question before, as "And in the West?" is."""
        tokens = self.tokenize(text).cuts[0].tokens
        return refers_back(tokens) or not _has_figure(list(tokens))

    def read(self, text: str, earlier: Query | None = None, ask: Ask | None = None) -> Reading:
        """`earlier` is the query that a follow-up changes."""
        setting = self.setting(text, earlier)
        for _ in range(_MOST_UNKNOWN + 1):
            tokenizer = self.tokenize(text)
            if not (unknown := self.unknown(tokenizer)):
                break
            self._clear_up(tokenizer, unknown, setting, ask)
            setting = self.setting(text, earlier)
        readings = self._readings(tokenizer, setting)
        if earlier and not self._job:
            readings = [each for reading in readings for each in _carried(reading, earlier)]
        return self.choose(text, readings, ask)

    def choose(self, text: str, readings: Sequence[Reading], ask: Ask | None) -> Reading:
        """The one reading, or that which the user takes. Those with one answer count as one."""
        if len(readings) == 1 or self._agree(readings):
            return readings[0]
        say = self.setting(text).say
        explain = Explainer(self.dataset, say.language).sentence
        options = {explain(reading.query): reading for reading in readings}
        if len(options) < len(readings):
            options = {_with_columns(explain(r.query), r.query): r for r in readings}
        question = say("ask.reading", text=text)
        if not ask:
            raise NotReadError(say.sentences(question, say.join("semicolon", options)))
        return options[ask(_key("reading", text), question, list(options))]

    def _agree(self, readings: Sequence[Reading]) -> bool:
        with suppress(InputError):
            first, *others = (self.glossary.engine.run(each.query).rows for each in readings)
            return bool(first) and all(rows == first for rows in others)
        return False

    def unknown(self, tokenizer: Tokenizer) -> list[Token]:
        """Runs of unknown words, less those that the user said to leave out."""
        runs = []
        for is_unknown, group in groupby(tokenizer.cuts[0].tokens, lambda t: t.kind == "unknown"):
            tokens = list(group)
            run = replace(tokens[0], end=tokens[-1].end)
            if is_unknown and tokenizer.text[run.start : run.end] not in self._left_out:
                runs.append(run)
        return runs

    def _readings(self, tokenizer: Tokenizer, setting: Setting) -> list[Reading]:
        found: list[tuple[float, Parse]] = []
        errors: list[UnreadError] = []
        cheapest = tokenizer.cuts[0].cost
        for cut in tokenizer.cuts:
            limit = min([cheapest + _FURTHEST, *(cost + _SAME_COST for cost, _ in found)])
            if cut.cost > limit or (
                not found and errors and errors[-1].final and cut.cost > cheapest + 0.12
            ):
                break
            if len(cut.unknown) > len(tokenizer.cuts[0].unknown):
                continue
            words = [
                token.to("unused", "") if token.kind == "unknown" else token for token in cut.tokens
            ]
            try:
                found += [(cut.cost + each.cost, each) for each in parses(words, setting)]
            except UnreadError as error:
                if not (errors and errors[-1].final):
                    errors.append(error)
        if not found:
            raise self._refusal(
                errors[-1] if errors[-1].final else errors[0], tokenizer, setting.say
            )
        least = min(cost for cost, _ in found)
        best = {repr(p.query): p for cost, p in reversed(found) if cost <= least + _SAME_COST}
        return [self._reading(tokenizer, each, setting.say) for each in reversed(best.values())][
            :_MOST_READINGS
        ]

    def _reading(self, tokenizer: Tokenizer, parse: Parse, say: Phrases) -> Reading:
        notes = [say("note.corrected", typed=a, word=b) for a, b in tokenizer.corrections.items()]
        return Reading(
            tokenizer.text,
            parse.query,
            self.dataset,
            words_of(tokenizer.text, parse.words),
            parse.named_metrics,
            frozenset(tag for token in parse.words if token.kind == "job" for tag in token.value),
            parse.period_words,
            notes + parse.notes,
            parse.follows,
        )

    def _refusal(self, error: UnreadError, tokenizer: Tokenizer, say: Phrases) -> NotReadError:
        words = say.listed(
            dict.fromkeys(say("quoted", text=tokenizer.text[t.start : t.end]) for t in error.tokens)
        )
        message = say(f"unread.{error.reason}", words=words, **error.slots)
        if error.reason in ("no_figure", "unknown"):
            message = say.sentences(message, suggestions.what_there_is(self.glossary, [], say))
        return NotReadError(message, final=error.reason in ("outside", "no_dates", "no_hours"))

    def _clear_up(
        self, tokenizer: Tokenizer, unknown: list[Token], setting: Setting, ask: Ask | None
    ) -> None:
        """Learns what the first unknown words mean, or raises."""
        say, tokens = setting.say, tokenizer.cuts[0].tokens
        texts = [tokenizer.text[token.start : token.end] for token in unknown]
        words, first = texts[0], unknown[0]
        beside = [
            t for t in tokens if -2 <= t.start - first.end <= 1 or -2 <= first.start - t.end <= 1
        ]
        problem = say.sentences(
            say("unread.unknown", words=say.listed(say("quoted", text=text) for text in texts)),
            suggestions.what_there_is(self.glossary, beside, say),
        )
        near = (
            suggestions.closest(words, self.glossary)
            if ask and len(unknown) <= _MOST_UNKNOWN
            else []
        )
        if not near:
            raise NotReadError(say.sentences(problem, say("unread.next")))
        self.confirm(words, near, say, ask, problem)

    def confirm(
        self,
        words: str,
        near: Sequence[suggestions.Meaning],
        say: Phrases,
        ask: Ask | None,
        problem: str,
        *,
        may_leave: bool = True,
    ) -> None:
        """Asks which of these the words mean, and adds the answer to the description."""
        if not ask:
            raise NotReadError(say.sentences(problem, say("unread.next")))
        options = {say("ask.means", words=words, name=each.name): each for each in near}
        other, leave = say("ask.other"), say("ask.leave_out", words=words)
        question = say.sentences(problem, say("ask.meaning", words=words))
        answer = ask(_key("meaning", words), question, [*options, other, *[leave] * may_leave])
        if answer == leave:
            self._left_out.add(words)
            return
        meaning = options.get(answer)
        if answer == other:
            name = ask(_key("name", words), say("ask.name", words=words), [])
            if not (meaning := suggestions.named(name, self.glossary)):
                raise NotReadError(
                    say("unread.unknown", words=say("quoted", text=name)), final=True
                )
        assert meaning
        learned = suggestions.learn(self.dataset, words, meaning)
        dimensions = learned.description.dimensions
        self.glossary.engine.define(learned.description.metrics, dimensions)
        self.glossary = Glossary(learned, self.glossary.engine)
        if not may_leave and answer == other:
            raise LearnedError


def read_goal(
    text: str,
    dataset: Dataset,
    *,
    as_of: date,
    job: Job | None = None,
    ask: Ask | None = None,
    language: Language | None = None,
    earlier: Query | None = None,
    ctx: Context | None = None,
) -> Reading:
    """A team's goal as a query and tags. It asks about a word that is left over, or refuses."""
    with Reader.open(dataset, as_of=as_of, language=language, job=job, ctx=ctx) as reader:
        return reader.read(text, earlier, ask)


def _carried(reading: Reading, earlier: Query) -> list[Reading]:
    """In "Sales in 2024? Which region is best?", the year may hold for both."""
    query = reading.query
    own = {each.column for each in (*query.filters, *query.share_of, *query.splits)}
    filters = tuple(test for test in earlier.filters if test.column not in own)
    period = query.period or earlier.period
    if reading.follows or (not filters and period == query.period):
        return [reading]
    carried = query.but(
        filters=query.filters + filters,
        period=period,
        time=query.time if query.period or query.grain else earlier.time,
        all_rows=tuple(sorted({*query.all_rows, *earlier.all_rows})),
        define_dimensions=earlier.define_dimensions | query.define_dimensions,
    )
    return [replace(reading, query=carried), reading]


def _asks(clause: list[Token]) -> bool:
    return any(token.kind in _ASKING or token.value in ("question", "asking") for token in clause)


def _has_figure(clause: list[Token]) -> bool:
    kinds = {token.kind for token in clause}
    return bool(kinds & set(_FIGURES)) or ({"noun", "by"} <= kinds and clause[0].kind == "noun")


def _key(kind: str, words: str) -> str:
    """Answers are kept by key for follow-ups, so one wording has one key."""
    plain = re.fullmatch(r"[a-z0-9 ]{1,30}", lower := words.casefold())
    name = lower.replace(" ", "_") if plain else hashlib.sha256(lower.encode()).hexdigest()[:8]
    return f"{kind}_of_{name}"


def _with_columns(sentence: str, query: Query) -> str:
    columns = [each.column for each in (*query.splits, *query.filters) if each.column]
    return f"{sentence} ({', '.join([*query.define_metrics.values(), *columns])})"
