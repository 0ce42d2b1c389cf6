"""What each noun does in a question: it is counted, listed, split by, or only names the rows."""

from dataclasses import replace
from decimal import Decimal
from itertools import pairwise

from agency_kit.metrics.query import Query
from agency_kit.questions.grammar.draft import Draft
from agency_kit.questions.grammar.follow_ups import pronouns
from agency_kit.questions.grammar.phrases import filled, filter_of, grouping_of, is_thing
from agency_kit.questions.tokens import (
    NUMERIC,
    Grouping,
    Measure,
    Number,
    Term,
    Test,
    Token,
    UnreadError,
)
from agency_kit.questions.words.glossary import traits
from agency_kit.texts import texts

_SUBJECTS = ("noun", "grain", "part", "date")
_ASIDE = ("filter", "period", "limit", "number", "most", "event", "now", "alltime")
_TIMED = ("period", "periodic", "trend", "baseline", "grain", "part")


def is_event(term: Term) -> bool:
    return bool(term.concepts & (traits("events") | traits("sums")))


def _is_figure(term: Term) -> bool:
    """Only "by" makes a split of one."""
    return term.type in NUMERIC and not term.key


def settle_events(draft: Draft) -> None:
    """ "Closed in March" chooses the date. "Closed tickets" chooses the rows."""
    timed = draft.all(*_TIMED) or [t for t in draft.all("split") if t.value.grain or t.value.part]
    events = draft.take("event")
    if len(draft.all("period")) > 1 and len(_dated(draft)) > 1:
        raise UnreadError("two_dates", *draft.all("period"), final=True)
    # Of "terminated staff hired in 2022", the word nearest the period dates it.
    for token in sorted(events, key=lambda token: _gap(draft, token, timed)):
        date, status = token.value
        after = draft.next_to(token, 1)
        describes = after and after.kind in ("noun", "measure")
        own = draft.glossary.schema.date_of(date.table) == date
        if status and (not timed or (describes and draft.choose(True, False))):
            draft.filters.append(filter_of(status))
        elif timed and draft.time in (None, date):
            draft.time = date
        elif not own and not draft.glossary.is_always_filled(date):
            draft.filters.append(filled(date))
    for token in draft.all("date"):
        # "Ship date in 2017", and "by month of ship date".
        near = (draft.beside(token, 1, "comma"), draft.beside(token, -1, "comma"))
        stepped = any(t.value.grain or t.value.part for t in draft.all("split")) or draft.all(
            "periodic"
        )
        if (stepped or any(t and t.kind in ("period", "grain") for t in near)) and not draft.time:
            draft.time = token.value
            draft.drop(token)


def _dated(draft: Draft) -> set[Term | None]:
    """The dates that stand beside a period. A verb such as "ordered" stands for the usual one."""
    step, usual = (
        -1 if draft.say.language == "en" else 1,
        draft.glossary.schema.date_of(draft.table),
    )
    found: set[Term | None] = set()
    for period in draft.all("period"):
        word = draft.beside(period, step)
        if word and word.kind in ("event", "moment", "date"):
            found.add(word.value if word.kind == "date" else word.value.date)
        elif word and word.kind in ("verb", "noun", "measure") and period is draft.all("period")[0]:
            found.add(usual)
    return found


def _gap(draft: Draft, event: Token, times: list[Token]) -> int:
    gaps = (max(t.start - event.end, event.start - t.end) for t in times)
    beside = [draft.beside(event, 1 if draft.say.language == "en" else -1)]
    return -1 if any(t is b for t in times for b in beside) else min(gaps, default=0)


