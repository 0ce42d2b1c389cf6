"""An answer in one sentence."""

from agency_kit.facts import Answer
from agency_kit.metrics import Figure, Query, Row, Show
from agency_kit.phrases import Phrases, part

_MOST_NAMED = 5
_RUNNERS_UP = 2


def asked_figure(query: Query) -> Figure:
    """The one that the answer is ordered by, or else the one that it is about."""
    order = next((each for each in query.order if not each.split), None)
    show: Show = "running" if query.running else "share" if query.share_of else "value"
    if order:
        return Figure(metric=order.metric or query.metrics[0], show=order.show)
    return Figure(metric=query.metrics[0], show=show)


class Sentence:
    """`scope` is a template for the filters and the period, and `name` one for the figure."""

    def __init__(self, answer: Answer, say: Phrases, scope: str, name: str) -> None:
        self._answer, self._query, self._figure = answer, answer.query, asked_figure(answer.query)
        self._say = say.given(scope=say("scope", text=scope) if scope else "", name=name)
        rows = answer.result.rows
        self._rows = [row for row in rows if self._number(row) is not None]

    def __str__(self) -> str:
        query, say = self._query, self._say
        if not self._rows:
            return say("lead.none" if query.having else "lead.no_rows")
        if not query.labelled:
            return self._total()
        if query.having and not query.limit:
            return self._passed()
        if query.ranked_within and query.limit:
            return say("lead.within", items=self._some(self._rows))
        if query.order or query.limit:
            return self._ranked()
        if len(self._rows) <= _RUNNERS_UP:
            return say("lead.few", items=self._some(self._rows))
        if query.grain and len(query.labelled) == 1:
            return self._series()
        low, *_, high = sorted(self._rows, key=lambda row: self._number(row) or 0)
        return say(
            "lead.spread", high=self._item(high), low=self._item(low), count=self._answer.groups()
        )

    def _number(self, row: Row) -> float | None:
        value = self._answer.result.figure(row, self._figure.metric, self._figure.show)
        return None if value is None else float(value)

    def _fact(self, row: Row, metric: str = "", show: Show | None = None) -> str:
        return self._answer.fact(row, metric or self._figure.metric, show or self._figure.show)

    def _label(self, row: Row) -> str:
        labels = (self._answer.label(row, split) for split in range(len(self._query.labelled)))
        return self._say.join("label_gap", labels)

    def _item(self, row: Row) -> str:
        """A group with its figure, and with the change or share that goes with it."""
        value, query = part(self._fact(row), "exact"), self._query
        extra: Show | None = "change" if query.compare else "share" if query.share else None
        if (
            extra
            and self._figure.show == "value"
            and self._answer.result.figure(row, show=extra) is not None
        ):
            value += self._say("comma") + part(self._fact(row, show=extra), "value")
        return self._say("item", label=self._label(row), value=value)

    def _some(self, rows: list[Row]) -> str:
        items = [self._item(row) for row in rows[:_MOST_NAMED]]
        return self._say.listed(items + [self._say("others")] * (len(rows) > _MOST_NAMED))

    def _total(self) -> str:
        query, say, (row,) = self._query, self._say, self._rows
        if query.across:
            return say(f"lead.across.{query.across}", value=self._fact(row))
        if query.share:
            return say(
                "lead.share",
                share=self._fact(row, show="share"),
                value=self._fact(row, show="value"),
            )
        parts = []
        for metric in query.metrics:
            value = self._fact(row, metric, "value")
            parts.append(say("figure", value=value))
            if query.compare:
                known = self._answer.result.figure(row, metric, "change") is not None
                move = self._fact(row, metric, "change" if known else "difference")
                parts[-1] = say(
                    "compared", value=value, move=move, base=self._fact(row, metric, "base")
                )
        return say("lead.total", figures=say.join("semicolon", parts))

    def _passed(self) -> str:
        key = "lead.passed_one" if len(self._rows) == 1 else "lead.passed"
        return self._say(key, count=self._answer.groups(), items=self._some(self._rows))

    def _ranked(self) -> str:
        first, *others = self._rows
        way = "low" if self._query.order and not self._query.order[0].descending else "high"
        then = self._say.listed(map(self._item, others[:_RUNNERS_UP]))
        then = then and self._say("lead.then", items=then)
        return self._say(
            f"lead.{way}", label=self._label(first), value=self._fact(first), then=then
        )

    def _series(self) -> str:
        first, *_, last = self._rows
        if self._query.running:
            return self._say("lead.running", value=self._fact(last), label=self._label(last))
        high = max(self._rows, key=lambda row: self._number(row) or 0)
        peak = "" if high in (first, last) else self._say("lead.peak", item=self._item(high))
        return self._say("lead.series", first=self._item(first), last=self._item(last), peak=peak)
