"""Columns that are the product, sum or difference of others, which shows what each one is."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy

from agency_kit.dataset.infer.kinds import MONEY, NUMBERS
from agency_kit.dataset.profile import Column, Profile

if TYPE_CHECKING:
    from numpy.typing import NDArray

_ROWS = 300
_MOST_COLUMNS = 24
_HOLDS = 0.95
_FEWEST_ROWS = 3
_CENT = 0.0101


@dataclass(frozen=True)
class Product:
    result: Column
    quantity: Column
    price: Column
    discount: Column | None = None


@dataclass(frozen=True)
class Sum:
    result: Column
    parts: tuple[Column, ...]


class Arithmetic:
    def __init__(self, table: Profile) -> None:
        numbers = [c for c in table.of_kind(*NUMBERS) if c.least or c.most]
        numbers.sort(key=lambda column: column.kind not in (*MONEY, "price", "quantity"))
        self._numbers = numbers[:_MOST_COLUMNS]
        self._step = max(1, table.sampled // _ROWS)
        with numpy.errstate(all="ignore"):
            self.products, self.sums = self._products(), self._sums()
        self._name_products()
        self._name_sums()

    def _of(self, column: Column) -> NDArray[Any]:
        return column.numbers[:: self._step]

    def _equal_to(
        self, value: NDArray[Any], slack: Any, inputs: tuple[Column, ...]
    ) -> list[Column]:
        """The columns that equal it, also in the rows where it is none of its inputs."""
        telling = numpy.isfinite(value) & (value != 0)
        for column in inputs:
            telling &= ~(abs(self._of(column) - value) <= slack)
        found = []
        for column in self._numbers if telling.sum() >= _FEWEST_ROWS else ():
            own = self._of(column)
            rows = telling & ~numpy.isnan(own)
            rounding = 0.5 if column.type == "integer" and abs(column.median) > 50 else 0
            close = abs(own - value) <= slack + rounding
            if column not in inputs and close[rows].sum() >= max(_FEWEST_ROWS, _HOLDS * rows.sum()):
                known = numpy.isfinite(value) & ~numpy.isnan(own)
                found += [column] * bool(close[known].mean() >= _HOLDS)
        return found

    def _products(self) -> list[Product]:
        found = []
        kinds = ("quantity", "count", "duration", "unknown", "price", "unit_cost", "cost", *MONEY)
        # A factor that never passes 1 is a rate, and its product a share of the other.
        factors = [c for c in self._numbers if c.kind in kinds and c.most > 1]
        rates = [c for c in self._numbers if c.kind in ("discount_rate", "discount", "unknown")]
        for pair in combinations(factors, 2):
            quantity, price = sorted(pair, key=_price_likeness)
            if quantity.kind in ("price", "unit_cost") or (quantity.distinct, price.distinct) == (
                1,
                1,
            ):
                continue
            gross = self._of(quantity) * self._of(price)
            slack = _CENT + 0.00501 * abs(self._of(quantity)) * (price.type == "decimal")
            found += [Product(c, quantity, price) for c in self._equal_to(gross, slack, pair)]
            for rate in (rate for rate in rates[:8] if rate not in pair and rate.least >= 0):
                off = numpy.nan_to_num(self._of(rate))
                forms = [gross * (1 - off / (1 if rate.most <= 1 else 100)), gross - off]
                for net in forms[: 2 if rate.kind != "unknown" else int(rate.most <= 100)]:
                    results = self._equal_to(net, slack, (*pair, rate))
                    plain = {product.result for product in found}
                    found += [Product(c, quantity, price, rate) for c in results if c not in plain]
        return found

    def _sums(self) -> list[Sum]:
        found: list[Sum] = []
        terms = [c for c in self._numbers if c.kind not in ("rate", "discount_rate", "attribute")]
        for size, most in ((2, 16), (3, 9)):
            for parts in combinations(terms[:most], size):
                total = sum(numpy.nan_to_num(self._of(part)) for part in parts)
                results = self._equal_to(numpy.asarray(total), 2 * _CENT, parts)
                known = {each.result for each in found if set(each.parts) < set(parts)}
                found += [Sum(result, parts) for result in results if result not in known]
        return found

    def _name_products(self) -> None:
        """Of two products of one quantity, the smaller is what the larger cost."""
        for product in sorted(self.products, key=lambda p: -abs(p.price.median)):
            result, quantity, price = product.result, product.quantity, product.price
            if result.kind not in ("unknown", "price", "cost", "unit_cost", *MONEY):
                continue
            dearer = any(
                other.quantity is quantity
                and other.price is not price
                and other.price.kind == "price"
                for other in self.products
            )
            spent = "cost" in result.kind or ("cost" in price.kind and result.kind not in MONEY)
            if spent or (dearer and result.kind == price.kind == "unknown"):
                result.kind = "cost"
                price.kind = price.kind if price.kind == "price" else "unit_cost"
            else:
                result.kind = result.kind if result.kind in MONEY else "amount"
                price.kind = "price"
            if quantity.kind in ("unknown", "count", *MONEY):
                quantity.kind = "quantity"
            if product.discount and product.discount.kind == "unknown":
                product.discount.kind = "discount_rate"

    def _name_sums(self) -> None:
        for each in self.sums:
            kinds = sorted(part.kind for part in each.parts)
            unknown = [part for part in each.parts if part.kind == "unknown"]
            if each.result.kind in MONEY and kinds == ["cost", "unknown"]:
                unknown[0].kind = "profit"
            elif each.result.kind == "unknown" and kinds == ["cost", "profit"]:
                each.result.kind = "amount"
            elif each.result.kind in MONEY and kinds == ["profit", "unknown"]:
                unknown[0].kind = "cost"

    def product_of(self, column: Column) -> Product | None:
        return next((product for product in self.products if product.result is column), None)


def agree(one: NDArray[Any], other: NDArray[Any]) -> bool:
    """Whether two amounts are the same in every row."""
    return bool((abs(numpy.nan_to_num(one) - numpy.nan_to_num(other)) <= _CENT / 2).all())


def _price_likeness(column: Column) -> tuple[int, bool, float]:
    named = {"quantity": 0, "count": 1, "duration": 1, "price": 3, "unit_cost": 3}
    return named.get(column.kind, 2), column.type == "decimal", abs(column.median)
