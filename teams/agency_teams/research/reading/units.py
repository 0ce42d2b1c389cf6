"""Units of measurement, converted by Pint. lexicon.toml gives Pint's name for each spelling."""

from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple


class Unit(NamedTuple):
    """`size` is in the dimension's own unit, and `zero` is where its scale starts there."""

    dimension: str
    size: Decimal
    zero: Decimal = Decimal(0)


@cache
def unit_named(name: str) -> Unit:
    """A name such as "percent 1" is no physical unit: it gives its own dimension and size."""
    if " " in name:
        dimension, size = name.split()
        return Unit(dimension, Decimal(size))
    zero, one = (_registry().Quantity(n, name) for n in (0, 1))
    # A kelvin's share of a temperature would make every two temperatures look close.
    hot = one.check("[temperature]")
    zero, one = (each.to("degC") if hot else each.to_base_units() for each in (zero, one))
    numbers = (Decimal(f"{n:.10g}") for n in (one.magnitude - zero.magnitude, zero.magnitude))
    return Unit(str(one.units), *numbers)


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()
