"""What each label and figure of a query's result is, as a fact's definition."""

from typing import Any

from agency_kit.facts.definitions import Fact, FactKind, StoredAnswer
from agency_kit.metrics.query import Condition, Split
from agency_kit.spans import REAL_DAYS, Span, earlier

_KINDS: dict[str, FactKind] = {"difference": "difference", "change": "change", "share": "share"}


def label_fact(name: str, answer: StoredAnswer, row: int, place: int) -> Fact:
    split, label = answer.query.labelled[place], answer.rows[row].labels[place]
    about: dict[str, Any] = {"answer": name, "row": row, "place": place}
    if isinstance(label, Span):
        return Fact(kind="label", span=label, value=str(label.start), **about)
    return Fact(kind="label", where=(_member(split, label),), value=label, **about)


def figure_fact(name: str, answer: StoredAnswer, row: int, place: int, year_starts: int) -> Fact:
    query, labels, figures = answer.query, answer.rows[row].labels, answer.rows[row].figures
    figure, compare = query.figures[place], query.compare
    span, where, outer = query.period, list(query.share_of), []
    for split, label in zip(query.labelled, labels, strict=True):
        if isinstance(label, Span):
            span = label.overlap(span or label)
        else:
            where.append(_member(split, label))
            outer += where[-1:] if split.name in query.within else []
    about: dict[str, Any] = {"measure": figure.metric, "span": span, "among": query.filters}
    base = compare.period if compare else None
    if compare and compare.to and span and (not query.grain or Span in map(type, labels)):
        base = earlier(span, compare.to, query.grain, year_starts)
    match figure.show:
        case "base" if compare and compare.metric:
            about["measure"] = compare.metric
        case "base":
            about["span"] = base
        case "difference" | "change" if compare:
            about |= {"base": base, "against": compare.metric}
        case "share":
            about["among"] = (*(t for t in query.filters if t not in query.share_of), *outer)
            if span != query.period and query.grain not in query.within:
                about |= {"base": query.period, "all_time": not query.period}
        case "running" if span:
            periods = (each for r in answer.rows for each in r.labels if isinstance(each, Span))
            about["span"] = Span((query.period or min(periods, default=REAL_DAYS)).start, span.end)
    return Fact(
        kind="across" if query.across else _KINDS.get(figure.show, "value"),
        style="count" if query.across == "count" else None,
        where=tuple(where),
        time=query.time,
        all_rows=query.all_rows,
        answer=name,
        row=row,
        place=place,
        value=figures[place],
        **about,
    )


def _member(split: Split, label: str | None) -> Condition:
    return Condition(column=split.column, part=split.part, values=(label,))
