"""What was asked of the data, as a value that can be saved as query.yaml and given back."""

from decimal import Decimal
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from agency import InputError, payloads
from agency_kit.spans import Cadence, Span

Operator = Literal["in", "not in", "<", "<=", ">", ">=", "like", "not like"]
Part = Literal["hour", "weekday", "day", "month", "quarter"]
"""Of a time, as a number: `weekday` is 1 for Monday, and `day` is the day of the month."""
Show = Literal["value", "base", "difference", "change", "share", "running"]
"""`base`, `difference` and `change` (in percent) need a comparison. `share` is in percent."""

QUERY_FILE = "query.yaml"
_LONGEST_FILE = 200_000


class _Model(BaseModel):
    model_config = ConfigDict(
        defer_build=True, frozen=True, extra="forbid", coerce_numbers_to_str=True
    )


class _Subject(_Model):
    column: str = ""
    part: Part | None = None


class Condition(_Subject):
    """A test of a dimension or of `table.column`. With `part`, an empty `column` is the time.

    Values are text: `true`, `12.5`, `2024-03-31`. None stands for an empty cell, which is "not in"
    any other values. `like` takes SQL's `%` and `_`, and ignores letter case.
    """

    operator: Operator = "in"
    values: tuple[str | None, ...]
    compare: Literal["exact", "text", "number", "date"] = "exact"
    """`text` ignores letter case, and `date` the time of day."""


class Split(_Subject):
    """By a dimension or `table.column`, by periods of the query's time, or by a part of a time."""

    grain: Cadence | None = None

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if bool(self.grain) == bool(self.column or self.part):
            raise ValueError("give a column, a part, or a grain alone (`time` says of which date)")
        return self

    @property
    def name(self) -> str:
        return " ".join(filter(None, (self.column, self.grain, self.part)))


class Comparison(_Model):
    """Set one field. With a split by time, `to` compares each period with its own earlier one."""

    to: Literal["previous", "year_before"] | None = None
    period: Span | None = None
    metric: str = ""

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if sum(map(bool, (self.to, self.period, self.metric))) != 1:
            raise ValueError("give one of to, period and metric")
        return self


class Figure(_Model):
    """A column of the result. An empty `metric` is the query's first."""

    metric: str = ""
    show: Show = "value"


class Threshold(Figure):
    """Keeps the groups whose figure passes a test against `value`, or against another metric."""

    operator: Literal["=", "<>", "<", "<=", ">", ">="]
    value: Decimal = Decimal(0)
    other: str = ""


class Order(Figure):
    """By a figure, or by the labels of the split with this name. Empty figures come last."""

    split: str = ""
    descending: bool = True