def find_subject(draft: Draft) -> None:
    """The noun that "which" asks for, or that is ranked."""
    which, ranked = draft.take("which"), draft.all("most")
    if len({token.value for token in which}) > 1 and not ranked:
        which = which[-1:]
    candidates = [token for token in draft.all(*_SUBJECTS) if not is_unit(draft, token)]
    found = None
    for word in which:
        near = (draft.beside(word, 1, *_ASIDE), draft.beside(word, -1))
        found = found or next((t for t in near if any(t is c for c in candidates)), None)
    if not found and (which or ranked):
        free = [t for t in candidates if t.kind != "noun" or not _only_names_rows(draft, t)]
        near_rank = [
            t
            for t in candidates
            if any(
                draft.beside(r, 1, "limit", "filter", "period", "number", "verb") is t
                for r in ranked
            )
        ]
        found = next(iter(near_rank or free or (candidates if which else [])), None)
    if not (found or draft.all("count", "share", "percent")):
        # "States with over 100 customers" lists them.
        tested = (draft.beside(token, step) for token in draft.all("threshold") for step in (-1, 1))
        found = next(
            (
                t
                for t in tested
                if t
                and t.kind in ("noun", "grain")
                and (t.kind == "grain" or not is_thing(t.value))
            ),
            None,
        )
    superlative = any(token.value not in ("more", "less") for token in ranked)
    if found and found.kind == "noun" and _is_figure(found.value) and not superlative:
        raise UnreadError("unplaced", found)
    if found and (grouping := grouping_of(found, "subject")):
        draft.drop(
            found, *(t for t in candidates if (t.kind, t.value) == (found.kind, found.value))
        )
        draft.subject = grouping
        singular = any(word.value == "one" for word in which)
        draft.several = found.plural or bool(
            which and not singular and not _has_plurals(draft, found)
        )
        for number in draft.all("number"):
            if (
                draft.beside(number, 1, "filter", "most") is found
                and ranked
                and number.value.value % 1 == 0
                and not number.value.unit
            ):
                draft.drop(number)
                draft.tokens.append(number.to("limit", int(number.value.value)))
    elif (
        which
        and not any(len(t.value.condition.values) > 1 for t in draft.all("filter"))
        and len(draft.all("period")) < 2
    ):
        # "Which one is highest?" follows a question that has a split.
        if not (ranked and (draft.earlier or draft.all("split", "periodic"))):
            raise UnreadError("no_subject", *which)
        draft.several = False
    elif which:
        draft.several = False
        draft.tokens.append(which[0].to("separately", ""))
    if (
        which
        and draft.subject
        and not (
            ranked
            or draft.all("threshold", "bounds", "change", "filter", "period", "breakdown")
            or draft.filters
        )
    ) and draft.all("measure", "verb"):
        raise UnreadError("no_ranking", *which)


def _has_plurals(draft: Draft, token: Token) -> bool:
    return draft.setting.say.language == "en" and token.end > token.start


def is_unit(draft: Draft, token: Token) -> bool:
    elapsed = any("elapsed" in t.value.term.concepts for t in draft.all("measure"))
    return token.kind == "grain" and elapsed and token.value in ("day", "week")


def _only_names_rows(draft: Draft, token: Token) -> bool:
    others = [t for t in draft.all(*_SUBJECTS) if t is not token]
    return bool(is_event(token.value) and (others or draft.all("single")))


def is_counted_rank(draft: Draft, token: Token, grouping: Grouping) -> bool:
    """ "Top agents by tickets" ranks by their count, where "top agents by team" splits."""
    term = grouping.term
    ranked = draft.all("most", "sort") and grouping.via == "by" and not draft.all("measure")
    if not (ranked and term and is_thing(term) and (is_event(term) or token.plural)):
        return False
    counted = token.to("measure", _figure_of(draft, term))
    draft.change(token, counted)
    draft.tokens.append(counted)
    return True


def is_doer(draft: Draft, token: Token, grouping: Grouping) -> bool:
    """ "Orders placed by customers in York" says who placed them, and asks for no split."""
    if not (grouping.via == "by" and grouping.term and token.plural and is_thing(grouping.term)):
        return False
    before, after = draft.next_to(token, -1), draft.beside(token, 1)
    passive = bool(before and before.kind in ("is", "verb", "event"))
    if after and after.kind in ("filter", "threshold", "bounds"):
        return passive or draft.choose(False, True)
    return False


