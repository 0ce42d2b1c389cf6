"""Tests of a figure, which keep either rows ("discount over 20%") or groups ("over 20 orders")."""

from dataclasses import replace
from decimal import Decimal
from typing import Any, cast

from agency_kit.metrics.query import Comparison, Condition, Threshold
from agency_kit.questions.grammar.draft import Draft
from agency_kit.questions.grammar.figures import elapsed_unit, metric_of
from agency_kit.questions.grammar.nouns import is_event
from agency_kit.questions.grammar.phrases import SECONDS, is_thing, units_of
from agency_kit.questions.tokens import (
    NUMERIC,
    Filter,
    Grouping,
    Measure,
    Number,
    Term,
    Test,
    Token,
    UnreadError,
)

_ROW_OPERATORS = {"=": "in", "<>": "not in"}
_OLDEST = 110


def settle_thresholds(draft: Draft) -> None:
    for token in draft.take("threshold", "bounds"):
        if token.kind == "bounds" and _tests_rate(draft, token):
            continue
        test: Test = token.value if token.kind == "threshold" else Test(None, token.value)
        measure = test.measure or _implied(draft, token)
        test = replace(test, measure=measure)
        thing = _thing(draft, token)
        if _keeps_rows(draft, token, test, measure, thing):
            draft.filters += [
                replace(each, place=token.start) for each in _row_filters(draft, test, measure)
            ]
        else:
            _keep_groups(draft, token, test, measure, thing)


def _tests_rate(draft: Draft, token: Token) -> bool:
    """ "A return rate above 10%" keeps groups by their share."""
    before = draft.beside(token, -1)
    if not (before and before.kind == "filter" and before.value.is_rate):
        return False
    if not (draft.subject or draft.groupings) or any(n.unit != "%" for _, n in token.value):
        raise UnreadError("unplaced", token, final=True)
    tests = (Threshold(show="share", operator=sign, value=n.value) for sign, n in token.value)
    draft.fields["having"] = (*draft.fields.get("having", ()), *tests)
    return True


def _tested_before(draft: Draft, token: Token) -> Measure | None:
    """After "ratings above 3", "and above 4?" replaces that test."""
    earlier = [f for f in draft.filters if f.place < 0 and f.condition.compare == "number"]
    if not (draft.earlier and earlier) or draft.named_metrics:
        return None
    columns = {each.condition.column for each in earlier}
    terms = [term for term in draft.glossary.terms("measure") if {term.column} == columns]
    if not terms or any(each.is_rate for each in earlier):
        raise UnreadError("unplaced", token, final=True)
    draft.filters = [each for each in draft.filters if each not in earlier]
    return Measure(terms[0])


def _implied(draft: Draft, token: Token) -> Measure:
    """What "over 500" is about where it follows no figure."""
    bounds = token.value if token.kind == "bounds" else ()
    if measure := _tested_before(draft, token):
        return measure
    units = {number.unit for _, number in bounds} - {"", "money", "%"}
    if units:
        fitting = [
            term
            for term in draft.glossary.terms("measure")
            if units <= units_of(term) or (units == {"year"} and "age" in term.concepts)
        ]
        if len(fitting) != 1:
            raise UnreadError("unplaced", token)
        return Measure(fitting[0])
    if draft.all("change"):
        raise UnreadError("unplaced", token)
    main, thing = draft.glossary.main, _thing(draft, token)
    before = draft.next_to(token, -1)
    bare = not any(number.unit for _, number in bounds) and not (before and before.kind == "verb")
    age = draft.glossary.with_concept("measure", "age")
    aged = bounds and bare and thing and draft.glossary.is_person(thing)
    if age and aged and all(number.value <= _OLDEST for _, number in bounds):
        return Measure(age)  # "Patients over 65"
    if draft.verb:
        return Measure(draft.verb)
    own = [m for m in draft.measures if m.aggregate != "count" and m.term.type in NUMERIC]
    if len(own) == 1:
        # In "the average tip of orders over 50" it may be the order's amount.
        other = thing and is_event(thing) and own[0].term != main and main.type in NUMERIC
        return draft.choose(Measure(main), own[0]) if other else own[0]
    if (draft.measures and not main.concepts & {"revenue", "amount"}) or not draft.measures:
        raise UnreadError("unplaced", token)
    priced = draft.said("unit") or (thing and is_event(thing)) or token.kind == "threshold"
    return Measure(main) if priced else draft.choose(draft.measures[0], Measure(main))


def _thing(draft: Draft, token: Token) -> Term | None:
    """The noun that a test describes."""
    after = draft.next_to(token, 1)
    steps = (1, -1) if after and after.kind == "de" else (-1, 1)
    for step in steps:
        near = draft.beside(
            token,
            step,
            "filter",
            "period",
            "threshold",
            "and",
            "but",
            "verb",
            "where",
            "event",
            "limit",
            "aggregate",
        )
        if (
            near
            and near.kind == "noun"
            and (is_thing(near.value) or (draft.subject and draft.subject.term == near.value))
        ):
            return cast(Term, near.value)
        if near and near.kind == "measure" and (near.value.aggregate == "count" or near.value.each):
            return cast(Term, near.value.each or near.value.term)
    return None


