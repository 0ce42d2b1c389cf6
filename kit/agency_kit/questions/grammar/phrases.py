"""The actions of rules.toml. Each gives the tokens that replace its own, or None to leave them."""

import re
from dataclasses import replace
from decimal import Decimal

from agency_kit.metrics.query import Condition
from agency_kit.questions.tokens import (
    DATED,
    NUMERIC,
    Event,
    Filter,
    Grouping,
    Measure,
    Member,
    Number,
    Term,
    Test,
    Time,
    Token,
)
from agency_kit.questions.words.glossary import Glossary, traits
from agency_kit.questions.words.text import name_key

Made = list[Token] | None
OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "<>", "in": "not in", "not in": "in"}
SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}


def is_thing(term: Term) -> bool:
    """A customer or an order, which can be counted, rather than a property such as a colour."""
    return bool(term.key or term.is_row or term.concepts & (traits("things") | traits("events")))


def filter_of(member: Member) -> Filter:
    return Filter(Condition(column=member.term.column, values=member.values), member.term)


def negation(each: Filter, reach: str = "one") -> Filter:
    condition = each.condition.model_copy(update={"operator": OPPOSITE[each.condition.operator]})
    return replace(each, condition=condition, negated=reach)


def filled(term: Term) -> Filter:
    return Filter(Condition(column=term.column, operator="not in", values=(None,)), term)


