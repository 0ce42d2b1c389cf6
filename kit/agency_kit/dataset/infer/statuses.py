"""Rows that do not count: cancelled, failed, deleted or test rows, and plans beside actuals."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy

from agency import InputError
from agency.errors import suggest
from agency_kit.dataset import words
from agency_kit.dataset.infer.amounts import Amount
from agency_kit.dataset.infer.draft import Draft, quoted
from agency_kit.dataset.infer.kinds import DIMENSION_ROLES, is_yes
from agency_kit.dataset.infer.vendors import first_of, vendor_of
from agency_kit.dataset.models import Doubt
from agency_kit.dataset.profile import Column, Profile
from agency_kit.tables import literal

_MOST_STATUSES = 30
_NONE = "none"
# Years that stand for "never" in a column that cannot be empty.
_NEVER_BEFORE, _NEVER_AFTER = 1971, 9000


@dataclass
class RowTest:
    """Keeps, or else leaves out, the rows with these values. With none, those that have any."""

    column: Column
    values: Sequence[Any]
    reason: str
    keep: bool = False
    wording: str = ""
    shown: Sequence[Any] = ()
    assumed: bool = False

    @property
    def sql(self) -> str:
        cell = self.column.sql
        if not self.values:
            years = {value.year for value in self.column.counts}
            tests = [f"{cell} is null"]
            tests += [f"{cell} < '{_NEVER_BEFORE}-01-01'"] * (min(years) < _NEVER_BEFORE)
            tests += [f"{cell} > '{_NEVER_AFTER}-01-01'"] * (max(years) > _NEVER_AFTER)
            return f"({' or '.join(tests)})" if tests[1:] else tests[0]
        listed = ", ".join(value_sql(value) for value in self.values if value is not None)
        if self.keep:
            return f"{cell} in ({listed})"
        if None in self.values:
            return f"{cell} not in ({listed})" if listed else f"{cell} is not null"
        return f"({cell} is null or {cell} not in ({listed}))"

    def passes(self) -> list[bool]:
        if not self.values:
            return [not _is_set(value) for value in self.column.values]
        return [(value in self.values) == self.keep for value in self.column.values]


def value_sql(value: Any) -> str:
    return literal(value) if isinstance(value, str) else str(value).lower()


def _is_set(time: Any) -> bool:
    return time is not None and _NEVER_BEFORE <= time.year <= _NEVER_AFTER


def is_void(value: object) -> bool:
    text = str(value)
    return words.says(text, "void") and not words.says(text, "negation")


@dataclass
class Statuses:
    """`settled` are the columns that the user's own filter tests."""

    draft: Draft
    table: Profile
    amount: Amount | None
    sells: bool
    settled: Collection[Column]
    asks: bool = True
    tests: list[RowTest] = field(default_factory=list)
    credits: RowTest | None = None
    """Rows that take sales back, but are written without a sign."""

    def find(self) -> Statuses:
        vendor = vendor_of(self.table)
        known = {first_of(self.table, name): values for name, values in vendor.keep.items()}
        for column in self.table.columns:
            if column in self.settled or not column.filled:
                continue
            if kept := [v for v in known.get(column, ()) if v in column.members]:
                others = len(column.members) > len(kept)
                self.tests += [RowTest(column, kept, vendor.reason, keep=True)] * others
            elif column.kind in ("flag", "time", "personal"):
                self._mark(column)
            elif column.kind in ("category", "identifier") and column.distinct <= _MOST_STATUSES:
                planned = self._scenario(column)
                if self.sells and not planned:
                    self._status(column)
        return self

    def _mark(self, column: Column) -> None:
        about = words.without(column.name, "mark")
        if self.sells and column.kind == "flag" and words.is_just(about, "returned"):
            self.draft.note("", "returns_kept", column, assumed=True)
        if not words.is_just(about, "never", *["struck"] * self.sells):
            return
        yes = [] if column.is_time else [value for value in column.members if is_yes(value)]
        test = RowTest(column, yes, f"{column.name} marks rows that do not count", wording="marked")
        if not (yes or column.is_time):
            return
        passes = test.passes()
        # A date that most rows have means something else, such as a deadline to cancel by.
        least = 0.5 * len(passes) * (column.is_time and not column.owner)
        if sum(passes) > least and not (all(passes) and self.table.complete):
            self.tests += [test] * self._is_positive(test)

    def _is_positive(self, test: RowTest) -> bool:
        """A void row with a negative amount stays, as it takes a sale back."""
        if self.amount is None or self.amount.table is not self.table:
            return True
        values = self.amount.values[~numpy.array(test.passes())]
        return bool((values < 0).sum() <= 0.2 * (numpy.nan_to_num(values) != 0).sum())

    def _scenario(self, column: Column) -> bool:
        """Only if the others are plans: "Target" and "Real" are also retailers."""
        seen = [str(value) for value in column.counts]
        if column.type != "text" or not any(words.says(v, "actual", "planned") for v in seen):
            return False
        values = column.members
        actual = [value for value in values if words.says(value, "actual")]
        planned = [
            value for value in values if words.says(value, "planned") and value not in actual
        ]
        if words.says(column.name, "scenario"):
            found = planned or any(words.is_just(value, "actual") for value in actual)
        else:
            others = words.says(column.name, *DIMENSION_ROLES) and len(actual + planned) < len(
                values
            )
            found = any(words.is_just(value, "planned") for value in planned) and not others
        if found and 0 < len(actual) < len(values):
            self.tests.append(RowTest(column, actual, "the other rows are plans", keep=True))
        return bool(found and actual)

    def _labels(self, column: Column) -> dict[Any, str]:
        """Each value in words, from a table of statuses if there is one."""
        names = {}
        for parent, own in self.table.joins.items():
            texts = [c for c in parent.of_kind("category", "text") if c not in parent.key]
            if own == [column] and texts and parent.complete:
                names = dict(zip(map(str, parent.key[0].values), texts[0].values, strict=True))
        return {value: str(names.get(str(value)) or value) for value in column.members}

    def _status(self, column: Column) -> None:
        name = words.without(column.name, "code")
        state, kind = words.says(name, "state"), words.says(name, "kind")
        if words.says(name, "other_subject") or (state and self._is_place(column)):
            return
        # Whatever its name, a column of "Paid" and "Cancelled" is a status.
        seen = [str(value) for value in column.counts]
        telling = any(words.says(value, "cancelled") and is_void(value) for value in seen)
        telling &= column.distinct <= 10 and any(words.says(value, "stands") for value in seen)
        if not (state or kind or telling) or len(labels := self._labels(column)) < 2:
            return
        state |= telling and not kind
        if won := [v for v, label in labels.items() if state and words.is_just(label, "won")]:
            self.tests.append(RowTest(column, won, "the other deals are not won", keep=True))
            return
        credits = [] if state else self._credit_notes(column, labels)
        void = [v for v in labels if v not in credits and self._is_void(column, v, labels, state)]
        if state:
            void = self._with_unknown(column, labels, void)
        if 0 < len(void) < len(labels):
            shown = [labels[value] for value in void]
            reason = f"{quoted(shown)} rows are not sales"
            self.tests.append(RowTest(column, sorted(void), reason, shown=sorted(shown)))

    def _is_place(self, column: Column) -> bool:
        """ "State" is a province, unless its values say otherwise."""
        told = any(is_void(value) or words.says(str(value), "stands") for value in column.counts)
        few = column.distinct <= 8 and all(
            words.says(str(v), "void", "stands", "unbooked") for v in column.counts
        )
        return words.says(column.name, "place") and not (
            told and (few or any(map(is_void, column.counts)))
        )

    def _credit_notes(self, column: Column, labels: dict[Any, str]) -> list[Any]:
        """Beside "Single", a "Return" is a ticket. Beside "Invoice", it takes a sale back."""
        credits = [value for value, label in labels.items() if words.is_just(label, "credit_note")]
        sold = any(words.says(label, "sold") for v, label in labels.items() if v not in credits)
        if credits and sold and self._is_positive(test := RowTest(column, credits, "")):
            self.credits = self.credits or test
        return credits

    def _is_void(self, column: Column, value: Any, labels: dict[Any, str], state: bool) -> bool:
        label, positive = labels[value], self._is_positive(RowTest(column, [value], ""))
        vendor = vendor_of(self.table).leave_out
        listed = [
            v for name, own in vendor.items() if first_of(self.table, name) is column for v in own
        ]

        def beside(concept: str) -> bool:
            return any(words.is_just(other, concept) for other in labels.values())

        if words.is_just(label, "transfer") and self.amount:
            # One that comes in is a way to pay; one that goes out moves takings to the bank.
            return not positive
        return positive and (
            # A type called "Blood test" or "Cancellation cover" is sold like any other.
            (is_void(label) and (state or not words.without(label, "void", "order", "sold")))
            or label in listed
            or (state and words.is_just(label, "unbooked"))
            or (words.is_just(label, "payment") and beside("invoice"))
            or (words.is_just(label, "browsing") and beside("purchase"))
            or (words.is_just(label, "quoted") and beside("booked"))
        )

    def _with_unknown(self, column: Column, labels: dict[Any, str], void: list[Any]) -> list[Any]:
        """The void values, once the user or a model has had a say on those not understood."""
        draft, path = self.draft, f"tables.{column.home}.where"
        unknown = [
            value
            for value, label in labels.items()
            if value not in void and not words.says(label, "stands", "void", "unbooked", "negation")
        ]
        if (
            self.asks
            and (answer := draft.options.leave_out)
            and (unknown or answer.casefold() != _NONE)
        ):
            return self._answered(labels, answer, void)
        if (proposed := draft.proposal.void.get(f"{self.table.name}.{column.name}")) is not None:
            more = [value for value in unknown if labels[value] in proposed]
            if len(void + more) < len(labels):
                return void + more
        # The status of a discount, say, has values of its own.
        if not unknown or words.without(
            column.name, "state", "code", "padding", "order", "sale", "payment", "own_status"
        ):
            return void
        shown = [labels[value] for value in unknown]
        if void or 2 * len(unknown) < len(labels) or not (self.amount and self.asks):
            coded = all(label.lstrip("-").isdecimal() for label in labels.values())
            draft.note(
                path, "status_codes" if coded else "status_unknown", column, shown, assumed=True
            )
            return void
        question = (
            f'"{column.name}" has {self._shares(column, labels)}. Which of these do not count as '
            f"sales? Name them with commas between, or answer {_NONE}."
        )
        doubt = Doubt(
            key="leave_out", question=question, options=[_NONE, *shown], metrics=["money"]
        )
        draft.doubts.append((path, doubt))
        draft.note(
            path,
            "status_codes" if column.is_number else "status_unknown",
            column,
            shown,
            assumed=True,
        )
        return void

    def _shares(self, column: Column, labels: dict[Any, str]) -> str:
        shares = (
            f"{label} ({column.counts[v] / column.filled:.0%} of rows)"
            for v, label in labels.items()
        )
        return ", ".join(shares)

    def _answered(self, labels: dict[Any, str], answer: str, void: list[Any]) -> list[Any]:
        known = {label.casefold(): value for value, label in labels.items()}
        names = [answer] if answer.casefold() in known else answer.split(",")
        named = [known[key] for name in names if (key := name.strip().casefold()) in known]
        others = [c for c in self.table.of_kind("category") if words.says(c.name, "state")][1:]
        if len(named) < len(names) and answer.casefold() != _NONE and not others:
            wrong = next(name.strip() for name in names if name.strip().casefold() not in known)
            raise InputError(f'No row has the status "{wrong}". {suggest(wrong, labels.values())}')
        return list({*void, *named})
