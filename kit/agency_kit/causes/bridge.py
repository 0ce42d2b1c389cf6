"""Bridges: the steps from a base to a figure. Each ends in a remainder, so it adds up exactly."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from statistics import median
from typing import Literal

from agency_kit.metrics.query import Split
from agency_kit.series.measured import Finding, Id, Measured, Move, member, total_of
from agency_kit.spans import Span

# An order is large if it is this much of the difference, and of its own period.
_OF_DIFFERENCE, _OF_PERIOD = Decimal("0.2"), Decimal("0.04")
_TIMES_THE_NEXT = 3
_ORDERS_SEEN, _MOST_ORDERS = 12, 3
_MOST_PERIODS = 4
_MOST = Decimal("0.7")  # of the difference


class Step(Finding):
    """`detail` is the figure behind it, such as the change in units or a count of customers."""

    name: str
    amount: Id
    detail: Id = ""


class Bridge(Finding):
    kind: Literal["price", "members", "orders", "periods", "ratio"]
    steps: list[Step]
    by: Id = ""
    """For a ratio, a fact whose `by` part names the dimension."""

    def step(self, name: str) -> Step | None:
        return next((step for step in self.steps if step.name == name), None)


class Bridges:
    """For one comparison. A method gives None where it has nothing to show."""

    def __init__(self, measured: Measured, span: Span, base: Span) -> None:
        self.measured, self.span, self.base = measured, span, base
        self.whole: Move = measured.move(span, base)

    def _amount(self, formula: str) -> Id:
        return self.measured.formula(formula, "signed amount", self.whole.difference)

    def _closed(self, steps: Sequence[Step], rest: str, detail: Id = "") -> list[Step]:
        left = self._amount(f"{self.whole.difference} - {total_of([s.amount for s in steps])}")
        return [*steps, Step(name=rest, amount=left, detail=detail)]

    def _effect(self, effect: str, value: Decimal | int, by: str, style: str, **more: str) -> Id:
        about = self.measured.about(self.span, self.base)
        return self.measured.derived("effect", value, style, about, effect=effect, by=by, **more)

    def _rate_effect(self, above: str, below: str, by: str) -> Id:
        """What the members that both periods have gained from their own rates alone."""
        sides = [
            self.measured.of(m).by(by, s) for s in (self.span, self.base) for m in (above, below)
        ]
        value = Decimal(0)
        for name in sides[1]:
            amount, volume, old_amount, old_volume = (
                side.get(name) or Decimal(0) for side in sides
            )
            if volume > 0 and old_volume > 0:
                value += amount - volume * old_amount / old_volume
        return self._effect("rate", value, by, "signed amount", above=above, below=below)

    def price(self, volume: str, product: str = "", discount: str = "") -> Bridge | None:
        """Volume at the old average price, discounts, each product's own price, and their mix.

        Without `product`, price and mix are one step, `rate`. `discount` is already deducted.
        """
        measured, whole, sides = self.measured, self.whole, (self.span, self.base)
        units = measured.of(volume).move(*sides)
        if min(map(measured.number, (units.total, units.base))) <= 0:
            return None
        at_old_price = self._amount(f"{units.difference} * {whole.base} / {units.base}")
        steps = [Step(name="volume", amount=at_old_price, detail=units.change)]
        average = ""
        if min(map(measured.number, (whole.total, whole.base))) > 0:
            ratio = f"{whole.total} / {units.total} / ({whole.base} / {units.base})"
            average = measured.formula(f"({ratio} - 1) * 100", "signed percent", whole.change)
        gross, kept = measured.metric, "1"
        if discount and average and any(measured.of(discount).total(side) for side in sides):
            gross = f"{measured.metric} before discounts"
            measured.engine.define({gross: f'"{measured.metric}" + "{discount}"'})
            now, before = (measured.of(gross).value(side) for side in sides)
            kept = f"{whole.base} / {before}"
            steps.append(
                Step(name="discount", amount=self._amount(f"{whole.total} - {now} * {kept}"))
            )
        if not product:
            return Bridge(kind="price", steps=self._closed(steps, "rate", average))
        prices = self._amount(f"{self._rate_effect(gross, volume, product)} * {kept}")
        steps.insert(1, Step(name="price", amount=prices, detail=average))
        return Bridge(kind="price", steps=self._closed(steps, "mix"))

    def members(self, by: str) -> Bridge | None:
        """Members that have rows only now, only in the base, and in both."""
        measured, steps = self.measured, []
        now, before = (measured.by(by, side) for side in (self.span, self.base))
        for name, own, other, sign in (("gained", now, before, 1), ("lost", before, now, -1)):
            if only := [
                own[key] or Decimal(0) for key in own if key not in other and key is not None
            ]:
                amount = self._effect(name, sign * sum(only), by, "signed amount")
                count = self._effect(f"{name}_count", len(only), by, "count")
                steps.append(Step(name=name, amount=amount, detail=count))
        if not steps:
            return None
        if None in now or None in before:
            unnamed = measured.move(self.span, self.base, (member(by, None),))
            steps.append(Step(name="unnamed", amount=unnamed.difference))
        return Bridge(kind="members", steps=self._closed(steps, "kept"))

    def orders(self, key: str) -> Bridge | None:
        """Single orders that stand far above the rest, unless another takes one back."""
        measured, steps = self.measured, []
        for name, span, sign in (("order", self.span, "+"), ("base_order", self.base, "-")):
            moved = measured.number(self.whole.difference)
            least = max(
                (_OF_DIFFERENCE if (moved > 0) == (sign == "+") else _MOST) * abs(moved),
                _OF_PERIOD * abs(measured.total(span) or Decimal(0)),
            )
            for number in self._largest(key, span, least):
                value = measured.value(span, (member(key, number),))
                steps.append(
                    Step(name=name, amount=self._amount(f"0 {sign} {value}"), detail=value)
                )
        return Bridge(kind="orders", steps=self._closed(steps, "other_orders")) if steps else None

    def _largest(self, key: str, span: Span, least: Decimal) -> list[str]:
        import numpy as np

        measured = self.measured
        # Orders are many, so they are read only if some day is large enough to hold such a one.
        if (
            (days := measured.daily(span))
            and len(days) > _ORDERS_SEEN
            and max(days) - median(days) < least / 2
        ):
            return []
        known = (member(key, None, rest=True),)
        (numbers,), (amounts,) = measured.engine.arrays(
            measured.query(span, Split(column=key), where=known)
        )
        if len(amounts := np.nan_to_num(amounts)) < _ORDERS_SEEN:
            return []
        top = np.argsort(-amounts)[:_ORDERS_SEEN]
        bar = max(float(least), _TIMES_THE_NEXT * amounts[top[-1]])
        large = (i for i in top if amounts[i] >= bar and not np.isclose(amounts, -amounts[i]).any())
        return [str(numbers[i]) for i in large][:_MOST_ORDERS]

    def periods(self, pairs: Sequence[tuple[Span, Span]]) -> Bridge | None:
        """The fewest of these parts that account for the difference, in order of time."""
        measured, whole = self.measured, self.measured.number(self.whole.difference)
        if len(pairs) < 3 or not whole:
            return None
        shares: dict[tuple[Span, Span], Decimal] = {
            pair: (measured.moved(*pair) or Decimal(0)) / whole for pair in pairs
        }
        chosen: list[tuple[Span, Span]] = []
        for pair in sorted(pairs, key=lambda pair: -shares[pair])[
            : min(_MOST_PERIODS, len(pairs) - 2)
        ]:
            first: Decimal = max(shares[(chosen or [pair])[0]], _MOST)
            near = shares[pair] > _MOST * first
            if near or sum(map(shares.__getitem__, chosen)) < _MOST:
                chosen.append(pair)
        moves = [measured.move(*pair) for pair in sorted(chosen)]
        steps = [Step(name="period", amount=move.difference, detail=move.change) for move in moves]
        return Bridge(kind="periods", steps=self._closed(steps, "other_periods"))

    def ratio(self, by: str) -> Bridge | None:
        """What changed within the members, and what their changed weights did."""
        measured = self.measured
        if (
            not (parts := measured.engine.ratio(measured.metric))
            or not measured.of(parts[1]).additive
        ):
            return None
        within = f"{self._rate_effect(*parts, by)} / {measured.of(parts[1]).value(self.span)}"
        steps = self._closed([Step(name="within", amount=self._amount(within))], "weights")
        return Bridge(kind="ratio", by=measured.titled(by, self.whole.total), steps=steps)
