"""Tests the description against the data, since exact arithmetic on a wrong reading is wrong."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from sqlglot import exp

from agency_kit.dataset.remembering import Remembered, content_key
from agency_kit.dataset.sql.connection import as_number, as_type
from agency_kit.dataset.sql.dialects import Sql
from agency_kit.dataset.sql.resolved import Aggregate, tables_of
from agency_kit.facts.definitions import Question
from agency_kit.spans import REAL_DAYS, Span
from agency_teams.audit import evidence
from agency_teams.audit.described import DescribedFacts
from agency_teams.audit.evidence import Sample
from agency_teams.audit.recount import Recount
from agency_teams.audit.rows import Rows

SAMPLE_ROWS = 20_000
_MOST_COLUMNS = 30
_VARYING_SHARE = 0.02
_STEP = "Correct dataset.yaml and give it back with -i dataset=."


class _Signs(NamedTuple):
    """What the rows show of one sum, whatever the question."""

    repeated_within: str | None
    subtotal: tuple[str, object] | None
    level_every_days: int | None


_SIGNS = Remembered[list[_Signs]](1000)


def misreadings(recount: Recount, facts: DescribedFacts) -> Iterator[str]:
    resolved, usage = recount.resolved, facts.usage
    spans: dict[Aggregate, set[Span | None]] = {}
    given = resolved.dataset.given.metrics
    stated = {a for name in given if given[name].sql for a in resolved.metric(name).aggregates}
    for metric, used in usage.spans.items():
        for aggregate in resolved.metric(metric).aggregates:
            spans.setdefault(aggregate, set()).update(used)
    read = [tree for aggregate in spans for tree in aggregate.reads]
    read += [resolved.dimension(column) for column in sorted(usage.columns)]
    starts = {resolved.joiner([t, *tables_of([tree])]) or t for t in usage.tables for tree in read}
    reached = (resolved.parents(start) for start in sorted(starts))
    for table in sorted({t for parents in reached for t, child in parents.items() if t != child}):
        yield from _fans_out(recount, table)
    for aggregate in spans:
        if aggregate.function in ("sum", "avg", "median"):
            yield from _varies_within_key(recount, aggregate)
    sums = [a for a in spans if a.function == "sum" and a not in stated]
    content = content_key(resolved.dataset)
    for table in dict.fromkeys(aggregate.table for aggregate in sums):
        own = [aggregate for aggregate in sums if aggregate.table == table]
        found = _SIGNS.get(content, tuple(own), partial(_signs, recount, own))
        for aggregate, signs in zip(own, found, strict=True):
            yield from _counted_twice(recount, aggregate, signs, spans[aggregate])
    yield from _lost_rows(recount, facts)
    if recount.sheet.question:
        yield from _unbound_words(recount.sheet.question)


def _fans_out(recount: Recount, table: str) -> Iterator[str]:
    resolved, described = recount.resolved, recount.resolved.tables[table]
    if described.grouped:
        return
    rows = Rows(resolved, recount.db.relations, table)
    keys = [key.text for key in rows.key_columns()]
    known = " AND ".join(f"{key} IS NOT NULL" for key in keys)
    query = f"SELECT {', '.join(keys)} FROM {rows.text} WHERE {known} GROUP BY {', '.join(keys)}"
    for repeated in recount.db.rows(f"{query} HAVING COUNT(*) > 1 LIMIT 1"):
        yield (
            f"{table} has several rows with {', '.join(described.key)} = "
            f"{', '.join(map(str, repeated))}, so a join to it counts rows twice. {_STEP}"
        )


def _varies_within_key(recount: Recount, aggregate: Aggregate) -> Iterator[str]:
    """A grouped table keeps one value for each key, and would lose the others."""
    writer, described = recount.resolved.writer, recount.resolved.tables[aggregate.table]
    if not described.grouped:
        return
    table, keys = aggregate.table, ", ".join(map(writer.name, described.key))
    for column in {c.name for c in aggregate.values[0].find_all(exp.Column) if c.table == table}:
        cell = writer.column(table, column, writer.name(column))
        ((several, varying),) = recount.db.rows(
            f"SELECT COUNT(*), COUNT(CASE WHEN n > 1 THEN 1 END) FROM (SELECT "
            f"COUNT(DISTINCT {cell}) AS n FROM {recount.db.relations[table]} AS t "
            f"WHERE {writer.name(described.key[0])} IS NOT NULL "
            f"GROUP BY {keys} HAVING COUNT(*) > 1) AS counted"
        )
        if varying > _VARYING_SHARE * several:
            yield (
                f'"{column}" differs between the rows of one {", ".join(described.key)}, but '
                f"{table} takes it once for each. {_STEP}"
            )


def _samples(recount: Recount, sums: list[Aggregate]) -> list[Sample]:
    """The latest rows of their table, without a time that the limit may have cut through."""
    resolved, table = recount.resolved, sums[0].table
    rows, described = Rows(resolved, recount.db.relations, table), resolved.tables[table]
    dated = resolved.time(sums[0])
    time = resolved.writer.time(rows.pick(dated)) if dated else None
    timely = {c.name for c in dated.find_all(exp.Column) if c.table == table} if dated else set()
    keys = {*described.key, *(column for own in described.joins.values() for column in own)}
    roles = {
        column.name: "identifier" if column.name in keys else column.role
        for column in resolved.dataset.sources[table].columns
        if column.name not in timely and column.type not in ("date", "timestamp")
    }
    valued = {c.name for a in sums for c in a.values[0].find_all(exp.Column) if c.table == table}
    roles |= dict.fromkeys(valued & roles.keys(), "measure")
    names = [name for name in roles if roles[name] != "text"][:_MOST_COLUMNS]
    picked = [rows.add(resolved.operand(aggregate), aggregate.reads) for aggregate in sums]
    picked += [rows.pick(exp.column(name, table)) for name in names]
    listed = ", ".join(map(str, [time or 0, *picked]))
    latest = f" WHERE {_recent(recount, rows, time)} ORDER BY 1 DESC" if time else ""
    found = recount.db.rows(f"SELECT {listed} FROM {rows.text}{latest} LIMIT {SAMPLE_ROWS}")
    if (cut := len(found) == SAMPLE_ROWS) and time:
        found = [row for row in found if row[0] != found[-1][0]]
    times, *columns = zip(*found[::-1], strict=True) if found else [()] * (1 + len(picked))
    cells = dict(zip(names, columns[len(sums) :], strict=True))
    # With no order number, the second of a sale tells its lines from another's.
    if time and time.type == "timestamp" and len({str(at)[11:] for at in times}) > 2:
        cells[moment := min(timely, default="time")], roles[moment] = times, "identifier"
        names.append(moment)
    shared = Sample(
        times=[as_type(at, time.type) for at in times] if time else None,
        name="",
        values=[],
        labels={n: cells[n] for n in names if roles[n] not in ("measure", "attribute")},
        identifiers=[name for name in names if roles[name] == "identifier"],
        key=described.key,
        numbers={n: _floats(cells[n]) for n in names if roles[n] == "measure" and n not in valued},
        whole=bool(time or not cut),
    )
    return [
        replace(shared, name=aggregate.values[0].name, values=_floats(column))
        for aggregate, column in zip(sums, columns, strict=False)
    ]


def _recent(recount: Recount, rows: Rows, time: Sql) -> str:
    """A test that the latest rows pass. To sort all of a file that runs oldest first is slow."""
    source, writer, count = recount.resolved.dataset.sources[rows.table], recount.resolved.writer, 0
    if source.file and source.accounting.used > SAMPLE_ROWS:
        days = f"SELECT {writer.cast(time, 'date')}, COUNT(*) FROM {rows.text} GROUP BY 1"
        for day, own in recount.db.rows(f"{days} ORDER BY 1 DESC LIMIT {SAMPLE_ROWS}"):
            if (count := count + own) >= SAMPLE_ROWS and day and REAL_DAYS.holds(Span(day, day)):
                return f"{time} >= {writer.value(str(day), time.type)}"
    return f"{time} IS NOT NULL"


def _floats(cells: tuple[object, ...]) -> list[float]:
    try:
        return [float(as_number(cell) or 0) for cell in cells]
    except (ArithmeticError, TypeError):
        return [0.0] * len(cells)


def _signs(recount: Recount, sums: list[Aggregate]) -> list[_Signs]:
    found = []
    for sample in _samples(recount, sums):
        times = sorted({at.toordinal() for at in sample.times or ()})
        gap = min((b - a for a, b in pairwise(times)), default=0)
        level = gap if gap and evidence.is_level(sample) else None
        found.append(_Signs(evidence.repeated_within(sample), evidence.subtotal(sample), level))
    return found


def _counted_twice(
    recount: Recount, aggregate: Aggregate, signs: _Signs, spans: set[Span | None]
) -> Iterator[str]:
    value = aggregate.values[0].sql("duckdb")
    answered = recount.resolved.dataset.options
    if answered.order_id != "none" and (column := signs.repeated_within):
        yield f'{value} is repeated on each row of one "{column}", and is summed. {_STEP}'
    if total := signs.subtotal:
        rows = f'The rows with "{total[0]}" = {total[1]}'
        yield f"{rows} are a total of others, and {value} is summed over both. {_STEP}"
    if aggregate.over_time or answered.over_time == "sum" or not (gap := signs.level_every_days):
        return
    if any(not span or span.days > 1.5 * gap for span in spans):
        yield f"{value} is a level, like stock, and is summed without over_time. {_STEP}"


def _lost_rows(recount: Recount, facts: DescribedFacts) -> Iterator[str]:
    usage = facts.usage
    told = {(fact.kind, fact.text, fact.column) for fact in recount.sheet.facts.values()}
    step = "and the report does not say so. Add the blocks of Recorder.checks()."
    for table in usage.tables:
        lifted = recount.resolved.filtered_by(table)
        # A row with no label is still in the figures, under an empty one.
        if not ((joins := usage.joins(table, labels=False)) or lifted):
            continue
        counts = dict(facts.counts(table, usage.all_rows))
        kept = counts.pop("")
        if ("left_out", table, "") not in told and (rows := facts.counts(table, lifted)[""] - kept):
            yield f"A filter leaves out {rows:,} rows of {table}, {step}"
        for other, rows in counts.items():
            if rows and other in joins and ("unmatched", table, other) not in told:
                yield f"{rows:,} rows of {table} find no partner in {other}, {step}"


def _unbound_words(question: Question) -> Iterator[str]:
    left = question.text.casefold()
    for word in sorted(question.words, key=lambda word: -len(word.text)):
        if word.bound_to and word.text:
            left = left.replace(word.text.casefold(), " ", 1)
    if words := "".join(letter if letter.isalnum() else " " for letter in left).split():
        yield f'Nothing in the query stands for "{" ".join(words)}" in the question.'
