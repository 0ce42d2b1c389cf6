"""Changing one part of a reading: what a person may choose, and the query that results."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from agency import InputError, payloads
from agency_kit.metrics import Query
from agency_kit.metrics.query import Condition, Order, Split
from agency_kit.questions import Explainer
from agency_kit.questions.tokens import Term
from agency_kit.questions.words.glossary import Glossary
from agency_kit.spans import Cadence, Span, periods_in
from agency_teams.analyst.output import Change

_MOST_DIMENSIONS, _MOST_MEMBERS, _MOST_EXCLUSIONS = 30, 50, 12
_GRAINS: tuple[Cadence, ...] = ("year", "quarter", "month", "week", "day")
_LATEST_PERIODS: dict[Cadence, int] = {"year": 10, "quarter": 8, "month": 24}
_LIMITS = (1, 3, 5, 10, 20, 50)


class _Ranking(BaseModel):
    model_config = ConfigDict(defer_build=True)

    count: int
    descending: bool


def changed(change: Change, glossary: Glossary) -> tuple[Query, Query]:
    """The query before and after. What rested on the old part moves to the new one, or goes."""
    try:
        before = Query.model_validate(change.query)
        fields = dict(before) | _replaced(before, change)
        _follow_metrics(fields, before, change)
        _follow_splits(fields, before, change)
        _drop_unfounded(fields)
        after = Query.model_validate(fields)
    except ValidationError as error:
        problem = payloads.describe_invalid(error)
        raise InputError(f"That change gives no query: {problem}. Choose another.") from None
    # As in a question's words, naming a status lets in the rows that it would leave out.
    tested = {term.column for term in _dimensions(glossary) if glossary.schema.is_tested(term)}
    lifted = (tested | {*before.all_rows}) & _columns(after) | {*before.all_rows} - _columns(before)
    return before, after.but(all_rows=sorted(lifted))


def _columns(query: Query) -> set[str]:
    return {each.column for each in (*query.splits, *query.filters, *query.share_of)}


def _replaced(query: Query, change: Change) -> dict[str, Any]:
    field, value = change.field, change.value
    if field == "limit" and value is not None:
        ranking, order = _Ranking.model_validate(value), next(iter(query.order), Order())
        by = Order() if order.split else order
        turned = by.model_copy(update={"descending": ranking.descending})
        return {"limit": ranking.count, "order": (turned,)}
    if field not in ("metrics", "splits", "filters", "having"):
        if value is not None:
            return {field: value}
        gone = {"limit": ["order"], "share": ["share_of", "within"] * query.is_rate}.get(field, [])
        return {name: Query.model_fields[name].default for name in (field, *gone)}
    items = list(getattr(query, field))
    if change.place is not None and not 0 <= change.place < len(items):
        raise InputError(f"The query has no place {change.place} in its {field}. Choose another.")
    place = len(items) if change.place is None else change.place
    new = () if value is None else getattr(_alone(**{field: [value]}), field)
    if field == "splits" and any(split.grain for split in new):  # a query has one grain
        items = [None if split.grain else split for split in items]
    items[place : place + 1] = new
    return {field: tuple(dict.fromkeys(filter(None, items)))}


def _alone(**fields: Any) -> Query:
    """A query that has nothing else."""
    return Query.model_validate({"metrics": [""]} | fields)


def _follow_metrics(fields: dict[str, Any], before: Query, change: Change) -> None:
    """A threshold is in its metric's unit, so it cannot move to another."""
    if change.field != "metrics" or change.place is None:
        return
    old, first = before.metrics[change.place], before.metrics[0]
    fields["having"] = [
        test.model_copy(update={"metric": test.metric or first})
        for test in before.having
        if (test.metric or first) != old
    ]
    fields["order"] = [
        order.model_copy(update={"metric": change.value or ""}) if order.metric == old else order
        for order in before.order
    ]