def collect_figures(draft: Draft) -> None:
    """The measures in the order given, with the nouns that stand among them as counts."""
    for token in draft.all("noun"):
        if is_thing(token.value) and _is_listed_with_figure(draft, token):
            draft.change(token, token.to("measure", _figure_of(draft, token.value)))
    figures = draft.take("measure")
    for first, second in list(pairwise(figures)):
        between = [t for t in draft.words if first.end <= t.start and t.end <= second.start]
        parted = any(
            t.kind in ("and", "comma", "vs", "stop", "by", "but", "sort", "most", "howmuch")
            for t in between
        )
        parted = parted or bool(draft.said("compare") and "budget" in second.value.term.concepts)
        term, has = second.value.term, any(t.kind in ("is", "link") for t in between)
        counted, plain = first.value.aggregate == "count", not second.value.aggregate
        article = any(t.value == "holding" for t in between) or first.value.term == term
        extra = term.concepts & traits("extras") and (counted or article) and plain
        if not parted and has and counted and plain and term.missing and not term.additive:
            # "How many orders have a rating"
            figures.remove(second)
            draft.change(second, test := second.to("filter", filled(term)))
            draft.filters.append(replace(test.value, place=second.start))
        elif not parted and extra and has:
            # "How many orders had a discount"
            figures.remove(second)
            draft.change(
                second,
                test := second.to("threshold", Test(second.value, ((">", Number(Decimal(0))),))),
            )
            draft.tokens.append(test)
        elif not parted and first.value.term != second.value.term:
            raise UnreadError("two_figures", first, second)
    for token in figures:
        before = draft.next_to(token, -1)
        if (
            before
            and before.kind == "not"
            and len(figures) + bool(draft.setting.job or draft.earlier) > 1
        ):
            draft.drop(before)  # "Profit, not revenue"
        elif not any(token.value in (each, replace(each, aggregate="")) for each in draft.measures):
            draft.measures.append(token.value)
    draft.named_metrics = bool(draft.measures)


def _is_listed_with_figure(draft: Draft, token: Token) -> bool:
    for step in 1, -1:
        word = draft.next_to(token, step)
        if word and word.kind in ("and", "comma", "vs"):
            other = draft.beside(word, step, "and", "comma")
            if other and (
                other.kind == "measure"
                or (other.kind == "noun" and is_event(other.value) and token.plural)
            ):
                return word.kind != "comma" or token.plural
    return False


def _figure_of(draft: Draft, term: Term) -> Measure:
    """ "Orders by month" counts them, but "expenses by month" adds up their amounts."""
    main = draft.glossary.main
    if (
        draft.glossary.schema.hops(main.table, term.table) is None
        or not main.additive
        or main == term
    ):
        return Measure(term, "count")
    rows = term.is_row and main.table == term.table
    if rows and (term.concepts & traits("sums") or main.level):
        return Measure(main)
    summed = any(token.value == "sum" for token in draft.all("aggregate"))
    if (
        rows
        and summed
        and not term.concepts & (traits("things") | traits("events"))
        and not draft.said("count", "howmuch")
    ):
        return draft.choose(Measure(term, "count"), Measure(main))
    return Measure(term, "count")


def place_nouns(draft: Draft) -> None:
    """Gives the question a figure if it names none, and a part to each remaining noun."""
    verb = draft.verb = _verb_figure(draft)
    if not draft.measures:
        _imply_figure(draft, verb)
    for token in draft.take("noun"):
        term: Term = token.value
        if any(each.term == term for each in [*draft.groupings, *filter(None, [draft.subject])]):
            continue
        if any(each.term == term for each in draft.measures):
            continue
        if _is_figure(term):
            raise UnreadError("unplaced", token)
        if (
            draft.all("breakdown", "compare", "sort", "separately")
            and not is_event(term)
            and not _names_rows(draft, token)
        ):
            draft.groupings.insert(0, Grouping(term))
        elif any(each.term == term for each in draft.filters) and not is_thing(term):
            # "For all regions but the West"
            draft.groupings += [Grouping(term)] * (
                not draft.groupings and (bool(draft.all("rest")) or draft.choose(True, False))
            )
        elif _names_rows(draft, token):
            _keep_thing(draft, term)
        elif not is_event(term) and not draft.subject and _stands_before_figure(draft, token):
            draft.groupings.insert(0, Grouping(term))
        elif draft.setting.job or draft.earlier:
            if not is_event(term):
                draft.groupings.append(Grouping(term, via="noun"))
        else:
            raise UnreadError("unplaced", token)


