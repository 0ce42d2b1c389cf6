"""A measure as a metric: a described one, or else SQL that the query defines."""

from dataclasses import replace

from agency_kit.questions.explanation import title_of
from agency_kit.questions.grammar.draft import Draft
from agency_kit.questions.grammar.nouns import is_event
from agency_kit.questions.grammar.phrases import SECONDS, filled, is_thing, units_of
from agency_kit.questions.tokens import Grouping, Measure, Term, UnreadError
from agency_kit.questions.words.lexicon import lexicon
from agency_kit.questions.words.text import is_han, name_key
from agency_kit.tables import identifier

_ACROSS = {"avg": "average", "median": "median", "min": "min", "max": "max"}
_MANY = 30


def apply_aggregates(draft: Draft) -> None:
    """For words such as "on average" and "in total", which need not stand beside their figure."""
    for token in draft.all("aggregate"):
        whole = all(m.term.additive or m.aggregate or not m.term.sql for m in draft.measures)
        before, counts = (
            draft.next_to(token, -1),
            {m.aggregate for m in draft.measures} == {"count"},
        )
        if counts and before and before.kind == "and":
            continue  # "The number and total" asks for a second figure.
        if token.value == "sum" and whole:
            draft.drop(token)
            continue
        inherited = draft.groupings and all(each.via == "earlier" for each in draft.groupings)
        adds = all(m.aggregate == "count" or m.term.additive for m in draft.measures)
        middle = token.value in ("avg", "median") and not draft.named_metrics
        # After "sales by month", "the average" may be that of the months.
        if inherited and adds and middle and draft.choose(True, False):
            draft.fields["across"] = _ACROSS[token.value]
            draft.drop(token)
            continue
        open_ = [n for n, m in enumerate(draft.measures) if not m.aggregate and m.term.sql]
        if len(draft.measures) == 1 and open_:
            draft.measures[0] = replace(draft.measures[0], aggregate=token.value)
            draft.drop(token)
        elif token.value == "avg" and all(
            m.over or m.aggregate == "avg" or not (m.aggregate or m.term.additive)
            for m in draft.measures
        ):
            draft.drop(token)
    for token in draft.all("count"):
        # "How many units" adds them up. "How many sales" may count them.
        if all(
            m.aggregate == "count"
            or "elapsed" in m.term.concepts
            or "money" not in units_of(m.term)
            or (
                m.term.additive
                and not m.term.concepts
                & {"revenue", "amount", "profit", "cost", "discount", "tip", "bonus", "salary"}
            )
            for m in draft.measures
        ):
            draft.drop(token)
    for index, measure in enumerate(draft.measures[1:], 1):
        # "Average salary and bonus"
        first = draft.measures[0]
        if (
            first.aggregate in _ACROSS
            and not measure.aggregate
            and measure.term.additive
            and not measure.over
        ) and len(list(draft.said("aggregate"))) == 1:
            draft.measures[index] = draft.choose(
                replace(measure, aggregate=first.aggregate), measure
            )


def settle_extreme_totals(draft: Draft) -> None:
    """ "The highest order value" adds up each order, and then takes the highest."""
    measure = draft.measures[0]
    each, term = measure.each, measure.term
    if len(draft.measures) > 1 or draft.groupings or draft.subject or not (each and each.column):
        return
    own_row = each.is_row and each.table == term.table
    if measure.aggregate in ("median", "min", "max") and term.additive and not own_row:
        draft.fields["across"] = measure.aggregate
        draft.measures, draft.groupings = [Measure(term)], [Grouping(each)]


def apply_per(draft: Draft) -> None:
    """ "Per" splits in "orders per month", and divides in "average orders per month"."""
    floating = [t for t in draft.all("aggregate") if t.value in ("avg", "median")]
    for grouping in list(draft.groupings):
        if grouping.via not in ("per", "periodic", "average"):
            continue
        for index, measure in enumerate(draft.measures):
            how = (
                floating[0].value
                if floating
                else measure.aggregate
                if measure.aggregate in _ACROSS
                else ""
            )
            if divided := _divided(draft, measure, grouping, how):
                draft.measures[index] = divided
                draft.drop(*floating)
                if grouping in draft.groupings and not draft.fields.get("across"):
                    draft.groupings.remove(grouping)


