"""A question that changes the one before it: "And only in the West?", "By quarter instead"."""

from collections.abc import Sequence
from dataclasses import replace

from agency_kit.metrics.query import Condition, Query
from agency_kit.questions.grammar.draft import Draft
from agency_kit.questions.tokens import Filter, Grouping, Measure, Term, Token, UnreadError
from agency_kit.spans import Span

_KEPT = ("period", "time", "compare", "having", "order", "limit", "share", "running", "across")
_MOST_PINNED = 100


def refers_back(words: Sequence[Token]) -> bool:
    kinds = [token.kind for token in words if token.kind != "skip"]
    return "again" in kinds or kinds[:1] in (["and"], ["but"], ["only"])


def continues(draft: Draft) -> bool:
    """A question stands alone if it has a figure and something more, and does not point back."""
    if refers_back(draft.words) or pronouns(draft):
        return True
    figures = draft.all("measure", "verb", "count") or (draft.all("noun") and draft.all("split"))
    rates = [token for token in draft.all("filter") if token.value.is_rate]
    return not (figures or rates) or (
        not draft.all(
            "split",
            "periodic",
            "period",
            "filter",
            "noun",
            "which",
            "aggregate",
            "howmuch",
            "alltime",
        )
        and not draft.said("count")
    )


def pronouns(draft: Draft) -> set[str]:
    """Those that may stand for the earlier answer. In "products and their sales", none does."""
    found, named = set(), False
    for before, token in zip([None, *draft.words], draft.words, strict=False):
        kind = before.kind if before else ""
        relative = token.value == "it" and kind in ("noun", "member", "measure")
        own = named and (kind in ("and", "comma") or (before and before.value == "holding"))
        if token.kind == "skip" and token.value in ("it", "them") and not (relative or own):
            found.add(token.value)
        named = named or token.kind == "noun"
    return found


def _pinned(draft: Draft, earlier: Query) -> Query:
    """After a ranking, "their profit" is that of the same ones, and no ranking by profit."""
    said, modes = pronouns(draft), {token.value for token in draft.said("again")}
    further = draft.measures or draft.groupings or draft.subject or draft.all("count")
    same = "them" in said or draft.said("breakdown") or (said and earlier.limit == 1 and further)
    # "And what was the profit?" is about the one that was just named.
    asks = draft.said("is", "count", "howmuch") and not (draft.all("most") or modes - {""})
    same = same or (earlier.limit == 1 and further and asks and not draft.groupings)
    chosen = (earlier.limit or earlier.having) and not earlier.across
    if not chosen or "instead" in modes or not same:
        return earlier
    if draft.all("most", "limit", "sort") and not further:
        return earlier
    *others, split = earlier.splits
    keyed = len(others) == 1 and _term(draft, others[0].column).key == split.column != ""
    labels = [row.labels[-1] for row in draft.glossary.engine.run(earlier).rows]
    free = {"limit": None, "having": (), "order": (), "within": (), "compare": None}
    shared = earlier.share or draft.all("share", "percent")
    if (others and not keyed) or not 0 < len(labels) <= _MOST_PINNED or shared:
        raise UnreadError("two_stages", final=True)
    counted = draft.all("count") or any(measure.asked for measure in draft.measures)
    anew = draft.subject or (len(labels) > 1 and counted and not draft.said("each"))
    splits = () if anew else earlier.splits
    if draft.all("count") and not draft.measures and split.column:
        draft.measures.append(Measure(_term(draft, (others or [split])[0].column), "count"))
        draft.take("count")
    if isinstance(period := labels[0], Span):
        if len(labels) > 1:
            raise UnreadError("two_stages", final=True)
        return earlier.but(period=period, splits=(), running=False, **free)
    kept = Condition(column=split.column, part=split.part, values=tuple(map(_text, labels)))
    return earlier.but(filters=(*earlier.filters, kept), splits=splits, **free)


def _text(label: object) -> str | None:
    return None if label is None else str(label)


