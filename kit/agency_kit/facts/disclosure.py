"""The part of a report that says which rows were left out, what was assumed and what is checked."""

from collections.abc import Iterator
from typing import Any, Protocol

from sqlglot import exp

from agency_kit.dataset.sql.resolved import Aggregate
from agency_kit.facts.definitions import FactKind, FactSheet
from agency_kit.facts.usage import Usage
from agency_kit.metrics.engine import Engine
from agency_kit.metrics.statements import Selection, Statement
from agency_kit.phrases import Phrases, part
from agency_kit.reports.documents import Block


class _Recorder(Protocol):
    engine: Engine
    sheet: FactSheet

    def name(self, text: str) -> str: ...

    def record(self, kind: FactKind, value: int, **about: Any) -> str: ...


def disclosure(facts: _Recorder, say: Phrases) -> list[Block]:
    usage, notes, dataset = Usage(facts.engine.resolved, facts.sheet), {}, facts.engine.dataset
    for note in dataset.notes:
        lifted = note.kind == "left_out" and usage.all_rows
        if note.table not in dataset.sources.keys() - usage.reached and not lifted:
            text = note.text.get(say.language) or note.text["en"]
            notes[part(facts.name(text))] = note.assumed
    known = [*_counts(facts, usage, say), *(text for text in notes if not notes[text])]
    assumed = [say("checks.assumed", text=text) for text in notes if notes[text]]
    if facts.sheet.cross_checked:
        return [Block(bullets=known + assumed), Block(note=say("checks.cross_checked"))]
    checked = ["figures", "joins", "totals", *(["words"] if facts.sheet.question else [])]
    checks = say.join("semicolon", (say(f"checks.{name}") for name in checked))
    return [Block(bullets=known + assumed), Block(note=say("checks.lead", checks=checks))]


def _accounting(facts: _Recorder, table: str, say: Phrases) -> Iterator[str]:
    """Where a file's rows went, if not all were used."""
    file = facts.engine.dataset.sources[table].file
    if not (file and (aside := file.accounting.set_aside)):
        return

    def rows(reason: str, count: int) -> str:
        return facts.record("accounted", count, text=reason, column=table)

    reasons = [
        say(f"set_aside.{r if say.knows(f'set_aside.{r}') else 'other'}", rows(r, aside[r]))
        for r in aside
    ]
    read, used = rows("read", file.accounting.read), rows("used", file.accounting.used)
    yield say("checks.accounting", read, used, facts.name(table), reasons=say.join("list", reasons))


def _counts(facts: _Recorder, usage: Usage, say: Phrases) -> Iterator[str]:
    engine, resolved, about = facts.engine, facts.engine.resolved, {"all_rows": usage.all_rows}

    def count(table: str, only: list[exp.Expr | None], lifted: tuple[str, ...]) -> list[int]:
        counts = [Aggregate("count", table, (), test) for test in only]
        statement = Statement(resolved, engine.db.relations, counts, Selection(all_rows=lifted))
        return [int(number) for number in engine.db.rows(statement.text)[0]]

    for table in usage.tables:
        yield from _accounting(facts, table, say)
        name, joins = facts.name(table), usage.joins(table)
        lifted = resolved.filtered_by(table)
        if not (joins or lifted):
            continue
        kept, *unmatched = count(table, [None, *joins.values()], usage.all_rows)
        if lifted and (rows := count(table, [None], lifted)[0] - kept):
            yield say("checks.left_out", facts.record("left_out", rows, text=table, **about), name)
        for other, rows in zip(joins, unmatched, strict=True):
            if rows:
                fact = facts.record("unmatched", rows, text=table, column=other, **about)
                yield say("checks.unmatched", fact, name, facts.name(other))
