"""Phrases to a query. Every token must find its use, or there is no query."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import ValidationError

from agency_kit.metrics.query import Query, Split
from agency_kit.questions.grammar import (
    figures,
    follow_ups,
    guards,
    nouns,
    periods,
    ranking,
    thresholds,
)
from agency_kit.questions.grammar.draft import Draft, Setting
from agency_kit.questions.grammar.matching import combine, links
from agency_kit.questions.grammar.phrases import Phrases, grouping_of
from agency_kit.questions.tokens import Filter, Grouping, Token, UnreadError
from agency_kit.questions.words.glossary import traits

_HARMLESS = (
    "and",
    "but",
    "comma",
    "stop",
    "where",
    "makeup",
    "howmuch",
    "breakdown",
    "job",
    "again",
    "separately",
    "together",
    "compare",
    "alltime",
    "absolute",
)
_MOST_FORKS = 12


@dataclass(frozen=True)
class Parse:
    query: Query
    cost: float
    words: Sequence[Token]
    notes: list[str]
    period_words: str
    named_metrics: bool
    follows: bool


def parses(words: Sequence[Token], setting: Setting) -> list[Parse]:
    """Each query that one cut of a question can mean. Raises `UnreadError` if there is none."""
    guards.check_words(words)
    meant = (token.start for token in words if token.kind not in ("skip", "unused", "is"))
    phrases = Phrases(setting.glossary, next(meant, 0))
    tokens = combine([token for token in words if token.kind not in ("skip", "unused")], phrases)
    waiting: list[tuple[int, ...]] = [()]
    errors, found, tried = [], [], 0
    while waiting and tried < _MOST_FORKS:
        choices, tried = waiting.pop(0), tried + 1
        draft = Draft(setting, words, list(tokens), choices, dimensions=dict(phrases.dimensions))
        try:
            query = _assemble(draft)
            notes = list(dict.fromkeys(draft.notes))
            said = draft.period_words, draft.named_metrics, bool(draft.earlier)
            found.append(Parse(query, _cost(draft), words, notes, *said))
        except UnreadError as error:
            errors.append(error)
        for fork in range(len(choices), len(draft.forks)):
            taken = choices + (0,) * (fork - len(choices))
            waiting += [(*taken, option) for option in range(1, draft.forks[fork])]
    if not found:
        raise errors[0]
    # What the words leave open is the user's to choose, so no option is dearer than another.
    return [replace(each, cost=min(other.cost for other in found)) for each in found]


def _assemble(draft: Draft) -> Query:
    earlier = draft.setting.earlier
    if earlier and follow_ups.continues(draft):
        draft.earlier = earlier
    nouns.settle_events(draft)
    nouns.find_subject(draft)
    _collect(draft)
    nouns.collect_figures(draft)
    nouns.place_nouns(draft)
    if draft.earlier:
        follow_ups.inherit(draft, draft.earlier)
    figures.apply_per(draft)
    figures.apply_aggregates(draft)
    thresholds.settle_thresholds(draft)
    ranking.settle_extremes(draft)
    figures.settle_extreme_totals(draft)
    if draft.subject:
        draft.groupings.insert(len([g for g in draft.groupings if g.via != "and"]), draft.subject)
    ranking.settle_change(draft)
    periods.settle_periods(draft, _declared(draft, figures.metric_of(draft, draft.measures[0])))
    _check_coverage(draft)
    _split_members(draft)
    part = ranking.settle_share(draft)
    ranking.settle_ranking(draft, ranking.settle_direction(draft))
    _settle_running(draft)
    _check_leftovers(draft)
    guards.check_draft(draft)
    query = _query(draft, part)
    if query == draft.earlier and not draft.setting.job and not draft.said("unused"):
        raise UnreadError("same", final=True)
    return query


def _declared(draft: Draft, metric: str) -> str:
    """The engine knows a metric's time by its table, which is all that a period needs."""
    if metric not in draft.metrics:
        return metric
    return draft.glossary.count_of(
        draft.glossary.schema.table_of(draft.metrics[metric]) or draft.table
    )


