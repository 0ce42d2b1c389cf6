"""Rows that are sums of other rows, at any depth."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy

from agency_kit.dataset import words
from agency_kit.dataset.infer.amounts import Amount
from agency_kit.dataset.infer.draft import Draft, quoted
from agency_kit.dataset.infer.kinds import DIMENSION_ROLES
from agency_kit.dataset.infer.statuses import RowTest, value_sql
from agency_kit.dataset.infer.subjects import names_order
from agency_kit.dataset.infer.times import Time
from agency_kit.dataset.models import Doubt
from agency_kit.dataset.profile import MOST_MEMBERS, Column, Profile

if TYPE_CHECKING:
    from numpy.typing import NDArray

_MOST_PERIODS = 60
_MOST_TRIED_ALL = 10
_LONGEST_RUN = 60
# Chance must be this many bits less likely than the number of sums that were tried allows.
_MARGIN_BITS = 12
_MOST_VERSIONS = 4
_SAME_FIGURES = 0.03
_MOST_ROWS = 100_000


def find_totals(
    draft: Draft, amount: Amount, time: Time | None, tests: list[RowTest], settled: Sequence[Column]
) -> list[RowTest]:
    table, found = amount.table, list[RowTest]()
    periods = time.values if time and time.columns[0].table is table else [0] * table.sampled
    kept = numpy.ones(table.sampled, bool)
    for earlier in (test for test in tests if test.column.table is table):
        kept &= earlier.passes()
    events = _are_events(table)
    for column in table.of_kind("category", "identifier"):
        if column in settled or not 2 <= column.distinct + bool(column.missing) <= MOST_MEMBERS:
            continue
        if column.type != "text" and not column.missing and column.distinct == column.filled:
            continue
        # Among events, each with a number or a time of its own, only a named total can hide.
        if events and not any(_is_named(member, "total", "all") for member in column.counts):
            continue
        rows = _rows(column, amount, time, periods, kept)
        if test := _Members(draft, column, rows, only_named=events).test():
            found.append(test)
            kept &= test.passes()
    if found or (_is_crosstab(table) and table.column("Section")):
        _check_versions(draft, amount, periods, kept, [*settled, *(test.column for test in found)])
    return found


def _check_versions(
    draft: Draft, amount: Amount, periods: list[Any], kept: NDArray[Any], settled: list[Column]
) -> None:
    """A table of totals may hold its figures twice, as with and without seasonal adjustment."""
    values = numpy.nan_to_num(amount.values) * kept
    for column in amount.table.of_kind("category"):
        if column in settled or not 2 <= column.distinct <= _MOST_VERSIONS:
            continue
        cells: dict[Any, dict[Any, float]] = defaultdict(lambda: defaultdict(float))
        for row in numpy.flatnonzero(values):
            cells[column.values[row]][periods[row]] += values[row]
        shared = set.intersection(*map(set, cells.values())) if cells else set()
        sums = {member: sum(own[period] for period in shared) for member, own in cells.items()}
        sizes = sorted((size for size in sums.values() if size), reverse=True)
        alike = len(sizes) > 1 and sizes[0] - sizes[1] < _SAME_FIGURES * sizes[0]
        if alike and not words.says(column.name, *DIMENSION_ROLES):
            names = [member for member, size in sums.items() if size]
            question = (
                f'"{column.name}" has {quoted(names)}, with nearly the same totals. Are they '
                "versions of the same figures, of which one counts, or do they add up?"
            )
            options = [f"{column.name} = {value_sql(name)}" for name in names]
            doubt = Doubt(
                key="where", question=question, options=[*options, f"{column.name} is not null"]
            )
            draft.doubts.append((f"tables.{column.home}.where", doubt))


def _are_events(table: Profile) -> bool:
    times = [column for column in table.of_kind("time") if column.type == "timestamp"]
    codes = [c for c in table.of_kind("identifier") if words.stem(c.name) and c.filled > 50]
    timed = any(len({value.time() for value in column.counts}) > 3 for column in times)
    return timed or any(names_order(c.name) and c.missing < 0.1 for c in codes)


def _is_crosstab(table: Profile) -> bool:
    file = table.source.file
    return bool(file and any(source.months_as_columns for source in file.raw.sources))


def _is_named(member: Any, *concepts: str) -> bool:
    return isinstance(member, str) and words.says(member, *concepts)


def _rows(
    column: Column, amount: Amount, time: Time | None, periods: list[Any], kept: NDArray[Any]
) -> list[tuple[Any, Any, float]]:
    """Member, period and amount. A sample may hold only a part of a period, and then sums do."""
    table, cells = column.table, column.table.cells
    events = len(table.key) == 1
    named = any(_is_named(member, "total", "all") for member in column.counts)
    if not table.complete and table.quick and amount.columns[1:] == [] and (named or not events):
        own = time.columns if time and time.columns[0].table is table else []
        by = ", ".join(cells.quote(each.name) for each in (column, *own))
        spread = column.distinct * len(set(periods))
        if (
            amount.column.stored.stored == "native"
            and amount.column.table is table
            and spread < _MOST_ROWS / 5
        ):
            total = f"sum({cells.quote(amount.column.name)})"
            query = f"SELECT {by}, {total} FROM {cells.relation} GROUP BY {by} ORDER BY {by}"
            if len(sums := cells.run(f"{query} LIMIT {_MOST_ROWS}")) < _MOST_ROWS:
                order = {member: place for place, member in enumerate(column.counts)}
                found = [(column.like_sample(r[0]), r[1:-1], float(r[-1] or 0)) for r in sums]
                return sorted(found, key=lambda row: order.get(row[0], len(order)))
    rows = zip(column.values, periods, numpy.nan_to_num(amount.values).tolist(), kept, strict=True)
    return [(member, period, value) for member, period, value, keep in rows if keep]


class _Members:
    """One column's members, in the order of the rows, with their amounts in each period."""

    def __init__(
        self, draft: Draft, column: Column, rows: list[tuple[Any, Any, float]], *, only_named: bool
    ) -> None:
        self.draft, self.column = draft, column
        self.names = list(dict.fromkeys(member for member, _, _ in rows))
        periods = list(dict.fromkeys(period for _, period, _ in rows))
        place = {
            period: n for n, period in enumerate(periods[:: -(-len(periods) // _MOST_PERIODS) or 1])
        }
        sums: dict[Any, NDArray[Any]] = defaultdict(lambda: numpy.zeros(len(place)))
        for member, period, value in rows:
            if period in place:
                sums[member][place[period]] += value
        self.amounts = numpy.array([sums[name] for name in self.names]).reshape(-1, len(place) or 1)
        cents = numpy.rint(numpy.minimum(abs(self.amounts), 1e15) * 100).astype(numpy.int64)
        self.step = max(int(numpy.gcd.reduce(cents, axis=None)), 1) / 100
        self.totals: list[int] = []
        # A table of totals has a figure for most members in most periods.
        self.only_named = only_named or (self.amounts != 0).mean() < 0.5

    def test(self) -> RowTest | None:
        if len(self.names) < 3:
            return None
        sizes = self.amounts.sum(axis=1)
        averages = [i for i, name in enumerate(self.names) if words.is_just(str(name), "average")]
        for member in map(int, numpy.argsort(abs(sizes), kind="stable")):
            if member not in averages and self._is_total(member, averages):
                self.totals.append(member)
        leaves = [i for i in range(len(self.names)) if i not in (*self.totals, *averages)]
        top = int(sizes.argmax())
        if self._is_the_whole(top, leaves):
            reason = f"{self.names[top]} is the whole, and the others overlap"
            return RowTest(self.column, [self.names[top]], reason, True, "total_only", assumed=True)
        # Elsewhere "Average" is more likely a grade, as between "Good" and "Poor".
        mean = self.amounts[leaves].mean(axis=0)
        if self.totals or _is_crosstab(self.column.table):
            self.totals += [i for i in averages if _close(self.amounts[i], mean, 0.01 * abs(mean))]
        if not self.totals:
            return None
        if top not in self.totals:
            self._doubt(top)
        names = [self.names[i] for i in sorted(self.totals)]
        return RowTest(self.column, names, "those rows are sums of others", wording="totals")

    def _is_the_whole(self, top: int, leaves: list[int]) -> bool:
        """A member that is named as the total, beside others that add up to more or less."""
        name, own = self.names[top], self.amounts[top]
        others = numpy.delete(self.amounts, top, axis=0)
        if not _is_named(name, "total", "all") or (others > own * 1.0001).any() or len(others) < 3:
            return False
        rest = self.amounts[[i for i in leaves if i != top]].sum(axis=0)
        if top in self.totals:
            return not _close(own, rest, 0.01 * abs(own))
        if words.says(self.column.name, "customer", "product") or rest.sum() < own.sum() / 2:
            return False
        return (_is_named(name, "total") and own.sum() > 2 * others.sum(axis=1).max()) or (
            _is_named(name, "total") and bool(self.totals)
        )

    def _is_total(self, member: int, averages: list[int]) -> bool:
        own, name = self.amounts[member], self.names[member]
        if not own.any():
            return False
        leaves = [
            i for i in range(len(self.names)) if i != member and i not in self.totals + averages
        ]
        named = _is_named(name, "total", "all")
        if self.only_named and not named:
            return False
        # Each period in which the members' shares are new is a test that chance must pass.
        shares = numpy.round(self.amounts / numpy.where(own == 0, 1, own), 3)
        _, fresh = numpy.unique(shares, axis=1, return_index=True)
        if not named and len(fresh) == 1 and len(own) > 1:
            return False
        tried = len(self.names)
        for parts in self._subsets(member, leaves):
            tried += len(self.names)
            slack = numpy.minimum(self.step * len(parts) / 2, 0.002 * abs(own)) + 1e-6
            loose = named and len(parts) == len(leaves)
            if _close(own, self.amounts[parts].sum(axis=0), 0.01 * abs(own) if loose else slack):
                blur = numpy.maximum(2 * slack, self.step)
                summed = (self.amounts[parts] != 0).sum(axis=0) >= min(2, len(parts))
                bits = (numpy.log2(numpy.maximum(abs(own) / blur, 1)) * summed)[fresh].sum()
                if named or bits >= math.log2(tried) + _MARGIN_BITS:
                    return True
        return False

    def _subsets(self, member: int, leaves: list[int]) -> Iterator[list[int]]:
        """All the others; those next to it; the best fit; and any of a few."""
        own = self.amounts[member]
        if len(leaves) > 1:
            yield leaves
        slack = 0.01 * abs(own) + self.step
        smaller = {i for i in leaves if (abs(self.amounts[i]) <= abs(own) + slack).all()}
        if len(smaller) < 2 - bool(self.totals):
            return
        for side in ([i for i in leaves if i > member], [i for i in leaves if i < member][::-1]):
            sums = numpy.cumsum(self.amounts[side[:_LONGEST_RUN]].sum(axis=1))
            for end in numpy.flatnonzero(abs(sums - own.sum()) <= slack.sum()):
                if end or self.totals or _is_named(self.names[member], "total"):
                    yield side[: end + 1]
        parts = sorted(smaller)
        if len(parts) <= len(own):
            weights = numpy.linalg.lstsq(self.amounts[parts].T, own, rcond=None)[0]
            if len(fit := [i for i, w in zip(parts, weights, strict=True) if w > 0.5]) > 1:
                yield fit
        if len(parts) <= _MOST_TRIED_ALL and (len(self.names) <= 30 or self.totals):
            sizes = dict(zip(parts, self.amounts[parts].sum(axis=1).tolist(), strict=True))
            whole, near = float(own.sum()), float(slack.sum())
            for size in range(2, len(parts) + 1):
                for subset in combinations(parts, size):
                    if abs(sum(map(sizes.__getitem__, subset)) - whole) <= near:
                        yield list(subset)

    def _doubt(self, top: int) -> None:
        """If the largest could be a total of rows that are not all there."""
        others = numpy.delete(self.amounts, top, axis=0)
        if (others > self.amounts[top]).any() or len(self.totals) < 2:
            return
        name, column = self.names[top], self.column.name
        question = (
            f'Some rows of "{column}" are sums of others, and "{name}" is larger than any. Is it '
            "the whole, or do all rows count that are no sums?"
        )
        totals = ", ".join(value_sql(self.names[i]) for i in self.totals if self.names[i])
        options = [f"{column} = {value_sql(name)}", f"{column} not in ({totals})"]
        doubt = Doubt(key="where", question=question, options=options)
        self.draft.doubts.append((f"tables.{self.column.home}.where", doubt))


def _close(one: NDArray[Any], other: NDArray[Any], slack: Any) -> bool:
    return bool((abs(one - other) <= slack).all())