def _divided(draft: Draft, measure: Measure, grouping: Grouping, how: str) -> Measure | None:
    term, thing = measure.term, grouping.term
    adds = measure.aggregate == "count" or (term.additive and not term.level)
    is_row = bool(
        thing and thing.is_row and thing.table == term.table and measure.aggregate != "count"
    )
    if is_row and term.sql and not measure.over:
        return replace(measure, aggregate=how or "avg")
    if (
        thing
        and is_event(thing)
        and not term.sql
        and measure.aggregate != "count"
        and not term.additive
    ):
        return None
    if how and thing and is_event(thing) and not (adds or measure.over or term.level):
        # "The average discount per order" is no list of orders.
        if len(draft.groupings) > 1 or draft.subject:
            raise UnreadError("two_stages", final=True)
        draft.fields["across"] = _ACROSS[how]
        return replace(measure, aggregate=how)
    if (
        measure.over
        or not adds
        or (measure.each and measure.each != thing and grouping.via != "average")
        or grouping.part
    ):
        return None
    whole = measure if measure.aggregate == "count" else replace(measure, aggregate="", each=None)
    others = len(draft.groupings) > 1 or draft.subject is not None
    if thing:
        if not is_thing(thing):
            return None
        many = len(draft.glossary.members.get(thing.key or thing.column, [])) > _MANY
        if not (
            is_event(thing)
            or (many and (how or others))
            or (
                how
                and (
                    grouping.via == "average"
                    or measure.aggregate == "count"
                    or draft.choose(True, False)
                )
            )
        ):
            return None
        # A product is in many orders, so their numbers do not divide.
        shared = measure.aggregate == "count" and not draft.glossary.determines(term, thing)
        if (
            shared
            and "product" in term.concepts
            and (units := draft.glossary.with_concept("measure", "units"))
            and draft.choose(True, False)
        ):
            whole, shared = Measure(units), False
        how = how or "avg"
        if how == "avg" and not shared:
            if thing.missing:
                draft.filters.append(filled(replace(thing, column=thing.key or thing.column)))
            return replace(whole, over=Measure(thing, "count"))
    elif (
        not how
        or how in ("min", "max")
        or (
            grouping.via == "per"
            and not (
                measure.aggregate == "count"
                or term.concepts & {"revenue", "units", "profit", "spend"}
                or draft.choose(True, False)
            )
        )
    ):
        return None
    elif (
        others
        and grouping.grain == "day"
        and how == "avg"
        and (date := draft.time or draft.glossary.schema.date_of(term.table))
    ):
        days = Term(draft.say("grain.day"), date.table, sql=f"cast({date.sql} as date)")
        draft.notes.append(draft.say("note.periods_with_rows"))
        return replace(whole, over=Measure(days, "count"))
    if others:
        raise UnreadError("two_stages", final=True)
    draft.fields["across"] = _ACROSS[how]
    if grouping.grain:
        draft.notes.append(draft.say("note.periods_with_rows"))
    return whole


def metric_of(draft: Draft, measure: Measure) -> str:
    """Its name in the query, which defines it if need be."""
    name, sql = _expression(draft, measure)
    if not sql:
        return name
    described = draft.glossary.dataset.description
    while (
        name in described.metrics
        or name in described.dimensions
        or draft.metrics.get(name, sql) != sql
    ):
        name += "_"
    draft.metrics[name] = sql
    return name


