"""Order and limit, and the shares and changes that they may be about."""

from dataclasses import replace

from agency_kit.metrics.query import Comparison, Order, Show, Threshold
from agency_kit.questions.grammar.draft import Draft
from agency_kit.questions.grammar.figures import metric_of
from agency_kit.questions.grammar.phrases import SECONDS, units_of
from agency_kit.questions.tokens import Filter, Measure, Token, UnreadError
from agency_kit.questions.words.glossary import traits

_LOW = ("few", "low", "bottom", "worst", "short", "less")
_USUAL_LIMIT = 10


def settle_extremes(draft: Draft) -> None:
    """With nothing to rank, "the highest salary" is the greatest of the rows' values."""
    ranks = draft.all("most")
    if (
        draft.subject
        or not ranks
        or draft.all("limit", "change")
        or (draft.earlier and not draft.named_metrics)
    ):
        return
    if (
        draft.all("separately")
        or len(draft.all("period")) > 1
        or any(len(f.condition.values) > 1 and f.joined in ("or", "vs") for f in draft.filters)
    ):
        return
    if (
        any(each.via == "periodic" for each in draft.groupings)
        or draft.said("which")
        or draft.setting.job
    ):
        return
    if len(draft.measures) != 1 or any(
        token.value not in ("high", "low", "long", "short", "many", "few") for token in ranks
    ):
        return
    measure = draft.measures[0]
    if measure.aggregate or measure.over or not measure.term.sql:
        return
    sums = measure.term.additive and not (
        measure.each or draft.all("single") or "salary" in measure.term.concepts
    )
    if sums and draft.groupings and draft.choose(True, False):
        return
    draft.measures = [
        replace(measure, aggregate="min" if t.value in _LOW else "max") for t in ranks
    ]
    draft.drop(*ranks)


def settle_share(draft: Draft) -> list[Filter]:
    """Returns the filters whose share is asked for."""
    changed = draft.fields.get("compare") and (draft.all("change") or draft.said("baseline"))
    words = draft.take("share") or (draft.take("percent") if not changed else [])
    part = [each for each in draft.filters if each.is_rate]
    if not words and not part:
        return []
    draft.take("percent")
    if not all(
        m.aggregate in ("count", "sum") or (m.term.additive and not m.aggregate and not m.over)
        for m in draft.measures
    ):
        if all(m.percent or m.term.unit == "%" for m in draft.measures) and not part:
            return []  # "Margin %"
        raise UnreadError("no_share", *words, final=True)
    if not part and (draft.filters or not draft.groupings):
        part = _part(draft, words[0])
    draft.fields["share"] = True
    groupings = [each for each in draft.groupings if not each.grain]
    if part:
        draft.within = list(draft.groupings)
    elif draft.grain and groupings:
        draft.within = [draft.grain]
    elif len(groupings) > 1:
        draft.within = draft.choose([], groupings[:1], groupings[-1:])
    draft.shown = "share"
    return part


def _part(draft: Draft, word: Token) -> list[Filter]:
    """Which filters make the part, and not the whole: "of West's orders, how many *were late*"."""
    own = [each for each in draft.filters if each.place >= 0]
    verbs = draft.said("makeup", "is", "verb")
    makeup = [token for token in draft.said("makeup", "share") if token.start <= word.start]
    if makeup and draft.setting.say.language == "zh":
        # The whole comes before 中, or between 占 and 比例.
        among = [token.start for token in draft.said("among") if token.start < makeup[0].start]
        part = [f for f in own if max(among, default=-1) < f.place < makeup[0].start]
        sure = bool(among or any(f.place > makeup[0].start for f in own) or not draft.groupings)
        sure = sure and (len(part) < 2 or bool(among) or len(part) < len(own))
    else:
        later = [token.start for token in verbs if token.start > word.start]
        part = [f for f in own if later and f.place > later[0]]
        asked = any(t.start > word.start for t in draft.said("each")) and not part and later
        split = [token.start for token in draft.said("by", "each", "per")]
        follows = (
            not part
            and split
            and draft.groupings
            and all(f.place > split[0] > word.start for f in own)
        )
        if asked or follows or (not part and draft.groupings and draft.said("breakdown")):
            return []
        sure = bool(part)
        part = part or own
    columns = {each.condition.column for each in part}
    if not sure and len(columns) > 1:
        options = [[f for f in part if f.condition.column == column] for column in sorted(columns)]
        return draft.choose(*options, *([[]] if draft.groupings else [part]))
    if draft.groupings and any(
        each.term and each.term.column in columns for each in draft.groupings
    ):
        return []
    by_member = any(each.term for each in draft.groupings)
    if not sure and by_member and part and draft.measures[0].aggregate != "count":
        return draft.choose(part, [])
    if not part and not draft.groupings:
        raise UnreadError("no_part", word, final=True)
    return part


