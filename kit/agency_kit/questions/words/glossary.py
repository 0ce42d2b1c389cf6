"""Every name that one dataset gives a question: its terms, their synonyms and their members."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from decimal import Decimal
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from agency_kit.dataset.models import Dataset
from agency_kit.dataset.remembering import Remembered, content_key
from agency_kit.metrics.query import Condition, Query, Split
from agency_kit.questions.tokens import DATED, NUMERIC, Event, Filter, Measure, Member, Term
from agency_kit.questions.words.lexicon import lexicon
from agency_kit.questions.words.text import Key, is_han, name_key, root
from agency_kit.spans import Span
from agency_kit.tables import identifier
from agency_kit.texts import texts

if TYPE_CHECKING:
    from agency_kit.metrics import Engine
    from agency_kit.questions.schema import Entry

MOST_MEMBERS = 20_000
"""Of one column, the commonest that a question can name."""
_MOST_LISTED_COLUMNS = 120
_MOST_STATES = 20
_MOST_VARIED = 300
_NEARLY_ALL = 0.9
_OPERATORS = ("rate", "ratio", "share", "percent", "change")
# What a sense costs. The cheapest reading is taken, and equal ones are asked about.
_DESCRIBED, _COLUMN, _SYNONYM, _BROADER, _PARTIAL = 0.0, 0.1, 0.2, 0.35, 0.45
_MADE = Remembered["Glossary"](100_000, lambda glossary: 1000 + len(glossary.senses))  # about 60 MB


class Sense(NamedTuple):
    kind: str
    value: Any
    cost: float


@cache
def traits(name: str) -> frozenset[str]:
    concepts = texts(__file__, "../grammar/rules.toml")["traits"][name]
    kinds = [f"kind of {concept}" for concept in concepts] if name in ("money", "good") else []
    return frozenset(concepts + kinds)


class Glossary:
    def __init__(self, dataset: Dataset, engine: Engine) -> None:
        from agency_kit.questions.schema import Schema  # loads sqlglot

        self.dataset, self.engine, self.schema = dataset, engine, Schema(dataset)
        self.senses: dict[Key, list[Sense]] = {}
        self.roots: dict[Key, list[Sense]] = {}
        """States and events, which a question may inflect: "cancellation" for "Cancelled"."""
        self.members: dict[str, list[str]] = {}
        self.labels: dict[str, str] = {}
        """SQL for the names that a table's label puts together, such as first and last name."""
        self._determines: dict[tuple[str, str], bool] = {}
        entries = self.schema.entries
        for entry in entries:
            entry.term = replace(entry.term, concepts=entry.term.concepts | _concepts(entry))
            if "revenue" in entry.term.concepts and entry.kind == "measure":
                self._doubt_revenue(entry)
            if entry.term.column == f"{entry.term.table} name":
                self.labels[entry.term.column] = entry.term.sql
        engine.define(dimensions=self.labels)
        near = sorted(entries, key=lambda e: self.distance(self.schema.main_table, e.term.table))
        for column in [c for entry in near for c in entry.columns][:_MOST_LISTED_COLUMNS]:
            found = engine.members(column, limit=MOST_MEMBERS)
            self.members[column] = [member for member in found if member is not None]
        counted = (e for e in entries if e.kind == "noun" and e.term.metric and not e.term.is_row)
        self._described = {key for e in counted for key, cost in _names(e) if cost < _BROADER}
        self._whole = {key for e in entries for key, cost in _names(e) if cost < _BROADER}
        for entry in sorted(entries, key=lambda entry: entry.kind == "measure"):
            self._add_names(entry)
        for senses in self.senses.values():
            # In sales.csv, "sales" are the rows only if they are counted.
            if figures := [s.cost for s in senses if s.kind == "measure" and s.value.term.additive]:
                senses[:] = [
                    s._replace(cost=max(s.cost, min(figures) + 0.3))
                    if s.kind == "noun" and s.value.is_row
                    else s
                    for s in senses
                ]
        for entry in entries:
            self._add_members(entry)
        for entry in entries:
            if entry.kind == "date":
                self._add_event(entry)
        for concept in "rows", "line":
            self._add_all(lexicon().synonyms[concept], "noun", self.rows, _BROADER)
        self.joined = {"".join(key): key for key in self.senses if not key[-1].isdigit()}
        """For "subcategory" where the data has "Sub-Category"."""
        self.longest = max(map(len, self.senses), default=1)

    @staticmethod
    def of(dataset: Dataset, engine: Engine) -> Glossary:
        """One that was made for the same files before is used again, with this engine."""

        def detached() -> Glossary:
            made = Glossary(dataset, engine)
            del made.engine
            return made

        glossary = copy(_MADE.get(content_key(dataset), None, detached))
        glossary.dataset, glossary.engine = dataset, engine
        engine.define(dimensions=glossary.labels)
        return glossary

    def _doubt_revenue(self, entry: Entry) -> None:
        """The main amount of advertising or of expenses is no revenue, whatever its role."""
        rows = next(
            e for e in self.schema.entries if e.term.is_row and e.term.table == entry.term.table
        )
        own = _concepts(replace(entry, names=[]))
        outgoing = own & traits("outgoings") or (
            "revenue" not in own and _concepts(rows) & traits("outgoings")
        )
        if outgoing and entry.term.metric not in self.dataset.given.metrics:
            entry.names = [name for name in entry.names if name != entry.term.metric]
            entry.term = replace(entry.term, concepts=own | {"spend"})

    def terms(self, kind: str) -> list[Term]:
        return [entry.term for entry in self.schema.entries if entry.kind == kind]

    def with_concept(self, kind: str, *concepts: str) -> Term | None:
        # The rows of orders.csv may be the lines of its orders.
        terms = sorted(self.terms(kind), key=lambda term: term.is_row and not term.key)
        return next((t for c in concepts for t in terms if c in t.concepts), None)

    @cached_property
    def rows(self) -> Term:
        return self.rows_of(self.schema.main_table)

    def rows_of(self, table: str) -> Term:
        return next(t for t in self.terms("noun") if t.is_row and t.table == table)

    @cached_property
    def main(self) -> Term:
        first = next(iter(self.dataset.description.metrics), "")
        return next(
            (e.term for e in self.schema.entries if first and e.term.metric == first), self.rows
        )

    @cached_property
    def words(self) -> set[str]:
        return {word for key in self.senses for word in key}

    def distance(self, start: str, end: str) -> float:
        """What it costs to take a column of `end` for a figure of `start`."""
        if (hops := self.schema.hops(start, end)) is None:
            return 0.7
        rows = next(t for t in self.terms("noun") if t.is_row and t.table == end)
        return 0.06 * hops + 0.2 * bool(hops and rows.concepts & traits("aside"))

    def extent(self, metric: str = "", time: str = "") -> Span | None:
        return self.engine.extent(metric=metric, time=time)

    def count_of(self, table: str) -> str:
        """The name of a metric that counts a table's rows."""
        name = f"rows of {table}"
        self.engine.define(metrics={name: f"count({identifier(table)}.*)"})
        return name

    def key_sql(self, term: Term) -> str:
        """What tells one of these things from another."""
        from agency_kit.dataset.sql.expressions import column_sql

        if dimension := self.dataset.description.dimensions.get(term.key):
            return dimension.sql
        table, _, column = term.key.partition(".")
        return column_sql(table, column) if term.key != term.column and column else term.sql

    def largest(self, term: Term) -> Decimal:
        return self._figure(f"max({term.sql})")

    def _figure(self, sql: str, **fields: Any) -> Decimal:
        query = Query(metrics=(sql,), define_metrics={sql: sql}, **fields)
        return self.engine.run(query).rows[0].figures[0] or Decimal(0)

    def is_title(self, member: Member) -> bool:
        """One of a great many names, among which any ordinary word may turn up."""
        many = len(self.members.get(member.term.column, [])) > _MOST_VARIED
        return many and not member.term.concepts & traits("places")

    def is_always_filled(self, term: Term) -> bool:
        return not term.missing and not self._figure(
            f"count(case when {term.sql} is null then 1 end)"
        )

    def is_personal(self, column: str) -> bool:
        dimension = self.dataset.description.dimensions.get(column)
        table, _, name = (dimension.sql if dimension else column).replace('"', "").partition(".")
        source = self.dataset.sources.get(table)
        return bool(source and any(c.name == name and c.role == "personal" for c in source.columns))

    def is_state(self, term: Term) -> bool:
        """Whether it says how a row stands now, as a status does."""
        flags = (
            s.value.term for senses in self.senses.values() for s in senses if s.kind == "filter"
        )
        return (
            "status" in term.concepts
            or term.type in DATED
            or term in flags
            or name_key(term.name)[-1:] in lexicon().synonyms["status"]
            or name_key(term.name)[-2:] in lexicon().synonyms["status"]
        )

    def determines(self, thing: Term, other: Term) -> bool:
        """Whether each such thing has one value of the other, as a product has one category."""
        if thing.is_row:
            return self.schema.hops(thing.table, other.table) is not None
        pair = (thing.key or thing.column, other.column)
        if not all(pair) or not other.sql or self.schema.hops(thing.table, other.table) is None:
            return False
        if pair not in self._determines:
            by = {"splits": (Split(column=pair[0]),), "across": "average"}
            values = self._figure(f"count(distinct {other.sql})", **by)
            self._determines[pair] = float(values) * _NEARLY_ALL <= 1
        return self._determines[pair]

    def is_person(self, term: Term) -> bool:
        return any(("person",) in lexicon().broader.get(c, []) for c in term.concepts)

    def is_ambiguous_label(self, term: Term) -> bool:
        """Whether two of these things have the same name, so that only their key parts them."""
        if not term.key or term.key == term.column:
            return False
        names, keys = (self.members.get(column) for column in (term.column, term.key))
        return names is None or keys is None or len(keys) > len(names) or len(keys) == MOST_MEMBERS

    def _add(self, key: Key, kind: str, value: Any, cost: float, *, rooted: bool = False) -> None:
        if not key:
            return
        key = tuple(map(root, key)) if rooted else key
        senses = (self.roots if rooted else self.senses).setdefault(key, [])
        same = next((s for s in senses if (s.kind, s.value) == (kind, value)), None)
        if same and same.cost > cost:
            senses.remove(same)
        if not same or same.cost > cost:
            senses.append(Sense(kind, value, cost))

    def _add_all(self, keys: list[Key], kind: str, value: Any, cost: float) -> None:
        for key in keys:
            self._add(key, kind, value, cost)

    def _add_names(self, entry: Entry) -> None:
        term, words, flag = entry.term, lexicon(), self._flag(entry)
        # A file's name is the weakest sign of what its rows are: orders.csv may hold their lines.
        extra = 0.3 * bool(flag) + 0.25 * (term.is_row and not term.key and not entry.names)
        if entry.kind == "noun" and term.type in NUMERIC and not term.key:
            extra += 0.15
        tables = [*map(name_key, self.dataset.sources)] if self.schema.is_part_of_key(term) else []
        for key, cost in _names(entry):
            taken = term.is_row and cost > _DESCRIBED and key in self._described
            partial = not term.is_row and key in tables
            if taken or partial or (cost >= _PARTIAL and key in self._whole):
                continue
            marks = {mark.kind for mark in words.marks.get(key, [])}
            if "grain" in marks and self.schema.time_of(term.table):
                cost += 0.3
            nouns = (s for s in self.senses.get(key, []) if s.kind == "noun" and s.value.key)
            if entry.kind == "measure" and cost > _COLUMN and any(nouns):
                continue
            self._add(
                key, entry.kind, Measure(term) if entry.kind == "measure" else term, cost + extra
            )
            if cost <= _SYNONYM and len(key) == 1 and entry.kind == "measure":
                self._add(key, "verbal", Measure(term), _PARTIAL, rooted=True)
            elif (
                cost <= _SYNONYM
                and len(key) == 1
                and term.is_row
                and term.table == self.schema.main_table
            ):
                self._add(key, "verbal", None, _PARTIAL + 0.2, rooted=True)
            if flag and cost <= _SYNONYM:
                self._add(words.without(key, "flag"), "filter", flag, cost)
                self._add(words.without(key, "flag"), "filter", flag, cost + _SYNONYM, rooted=True)
        for name in entry.column_names:
            for unit in words.name_parts["unit"]:
                if entry.kind == "measure" and name_key(name)[-len(unit) :] == unit:
                    self._add(unit, "suffix", "".join(unit), _BROADER)

    def _flag(self, entry: Entry) -> Filter | None:
        term, parts = entry.term, lexicon().name_parts
        members = self.members.get(term.column, [])
        if entry.kind != "noun" or term.key or len(members) > 4:
            return None
        yes = tuple(m for m in members if name_key(m) in parts["yes"])
        if term.type == "boolean":
            return Filter(Condition(column=term.column, values=("true",)), term)
        if yes and all(m in yes or name_key(m) in parts["no"] for m in members):
            return Filter(Condition(column=term.column, values=yes), term)
        return None

    def _add_members(self, entry: Entry) -> None:
        described = self.dataset.description.dimensions
        for column in filter(self.members.__contains__, entry.columns):
            term = entry.term if column == entry.term.column else replace(entry.term, column=column)
            spelled: dict[tuple[Key, str], list[str]] = {}
            for value in self.members[column]:
                if len(value) <= 120 and (key := name_key(value, humps=False)):
                    spelled.setdefault((key, value.strip().casefold()), []).append(value)
            cost = _DESCRIBED if column in described else _COLUMN
            for (key, _), values in spelled.items():
                member = Member(term, tuple(values))
                if len(key) == 1 and key[0].lstrip("-").replace(".", "").isdigit():
                    # A long code speaks for itself. A short one needs its column's name beside it.
                    if len(key[0]) > 4:
                        self._add(key, "member", member, _PARTIAL)
                    continue
                if not any(map(str.isalnum, "".join(key))):
                    continue
                named = any(s.kind != "member" for s in self.senses.get(key, []))
                self._add(key, "member", member, _PARTIAL if named else cost)
                if len(spelled) <= _MOST_VARIED:
                    self._add_variants(key, member, few=len(spelled) <= _MOST_STATES)
            for value, others in described[column].values.items() if column in described else ():
                for other in others:
                    self._add(name_key(other, humps=False), "member", Member(term, (value,)), 0)

    def _add_variants(self, key: Key, member: Member, *, few: bool) -> None:
        words, cost = lexicon(), _PARTIAL + 0.05
        short = words.without(key, "member")
        if len("".join(short)) > 1:
            self._add(short, "member", member, cost)
        if is_han(key[-1]):
            self._add_all([key + end for end in words.name_parts["member"]], "member", member, cost)
        if "country" in member.term.concepts:
            self._add_all(_countries().get(key, []), "member", member, _SYNONYM)
        if few and len(key) <= 2 and key[-1].endswith("ed"):
            self._add(key, "member", member, cost, rooted=True)
        concept = words.concepts.get(short, "")
        if "gender" in member.term.concepts:
            concept = next((c for c in ("female", "male") if key == (c[0],)), concept)
        if few and concept in traits("states"):
            self._add_all(words.synonyms[concept], "member", member, cost + 0.1)

    def _add_event(self, entry: Entry) -> None:
        words = lexicon()
        for name in [*entry.names, *entry.column_names]:
            whole = name_key(name)
            if (base := words.without(whole, "time")) == whole:
                continue
            concept = words.concepts.get(base, "")
            for key in [base, *words.synonyms.get(concept, [])]:
                cost = _COLUMN if key == base else _SYNONYM
                self._add(key, "moment", Event(entry.term), cost + _BROADER)
                self._add(key, "event", Event(entry.term), cost, rooted=True)
                for end in words.name_parts["time"] if key != base or len(base) < 3 else ():
                    if end in words.name_parts["date"]:
                        self._add(key + end, "date", entry.term, _BROADER)


