"""The table that the main metric is about, and the one that holds its rows' orders."""

from __future__ import annotations

import numpy

from agency.errors import InputError, suggest
from agency_kit.dataset import words
from agency_kit.dataset.infer.amounts import COMPUTED, PRICE_ALONE, Amount
from agency_kit.dataset.infer.draft import Draft, quoted
from agency_kit.dataset.infer.kinds import ADDS_UP
from agency_kit.dataset.infer.subjects import bare, subject
from agency_kit.dataset.infer.times import Time
from agency_kit.dataset.infer.vendors import vendor_of
from agency_kit.dataset.models import Doubt
from agency_kit.dataset.profile import Profile
from agency_kit.dataset.sql.expressions import name_sql

_COVERED = 0.9


def header_of(table: Profile, times: dict[Profile, Time | None]) -> Profile:
    """The orders that its rows are lines of; itself if there are none."""
    dated = [parent for parent in table.joins if times[parent]]
    orders = [parent for parent in dated if subject(parent.title) >= 2]
    if times[table] and not words.says(bare(table.title), "line"):
        return table
    if orders or times[table]:
        return max(orders, key=lambda parent: subject(parent.title), default=table)
    dated = dated or [parent for parent in table.ancestors() if times[parent]]
    events = [p for p in dated if not words.says(p.title, "product", "customer", "person", "place")]
    return max(events, key=lambda parent: parent.rows, default=table)


def choose_main(
    draft: Draft, amounts: dict[Profile, list[Amount]], times: dict[Profile, Time | None]
) -> Profile:
    tables = draft.profiles
    if (named := _named(draft)) and (amounts[named] or not _lines_of(named, amounts, times)):
        return named
    if named:
        return _lines_of(named, amounts, times)[0]
    scores = {table: _score(draft, table, amounts, times) for table in tables}
    best = [table for table in tables if scores[table] == max(scores.values())]
    best = [table for table in best if not any(table in other.ancestors() for other in best)]
    best = [table for table in best if 2 * table.rows >= max(other.rows for other in best)]
    if len(best) > 1 and next(iter(draft.given.tables), "") in (table.name for table in best):
        stated = any(metric.sql for metric in list(draft.given.metrics.values())[:1])
        best = [t for t in best if t.name == next(iter(draft.given.tables)) or not stated]
    if len(best) > 1:
        titles = sorted(table.title for table in best)
        question = f"The tables {quoted(titles)} are as likely to be meant. Which one is?"
        doubt = Doubt(
            key="table", question=question, options=titles, metrics=["revenue", "orders", "rows"]
        )
        draft.doubts.append(("", doubt))
    main = best[0]
    lines = _lines_of(main, amounts, times)
    return lines[0] if lines and _stand_for(amounts[lines[0]][0], main, amounts[main]) else main


def _named(draft: Draft) -> Profile | None:
    if not (wanted := (draft.options.table or "").strip().casefold()):
        revenue = draft.given.metrics.get("revenue")
        summed = [t for t in draft.profiles if revenue and f"{name_sql(t.name)}." in revenue.sql]
        return next((t for t in summed if not any(t in o.ancestors() for o in summed)), None)
    for table in draft.profiles:
        if wanted in (table.title.casefold(), table.name, *map(str.casefold, table.origins)):
            return table
    titles = [table.title for table in draft.profiles]
    raise InputError(
        f'There is no table "{draft.options.table}" for -p table. {suggest(wanted, titles)} '
        "To choose a workbook's sheets, use -p sheet."
    )


def _score(
    draft: Draft,
    table: Profile,
    amounts: dict[Profile, list[Amount]],
    times: dict[Profile, Time | None],
) -> float:
    """Orders come before invoices, and a table before those that only extend its name."""
    title, header = bare(table.title), header_of(table, times)
    lines = list(_lines_of(table, amounts, times))
    score = subject(title) + 1.5 * bool(times[table] or times[header])
    score += max((a[0].strength for t in (table, *lines) if (a := amounts[t])), default=0) / 2
    score += 0.25 * bool(table.of_kind(*ADDS_UP) or lines) + 2 * bool(vendor_of(table).name)
    if header is not table and (amounts[table] or subject(header.title) >= 2):
        score = min(score, subject(header.title) + 1.5) - 0.5 if amounts[table] else score - 1
    stem = words.stem(title)
    extends = (
        words.stem(bare(other.title)) for other in draft.profiles if subject(other.title) >= 2
    )
    score -= 0.5 * any(stem.startswith(f"{other} ") for other in extends if other)
    score += 0.4 * (not words.without(stem, "order"))
    return score - 0.5 * words.says(title, "line")


def _lines_of(
    table: Profile, amounts: dict[Profile, list[Amount]], times: dict[Profile, Time | None]
) -> list[Profile]:
    """The tables whose rows are this one's lines, and have amounts."""
    lines = [
        other
        for other in amounts
        if amounts[other] and other is not table and header_of(other, times) is table
    ]
    # Where nothing else says what an order was worth, its payments do.
    paid = [other for other in lines if words.says(other.title, "payment") and not amounts[table]]
    lines = [other for other in lines if subject(other.title) >= 0] or paid
    return sorted(lines, key=lambda t: (words.says(bare(t.title), "line"), t.rows), reverse=True)


def _stand_for(lines: Amount, header: Profile, totals: list[Amount]) -> bool:
    """Whether the lines give the sales, which can then be split by product, or the orders must."""
    if not totals or totals[0].strength == PRICE_ALONE:
        return True
    table = lines.table
    if not (table.complete and header.complete):
        return lines.strength >= COMPUTED and table.rows >= header.rows
    own = table.joins.get(header, [])
    covered = len(set(zip(*(c.values for c in own), strict=True))) >= _COVERED * header.rows
    ratio = numpy.nansum(lines.values) / (numpy.nansum(totals[0].values) or 1)
    return bool(abs(ratio - 1) < 0.001) or (
        covered and lines.strength >= COMPUTED and 0.5 < ratio < 1.5
    )