def settle_change(draft: Draft) -> None:
    """Two figures against each other, and which way a change must go."""
    if (
        len(draft.measures) == 2
        and draft.all("vs", "compare", "change")
        and not draft.fields.get("compare")
    ):
        budgets = [m for m in draft.measures if "budget" in m.term.concepts]
        if budgets or draft.all("change"):
            other = budgets[0] if budgets else draft.measures[1]
            draft.measures.remove(other)
            draft.fields["compare"] = Comparison(metric=metric_of(draft, other))
        draft.take("vs", "compare")


def settle_direction(draft: Draft) -> str:
    """Returns `down` if falls are asked for."""
    if not draft.fields.get("compare"):
        return ""
    changes = draft.take("change")
    ways = {token.value for token in changes} & {"up", "down"}
    percent = (
        draft.take("percent")
        or any(t.value == "growth" for t in changes)
        or any(t.value == "short" for t in draft.all("most"))
    )
    absolute = draft.take("absolute")
    if changes or draft.said("baseline"):
        ranked = draft.all("most") and not absolute and not percent
        draft.shown = (
            "change"
            if percent and not absolute
            else draft.choose("difference", "change")
            if ranked
            else "difference"
        )
    if draft.subject and len(ways) == 1 and not draft.all("most"):
        draft.fields["having"] = (
            *draft.fields.get("having", ()),
            Threshold(show="difference", operator=">" if ways == {"up"} else "<"),
        )
    if draft.all("most") and changes and not ways and not any(t.value for t in changes):
        raise UnreadError("no_direction", *changes, final=True)
    return "down" if ways == {"down"} else ""


def settle_ranking(draft: Draft, direction: str) -> None:
    ranks, limits, sorts = draft.take("most"), draft.take("limit"), draft.take("sort")
    if not (ranks or sorts):
        return
    lows = {token.value in _LOW for token in ranks if token.value != "top" or len(ranks) == 1} or {
        False
    }
    if len(lows) > 1 or len({token.value for token in limits}) > 1:
        raise UnreadError("two_rankings", *ranks, final=True)
    if not draft.groupings:
        if draft.setting.job:
            return
        raise UnreadError("no_subject", *ranks, *sorts)
    measure = _ranked_measure(draft, ranks or sorts)
    low = lows.pop() if ranks else any(token.value == "low" for token in sorts)
    for token in ranks:
        if token.value in ("long", "short") and draft.shown in ("change", "difference"):
            low = token.value == "long"  # The fastest growth
        elif not _suits(draft, token.value, measure):
            raise UnreadError("which_way", token, final=True, name=measure.term.name)
    if ranks and any(token.value and (token.value == "low") != low for token in sorts):
        raise UnreadError("two_rankings", *ranks, *sorts, final=True)
    metric = metric_of(draft, measure)
    # The largest share of the whole is the largest figure. A rate of each group is not.
    show: Show = (
        draft.shown if draft.shown != "share" or draft.within == draft.groupings else "value"
    )
    first = metric == metric_of(draft, draft.measures[0])
    draft.fields["order"] = (
        Order(metric="" if first else metric, show=show, descending=low == (direction == "down")),
    )
    if not ranks:
        return
    subject = draft.subject or (draft.groupings[0] if len(draft.groupings) == 1 else None)
    if subject is None:
        if not (draft.earlier and draft.earlier.limit):
            raise UnreadError("no_subject", *ranks)
    elif others := [each for each in draft.groupings if each != subject and each.via != "and"]:
        if draft.within and draft.within != others:
            raise UnreadError("two_stages", final=True)
        draft.within = others
    elif draft.within and draft.within != draft.groupings:
        raise UnreadError("two_stages", final=True)
    among = limits or not draft.several or any(len(f.condition.values) > 1 for f in draft.filters)
    if not among and all(token.value in ("more", "less") for token in ranks):
        raise UnreadError("unplaced", *ranks)  # More than what?
    _check_ranked(draft, ranks[0], measure)
    if limits:
        draft.fields["limit"] = limits[0].value
        _settle_sum(draft, ranks[0])
    elif draft.earlier and draft.earlier.limit and not draft.subject:
        pass
    elif not draft.several or (not draft.subject and subject and subject.via == "periodic"):
        draft.fields["limit"] = 1
    elif draft.subject and not draft.setting.job:
        draft.fields["limit"] = _USUAL_LIMIT
        draft.notes.append(draft.say("note.usual_limit"))