def _follow_splits(fields: dict[str, Any], before: Query, change: Change) -> None:
    if change.field != "splits":
        return
    new = Split.model_validate(change.value) if change.value else None
    moved = {split.name: split.name for split in fields["splits"]}
    if new and change.place is not None:
        moved[before.splits[change.place].name] = new.name
    fields["within"] = [moved[name] for name in before.within if name in moved]
    if new and before.share_of and len(before.within) == len(before.splits):
        fields["within"] = [split.name for split in fields["splits"]]  # a rate stays one
    fields["order"] = [
        order.model_copy(update={"split": moved.get(order.split, "")})
        for order in before.order
        if not order.split or order.split in moved
    ]


def _drop_unfounded(fields: dict[str, Any]) -> None:
    grain, compare = any(split.grain for split in fields["splits"]), fields["compare"]
    if not fields["splits"]:
        fields.update(limit=None, order=(), having=(), across=None)
        fields["share"] = fields["share"] and bool(fields["share_of"])
    if compare and (compare.to or compare.period):
        fits = (grain or fields["period"]) if compare.to else (fields["period"] and not grain)
        fields["compare"] = compare if fits else None
    fields["running"] = fields["running"] and grain
    fields["share_of"] = fields["share_of"] if fields["share"] else ()
    shown = {figure.show for figure in Query.model_construct(**fields).figures}
    for name in "having", "order":
        fields[name] = [figure for figure in fields[name] if figure.show in shown]


def _dimensions(glossary: Glossary) -> list[Term]:
    terms = {e.term.column: e.term for e in glossary.schema.entries if e.kind == "noun"}
    return [terms[name] for name in glossary.dataset.description.dimensions if name in terms]


def choices(
    query: Query, glossary: Glossary, explain: Explainer, extent: Span | None
) -> dict[str, list[dict[str, Any]]]:
    """By field, each value that a part may take, with its words. It reads no data."""
    schema, description = glossary.schema, glossary.dataset.description
    metric = description.metrics.get(query.metrics[0])
    table = schema.table_of(metric.sql) if metric else schema.main_table
    reached = [t.column for t in _dimensions(glossary) if schema.hops(table, t.table) is not None]
    del reached[_MOST_DIMENSIONS:]
    splits = [Split(column=name) for name in reached]
    splits += [Split(grain=grain) for grain in _GRAINS if extent]
    offered: dict[str, list[Any]] = {
        "metrics": list(description.metrics),
        "splits": splits,
        "filters": [test for name in reached for test in _tests(name, glossary)],
        "period": [
            span
            for grain, most in _LATEST_PERIODS.items()
            if extent
            for span in periods_in(extent, grain, description.calendar.year_starts)[::-1][:most]
        ],
        "limit": [
            _Ranking(count=count, descending=descending)
            for descending in (True, False)
            for count in _LIMITS
            if query.splits
        ],
    }
    return {
        field: [_choice(field, value, explain) for value in values]
        for field, values in offered.items()
        if values
    }


def _tests(column: str, glossary: Glossary) -> Iterator[Condition]:
    members = glossary.members.get(column, [])
    for member in sorted(members[:_MOST_MEMBERS]):
        yield Condition(column=column, values=(member,))
    for member in sorted(members) if 2 < len(members) <= _MOST_EXCLUSIONS else ():
        yield Condition(column=column, operator="not in", values=(member,))


def _choice(field: str, value: Any, explain: Explainer) -> dict[str, Any]:
    if isinstance(value, _Ranking):
        alone = {"limit": value.count, "order": [Order(descending=value.descending)]}
    else:
        alone = {field: value if field == "period" else [value]}
    text = explain.parts(_alone(**alone))[-1].text
    group = explain.name(value.column) if isinstance(value, Condition) else ""
    plain = value.model_dump(exclude_defaults=True) if isinstance(value, BaseModel) else value
    if isinstance(value, Span):
        plain = [str(day) for day in value]
    return {"text": text, "value": plain, "group": group}