def _keeps_rows(
    draft: Draft, token: Token, test: Test, measure: Measure, thing: Term | None
) -> bool:
    term, glossary = measure.term, draft.glossary
    if (
        measure.aggregate
        or measure.over
        or not term.sql
        or (test.other and not _same_row(draft, term, test.other))
    ):
        return False
    thing = measure.each or thing
    listed = draft.subject.term if draft.subject else None
    if thing and thing.is_row and glossary.schema.hops(thing.table, term.table) is not None:
        return True
    if term.level:
        return False
    if not term.additive:
        if (
            listed
            and listed == (thing or listed)
            and not is_event(listed)
            and not draft.all("most")
        ):
            return glossary.determines(listed, term) or draft.choose(False, True)
        return True
    if thing or draft.subject or (draft.all("grain") and draft.said("count")):
        return False
    if not draft.groupings or draft.all("share", "percent"):
        return True
    if any(each.term == term for each in draft.measures):
        return bool(draft.said("where")) and draft.choose(False, True)
    return bool(draft.said("where")) or draft.choose(True, False)


def _same_row(draft: Draft, term: Term, other: Measure) -> bool:
    reached = draft.glossary.schema.hops(term.table, other.term.table) is not None
    plain = bool(other.term.sql) and not other.aggregate and not other.over
    return (reached and plain and "budget" not in other.term.concepts) or (
        plain and other.term.table == term.table
    )


def _row_filters(draft: Draft, test: Test, measure: Measure) -> list[Filter]:
    term = measure.term
    if test.other:
        name = f"{term.name} {test.operator} {test.other.term.name}"
        draft.dimensions[name] = f"{term.sql} {test.operator} {test.other.term.sql}"
        return [Filter(Condition(column=name, values=("true",)), term)]
    column = term.column
    if "elapsed" in term.concepts:
        unit = next((n.unit for _, n in test.bounds if n.unit in SECONDS), elapsed_unit(draft))
        column = draft.say("name.elapsed", unit=draft.say(f"units.{unit}"), dates=term.name)
        draft.dimensions[column] = f"{term.sql} / {SECONDS[unit]}.0"
        bounds = [(operator, number.value) for operator, number in test.bounds]
    else:
        if not column:
            column = draft.say("name.row", name=term.name)
            draft.dimensions[column] = term.sql
        bounds = [(operator, _value(draft, number, measure)) for operator, number in test.bounds]
    return [
        Filter(
            Condition(
                column=column,
                operator=cast(Any, _ROW_OPERATORS.get(operator, operator)),
                values=(f"{value:f}",),
                compare="number",
            ),
            term,
        )
        for operator, value in bounds
    ]


def _value(draft: Draft, number: Number, measure: Measure) -> Decimal:
    """A number in the figure's own unit."""
    term, units = measure.term, units_of(measure.term)
    if number.unit == "%":
        if measure.percent:
            return number.value
        largest = draft.glossary.largest(term) if term.sql and term.unit != "%" else 1
        if largest > 100 or (largest > 1 and term.additive):
            raise UnreadError("unit", final=True, name=term.name, unit="%")
        return number.value / 100 if largest <= 1 else number.value
    if "elapsed" in term.concepts and number.unit in SECONDS:
        return number.value * SECONDS[number.unit] / SECONDS[elapsed_unit(draft)]
    if (
        not number.unit
        or number.unit in units
        or (number.unit == "year" and "age" in term.concepts)
    ):
        if term.unit == "%" and abs(number.value) > 1:
            return number.value / 100
        return number.value
    own = [unit for unit in units if unit in SECONDS]
    if number.unit in SECONDS and len(own) == 1:
        return number.value * SECONDS[number.unit] / SECONDS[own[0]]
    raise UnreadError("unit", final=True, name=term.name, unit=number.unit)


def _keep_groups(
    draft: Draft, token: Token, test: Test, measure: Measure, thing: Term | None
) -> None:
    split_by = [each.term for each in [*draft.groupings, *filter(None, [draft.subject])]]
    if thing and thing not in split_by:
        counted = [m for m in draft.measures if m.aggregate == "count" and m.term == thing]
        if not counted or len(draft.measures) > 1 or split_by or draft.all("share", "percent"):
            raise UnreadError("two_stages", token, final=True)
        # "How many customers have over 20 orders" counts the groups that pass.
        draft.fields["across"] = "count"
        draft.groupings.append(Grouping(thing))
        draft.measures = []
    elif (
        not split_by
        and (steps := draft.take("grain"))
        and draft.take("count") + draft.said("count")
    ):
        # "On how many days was spend over 3000"
        draft.fields["across"] = "count"
        draft.groupings.append(Grouping(grain=steps[0].value))
        draft.measures = []
    elif not split_by:
        raise UnreadError("unplaced", token)
    if not any(replace(each, each=None) == replace(measure, each=None) for each in draft.measures):
        draft.measures.append(measure)
    metric, having = metric_of(draft, measure), list(draft.fields.get("having", ()))
    if test.other:
        other = metric_of(draft, test.other)
        having.append(Threshold(metric=metric, operator=cast(Any, test.operator), other=other))
        if "budget" in test.other.term.concepts and len(draft.measures) == 1:
            draft.fields["compare"] = Comparison(metric=other)
        elif test.other not in draft.measures:
            draft.measures.append(test.other)
    for operator, number in test.bounds:
        having = [
            t
            for t in having
            if t not in (draft.earlier.having if draft.earlier else ())
            or (t.metric or metric) != metric
        ]
        having.append(
            Threshold(
                metric=metric, operator=cast(Any, operator), value=_value(draft, number, measure)
            )
        )
    draft.fields["having"] = tuple(having)
