"""Reads the goal, so that no word of it is dropped.

Words that name the data's columns, members or times are read as a query. Any other word is the
team's own job, a subject to look for in the comments, or background, which the report lists. One
that would restrict the comments in a way that the data cannot is declined.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from pathlib import Path

from agency import InputError
from agency_kit.metrics import Query
from agency_kit.questions import Ask, Job, Reader
from agency_kit.questions.tokens import Token
from agency_kit.questions.words.text import key_of
from agency_teams.feedback.extraction.subjects import subject_pattern, subject_words
from agency_teams.feedback.records import Sentiment

# Kinds of the reader's tokens.
_OF_THE_DATA = ("member", "filter", "time", "noun")
_STEPS = ("grain", "part")
_SPLITS = ("by", "each", "per", "which")
_BEFORE = ("not", "only", "without", "since", "from", "before", "after", "between", *_SPLITS[:3])
_AFTER = ("only", "notafter", "onwards", "bound")
_WITHIN = ("link", "skip", "is", "to", "and", "or", "vs", "test", "number", "unit", "comma")
_LINKS = ("link", "from", "since", "before", "after")
_AHEAD = re.compile(r"(?i)\b(?:next|tomorrow)|下个?[周月季]|明[天年]")
_MOST_ACTIONS = 20


@dataclass
class Request:
    query: Query | None = None
    """Its filters, period and splits."""
    focus: Sentiment = "negative"
    most: int = 5
    growth: bool = False
    subjects: list[str] = field(default_factory=list)
    background: list[str] = field(default_factory=list)


@cache
def job() -> Job:
    return Job.load(Path(__file__).with_name("words.toml"))


def read_request(
    goal: str, reader: Reader, rating: str, written: str, unsure: bool, ask: Ask
) -> Request | None:
    """None if it needs the dates while they are `unsure`.

    `rating` is the likeliest column of ratings, and `written` the comments in lower case.
    """
    tokenizer = reader.tokenize(goal)
    tokens = list(_joined(list(_own_nouns(tokenizer.cuts[0].tokens, tokenizer.text))))
    tags = {tag for token in tokens for tag in _tags(token)}
    request = Request(growth="growth" in tags)
    if "problems" not in tags and tags & {"praise", "mood"}:
        request.focus = "neutral" if "mood" in tags else "positive"
    spans = list(_data_spans(tokens))
    kinds = {tokens[place].kind for span in spans for place in span}
    if unsure and (request.growth or kinds & {"time", *_STEPS}):
        return None
    words = _Words(request, tokens, tokenizer.text)
    for span in spans:
        words.of_the_data(span, dated=reader.glossary.engine.extent() is not None)
    for place in sorted(set(range(len(tokens))).difference(*spans)):
        words.other(place, rating, written)
    if asked := ", ".join(words.phrases):
        request.query = reader.read(f"comments, {asked}", ask=ask).query
        if request.query.having or request.query.compare:
            raise InputError(f'A feedback report cannot apply "{asked}". Name one period or group.')
    request.subjects = list(dict.fromkeys(request.subjects))
    request.background = list(dict.fromkeys(request.background))
    return request


class _Words:
    """Sorts a goal's tokens into the request, and into `phrases` for the reader."""

    def __init__(self, request: Request, tokens: Sequence[Token], text: str) -> None:
        self._request, self._tokens, self._text = request, tokens, text
        self.phrases: list[str] = []

    def _said(self, first: Token, last: Token | None = None) -> str:
        return self._text[first.start : (last or first).end]

    def of_the_data(self, span: range, *, dated: bool) -> None:
        tokens = self._tokens[span.start : span.stop]
        said, kinds = self._said(tokens[0], tokens[-1]), {token.kind for token in tokens}
        if kinds & {"time", *_STEPS} and (_AHEAD.search(said) or not dated):
            self._request.background.append(said)
        elif kinds & {"member", "filter", "time", "number", *_SPLITS}:
            self.phrases.append(f"where {said}" if tokens[0].kind == "measure" else said)
        else:
            self.phrases += (f"by {self._said(token)}" for token in tokens if token.kind == "noun")

    def other(self, place: int, rating: str, written: str) -> None:
        request, token, around = self._request, self._tokens[place], _Around(self._tokens, place)
        said = self._said(token)
        if around.spared:
            return
        if "beyond" in _tags(token):
            raise InputError(f'The feedback team cannot do "{said}". Ask again without that part.')
        if token.kind == "number" and around.after.value == "point":
            self._stars(rating, token, around)
        elif token.kind == "number" and around.counts_problems:
            request.most = min(max(int(token.value.value), 1), _MOST_ACTIONS)
        elif token.kind == "unknown":
            mentioned = re.search(subject_pattern(said), written)
            # "For the Midlands" names a part, and "in these Steam reviews" only the whole.
            named = said.istitle() and not mentioned and around.before.kind in _LINKS
            named &= around.before.kind == "from" or around.after.kind != "job"
            if "about" in _tags(around.before) and not around.excludes:
                request.subjects.append(said)
            elif around.restricts or named:
                self.phrases.append(f"{'not' if around.excludes else 'only'} {said}")
            elif subject_words(said):
                (request.subjects if mentioned else request.background).append(said)
        elif token.kind == "number" and len(said) > 1:
            request.background.append(said)

    def _stars(self, rating: str, number: Token, around: "_Around") -> None:
        if not rating:
            raise InputError(
                "The goal names a rating, but no column has one. Give -p rating=COLUMN."
            )
        test = "is not" if around.excludes else "is"
        test = self._said(around.before) if around.before.kind == "test" else test
        self.phrases.append(f"where {rating} {test} {number.value.value}")