def _check_coverage(draft: Draft) -> None:
    """A budget for one year says nothing of another, and must not count as nought there."""
    period, compare = draft.fields.get("period"), draft.fields.get("compare")
    metrics = [m.term.metric for each in draft.measures for m in (each, each.over) if m]
    for metric in filter(None, [*metrics, compare and compare.metric]) if period else ():
        extent = draft.glossary.extent(
            _declared(draft, metric), draft.time.column if draft.time else ""
        )
        if period and extent and not extent.overlap(period):
            raise UnreadError(
                "outside",
                final=True,
                period=f"{period.start}..{period.end}",
                first=str(extent.start),
                last=str(extent.end),
            )


def _collect(draft: Draft) -> None:
    for token in draft.take("split", "periodic"):
        grouping = token.value if token.kind == "split" else grouping_of(token, "periodic")
        assert grouping
        before = draft.next_to(token, -1)
        if (
            before
            and before.kind == "aggregate"
            and before.value == "avg"
            and grouping.via in ("each", "per")
        ):
            grouping = replace(grouping, via="average")
        if nouns.is_counted_rank(draft, token, grouping) or nouns.is_doer(draft, token, grouping):
            continue
        if grouping.via == "and" and draft.groupings:
            grouping = replace(grouping, via="by")
        draft.groupings.append(grouping)
    if draft.take("trend") and not draft.grain:
        draft.groupings.append(Grouping(grain="month"))
        draft.notes.append(draft.say("note.monthly"))
    if draft.all("breakdown", "compare", "separately"):
        steps = draft.take("grain", "part", where=lambda token: not nouns.is_unit(draft, token))
        draft.groupings += filter(None, [grouping_of(token, "by") for token in steps])
    for index, each in enumerate(draft.groupings):
        if each.grain and each.term:
            draft.time, draft.groupings[index] = each.term, replace(each, term=None)
    draft.filters += [replace(token.value, place=token.start) for token in draft.take("filter")]


def _split_members(draft: Draft) -> None:
    """ "East and West" asks for each, unless they are put together or something else is split."""
    apart = draft.all("separately", "compare")
    together = draft.all("together") or any(t.value == "sum" for t in draft.said("aggregate"))
    for each in draft.filters:
        condition = each.condition
        if not each.joined or each.negated or each.is_rate:
            continue
        grouping = Grouping(each.term) if each.term else Grouping(part=condition.part)
        if any(other.name == grouping.name for other in draft.groupings):
            continue
        counts = any(m.aggregate == "count" and not nouns.is_event(m.term) for m in draft.measures)
        far = each.term and draft.glossary.schema.hops(draft.table, each.term.table) is None
        bought = draft.said("verb") and (counts or draft.subject) and not draft.all("most")
        if each.joined != "or" and not apart and (far or bought):
            # "Customers who bought tea and coffee" may mean those who bought both.
            raise UnreadError("two_stages", final=True)
        chosen = draft.all("most") and not draft.subject
        listed = each.joined != "or" and not (
            together or draft.groupings or draft.all("share", "percent")
        )
        if each.joined == "vs" or (apart and not draft.all("together")) or chosen or listed:
            draft.groupings.insert(0, grouping)
            if chosen:
                draft.subject, draft.several = grouping, False


def _settle_running(draft: Draft) -> None:
    if words := draft.take("running"):
        if not draft.grain:
            raise UnreadError("no_grain", *words)
        draft.fields["running"] = True


