"""A query in the making, and the tokens that it has not yet accounted for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any, TypeVar

from agency_kit.metrics.query import Query, Show
from agency_kit.phrases import Phrases
from agency_kit.questions.grammar.matching import links
from agency_kit.questions.tokens import Filter, Grouping, Measure, Term, Token
from agency_kit.questions.words.glossary import Glossary
from agency_kit.questions.words.lexicon import Job

T = TypeVar("T")


@dataclass(frozen=True)
class Setting:
    """What a question is read against. `job` is None for the analyst's own."""

    glossary: Glossary
    as_of: date
    say: Phrases
    job: Job | None = None
    earlier: Query | None = None


@dataclass
class Draft:
    setting: Setting
    words: Sequence[Token]
    """As the text was cut, before any rule applied."""
    tokens: list[Token]
    choices: Sequence[int] = ()
    forks: list[int] = field(default_factory=list)
    """How many options each call of `choose` had."""
    measures: list[Measure] = field(default_factory=list)
    groupings: list[Grouping] = field(default_factory=list)
    filters: list[Filter] = field(default_factory=list)
    subject: Grouping | None = None
    """What is listed or ranked."""
    several: bool = True
    """Whether the subject is in the plural."""
    within: list[Grouping] = field(default_factory=list)
    """Those in each of whose groups the ranking or the share applies."""
    shown: Show = "value"
    """The figure that is asked for, where the result has several."""
    verb: Term | None = None
    """The figure that a verb such as "earn" is about."""
    time: Term | None = None
    fields: dict[str, Any] = field(default_factory=dict)
    """The query's other fields."""
    metrics: dict[str, str] = field(default_factory=dict)
    dimensions: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    period_words: str = ""
    named_metrics: bool = False
    earlier: Query | None = None
    """The query that this question changes, if it does not stand alone."""

    def __post_init__(self) -> None:
        self.glossary, self.say = self.setting.glossary, self.setting.say
        self.phrases = list(self.tokens)

    def choose(self, *options: T) -> T:
        """Where the words leave it open. The question is read once with each option."""
        fork = len(self.forks)
        self.forks.append(len(options))
        return options[self.choices[fork] if fork < len(self.choices) else 0]

    def all(self, *kinds: str) -> list[Token]:
        return [token for token in self.tokens if token.kind in kinds]

    def take(self, *kinds: str, where: Callable[[Token], Any] = lambda _: True) -> list[Token]:
        taken = [token for token in self.all(*kinds) if where(token)]
        self.drop(*taken)
        return taken

    def drop(self, *tokens: Token) -> None:
        self.tokens = [token for token in self.tokens if not any(token is t for t in tokens)]

    def change(self, old: Token, new: Token) -> None:
        self.tokens = [new if token is old else token for token in self.tokens]
        self.phrases = [new if token is old else token for token in self.phrases]

    def said(self, *kinds: str) -> list[Token]:
        """Tokens of these kinds, whether or not they have been used."""
        return [token for token in self.words if token.kind in kinds]

    def beside(self, token: Token, step: int, *over: str) -> Token | None:
        """The nearest phrase after a token (1) or before it (-1), past links and these kinds."""
        return next(
            (t for t in self._walk(token, step) if t.kind not in links() and t.kind not in over),
            None,
        )

    def next_to(self, token: Token, step: int) -> Token | None:
        return next(self._walk(token, step), None)

    def _walk(self, token: Token, step: int) -> Iterator[Token]:
        at = next(n for n, each in enumerate(self.phrases) if each is token)
        return iter(self.phrases[at + 1 :] if step > 0 else self.phrases[:at][::-1])

    @property
    def columns(self) -> list[Term]:
        """What it filters and splits by."""
        terms = [each.term for each in self.filters] + [each.term for each in self.groupings]
        return [term for term in terms if term]

    @property
    def grain(self) -> Grouping | None:
        return next((each for each in self.groupings if each.grain), None)

    @property
    def table(self) -> str:
        """Where the first figure is."""
        return self.measures[0].term.table if self.measures else self.glossary.schema.main_table
