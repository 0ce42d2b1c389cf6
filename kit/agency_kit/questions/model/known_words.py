"""Whether a model's query or SQL has kept a word that the lexicon or the data knows."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Self

from agency import InputError
from agency.periods import resolve_period
from agency_kit.metrics.query import Query
from agency_kit.questions.grammar.draft import Setting
from agency_kit.questions.tokens import Member, Term, Token
from agency_kit.spans import DAY, Span

_SPLITTING = ("by", "each", "per")
_NEGATING = ("not", "notafter", "without", "unknown")
_OPEN_ENDED = ("since", "before", "after", "to", "asof", "onwards", "earlier", "later", "unknown")
# What an operator leaves in SQL, or in a query's JSON.
_TRACES = {
    "most": r"order|limit|max\(|min\(|rank|arg_m",
    "not": r"not |<>|!=|except|anti|false|= ?0|null|having",
    "never": r"not |except|anti|= 0|null",
    "share": r"share|/|avg\(|%",
    "change": r"compare|-|lag\(",
    "baseline": r"compare|-|lag\(",
    "running": r"running|over ?\(",
    "avg": r"avg\(|average|/",
    "median": "median|quantile",
}


@dataclass(frozen=True)
class Answered:
    """A model's answer. `text` has all of its SQL, with described names written out."""

    setting: Setting
    question: Sequence[Token]
    text: str
    query: Query | None = None
    metrics: Sequence[str] = field(default_factory=tuple)
    """The query's, and those that they are made of."""

    @classmethod
    def by_query(cls, setting: Setting, question: Sequence[Token], query: Query) -> Self:
        described, schema = setting.glossary.dataset.description, setting.glossary.schema
        metrics = {n: each.sql for n, each in described.metrics.items()} | query.define_metrics
        used = [*query.metrics, *(n for t in query.having for n in (t.metric, t.other) if n)]
        used += [query.compare.metric] if query.compare and query.compare.metric else []
        for name in used:
            used += [n for n in schema.metrics_in(metrics.get(name, "")) if n not in used]
        rows = {n: each.sql for n, each in described.dimensions.items()} | query.define_dimensions
        columns = [
            query.time,
            *(e.column for e in (*query.splits, *query.filters, *query.share_of)),
        ]
        parts = [metrics.get(name, "") for name in used] + [rows.get(c, c) for c in columns]
        unused = {"define_metrics", "define_dimensions", "metrics"}
        parts.append(query.model_dump_json(exclude_defaults=True, exclude=unused))
        return cls(setting, question, " ".join(parts).casefold(), query, used)

    def keeps(self, token: Token, before: Token | None) -> bool:
        value, query, lead = token.value, self.query, before.kind if before else ""
        match token.kind:
            case "member":
                return self._has_member(value, negated=lead == "not")
            case "measure":
                own = not query or query.define_metrics or query.define_dimensions or query.filters
                rewritten = bool(own or not value.term.metric) and self.reads(value.term)
                return value.term.metric in self.metrics or rewritten
            case "filter":
                return self.reads(value.term)
            case "noun":
                return lead not in _SPLITTING or self.reads(value)
            case "time":
                return self._has_time(value.first)
            case "number" if lead in ("most", "test"):
                after = next((t.kind for t in self.question if t.start >= token.end), "")
                numbers = {Decimal(each) for each in re.findall(r"\d+(?:\.\d+)?", self.text)}
                # "Over 4" may be written as 5 or more, and "ten minutes" in another unit.
                near = {
                    value.value,
                    *([value.value + 1, value.value - 1] if lead == "test" else []),
                }
                return bool(numbers & near) or after in ("unit", "grain", "percent")
            case "periodic" | "grain" if query and (token.kind == "periodic" or lead in _SPLITTING):
                return query.grain == value or bool(query.define_metrics)
            case "both":
                return not query
            case "test":
                return bool(re.search("[<>]|between|compare", self.text))
        trace = _TRACES.get(value if token.kind == "aggregate" else token.kind, "")
        return bool(re.search(trace, self.text))

    def _has_member(self, member: Member, *, negated: bool) -> bool:
        tests = (*self.query.filters, *self.query.share_of) if self.query else ()
        own = [test for test in tests if set(member.values) & set(test.values)]
        if own and (negated or not any(token.kind in _NEGATING for token in self.question)):
            return any(test.operator.startswith("not") == negated for test in own)
        # A name may be tested in its parts, as first and last name.
        text = self.text.replace("''", "'")
        whole = any(value.casefold() in text for value in member.values)
        return whole or all(f"'{part}'" in text for part in member.values[0].casefold().split())

    def reads(self, term: Term) -> bool:
        names = self.setting.glossary.schema.columns_of(term)
        return any(name.casefold() in self.text for name in names)

    def _has_time(self, words: str) -> bool:
        year, query = re.search(r"\d{4}", words), self.query
        if not (query and query.period):
            written = not query or bool(query.filters or query.define_metrics)
            return written and (not year or any(str(int(year[0]) + n) in self.text for n in (0, 1)))
        spans = [query.period]
        if compare := query.compare:
            spans += filter(None, [compare.period, spans[0].previous(), spans[0].year_before()])
        if any(token.kind in _OPEN_ENDED for token in self.question) and not year:
            return True
        with suppress(InputError):
            first, last = min(s.start for s in spans) - DAY, max(s.end for s in spans) + DAY
            named = resolve_period(words, as_of=self.setting.as_of, first=first, last=last)
            span = Span(named.start, named.end)
            if len([t for t in self.question if t.kind in ("time", *_OPEN_ENDED)]) > 1 or not year:
                return True
            extent = self.setting.glossary.extent() or span
            return any(span.overlap(extent) == each.overlap(extent) for each in spans)
        return any(token.kind == "unknown" for token in self.question) and not year