def _check_ranked(draft: Draft, rank: Token, measure: Measure) -> None:
    """ "The freight of our top customers" does not make them the top by freight."""
    before = draft.next_to(rank, -1)
    if not (before and before.kind in ("link", "is", "measure") and draft.subject):
        return
    if draft.say.language != "en" or draft.said("which") or draft.setting.job:
        return
    later = [t for t in draft.words if t.start >= rank.start and t.kind in ("measure", "verb")]
    named = any(t.kind == "measure" and t.start < rank.start for t in draft.phrases)
    split = any(t.kind == "split" and t.start < rank.start for t in draft.phrases)
    if named and split and before.kind == "link" and any(g.via == "by" for g in draft.within):
        raise UnreadError("two_stages", final=True)  # "Sales by region for the top 2 products"
    ranked = draft.beside(rank, 1, "limit", "filter")
    usual = measure.term == draft.glossary.main and measure.aggregate in ("", "sum")
    if named and not (later or usual or draft.measures[1:]) and ranked and ranked.kind == "noun":
        raise UnreadError("ranked_by", rank, final=True)


def _settle_sum(draft: Draft, rank: Token) -> None:
    """The top ten may be asked for as one: their total, or their share."""
    shared = draft.fields.get("share") and not any(f.is_rate for f in draft.filters)
    if (
        shared
        and (
            draft.all("together")
            or draft.said("makeup")
            or any(t.start < rank.start for t in draft.said("share", "percent"))
        )
        and not draft.said("each")
    ):
        raise UnreadError("two_stages", final=True)
    summed = any(token.start < rank.start for token in draft.said("aggregate", "howmuch"))
    linked = (word := draft.next_to(rank, -1)) and word.kind in ("link", "from", "is")
    if draft.all("together"):
        draft.fields["across"] = "sum"
    elif summed and linked and not draft.said("which", "each", "separately"):
        if any(measure.aggregate not in ("", "sum", "count") for measure in draft.measures):
            raise UnreadError("two_stages", final=True)
        draft.fields["across"] = draft.choose("sum", None)


def _ranked_measure(draft: Draft, words: list[Token]) -> Measure:
    if len(draft.measures) == 1:
        return draft.measures[0]
    figures = [t for t in draft.phrases if t.kind == "measure" and t.value in draft.measures]
    by = [t for t in figures if (before := draft.next_to(t, -1)) and before.kind == "by"]
    near = [
        t for t in figures if any(t is draft.next_to(w, step) for w in words for step in (1, -1))
    ]
    found = by or near
    return found[0].value if found else draft.choose(*draft.measures)


def _suits(draft: Draft, word: str, measure: Measure) -> bool:
    """Whether "best" or "longest" says which end of this figure is meant."""
    term = measure.term
    if word in ("best", "worst"):
        rate = any(each.is_rate for each in draft.filters)
        return not rate and (
            bool(term.concepts & traits("good"))
            or (measure.aggregate == "count" and not draft.filters)
        )
    if word in ("long", "short"):
        return bool(
            term.concepts & {"elapsed", "duration", "distance"}
            or units_of(term) & {*SECONDS, "year", "month", "night"}
        )
    return True