def _keep_thing(draft: Draft, term: Term) -> None:
    """In "the average amount of an order" the noun says of what the average is."""
    if is_event(term):
        draft.measures = [
            replace(m, each=m.each or term) if m.aggregate != "count" else m for m in draft.measures
        ]


def _names_rows(draft: Draft, token: Token) -> bool:
    term: Term = token.value
    if not is_thing(term) or draft.glossary.schema.hops(draft.table, term.table) is None:
        return False
    if is_event(term) or (term.is_row and term.table == draft.table):
        return True
    near = [draft.beside(token, step, "period") for step in (1, -1)]
    known = term.is_row or term.concepts & traits("things")
    return term.missing < 0.5 and any(
        t.kind in ("filter", "threshold", "verb")
        and (
            known
            or (
                t.kind == "filter"
                and t.value.term
                and draft.glossary.determines(term, t.value.term)
            )
        )
        for t in filter(None, near)
    )


def _stands_before_figure(draft: Draft, token: Token) -> bool:
    after = draft.next_to(token, 1)
    plain = not any(each.term for each in draft.groupings) and not draft.said("aggregate")
    return bool(after and after.kind in ("measure", "share") and plain)


def _verb_figure(draft: Draft) -> Term | None:
    verbs, found = draft.take("verb"), None
    for token in verbs:
        concepts = texts(__file__, "rules.toml")["verbs"][token.value]
        main = draft.glossary.main
        term = draft.glossary.with_concept("measure", *concepts)
        found = found or term or (main if main.additive and token.value != "earn" else None)
        found = None if found and found.level else found  # What is in stock was not sold.
        named = any(measure.aggregate != "count" for measure in draft.measures)
        if not (found or named or draft.setting.job):
            raise UnreadError("unknown", token)
    units = draft.glossary.with_concept("measure", "units")
    if units and not units.level and any(token.value in ("sell", "buy") for token in verbs):
        if draft.all("count"):
            return units
        for index, measure in enumerate(draft.measures):
            term = measure.term
            goods = is_thing(term) and not term.concepts & (traits("things") - {"product"})
            if (
                measure.aggregate != "count"
                or measure.distinct
                or not goods
                or "orders" in term.concepts
            ):
                continue
            # "How many books did we sell" asks for copies, but "products" may be the kinds.
            sure = not (is_event(term) or "product" in term.concepts) and verbs[0].value == "sell"
            draft.measures[index] = (
                Measure(units) if sure else draft.choose(Measure(units), measure)
            )
    return found


def _changes_figure(draft: Draft, earlier: Query) -> bool:
    """ "How many of them" counts what was counted or listed before, and else the rows."""
    described = draft.glossary.dataset.description.metrics.get(name := earlier.metrics[0])
    sql = earlier.define_metrics.get(name) or (described.sql if described else "")
    listed = (earlier.limit or earlier.having) and not earlier.across
    asked = draft.all("count") or any(each.is_rate for each in draft.filters)
    return bool(asked) and not (sql.lower().startswith("count(") or (listed and pronouns(draft)))