class _Around:
    """What the tokens on each side say of one."""

    def __init__(self, tokens: Sequence[Token], place: int) -> None:
        nothing = Token("", None, 0, 0)
        earlier = [nothing, *(token for token in tokens[:place] if token.kind != "skip")]
        self.before = earlier[-1]
        self.after = next((t for t in tokens[place + 1 :] if t.kind != "skip"), nothing)
        # "Only the reviews from Germany" restricts as "only Germany" does.
        lead = next((t for t in earlier[:-4:-1] if t.kind not in (*_LINKS, "job")), nothing)
        self.excludes = (lead.kind, lead.value) == ("not", "list") or self.after.kind == "notafter"
        self.restricts = self.excludes or "only" in (lead.kind, self.after.kind)
        self.spared = any("spared" in _tags(token) for token in earlier[-2:])
        counted = {"problems", "praise"} & {*_tags(self.after)} or self.after.kind == "most"
        self.counts_problems = bool(counted) or self.before.kind in ("most", "which")


def _tags(token: Token) -> tuple[str, ...]:
    return tuple(token.value) if token.kind == "job" else ()


def _own_nouns(tokens: Sequence[Token], text: str) -> Iterator[Token]:
    """ "Product" is the team's own word even if it heads a column, except in "by product"."""
    for place, token in enumerate(tokens):
        tags = job().tags.get(key_of(text[token.start : token.end]))
        splits = token.kind == "noun" and _Around(tokens, place).before.kind in _SPLITS
        is_name = token.kind in ("noun", "measure", "member", "weak")
        yield token.to("job", tags) if tags and is_name and not splits else token


def _joined(tokens: Sequence[Token]) -> Iterator[Token]:
    """Unknown words in a row are one."""
    for unknown, group in groupby(tokens, lambda token: token.kind in ("unknown", "weak")):
        some = list(group)
        yield from [Token("unknown", None, some[0].start, some[-1].end)] if unknown else some


def _data_spans(tokens: Sequence[Token]) -> Iterator[range]:
    """Each run of the data's own words, with the operators around and between them."""
    operators = (*_BEFORE, *_AFTER, *_WITHIN, *_OF_THE_DATA, *_STEPS, "measure")
    for inside, group in groupby(range(len(tokens)), lambda n: tokens[n].kind in operators):
        kinds = {place: tokens[place].kind for place in group}
        core = [*_OF_THE_DATA, *_STEPS * bool({*kinds.values()} & {*_SPLITS})]
        core += ["measure", "number"] * ({*kinds.values()} >= {"measure", "number"})
        if inside and any(kind in core for kind in kinds.values()):
            first = min(place for place, kind in kinds.items() if kind in (*core, *_BEFORE))
            last = max(place for place, kind in kinds.items() if kind in (*core, *_AFTER))
            yield range(first, last + 1)