class Query(_Model):
    """Groups are formed, compared, filtered by `having`, ordered and cut, in that order."""

    metrics: tuple[str, ...] = Field(min_length=1, max_length=50)
    splits: tuple[Split, ...] = Field(default=(), max_length=20)
    filters: tuple[Condition, ...] = Field(default=(), max_length=100)
    period: Span | None = None
    time: str = ""
    """The date that periods are about, if it is not each metric's own."""
    all_rows: tuple[str, ...] = ()
    """Columns whose tests in the description's `where` are lifted, as to count cancelled orders."""
    compare: Comparison | None = None
    having: tuple[Threshold, ...] = ()
    order: tuple[Order, ...] = ()
    """By default by the first metric, falling; a split by time with no limit goes by its labels."""
    limit: int | None = Field(default=None, ge=1)
    within: tuple[str, ...] = ()
    """Names of splits. The order, limit and share then apply within each of their groups."""
    share: bool = False
    """Each group's percentage of the total, which is taken before `having` and `limit`."""
    share_of: tuple[Condition, ...] = ()
    """Filters that the total of a share does not have, as in "the UK's share of revenue"."""
    running: bool = False
    """Each metric from the start of the period to the end of each row's. It needs a grain."""
    across: Literal["count", "sum", "average", "median", "min", "max"] | None = None
    """Sum up the groups that remain in one row, as in "the average revenue per month"."""
    define_metrics: dict[str, str] = {}
    define_dimensions: dict[str, str] = {}
    """SQL by name, for what the description lacks. They are checked as its own are."""

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        names = [split.name for split in self.splits]
        if len(set(names)) < len(names) or sum(bool(s.grain) for s in self.splits) > 1:
            raise ValueError("a split is repeated, or there are two grains")
        if unknown := {*self.within, *(o.split for o in self.order if o.split)} - set(names):
            raise ValueError(f'"{min(unknown)}" is none of the splits')
        if self.running and not self.grain:
            raise ValueError("a running total needs a split with a grain")
        if self.across and (not self.splits or self.compare or self.share or self.running):
            raise ValueError("across needs a split, and takes no comparison, share or running")
        if self.share_of and not self.share:
            raise ValueError("share_of needs share: true")
        if self.compare and self.compare.to and not (self.period or self.grain):
            raise ValueError("a comparison with an earlier period needs a period or a grain")
        if self.compare and self.compare.period and (self.grain or not self.period):
            raise ValueError("a comparison with another period needs a period, and no grain")
        shown = {figure.show for figure in self.figures}
        if absent := {figure.show for figure in (*self.having, *self.order)} - shown:
            raise ValueError(f'the query has no "{min(absent)}" to order or filter by')
        if any(span and span.start > span.end for span in self._periods()):
            raise ValueError("a period ends before it starts")
        return self

    def _periods(self) -> tuple[Span | None, ...]:
        return self.period, self.compare.period if self.compare else None

    @property
    def grain(self) -> Cadence | None:
        return next((split.grain for split in self.splits if split.grain), None)

    @property
    def is_rate(self) -> bool:
        """Whether each group's share is of its own total, as a return rate is. Nought is a rate."""
        return bool(self.share_of and self.splits) and len({*self.within}) == len(self.splits)

    @property
    def ranked_within(self) -> tuple[str, ...]:
        """Rates are ranked against each other."""
        return () if self.is_rate else self.within

    @property
    def labelled(self) -> tuple[Split, ...]:
        """The splits that the result has labels for."""
        return tuple(s for s in self.splits if not self.across or s.name in self.within)

    @property
    def figures(self) -> list[Figure]:
        """The result's columns after its labels."""
        shows: list[Show] = ["value"]
        shows += ["base", "difference", "change"] if self.compare else []
        shows += ["share"] if self.share else []
        shows += ["running"] if self.running else []
        return [Figure(metric=metric, show=show) for metric in self.metrics for show in shows]

    @property
    def ordering(self) -> tuple[Order, ...]:
        """`order`, or its default. Ties go by the labels."""
        outer = self.ranked_within
        timely = any((s.grain or s.part) and s.name not in outer for s in self.splits)
        return self.order or (() if timely and not self.limit else (Order(),))

    def but(self, **changes: object) -> Self:
        """A checked copy with some fields replaced."""
        return self.model_validate(dict(self) | changes)

    def to_yaml(self) -> str:
        import yaml

        fields = self.model_dump(mode="json", exclude_defaults=True)
        return yaml.safe_dump(fields, allow_unicode=True, sort_keys=False, default_flow_style=None)

    @classmethod
    def from_yaml(cls, text: str, name: str = QUERY_FILE) -> Self:
        import yaml

        if len(text) > _LONGEST_FILE:
            raise InputError(f"{name} is past {_LONGEST_FILE:,} characters. Shorten it.")
        try:
            if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)):
                raise InputError(f"{name} uses a YAML alias. Write the value out.")
            # As text, so that NO stays Norway and 007 keeps its zeros.
            loader = type("Loader", (yaml.SafeLoader,), {"yaml_implicit_resolvers": _nulls()})
            return cls.model_validate(yaml.load(text, loader))
        except (yaml.YAMLError, RecursionError) as error:
            raise InputError(f"{name} is not YAML: {' '.join(str(error).split())}.") from None
        except ValidationError as error:
            raise InputError(f"{name} is no query: {payloads.describe_invalid(error)}.") from None


def _nulls() -> dict[str | None, list[object]]:
    import yaml

    resolvers = yaml.SafeLoader.yaml_implicit_resolvers
    return {c: [r for r in found if r[0].endswith(":null")] for c, found in resolvers.items()}
