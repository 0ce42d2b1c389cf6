"""A query in plain words, part by part."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from agency_kit.dataset.models import Dataset
from agency_kit.metrics.query import Condition, Figure, Query, Split, Threshold
from agency_kit.phrases import Language, Phrases
from agency_kit.spans import Span

Kind = Literal["metric", "split", "filter", "period", "comparison", "threshold", "order", "summary"]


class Part(NamedTuple):
    """`field` is the query's, and `place` the index in it if it holds several."""

    kind: Kind
    text: str
    field: str
    place: int | None = None


class Explainer:
    """`quote` is applied to all that comes from the data or the question, numbers included."""

    def __init__(
        self, dataset: Dataset, language: Language, quote: Callable[[str], str] = str
    ) -> None:
        self._dataset, self._quote = dataset, quote
        self.say = Phrases(__file__, language)

    def sentence(self, query: Query) -> str:
        say, parts = self.say, self.parts(query)
        metrics = say.listed(part.text for part in parts if part.kind == "metric")
        splits = say.listed(map(self.split, query.splits))
        tests = say.join("and", map(self.condition, query.filters))
        scope = [
            splits and say("part.split", name=splits),
            tests and say("part.filter", test=tests),
        ]
        lead = say.join("gap", [metrics, say.join("comma", scope)])
        rest = (part.text for part in parts if part.kind not in ("metric", "split", "filter"))
        text = say.join("comma", [lead, *rest])
        return text[:1].upper() + text[1:]

    def parts(self, query: Query) -> list[Part]:
        return list(self._parts(query))

    def _parts(self, query: Query) -> Iterator[Part]:
        say = self.say
        for index, metric in enumerate(query.metrics):
            yield Part("metric", self.metric(metric), "metrics", index)
        for index, split in enumerate(query.splits):
            yield Part("split", say("part.split", name=self.split(split)), "splits", index)
        for index, condition in enumerate(query.filters):
            text = say("part.filter", test=self.condition(condition))
            yield Part("filter", text, "filters", index)
        if query.period:
            yield Part("period", say("part.period", period=self.period(query.period)), "period")
        if query.time:
            yield Part("period", say("part.time", name=self.name(query.time)), "time")
        if query.compare:
            yield Part("comparison", say("part.against", base=self.base(query)), "compare")
        if query.share:
            tests = say.listed(map(self.condition, query.share_of))
            yield Part(
                "summary", say("part.share_of" if tests else "part.share", test=tests), "share"
            )
        if query.running:
            yield Part("summary", say("part.running"), "running")
        for index, threshold in enumerate(query.having):
            text = say("part.having", test=self.threshold(query, threshold))
            yield Part("threshold", text, "having", index)
        if query.order or query.limit:
            yield Part("order", self._order(query), "limit" if query.limit else "order")
        if query.ranked_within and (query.limit or not query.share_of):
            groups = [self.split(split) for split in query.splits if split.name in query.within]
            yield Part("order", say("part.within", name=say.listed(groups)), "within")
        if query.across:
            yield Part("summary", say(f"across.{query.across}"), "across")

    def name(self, name: str) -> str:
        return self._quote(title_of(self._dataset, name, self.say.language))

    def metric(self, name: str) -> str:
        """As it stands inside a sentence."""
        title = title_of(self._dataset, name, self.say.language)
        return self._quote(
            title.lower() if all(w[1:] == w[1:].lower() for w in title.split()) else title
        )

    def split(self, split: Split) -> str:
        if split.part:
            return self.say(f"time_part.{split.part}")
        return self.say(f"grain.{split.grain}") if split.grain else self.name(split.column)

    def period(self, span: Span) -> str:
        year, quarter = span.start.year, (span.start.month + 2) // 3
        codes = {"year": f"{year}", "quarter": f"{year}-Q{quarter}", "month": f"{span.start:%Y-%m}"}
        if code := codes.get(span.grain or "", str(span.start) if span.days == 1 else ""):
            return self._quote(code)
        return self.say(
            "part.range", first=self._quote(str(span.start)), last=self._quote(str(span.end))
        )

    def base(self, query: Query) -> str:
        compare = query.compare
        assert compare
        if compare.metric:
            return self.metric(compare.metric)
        if compare.period:
            return self.period(compare.period)
        if query.period and not query.grain:
            earlier = (
                query.period.previous() if compare.to == "previous" else query.period.year_before()
            )
            if earlier:
                return self.period(earlier)
        return self.say(f"base.{compare.to}")

    def condition(self, condition: Condition) -> str:
        say = self.say
        name = say(f"time_part.{condition.part}") if condition.part else self.name(condition.column)
        if condition.values == ("true",):
            return name if condition.operator == "in" else say("test.false", name=name)
        values = [
            say("empty") if value is None
            else say.entry("weekdays")[int(value) - 1] if condition.part == "weekday"
            else self._quote(value)
            for value in condition.values
        ]  # fmt: skip
        return say(f"test.{condition.operator}", name=name, value=say.join("or", values))

    def threshold(self, query: Query, threshold: Threshold) -> str:
        value = self.metric(threshold.other) if threshold.other else self._number(query, threshold)
        return self.say(
            f"test.{threshold.operator}", name=self.figure(query, threshold), value=value
        )

    def _number(self, query: Query, threshold: Threshold) -> str:
        metric = self._dataset.description.metrics.get(threshold.metric or query.metrics[0])
        if metric and metric.unit == "%" and threshold.show == "value":
            return self._quote(f"{(threshold.value * 100).normalize():,f}%")
        return self._quote(f"{threshold.value:,f}")

    def figure(self, query: Query, figure: Figure) -> str:
        return self.say(f"show.{figure.show}", name=self.metric(figure.metric or query.metrics[0]))

    def _order(self, query: Query) -> str:
        order = query.order[0] if query.order else None
        way = "low" if order and not order.descending else "high"
        by = (
            self.name(order.split)
            if order and order.split
            else self.figure(query, order or Figure())
        )
        count = self._quote(str(query.limit)) if query.limit else ""
        plain = len(query.figures) == 1 and not (order and order.split)
        return self.say(
            f"{('top' if plain else 'limit') if count else 'order'}.{way}", name=by, count=count
        )


def title_of(dataset: Dataset, name: str, language: Language) -> str:
    """What a reader calls a metric, a dimension or `table.column`."""
    from agency_kit.dataset import title

    description = dataset.description
    if name in description.metrics or name in description.dimensions:
        return title(dataset, name, language)
    table, dot, column = name.partition(".")
    return column if dot and table in description.tables else name