def _stems(entry: Entry) -> Iterator[tuple[Key, float]]:
    """Its names, and what is left of them without words such as "ID" or "amount"."""
    words = lexicon()
    parts = {"noun": ["key", "label", "flag"], "measure": ["measure", "unit"], "date": []}
    for names, cost in (entry.names, _DESCRIBED), (entry.column_names, _COLUMN):
        for key in map(name_key, names):
            yield key, cost
            if words.concepts.get(key) == "average_order_value":
                continue  # "Average orders" are a number of them.
            for end in (end for part in parts[entry.kind] for end in words.name_parts[part]):
                for rest in (
                    key[: -len(end)] * (key[-len(end) :] == end),
                    key[len(end) :] * (key[: len(end)] == end),
                ):
                    if rest and (len(rest) > 1 or not is_han(rest[0]) or rest in words.concepts):
                        yield rest, cost + 0.08


def _head(key: Key) -> list[Key]:
    """The "salary" of "starting salary". "Target sales" are no sales."""
    words = lexicon()
    if key in words.concepts:
        return []
    cuts = [
        cut for cut in range(1, len(key)) if len("".join(key[cut:])) > (1 if is_han(key[-1]) else 2)
    ]
    return [key[cut:] for cut in cuts if words.concepts.get(key[:cut]) not in traits("money")]