class Phrases:
    def __init__(self, glossary: Glossary, start: int) -> None:
        """`start` is where the first word that means something stands."""
        self._glossary, self._start = glossary, start
        self.dimensions: dict[str, str] = {}
        """SQL by name, for tests that no described dimension makes."""

    def percentage(self, number: Token, _: Token) -> Made:
        return None if number.value.unit else [number.to("number", number.value._replace(unit="%"))]

    def quantity(self, number: Token, unit: Token) -> Made:
        if number.value.unit or (unit.start < number.start and unit.value != "money"):
            return None
        return [number.to("number", number.value._replace(unit=unit.value, maybe_year=False))]

    def ranked_count(self, most: Token, number: Token) -> Made:
        value: Number = number.value
        if value.value < 1 or value.value % 1 or value.unit in ("%", "money"):
            return None
        # In "top 3 months" the unit is what is ranked.
        ranked = [number.to("grain", value.unit)] if value.unit else []
        return [most, number.to("limit", int(value.value)), *ranked]

    def compound(self, first: Token, head: Token) -> Made:
        if first.kind == "measure":
            one, other = first.value.term, head.value.term
            # "Stock value at unit cost" names a factor of the figure.
            priced = other.concepts & {"price", "kind of cost", "kind of price"} and one.level
            factor = priced and other.sql in one.sql and first.end < head.start - 1
            return [first] if one == other or factor else None
        thing: Term = first.value
        if head.kind == "measure":
            measure: Measure = head.value
            if measure.each or measure.aggregate or not is_thing(thing):
                return None
            own = thing.concepts & traits("events") or (
                thing.is_row and thing.table == measure.term.table
            )
            if own:
                return [head.to("measure", replace(measure, each=thing))]
            return (
                [head]
                if measure.term.sql and not measure.term.additive and not first.plural
                else None
            )
        schema = self._glossary.schema
        fork = schema.fork_of(thing)
        if thing == head.value or (fork and fork == schema.fork_to(thing.table, head.value.table)):
            return [head]
        if first.plural or not is_thing(thing) or head.value.concepts & traits("events"):
            return (
                [head]
                if thing.is_row and head.value.table == thing.table and not is_thing(head.value)
                else None
            )
        return [head] if self._glossary.determines(thing, head.value) else None

    def same(self, noun: Token) -> Made:
        return [noun]

    def dated_step(self, event: Token, grain: Token) -> Made:
        """ "By signup month" is by month, of the signup date."""
        return [grain, event.to("event", Event(event.value.date))]

    def repeated(self, first: Token, second: Token) -> Made:
        return (
            [first.to("split", Grouping(first.value, via="each"))]
            if first.value == second.value
            else None
        )

    def measured_in(self, measure: Token, unit: Token) -> Made:
        return [measure] if unit.value in units_of(measure.value.term) else None

    def time_range(self, first: Token, last: Token) -> Made:
        if first.kind == "number":
            days = self.time_range(last, first)
            return days and [
                last.to("period", Time(days[0].value.last, days[0].value.first, "range"))
            ]
        if first.value.use or (last.kind == "time" and last.value.use):
            return None
        if last.kind == "time":
            return [first.to("period", Time(first.value.first, last.value.first, "range"))]
        # "1 to 7 March" ends on a day of the same month.
        month = re.fullmatch(r"(\d{4}-\d\d-|[A-Z][a-z]+ )\d\d?", first.value.first)
        if not month or last.value.unit not in ("", "day") or not 1 <= last.value.value <= 31:
            return None
        return [
            first.to("period", Time(month[0], f"{month[1]}{int(last.value.value):02}", "range"))
        ]

    def open_period(self, word: Token, time: Token) -> Made:
        uses = {"onwards": "since", "earlier": "before", "later": "after", "ending": "asof"}
        use = uses.get(word.kind, word.kind)
        return None if time.value.use else [time.to("period", time.value._replace(use=use))]

    def period(self, time: Token) -> Made:
        return [time.to("period", time.value)]

    def duration(self, first: Token, last: Token) -> Made:
        start, end = (t.value if t.kind == "date" else t.value.date for t in (first, last))
        return [last.to("measure", Measure(_between(start, end)))] if start != end else None

    def duration_until(self, length: Token, event: Token) -> Made:
        end = event.value.date
        start = self._glossary.schema.date_of(end.table)
        if (
            not start
            or start.sql == end.sql
            or (length.kind != "howlong" and length.value not in SECONDS)
        ):
            return None
        unit = [length] if length.kind != "howlong" else []
        return [*unit, event.to("measure", Measure(_between(start, end)))]

    def time_taken(self, word: Token, date: Token) -> Made:
        """The average of a closing time is that of the time until closing."""
        event = date.to("event", Event(date.value))
        made = self.duration_until(word.to("howlong", ""), event) if word.value != "sum" else None
        return made and [word, *made]

    def done_within(self, number: Token, event: Token) -> Made:
        """ "Closed within 24 hours" tests the time that closing took."""
        if not all(bound.unit in SECONDS for _, bound in number.value):
            return None
        made = self.duration_until(event.to("howlong", ""), event)
        return made and [event.to("threshold", Test(made[0].value, number.value))]

    def date_test(self, first: Token, word: Token, second: Token) -> Made:
        one: Term = first.value if first.kind == "date" else first.value.date
        sign = "<" if word.kind == "before" else ">"
        name = f"{one.name} {sign} {second.value.name}"
        self.dimensions[name] = f"cast({one.sql} as date) {sign} cast({second.value.sql} as date)"
        term = Term(name, one.table, column=name)
        return [first.to("filter", Filter(Condition(column=name, values=("true",)), term))]

    def all_together(self, word: Token, _: Token) -> Made:
        return [word.to("together", "")]

    def share_asked(self, makeup: Token, howmuch: Token) -> Made:
        """How much a part makes up is its share."""
        return [makeup, howmuch.to("share", "")]

    def counted(self, word: Token, other: Token | None, noun: Token) -> Made:
        said = {word.value, other.value if other else ""}
        if said == {"distinct", ""} and not other and not is_thing(noun.value):
            return None
        if noun.value.type in NUMERIC and not noun.value.key and "distinct" not in said:
            return None  # "How many sales" is not the number of different amounts.
        asked = "asking" in said or word.start == self._start
        counted = Measure(noun.value, "count", distinct="distinct" in said, asked=asked)
        return [noun.to("measure", counted)]

    def split(self, word: Token, what: Token) -> Made:
        if word.value and (word.value != "after" or word.start < what.start):
            return None
        if what.start < word.start and word.value != "after":
            return None
        grouping = grouping_of(what, word.kind)
        return [what.to("split", grouping)] if grouping else None

    def more_splits(self, split: Token, what: Token) -> Made:
        grouping = grouping_of(what, "and")
        return [split, what.to("split", grouping)] if grouping else None

    def member_of(self, noun: Token, member: Token) -> Made:
        term: Term = noun.value
        if member.kind == "number":
            found = self._coded(term, member.value)
            return found and [member.to("filter", filter_of(found))]
        same = replace(member.value.term, column=term.column) == term
        return [member.to("filter", filter_of(member.value))] if same else None

    def _coded(self, term: Term, number: Number) -> Member | None:
        for column in term.column, term.key:
            members = self._glossary.members.get(column, [])
            values = tuple(
                m
                for m in members
                if re.fullmatch(r"-?\d+(\.\d+)?", m) and Decimal(m) == number.value
            )
            if values and not number.unit:
                return Member(replace(term, column=column), values)
        return None

    def member(self, member: Token) -> Made:
        if member.kind == "weekday":
            condition = Condition(part="weekday", values=tuple(member.value.split()))
            return [member.to("filter", Filter(condition))]
        return [member.to("filter", filter_of(member.value))]

    def more_members(self, known: Token, word: Token, other: Token) -> Made:
        first: Filter = known.value
        if other.kind == "filter":
            second = other.value
        elif (
            member := other.value
            if other.kind == "weak"
            else first.term and self._coded(first.term, other.value)
        ):
            second = filter_of(member)
        else:
            return None
        one, two = first.condition, second.condition
        if (one.column, one.part, one.operator) != (two.column, two.part, two.operator):
            return None
        values = tuple(dict.fromkeys(one.values + two.values))
        joined = first.joined if word.kind == "comma" and first.joined else word.kind
        return [
            known.to(
                "filter",
                replace(first, condition=one.model_copy(update={"values": values}), joined=joined),
            )
        ]

    def members_of(self, members: Token, number: Token | None, noun: Token) -> Made:
        """ "The East and West regions", and "these two stores"."""
        each: Filter = members.value
        if number and number.value != Number(Decimal(len(each.condition.values))):
            return None
        if each.term and replace(each.term, column=noun.value.column) == noun.value:
            return [members]
        return [members, noun] if number else None

    def negated(self, word: Token, each: Token) -> Made:
        if each.kind == "event":
            event = each.value
            each = each.to(
                "filter", filter_of(event.status) if event.status else filled(event.date)
            )
        if each.value.negated:
            return None
        reach = "list" if word.value == "list" or word.kind != "not" else "one"
        return [each.to("filter", negation(each.value, reach))]

    def also_negated(self, first: Token, noun: Token | None, word: Token, second: Token) -> Made:
        if first.value.negated != "list" or second.value.negated or word.kind == "comma":
            return None
        return [first, *filter(None, [noun]), second.to("filter", negation(second.value, "list"))]

    def empty(self, word: Token, what: Token) -> Made:
        if what.kind == "measure":
            term = what.value.term
        else:
            term = what.value.date if what.kind == "moment" else what.value
        if what.kind == "measure" and term.sql and term.concepts & traits("extras"):
            # "No discount" may be an empty cell or a nought.
            name = f"{term.name} = 0"
            self.dimensions[name] = f"coalesce({term.sql}, 0) = 0"
            return [what.to("filter", Filter(Condition(column=name, values=("true",)), term))]
        # "No orders" is no empty cell.
        if (
            word.kind != "without"
            or not term.missing
            or not term.column
            or term.additive
            or term.is_row
        ):
            return None
        return [what.to("filter", negation(filled(term)))]

    def rate_of(self, each: Token) -> Made:
        if each.kind != "filter":
            event = each.value
            each = each.to(
                "filter", filter_of(event.status) if event.status else filled(event.date)
            )
        return [each.to("filter", replace(each.value, is_rate=True))]

    def most_of(self, most: Token, noun: Token) -> Made:
        if most.value not in ("many", "few", "more", "less") or not is_thing(noun.value):
            return None
        # In "最多的客户" the noun is what is ranked, and there is a link before it.
        counted = noun.to("measure", Measure(noun.value, "count", asked=True))
        return [most, counted] if most.start <= noun.start else [counted, most]

    def aggregated_twice(self, first: Token, word: Token, second: Token, figure: Token) -> Made:
        return [first, figure, word, second, figure]

    def aggregated(
        self, word: Token, single: Token | None, noun: Token | None, figure: Token
    ) -> Made:
        measure: Measure = figure.value
        if measure.aggregate or measure.over or noun:
            return None
        return [figure.to("measure", replace(measure, aggregate=word.value))]

    def ratio(self, top: Token | None, word: Token, bottom: Token) -> Made:
        if top is None:
            if "budget" not in bottom.value.term.concepts or not word.value:
                return None
            top = bottom.to("measure", Measure(self._glossary.main))
        if bottom.kind == "noun" and not word.value and word.kind == "per":
            return None
        one, other = (
            t.value if t.kind == "measure" else Measure(t.value, "count") for t in (top, bottom)
        )
        if one == other and word.value == "percent":
            return [top, word.to("share", "")]  # "Tea sales as a percentage of all sales"
        if one.over or other.over or one == other:
            return None
        # "Average cost per click" is the ratio of the totals.
        one, other = (
            replace(m, aggregate="") if m.aggregate in ("avg", "sum") else m for m in (one, other)
        )
        if not all(
            m.aggregate == "count" or (m.term.additive and not m.aggregate) for m in (one, other)
        ):
            return None
        return [top.to("measure", replace(one, over=other, percent=word.value == "percent"))]

    def range_test(self, low: Token, high: Token) -> Made:
        if low.value.value > high.value.value:
            return None
        least = low.value._replace(unit=low.value.unit or high.value.unit)
        return [low.to("bounds", ((">=", least), ("<=", high.value)))]

    def bound(self, word: Token, number: Token, what: Token | None = None) -> Made:
        return [number.to("bounds", ((word.value, number.value),)), *filter(None, [what])]

    def more_bounds(self, first: Token, second: Token) -> Made:
        sides = {operator[0] for operator, _ in first.value + second.value}
        return [first.to("bounds", first.value + second.value)] if len(sides) == 2 else None

    def signed(self, sign: Token, measure: Token) -> Made:
        return [measure.to("threshold", Test(measure.value, ((sign.value, Number(Decimal(0))),)))]

    def tested_count(self, bounds: Token, what: Token) -> Made:
        """ "More than 20 orders". After a unit, as in "over $500", no noun is counted."""
        if what.kind == "noun" and (
            any(n.unit for _, n in bounds.value) or not is_thing(what.value)
        ):
            return None
        measure = what.value if what.kind == "measure" else Measure(what.value, "count")
        return [what.to("threshold", Test(measure, bounds.value))]

    def tested(self, figure: Token, bounds: Token) -> Made:
        measure: Measure = figure.value
        if bounds.kind == "bounds":
            # "How many orders over 500" tests each order, and not their number.
            if measure.aggregate == "count" and (
                measure.asked or any(n.unit for _, n in bounds.value)
            ):
                return None
            return [figure.to("threshold", Test(measure, bounds.value))]
        money = measure.term.concepts & traits("money") and bounds.value.value
        before = bounds.start < figure.start and (measure.term.concepts & traits("money"))
        if bounds.value.maybe_year or money or before or measure.aggregate:
            return None
        return [figure.to("threshold", Test(measure, (("=", bounds.value),)))]

    def tested_against(self, first: Token | None, word: Token, second: Token) -> Made:
        if first and first.value.term == second.value.term:
            return None  # "Below the overall margin" needs a figure of the whole.
        # "Within", "over" and "under" are also plain prepositions.
        test = Test(first.value if first else None, operator=word.value, other=second.value)
        return (
            [second.to("threshold", test)]
            if first or "budget" in second.value.term.concepts
            else None
        )

    def negated_test(self, _: Token, threshold: Token) -> Made:
        test: Test = threshold.value
        if len(test.bounds) > 1:
            return None
        bounds = tuple((OPPOSITE[operator], number) for operator, number in test.bounds)
        return [
            threshold.to(
                "threshold", replace(test, bounds=bounds, operator=OPPOSITE.get(test.operator, ""))
            )
        ]


