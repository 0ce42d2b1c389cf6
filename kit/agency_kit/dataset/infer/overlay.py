"""What the user's description says wins. Each of its expressions is checked against the data."""

from __future__ import annotations

from typing import Literal, TypeVar

from sqlglot import exp

from agency import InputError
from agency.errors import suggest
from agency_kit.dataset import words
from agency_kit.dataset.description import Dimension, Metric, Mistake
from agency_kit.dataset.infer.draft import GIVEN, Draft
from agency_kit.dataset.infer.metrics import add_derived
from agency_kit.dataset.sql.expressions import check_expression, parse

Part = TypeVar("Part", Metric, Dimension)


def lay_over(draft: Draft, main: str, in_money: list[str]) -> None:
    """`main` is the metric that -p measure names. `in_money` are those that a currency bears on."""
    description, given = draft.description, draft.given
    changed: set[str] = set()
    for name, table in given.tables.items():
        own = draft.table(name)
        own.names = table.names
        for line in ("time", "label", "grain"):
            if (value := getattr(table, line)) and not (line == "time" and draft.options.date):
                path = f"tables.{name}.{line}"
                if line != "grain":
                    _check(draft, path, value, "row", name)
                if value != getattr(own, line):
                    changed.add(path)
                    own.grain = None if line == "time" else own.grain
                    draft.set(name, line, value, GIVEN)
    inferred = next(iter(description.metrics))
    fixed = {inferred} if draft.options.measure and not main else set()
    stated = {n: m for n, m in given.metrics.items() if m.sql and n not in fixed}
    add_derived(draft)
    description.metrics |= {n: Metric() for n in stated if n not in description.metrics}
    add_derived(draft)
    own_metrics = {
        n: m.model_copy(update={"sql": ""}) if n in fixed else m for n, m in given.metrics.items()
    }
    description.metrics = _merged(draft, "metrics", description.metrics, own_metrics, changed)
    description.dimensions = _merged(
        draft, "dimensions", description.dimensions, given.dimensions, changed
    )
    first = next(iter(given.metrics), "")
    first = (
        _metric_named(draft, main) if main else first if first in stated and not fixed else inferred
    )
    description.metrics = {first: description.metrics[first]} | description.metrics
    if unit := draft.options.unit:
        description.metrics[first].unit = unit
    for name, metric in description.metrics.items():
        if name in given.metrics:
            _check(draft, f"metrics.{name}", metric.sql, "metric")
    for name in given.dimensions:
        _check(draft, f"dimensions.{name}", description.dimensions[name].sql, "row")
    draft.notes = [(path, note) for path, note in draft.notes if path not in changed]
    _keep_open_doubts(draft, first, in_money, first_is_chosen=bool(main) or first in stated)


def _merged(
    draft: Draft, section: str, inferred: dict[str, Part], given: dict[str, Part], changed: set[str]
) -> dict[str, Part]:
    """The given ones first. One without `sql` only adds to the inferred one of its name."""
    merged = {}
    for name, part in given.items():
        path, own = f"{section}.{name}", inferred.get(name)
        if own is None and not part.sql:
            raise Mistake(
                path, f'"{name}" needs `sql`, as none is inferred. {suggest(name, inferred)}'
            )
        if own is None or (part.sql and part.sql != own.sql):
            changed.add(path)
            draft.reasons[path] = GIVEN
            role = part.role or (own.role if own else None) or (name if name == "revenue" else None)
            merged[name] = part.model_copy(update={"role": role}, deep=True)
        else:
            merged[name] = _added_to(own, part)
    return merged | {name: part for name, part in inferred.items() if name not in merged}


def _added_to(own: Part, given: Part) -> Part:
    names = {"names": list(dict.fromkeys([*own.names, *given.names]))}
    return own.model_copy(update={line: value for line, value in given if value} | names)


def _check(
    draft: Draft, path: str, sql: str, kind: Literal["metric", "row"], table: str = ""
) -> None:
    try:
        check_expression(sql, draft.columns(), draft.description.metrics, kind, table)
    except InputError as error:
        raise Mistake(path, str(error)) from None


def _metric_named(draft: Draft, wanted: str) -> str:
    metrics = draft.description.metrics
    if words.is_just(wanted, "order_count"):
        return "orders" if "orders" in metrics else "rows"
    for name, metric in metrics.items():
        if words.fold(wanted) in map(words.fold, (name, *metric.names, metric.title or name)):
            return name
    known = [*metrics, *(column for columns in draft.columns().values() for column in columns)]
    raise InputError(
        f'There is no column or metric "{wanted}" for -p measure. {suggest(wanted, known)}'
    )


def _keep_open_doubts(
    draft: Draft, first: str, in_money: list[str], *, first_is_chosen: bool
) -> None:
    given, metrics = draft.given, draft.description.metrics
    settled = {f"metrics.{name}" for name, metric in given.metrics.items() if metric.sql}
    for name, table in given.tables.items():
        settled |= {f"tables.{name}.{line}" for line in ("time", "where") if getattr(table, line)}
    # Cells that cannot be added up stay so, whatever a description says.
    kept = [
        (path, doubt)
        for path, doubt in draft.doubts
        if not ((path == "metrics" and first_is_chosen) or (path in settled and doubt.key))
    ]
    uses = (
        {
            n: {c.name for c in parse(m.sql).find_all(exp.Column) if not c.table}
            for n, m in metrics.items()
        }
        if kept
        else {}
    )
    for path, doubt in kept:
        named = [n for each in doubt.metrics for n in (in_money if each == "money" else [each])]
        named = [first] if doubt.main else [name for name in named if name in metrics]
        for name in named:
            named += [other for other in metrics if name in uses[other] and other not in named]
        doubt.metrics, doubt.line = named or [first] * bool(doubt.metrics), path
    draft.doubts = kept