def _imply_figure(draft: Draft, verb: Term | None) -> None:
    glossary, nouns = draft.glossary, [t for t in draft.all("noun") if is_thing(t.value)]
    events = glossary.with_concept("noun", "orders") or glossary.rows
    counted = next((t for t in nouns if is_event(t.value)), nouns[0] if nouns else None)
    tests = [t.value.measure for t in draft.all("threshold") if t.value.measure]
    pairs = [t for t in draft.all("threshold") if t.value.measure and t.value.other]
    if pairs and not (nouns or draft.subject or draft.earlier or draft.all("count")):
        raise UnreadError("unplaced", *pairs)  # "Profit over sales" may be their ratio.
    ranks = {token.value for token in draft.all("most") if not draft.all("change")}
    # 客户有多少 counts them, whatever they did.
    tallied = counted and (word := draft.beside(counted, 1)) and word.kind == "howmuch"
    asks_number = draft.all("count", "howmuch", "aggregate", "share", "percent")
    if (
        verb
        and not (counted and (tallied or draft.all("count", "share", "percent")))
        and not (draft.subject and not draft.all("most", "bounds"))
    ):
        draft.measures.append(Measure(verb))
        draft.named_metrics = True
    elif counted and not (draft.setting.job and not is_event(counted.value)):
        others = draft.groupings or draft.all("baseline") or draft.subject
        if draft.all("threshold", "bounds") and not (asks_number or others):
            # "Customers with more than 20 orders" lists them.
            draft.subject = Grouping(counted.value, via="subject")
            draft.measures += tests or [Measure(glossary.main)]
        elif (
            is_event(counted.value)
            and glossary.main.concepts & traits("money")
            and not draft.said("count", "howmuch", "per", "periodic")
            and (
                words := draft.take(
                    "aggregate",
                    where=lambda t: (
                        t.value == "avg"
                        and draft.next_to(t, 1) is counted
                        and not counted.plural
                        and draft.say.language == "en"
                    ),
                )
            )
        ):
            # "The average receipt" is its amount.
            usual = glossary.with_concept("measure", "average_order_value")
            draft.measures.append(
                Measure(usual)
                if usual and "orders" in counted.value.concepts
                else Measure(glossary.main, words[0].value, each=counted.value)
            )
        else:
            draft.measures.append(
                Measure(counted.value, "count")
                if draft.all("count")
                else _figure_of(draft, counted.value)
            )
            draft.named_metrics = True
        draft.drop(counted)
    elif (
        tests
        and not draft.earlier
        and (draft.subject or not asks_number)
        and not any(f.is_rate for f in draft.filters)
    ):
        draft.measures += tests
    elif draft.earlier and not _changes_figure(draft, draft.earlier):
        return
    elif draft.setting.job:
        draft.measures.append(Measure(glossary.main))
    elif any(each.is_rate for each in draft.filters) or draft.all("count"):
        draft.measures.append(Measure(events, "count"))
    elif ranks & {"many", "few"}:
        # Who "claimed the most" may have the most claims, or the largest sum.
        number, main = Measure(events, "count"), glossary.main
        summed = main.additive and main.concepts & traits("money") and draft.said("is")
        draft.measures.append(draft.choose(Measure(main), number) if summed else number)
    elif draft.all("share", "percent", "breakdown"):
        options = [Measure(events, "count"), Measure(glossary.main)]
        draft.measures.append(
            draft.choose(*options) if glossary.main.additive and draft.groupings else options[0]
        )
    elif (
        draft.all("most", "howmuch", "bounds", "change", "sort")
        or any(t.value == "sum" for t in draft.all("aggregate"))
    ) and glossary.main.concepts & {"revenue", "amount"}:
        draft.measures.append(Measure(glossary.main))
        draft.notes.append(draft.say("note.main_metric"))
    elif draft.subject and draft.subject.term and not draft.all("most", "change", "bounds"):
        thing = draft.subject.term
        draft.measures.append(
            Measure(
                thing if thing.is_row and not draft.all("period") and not verb else events, "count"
            )
        )
    elif (draft.all("howmuch") and draft.filters) or (
        ranks & {"high", "low"}
        and glossary.main == glossary.rows
        and draft.subject
        and not (draft.subject.term and draft.subject.term.is_row)
    ):
        draft.measures.append(Measure(events, "count"))
    else:
        raise UnreadError("no_figure")