def grouping_of(token: Token, via: str) -> Grouping | None:
    if token.kind == "part" or (token.kind == "periodic" and token.value == "hour"):
        return Grouping(part=token.value, via=via)
    if token.kind in ("grain", "periodic"):
        return (
            Grouping(grain=token.value, via=via)
            if token.value in (*SECONDS, "month", "quarter", "year", "fiscal")
            and token.value not in ("second", "minute", "hour")
            else None
        )
    term: Term = token.value
    if term.type in DATED:
        return Grouping(term, grain="day", via=via)
    return Grouping(term, via=via) if term.column or term.is_row else None


def units_of(term: Term) -> set[str]:
    """What a figure is counted in, as far as its name or description says."""
    from agency_kit.questions.words.lexicon import lexicon

    words, found = lexicon(), set()
    for key in name_key(term.name), name_key(term.unit):
        for part in (key[at:end] for at in range(len(key)) for end in (at + 1, at + 2)):
            found |= {m.value for m in words.marks.get(part, []) if m.kind in ("unit", "grain")}
            found |= {"".join(part)} if part in words.name_parts["unit"] else set()
    if "rating" in term.concepts:
        found.add("point")
    if term.concepts & traits("money") or (term.type in NUMERIC and not found):
        found.add("money")
    return found


def _between(start: Term, end: Term) -> Term:
    """In days. Its `unit` may be changed by the question, so its SQL holds the seconds."""
    seconds = f"date_diff('second', {start.sql}, {end.sql})"
    return Term(
        f"{start.name} → {end.name}",
        end.table,
        sql=seconds,
        type="decimal",
        concepts=frozenset(["elapsed"]),
    )