def inherit(draft: Draft, earlier: Query) -> None:
    """Fills in what the question leaves unsaid. What it does say replaces its like."""
    earlier = draft.earlier = _pinned(draft, earlier)
    modes = {token.value for token in draft.said("again")}
    fields = {name: value for name in _KEPT if (value := getattr(earlier, name))}
    draft.metrics = earlier.define_metrics | draft.metrics
    draft.dimensions = earlier.define_dimensions | draft.dimensions
    before = [_measure(draft, earlier, name) for name in earlier.metrics]
    if not draft.measures:
        draft.measures = before
    elif "add" in modes:
        draft.measures = before + [each for each in draft.measures if each not in before]
    elif draft.measures != before:
        how = earlier.define_metrics.get(earlier.metrics[0], "").partition("(")[0]
        if how in ("avg", "median") and not draft.said("aggregate"):
            # After "average sales", "and profit?" may be its average too.
            draft.measures = [
                draft.choose(replace(m, aggregate=how), m)
                if m.term.additive and not (m.aggregate or m.over)
                else m
                for m in draft.measures
            ]
        fields["order"] = tuple(o.model_copy(update={"metric": ""}) for o in earlier.order)
        if earlier.having and (kept := [m for m in before if m not in draft.measures]):
            # The same groups, with the new figure beside the one that chose them.
            first = earlier.metrics[0]
            fields["having"] = tuple(
                t.model_copy(update={"metric": t.metric or first}) for t in earlier.having
            )
            draft.measures += kept
        if earlier.share_of:
            fields.pop("share")
    _inherit_splits(draft, earlier, modes, fields)
    replaced = {each.condition.column for each in draft.filters}
    excluded = {each.condition.column for each in draft.filters if each.negated}
    split = {each.term.column for each in draft.groupings if each.term and each.via != "earlier"}
    for condition in earlier.filters:
        both = condition.column in excluded and "instead" not in modes
        if condition.column in replaced and "add" in modes and condition.operator == "in":
            draft.filters = [
                f.also(condition) if f.condition.column == condition.column else f
                for f in draft.filters
            ]
        elif (both or condition.column not in replaced) and not (
            condition.column in split and len(condition.values) == 1
        ):
            draft.filters.append(Filter(condition, _term(draft, condition.column)))
    if fields.get("share") and not any(each.is_rate for each in draft.filters):
        for condition in earlier.share_of:
            own = [f for f in draft.filters if f.condition.column == condition.column]
            draft.filters = [f for f in draft.filters if f not in own]
            draft.filters.append(
                Filter(
                    own[0].condition if own else condition,
                    _term(draft, condition.column),
                    is_rate=True,
                )
            )
    if draft.take("alltime"):
        fields.pop("period", None)
    draft.fields = fields | draft.fields


def _inherit_splits(
    draft: Draft, earlier: Query, modes: set[str], fields: dict[str, object]
) -> None:
    before = [
        Grouping(
            _term(draft, split.column) if split.column else None, split.grain, split.part, "earlier"
        )
        for split in earlier.splits
    ]
    keys = {each.term.key for each in before if each.term and each.term.key != each.term.column}
    before = [each for each in before if not (each.term and each.term.column in keys)]
    new = [*draft.groupings, *filter(None, [draft.subject])]

    def is_time(each: Grouping) -> bool:
        return bool(each.grain or each.part)

    alike = [old for old in before if any(is_time(old) == is_time(each) for each in new)]
    if not new:
        summed = not draft.all("filter") and any(t.value == "sum" for t in draft.all("aggregate"))
        kept = [] if draft.take("together") or summed else before
    elif any(each.grain for each in new) and any(each.grain for each in before):
        kept = [each for each in before if not each.grain]
    elif "add" in modes or (draft.said("breakdown") and "instead" not in modes):
        kept = before
    elif len(alike) > 1:
        kept = draft.choose(*([each for each in before if each is not old] for old in alike))
    elif alike and (modes or draft.subject):
        kept = [each for each in before if each not in alike]
    elif "instead" in modes or draft.subject or not before:
        kept = []
    else:
        kept = draft.choose(before, [each for each in before if alike and each not in alike])
    kept = [
        old
        for old in kept
        if not any((old.term, old.grain, old.part) == (n.term, n.grain, n.part) for n in new)
    ]
    draft.groupings = kept + draft.groupings
    draft.within = [each for each in kept if each.name in earlier.within]
    if new and earlier.limit and not draft.all("most"):
        if kept:
            # "By region too" keeps the top of each region.
            draft.within += [each for each in new if each not in draft.within]
        elif any(map(is_time, new)):
            del fields["limit"]
            fields.pop("order", None)
    if not draft.groupings and not draft.subject:
        for name in "order", "limit", "having", "running", "across":
            fields.pop(name, None)


def _measure(draft: Draft, earlier: Query, name: str) -> Measure:
    for entry in draft.glossary.schema.entries:
        if entry.term.metric == name:
            return Measure(entry.term, "count" if entry.kind == "noun" else "")
    additive = earlier.define_metrics.get(name, "").startswith(("sum(", "count("))
    return Measure(
        Term(
            name,
            draft.glossary.schema.table_of(earlier.define_metrics.get(name, "")),
            metric=name,
            additive=additive,
        )
    )


def _term(draft: Draft, column: str) -> Term:
    terms = (entry.term for entry in draft.glossary.schema.entries if entry.kind != "measure")
    return next((t for t in terms if t.column == column), Term(column, draft.table, column=column))