def _check_leftovers(draft: Draft) -> None:
    elapsed = any("elapsed" in m.term.concepts for m in draft.measures) or any(
        f.term and "elapsed" in f.term.concepts for f in draft.filters
    )
    if elapsed:
        draft.take(
            "howlong",
            "unit",
            "grain",
            where=lambda t: t.kind == "howlong" or t.value == figures.elapsed_unit(draft),
        )
    if (
        any(m.aggregate in ("min", "max", "avg", "median") for m in draft.measures)
        or (draft.subject and draft.subject.term and nouns.is_event(draft.subject.term))
        or (draft.subject and draft.subject.grain)
    ):
        draft.take("single")
    if all(m.term.additive and not m.term.concepts & traits("money") for m in draft.measures):
        draft.take("unit", where=lambda token: token.value == "piece")
    if any(each.negated for each in draft.filters):
        draft.take("rest")
    # "Currently" is the latest of a level, or a state that is named. Else it may restrict.
    if (
        any(m.term.level for m in draft.measures)
        or any(f.term and draft.glossary.is_state(f.term) for f in draft.filters)
        or not draft.glossary.schema.time_of(draft.table)
    ):
        draft.take("now")
    draft.take(
        "by",
        where=lambda token: (
            (after := draft.beside(token, 1, "aggregate", "count", "period", "filter"))
            and after.kind in ("measure", "change", "share", "verb", "percent", "howmuch")
        ),
    )
    draft.take(
        "or",
        where=lambda token: all(
            t and t.kind in ("period", "change")
            for t in (draft.beside(token, 1), draft.beside(token, -1))
        ),
    )
    if len(draft.measures) > 1:
        draft.take("vs")
    if draft.setting.job:
        draft.take("by", "vs", "grain", "or", "howlong")
    if (
        not draft.groupings
        and not draft.setting.job
        and not draft.fields.get("compare")
        and len(draft.measures) < 2
    ) and (left := draft.all("breakdown", "compare", "separately")):
        raise UnreadError("no_subject", *left)
    if left := [t for t in draft.tokens if t.kind not in _HARMLESS and t.kind not in links()]:
        raise UnreadError("unplaced", *left)
    kept = [
        each.condition
        for each in draft.filters
        if each.condition.operator == "in" and not each.is_rate
    ]
    if len({(c.column, c.part) for c in kept}) < len(set(kept)):
        raise UnreadError("contradiction", *draft.said("member"))
    for each in draft.groupings:
        date = draft.time or draft.glossary.schema.date_of(draft.table)
        if each.part == "hour" and date and date.type == "date":
            raise UnreadError("no_hours", final=True, name=date.name)


def _splits(draft: Draft, grouping: Grouping) -> list[Split]:
    if term := grouping.term:
        if not term.column:
            raise UnreadError("no_label", final=True, name=term.name)
        keyed = draft.glossary.is_ambiguous_label(term)
        return [Split(column=column) for column in (term.column, term.key)[: 1 + keyed]]
    grain: str | None = grouping.grain
    if grain == "fiscal" and draft.glossary.dataset.description.calendar.year_starts == 1:
        raise UnreadError("no_fiscal_year", final=True)
    return [
        Split.model_validate(
            {"grain": "year" if grain == "fiscal" else grain, "part": grouping.part}
        )
    ]


def _query(draft: Draft, part: list[Filter]) -> Query:
    schema = draft.glossary.schema
    metrics = tuple(dict.fromkeys(figures.metric_of(draft, each) for each in draft.measures))
    splits = tuple(
        dict.fromkeys(split for each in draft.groupings for split in _splits(draft, each))
    )
    filters = [each.condition for each in draft.filters if each not in part]
    fields = draft.fields | {
        "metrics": metrics,
        "splits": splits,
        "filters": tuple(dict.fromkeys(filters)),
        "share_of": tuple(each.condition for each in part),
        "within": tuple(split.name for each in draft.within for split in _splits(draft, each)),
    }
    if draft.time and draft.time != schema.date_of(draft.table):
        fields["time"] = draft.time.column
    named = [term for term in draft.columns if term.sql]
    lifted = {term.column for term in named if term.column and schema.is_tested(term)}
    if lifted:
        fields["all_rows"] = tuple(sorted(lifted))
    used = repr(fields)
    fields["define_metrics"] = {
        name: sql for name, sql in draft.metrics.items() if repr(name) in used
    }
    dimensions = draft.glossary.labels | draft.dimensions
    fields["define_dimensions"] = {
        name: sql for name, sql in dimensions.items() if repr(name) in used
    }
    try:
        return Query.model_validate(fields)
    except ValidationError:
        raise UnreadError("two_stages") from None


def _cost(draft: Draft) -> float:
    """Of two columns with one name, the one nearer the figure is meant."""
    glossary = draft.glossary
    cost = sum(glossary.distance(draft.table, term.table) for term in draft.columns)
    # Of a rate and an amount with one name, the rate is averaged and the amount added up.
    rates = {c for term in glossary.terms("measure") if not term.additive for c in term.concepts}
    averaged = [m.term for m in draft.measures if m.aggregate not in ("", "sum", "count")]
    averaged += [m.term for m in draft.measures if m.over and draft.said("aggregate")]
    tested = [each.term for each in draft.filters if each.term]
    cost += 0.2 * sum(bool(term.additive and term.concepts & rates) for term in averaged + tested)
    cost += 0.2 * sum(m.aggregate == "sum" and not m.term.additive for m in draft.measures)
    return cost + sum(
        glossary.distance(glossary.schema.main_table, m.term.table) / 4 for m in draft.measures
    )