def _concepts(entry: Entry) -> frozenset[str]:
    known = lexicon().concepts
    keys = [key for key, _ in _stems(entry)]
    heads = {known[head] for key in keys for head in _head(key) if head in known}
    # A unit cost is a kind of cost, but not the cost.
    return frozenset(
        [*(known[key] for key in keys if key in known), *(f"kind of {c}" for c in heads)]
    )


def _names(entry: Entry) -> Iterator[tuple[Key, float]]:
    words, term = lexicon(), entry.term
    for key, cost in _stems(entry):
        yield key, cost
        if len(key) == 2 and not is_han(key[0]):
            yield from ((key[1:] + of + key[:1], _SYNONYM) for of in words.name_parts["inverted"])
        if entry.kind == "date" or (term.key and cost in (_DESCRIBED, _COLUMN)):
            continue
        for head in _head(key):
            if any(mark.kind in _OPERATORS for mark in words.marks.get(head, [])):
                continue  # A "termination rate" is never the only other rate that the data has.
            yield head, _PARTIAL
            for other in words.synonyms.get(words.concepts.get(head, ""), []):
                yield other, _PARTIAL + 0.1
        if entry.kind == "noun" and (short := words.without(key, "category")) != key:
            yield short, _PARTIAL
    for concept in term.concepts:
        own = (cost for key, cost in _stems(entry) if words.concepts.get(key) == concept)
        further = min(own, default=0) / 2
        yield from ((key, _SYNONYM + further) for key in words.synonyms.get(concept, []))
        for key in words.broader.get(concept, []):
            opposite = (
                {"revenue"}
                if "spend" in term.concepts
                else {"cost", "expense"}
                if "revenue" in term.concepts
                else set()
            )
            if words.concepts.get(key) not in opposite:
                yield key, _BROADER + further


@cache
def _countries() -> dict[Key, list[Key]]:
    """Each country's names, from Unicode's locale data, by each of them."""
    from babel import Locale

    english, chinese = Locale("en").territories, Locale("zh").territories
    found: dict[Key, list[Key]] = {}
    for code in filter(str.isalpha, english):
        keys = [name_key(english[code]), name_key(chinese.get(code, english[code]))]
        found |= dict.fromkeys(keys, keys)
    return found
