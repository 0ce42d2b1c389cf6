"""The main measure: what a report that names none is about."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from agency import InputError
from agency.errors import suggest
from agency_kit.dataset import words
from agency_kit.dataset.infer.amounts import Amount, of_column, of_product, of_sum
from agency_kit.dataset.infer.arithmetic import Arithmetic
from agency_kit.dataset.infer.draft import GIVEN, Draft, examples, quoted
from agency_kit.dataset.infer.kinds import DIMENSION_ROLES, MONEY, number_named
from agency_kit.dataset.infer.statuses import RowTest
from agency_kit.dataset.infer.units import currency_column, mixed_units
from agency_kit.dataset.models import Doubt
from agency_kit.dataset.profile import Column, Profile

ROWS = "rows"
ONE_CURRENCY = "currencies are not added together"

_MOST_CODES = 12
_MOST_UNREADABLE = 0.02


@dataclass
class Measure:
    """`revenue` is the money that rows brought in. `main` is that, or what stands in for it."""

    revenue: Amount | None = None
    main: Amount | None = None
    metric: str = ""
    """The main metric, if the user named one that is no column."""
    members: dict[str, RowTest] = field(default_factory=dict)
    """Where a column names what each row measures: the rows of each, the main one first."""


def choose_measure(
    draft: Draft, table: Profile, amounts: list[Amount], arithmetic: Arithmetic
) -> Measure:
    given, proposed = (draft.options.measure or "").strip(), draft.proposal.amount
    # A product that the user spells out is just that, with no discount.
    named = [
        a
        for a in amounts
        if _same(a.label, given or proposed) and not (given and a.discount and a.columns[1:])
    ]
    revenue = next(iter(named or amounts), None)
    measure = Measure(revenue, revenue)
    if given and not named:
        _take_given(draft, table, given, measure)
    if len(amounts) > 1 and not named and measure.revenue in amounts:
        labels = [amount.label for amount in amounts]
        ask(
            draft,
            f"{table.origins[0]} has the amounts {quoted(labels)}. Which one counts? "
            "For their sum, name them with + between.",
            labels,
        )
    if not given and (
        revenue is None or len(revenue.columns) > 1 or revenue.column.kind == "price"
    ):
        _refuse_stand_ins(draft, table, revenue)
    if not (given or revenue):
        measure.main = _stand_in(draft, table, arithmetic)
    for column in table.of_kind("unknown"):
        if _is_coded(column) and column not in (measure.main.columns if measure.main else ()):
            column.kind = "category"
    if measure.main and not given:
        _check_cells(draft, measure.main, revenue=measure.main is measure.revenue)
    return measure


def _same(one: str, other: str) -> bool:
    return one.casefold().replace(" ", "") == other.casefold().replace(" ", "").replace("×", "*")


def ask(
    draft: Draft, question: str, options: list[str], *, main: bool = False, key: str = "measure"
) -> None:
    doubt = Doubt(key=key, question=question, options=options, metrics=["revenue"], main=main)
    draft.doubts.append(("metrics" if main else "metrics.revenue", doubt))


def _take_given(draft: Draft, table: Profile, given: str, measure: Measure) -> None:
    is_column = any(each.column(given) for each in draft.profiles)
    if not is_column and (not re.search(r"[*×.+]", given) or words.is_just(given, "order_count")):
        measure.metric = given
        return
    near = [table, *table.ancestors()]
    factors = [
        draft.find(n, "measure", near) for n in ([given] if is_column else re.split("[*×+]", given))
    ]
    added = not is_column and "+" in given
    if re.search("[*×]", given) if added else len(factors) > 3:
        raise InputError(
            "A measure is one column, a sum of several, or a product of up to three. Write any "
            "other as a metric in dataset.yaml."
        )
    for column in factors:
        if not column.is_number:
            raise InputError(_not_numbers(column))
    reaching = [
        t for t in (table, *draft.profiles) if {c.table for c in factors} <= {t, *t.ancestors()}
    ]
    if not reaching:
        raise InputError(f"No join connects the columns of {given}. Add one to dataset.yaml.")
    amount = (
        of_product(reaching[0], factors, GIVEN) if factors[1:] else of_column(factors[0], GIVEN)
    )
    if added:
        amount = of_sum(reaching[0], factors, GIVEN)
    measure.main = amount
    if any(c.kind in (*MONEY, "price") for c in factors) and amount.table in near:
        measure.revenue = amount
    elif len(factors) == 1 and factors[0].kind not in (
        "level",
        "quantity",
        "profit",
        "cost",
        "planned",
    ):
        factors[0].kind = (
            "unknown" if factors[0].kind not in ("tax", "shipping") else factors[0].kind
        )


def _not_numbers(column: Column) -> str:
    return (
        f'"{column.name}" cannot be summed, as it is not a column of numbers; it has values such '
        f"as {examples(column)}. Correct it, or name another column with -p measure=COLUMN."
    )


def _refuse_stand_ins(draft: Draft, table: Profile, revenue: Amount | None) -> None:
    """Nothing takes the place of sales that are there, but cannot be added up."""
    for column in table.columns:
        if (kind := number_named(column.name)) not in (*MONEY, "running", "price"):
            continue
        figures = sum(bool(re.search(r"\d", str(v))) for v in column.counts) * 2 > column.distinct
        if column.kind == "running" and not (revenue and len(revenue.columns) > 1):
            question = (
                f'"{column.name}" holds a running total, so its sum would count sales more than '
                f"once. Add a column with each row's own amount or, if it is that, say so with "
                f'-p measure="{column.name}".'
            )
            ask(draft, question, [column.name], main=True)
        elif revenue and (kind == "price" or len(revenue.columns) > 1):
            continue
        elif "%" in column.units and kind in MONEY:
            problem = (
                f'"{column.name}" holds percentages, which cannot be summed. Remove their rows'
            )
            ask(
                draft,
                f"{problem}, or name another column with -p measure=COLUMN.",
                [],
                main=True,
                key="",
            )
        elif (
            column.kind in ("category", "identifier", "empty") and figures | (not column.filled)
        ) and (
            words.ends_with(column.name, *MONEY, "price", "currency") or column.name.endswith(")")
        ):
            ask(draft, _not_numbers(column), [], main=True, key="")


def _is_coded(column: Column) -> bool:
    few = column.distinct <= _MOST_CODES and column.filled >= 4 * column.distinct
    few &= column.missing < 0.3
    return column.type == "integer" and few and column.least >= 0 and column.most <= 2 * _MOST_CODES


def _stand_in(draft: Draft, table: Profile, arithmetic: Arithmetic) -> Amount | None:
    """Freight, tax or a rating is never one. Then the rows are counted."""
    unknown = [column for column in table.of_kind("unknown") if column.least or column.most]
    codes = [column for column in unknown if _is_coded(column)]
    unknown = [column for column in unknown if column not in codes]
    wished = [c for c in table.columns if c.is_number and c.name == draft.proposal.amount]
    actual = [column for column in unknown if words.says(column.name, "actual")]
    for columns, why in (
        (actual[:1], "it holds the actual figures"),
        (table.of_kind("cost")[:1], "it is the only money"),
        (table.of_kind("quantity")[:1], "there is no amount, and it is a quantity"),
        (table.of_kind("level")[:1], "there is no amount, and it is a level"),
        (table.of_kind("profit")[:1], "it is the only money"),
    ):
        if columns:
            return of_column(columns[0], why)
    # A list of staff is about its rows.
    candidates = [] if table.of_kind("pay") else unknown or table.of_kind("count")
    if not candidates or (
        table.key and words.says(f"{table.title} {table.key[0].name}", "lasting")
    ):
        return None
    figures = [*unknown, *table.of_kind("count")]
    if whole := [s.result for s in arithmetic.sums if {s.result, *s.parts} <= set(figures)]:
        return of_column(whole[0], "it is the sum of other measures")
    options = [column.name for column in candidates]
    counts = [column for column in codes if column.least > 0]
    if len(unknown) == 1 and counts and _is_fixed_by_another(unknown[0]):
        options = [f"{counts[0].name} * {unknown[0].name}", *options]
    if chosen := [column for column in wished if column in candidates]:
        return of_column(chosen[0], "a model proposed it")
    if len(options) > 1:
        question = f"{table.origins[0]} has the measures {quoted(options)}. Which one counts?"
        ask(draft, question, options[:30], main=True)
    return of_column(
        candidates[0], "it is the only measure" if len(options) == 1 else "the first measure"
    )


def _is_fixed_by_another(column: Column) -> bool:
    """As a price is by its product."""
    return any(
        1 < other.distinct <= column.filled / 4
        and len(set(zip(other.values, column.values, strict=True))) <= 1.5 * other.distinct
        for other in column.table.of_kind("category", "identifier")
    )


def _check_cells(draft: Draft, amount: Amount, *, revenue: bool) -> None:
    file = amount.table.source.file
    for column in amount.columns:
        if mixed := mixed_units(column):
            problem = (
                f'"{column.name}" mixes {" and ".join(mixed)}, which cannot be added up. '
                "Convert it to one, or put each row's currency in a column called Currency."
            )
            ask(draft, problem, [], main=not revenue, key="")
        for doubt in file.doubts if file else ():
            figures = [cell for cell in doubt.examples if re.search(r"\d", cell)]
            spoilt = doubt.kind == "unreadable" and doubt.column == column.name and figures
            if spoilt and doubt.rows > _MOST_UNREADABLE * amount.table.rows:
                question = (
                    f'{doubt.rows:,} cells of "{column.name}", such as {figures[0]}, are no '
                    f'numbers. Correct them, or go on without them: -p measure="{amount.label}".'
                )
                ask(draft, question, [amount.label], main=not revenue)


def one_currency(
    draft: Draft, amount: Amount, settled: Collection[Column]
) -> tuple[str, RowTest | None]:
    """What a column of currencies or units says, and a filter if it has several."""
    column, given = currency_column(amount.column), draft.options.currency
    if amount.column.kind == "quantity":
        units = [c for c in amount.table.of_kind("category") if words.is_just(c.name, "unit")]
        column = next(iter(units), None)
    if column is None:
        if given:
            raise InputError(
                "The measure has no column of currencies. Name its unit with -p unit=."
            )
        return "", None
    found = column.members
    if given:
        if not (chosen := [value for value in found if value.casefold() == given.casefold()]):
            raise InputError(f'"{column.name}" has no "{given}". {suggest(given, found)}')
        return chosen[0], RowTest(column, chosen, ONE_CURRENCY, keep=True)
    if len({value.casefold() for value in found}) > 1:
        if column not in settled:
            question = (
                f'"{column.name}" has {", ".join(sorted(found)[:12])}, which cannot be added up. '
                "Which one counts?"
            )
            doubt = Doubt(
                key="currency", question=question, options=sorted(found)[:50], metrics=["money"]
            )
            draft.doubts.append(("", doubt))
        return "", None
    return next(iter(found), ""), None


def check_sides(draft: Draft, amount: Amount, settled: Collection[Column]) -> None:
    """A ledger may give debits and credits without a sign, and the side in a column of its own."""
    if any(column.least < 0 for column in amount.columns):
        return
    for column in amount.table.of_kind("category", "flag"):
        sides = sorted(map(str, column.counts))
        named = words.says(column.name, "side", "kind") and not words.says(
            column.name, "card", "paid_by"
        )
        if named and column not in settled and len(sides) == 2:
            if not all(words.is_just(side, "sides") for side in sides):
                continue
            question = (
                f'"{column.name}" marks amounts as {" or ".join(sides)}, and debits cannot be '
                "added to credits. Write one side as negative amounts, or choose one."
            )
            options = [f"{column.name} = {side}" for side in sides]
            draft.doubts.append(
                ("", Doubt(key="where", question=question, options=options, metrics=["money"]))
            )


def measures_in_rows(
    draft: Draft, amount: Amount, settled: Collection[Column]
) -> dict[str, RowTest]:
    """As in an income statement, where one column of values holds revenue, costs and profit."""
    if len(amount.columns) > 1 or amount.column.kind == "sales":
        return {}
    texts = [
        c for c in amount.table.of_kind("category") if c.type == "text" and 1 < c.distinct <= 500
    ]
    # Of "Type" and "Account", the coarser tells income from outgoings without losing any.
    texts.sort(key=lambda column: column.distinct)
    mixed = [c for c in texts if any(words.is_just(value, "outgoings") for value in c.counts)]
    named = [
        c for c in texts if words.says(c.name, "metric") or re.fullmatch(r"Column \d+", c.name)
    ]
    for column in mixed[:1] or [column for column in named if column.distinct <= 30]:
        if column not in settled and (main := _main_member(draft, column)):
            members = [main, *(value for value in column.members[:40] if value != main)]
            return {
                m: RowTest(column, [m], "the other rows measure other things", True)
                for m in members
            }
    return {}


def _main_member(draft: Draft, column: Column) -> str:
    kinds = {value: number_named(value) for value in column.members}
    if given := draft.options.metric:
        if not (chosen := [value for value in kinds if value.casefold() == given.casefold()]):
            raise InputError(f'"{column.name}" has no "{given}". {suggest(given, kinds)}')
        return str(chosen[0])
    spent = [value for value in kinds if words.is_just(value, "outgoings")]
    sales = [value for value in kinds if words.is_just(value, "top_line")] or [
        value for value, kind in kinds.items() if kind == "sales" or words.is_just(value, "income")
    ]
    others = [value for value, kind in kinds.items() if kind not in (*MONEY, "unknown")]
    if not sales or not (spent or others):
        return ""
    # Products and customers have names such as "Sales Kit" and "Profit" too.
    plain = any(
        not words.without(v, "sales", "income", "top_line", "net", "gross", "amount").strip("额")
        for v in sales
    )
    if words.says(column.name, *DIMENSION_ROLES) and all(
        words.is_just(v, "everyday") for v in spent
    ):
        concepts = ("outgoings", "quantity", "count", "planned", "tax", "discount")
        if not (plain and any(words.is_just(value, *concepts) for value in kinds)):
            return ""
    sales = [value for value in sales if words.says(value, "net")] or sales
    sales = [value for value in sales if words.is_just(value, "sales", "income")] or sales
    if len(sales) > 1:
        question = f'"{column.name}" has the measures {quoted(sales)}. Which one is the sales?'
        ask(draft, question, sales, key="metric")
    return str(sales[0])