def _expression(draft: Draft, measure: Measure) -> tuple[str, str]:
    term, say, how = measure.term, draft.say, measure.aggregate
    if measure.over:
        top = _expression(draft, replace(measure, over=None))
        bottom = _expression(draft, measure.over)
        one, other = (f"({sql})" if sql else identifier(name) for name, sql in (top, bottom))
        titles = (title_of(draft.glossary.dataset, each[0], say.language) for each in (top, bottom))
        above, under = titles
        under = (
            _title(draft, measure.over.term)
            if measure.over.aggregate == "count" and not measure.percent
            else under
        )
        name = say("name.percent" if measure.percent else "name.ratio", top=above, bottom=under)
        return name, f"{'100.0 * ' * measure.percent}{one} / {other}"
    if how == "count":
        return _count(draft, term)
    if "elapsed" in term.concepts:
        unit = elapsed_unit(draft)
        name = say(
            f"name.{how or 'avg'}",
            name=say("name.elapsed", unit=say(f"units.{unit}"), dates=term.name),
        )
        return name, f"{how or 'avg'}({term.sql}) / {SECONDS[unit]}.0"
    usual = "sum" if term.additive else "avg"
    if term.metric and (not how or (how == usual and not (term.level and how == "avg"))):
        return term.metric, ""
    if (
        not term.sql
        or term.level
        or (
            how == "sum"
            and not term.additive
            and not term.concepts & {"salary", "duration", "weight", "distance"}
            and term.concepts & {"price", "rating", "age", "kind of price", "kind of cost"}
        )
    ):
        raise UnreadError("no_aggregate", final=True, name=term.name)
    each = measure.each
    if how in _ACROSS and each and term.additive and not (each.is_row and each.table == term.table):
        if how != "avg":
            raise UnreadError("two_stages", final=True)
        return _expression(draft, Measure(term, over=Measure(each, "count")))
    if not how and not term.additive:
        draft.notes.append(say("note.averaged", name=term.name))
    return say(f"name.{how or usual}", name=_title(draft, term)), f"{how or usual}({term.sql})"


def _count(draft: Draft, term: Term) -> tuple[str, str]:
    schema = draft.glossary.schema
    name = draft.say("name.count", name=_title(draft, term))
    if term.is_row:
        # The customers "in 2024" or "of Tea" are those that the main table's rows then have.
        reference = schema.reference_to(term.table, schema.main_table)
        timed = (draft.said("time") or draft.grain) and not draft.time
        others = [m for m in draft.measures if m.over and m.over.term == term]
        used = [each.table for each in draft.columns]
        beyond = any(schema.hops(term.table, table) is None for table in used)
        if reference and not is_event(term) and (timed or others or beyond or draft.said("verb")):
            return name, f"count(distinct {reference})"
        if reference and not is_event(term) and term.metric:
            return name, f"count({identifier(term.table)}.*)"
    # Bookings are no "Rows" or "Orders" to their reader.
    general = term.metric == "rows" or (
        term.metric == "orders"
        and "orders"
        not in {
            lexicon().concepts.get(name_key(_title(draft, term))),
            lexicon().concepts.get(name_key(term.name)),
        }
    )
    if term.metric and not (general and term.key and not draft.setting.job):
        return term.metric, ""
    if term.is_row:
        return name, f"count({identifier(term.table)}.*)"
    return name, f"count(distinct {draft.glossary.key_sql(term)})"


def elapsed_unit(draft: Draft) -> str:
    """The unit that the question asks a length of time in. One after a number belongs to a test."""
    splits = {each.grain for each in draft.groupings}
    asked = [
        token.value
        for before, token in zip([None, *draft.words], draft.words, strict=False)
        if token.kind in ("unit", "grain")
        and token.value in SECONDS
        and token.value not in splits
        and not (before and before.kind == "number")
    ]
    return str(asked[0]) if asked else "day"


def _title(draft: Draft, term: Term) -> str:
    """As a part of another name, in the question's language."""
    dataset, name = draft.glossary.dataset, term.name
    if term.key:
        key = term.key.rpartition(".")[2]
        stems = lexicon().without(name_key(key), "key")
        # 工单号 is 工单 and 号, though 单号 is also a word for a key.
        stems = max(
            stems, name_key(key)[:-1], key=lambda each: (each in lexicon().concepts, each is stems)
        )
        stems = name_key(name) if stems in lexicon().name_parts["key"] else stems
        name = key if is_han("".join(stems)) else name
        return ("" if is_han(name) else " ").join(stems) or name
    if name in dataset.description.metrics or name in dataset.description.dimensions:
        name = title_of(dataset, name, draft.say.language)
    return name.replace("_", " ")
