"""The arithmetic between aggregates or facts, which is done last and in decimals."""

from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal

from sqlglot import exp

from agency_kit.dataset.sql.expressions import BETWEEN_AGGREGATES

Number = Decimal | None
Formula = Callable[[Callable[[str], Number]], Number]

WIDE = Context(prec=50, rounding=ROUND_HALF_UP)
_TIES = Context(prec=11)
_OPERATIONS: dict[type[exp.Expr], Callable[..., Number]] = {
    exp.Add: WIDE.add,
    exp.Sub: WIDE.subtract,
    exp.Mul: WIDE.multiply,
    exp.Div: lambda a, b: WIDE.divide(a, b) if b else None,
    exp.Neg: WIDE.minus,
    exp.Abs: WIDE.abs,
    exp.Paren: lambda a: a,
    exp.Round: lambda a, places=0: WIDE.quantize(a, Decimal(1).scaleb(-max(-9, min(places, 9)))),
}
_WITH_NULLS: dict[type[exp.Expr], Callable[..., Number]] = {
    exp.Null: lambda: None,
    exp.Coalesce: lambda *values: next((v for v in values if v is not None), None),
    exp.Nullif: lambda a, b: None if a == b else a,
    exp.Greatest: lambda *values: max((v for v in values if v is not None), default=None),
    exp.Least: lambda *values: min((v for v in values if v is not None), default=None),
}
assert {*_OPERATIONS, *_WITH_NULLS, exp.Literal} == set(BETWEEN_AGGREGATES)


def for_order(number: Number) -> Number:
    """Figures that differ only by a float's rounding are a tie."""
    return number and _TIES.plus(WIDE.quantize(number, Decimal("1e-8")))


def formula(tree: exp.Expr) -> Formula:
    """A function of a look-up for the tree's names. Dividing by zero gives no value."""
    if isinstance(tree, exp.Column):
        name = tree.name
        return lambda value_of: value_of(name)
    if isinstance(tree, exp.Literal):
        number = Decimal(tree.name)
        return lambda _: number
    # By the node's own order of arguments, which a replaced child does not change.
    children = [tree.args.get(key) for key in tree.arg_types]
    nested = [each for c in children for each in (c if isinstance(c, list) else [c])]
    parts = [formula(child) for child in nested if isinstance(child, exp.Expr)]
    if lenient := _WITH_NULLS.get(type(tree)):
        return lambda value_of: lenient(*(part(value_of) for part in parts))
    operation = _OPERATIONS[type(tree)]

    def apply(value_of: Callable[[str], Number]) -> Number:
        values = [part(value_of) for part in parts]
        return None if any(value is None for value in values) else operation(*values)

    return apply
