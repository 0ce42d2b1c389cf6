"""Which rows count: the inferred tests, the description's own and -p where, as each `where`."""

from __future__ import annotations

from sqlglot import exp

from agency import InputError
from agency_kit.dataset.description import Mistake
from agency_kit.dataset.infer.draft import GIVEN, Draft
from agency_kit.dataset.infer.filters import Filter
from agency_kit.dataset.infer.measures import ONE_CURRENCY
from agency_kit.dataset.infer.statuses import RowTest
from agency_kit.dataset.notes import note
from agency_kit.dataset.profile import Column
from agency_kit.dataset.sql.expressions import check_expression

EVERY_ROW = "true"


def terms(draft: Draft, table: str, where: str | None) -> list[exp.Expr]:
    """Its tests that `and` joins."""
    if not where or where == EVERY_ROW:
        return []
    try:
        tree = check_expression(where, draft.columns(), table=table)
    except InputError as error:
        raise Mistake(f"tables.{table}.where", str(error)) from None
    return (
        [term.unnest() for term in tree.flatten()] if isinstance(tree, exp.And) else [tree.unnest()]
    )


def tested(draft: Draft, tree: exp.Expr) -> list[Column]:
    tables = {table.name: table for table in draft.profiles} | draft.grouped
    return [c for each in tree.find_all(exp.Column) if (c := tables[each.table].column(each.name))]


def write_rows(draft: Draft, tests: list[RowTest], filters: list[tuple[str, Filter]]) -> None:
    overridden = {each.column for _, each in filters}
    for name, table in draft.description.tables.items():
        own = [test for test in tests if test.column.home == name]
        given = draft.given_table(name).where
        parts = [test.sql for test in own]
        if given:
            written = terms(draft, name, given)
            kept = [term for term in written if overridden.isdisjoint(tested(draft, term))]
            alone = len(written) > 1 or not any(home == name for home, _ in filters)
            whole = len(kept) == len(written) > 0 and alone and not draft.options.currency
            parts = [given] if whole else [f"({term.sql('duckdb')})" for term in kept]
            # A currency that was chosen just now is no part of the file.
            parts += [t.sql for t in own if t.reason == ONE_CURRENCY and t.sql not in given]
        parts += [each.sql for home, each in filters if home == name]
        table.where = " and ".join(filter(None, parts)) or None
        left = terms(draft, name, table.where)
        reasons = []
        for test in own:
            if (term := terms(draft, name, test.sql)[0]) in left:
                left.remove(term)
                reasons.append(test.reason)
                wording = test.wording or ("only" if test.keep else "left_out")
                shown = test.shown or test.values
                draft.note("", wording, test.column, shown, kind="left_out", assumed=test.assumed)
        if left:
            text = " and ".join(_plain(term) for term in left)
            draft.notes.append(("", note("filter", name, values=[text], kind="left_out")))
        if table.where:
            draft.reasons[f"tables.{name}.where"] = "; ".join(reasons + [GIVEN] * bool(left))
        elif given:
            table.where = EVERY_ROW


def _plain(term: exp.Expr) -> str:
    """Without table names, quotes, and the test that keeps empty cells."""
    if isinstance(term, exp.Or) and isinstance(term.left, exp.Is):
        term = term.right

    def bare(node: exp.Expr) -> exp.Expr:
        return exp.var(node.name) if isinstance(node, exp.Column) else node

    tree = term.transform(bare)
    negated = isinstance(tree, exp.Not)
    test = tree.this if negated else tree
    if isinstance(test, exp.In):
        values = ", ".join(value.name or value.sql() for value in test.expressions)
        return f"{test.this.sql('duckdb')} {'≠' if negated else '='} {values}"
    return tree.sql("duckdb")
