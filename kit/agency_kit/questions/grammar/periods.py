"""The period of a question, and what it is compared with."""

import re
from itertools import pairwise

from agency import InputError
from agency.periods import Period, resolve_period
from agency_kit.metrics.query import Comparison
from agency_kit.questions.grammar.draft import Draft
from agency_kit.questions.tokens import Grouping, Time, Token, UnreadError
from agency_kit.spans import DAY, Span

_YEAR = re.compile(r"\d{4}")
_NO_YEAR = re.compile(r"[QHW]\d\d?|[A-Z][a-z]+(?: \d\d?)?")
_LENGTH = {"day": 1, "week": 7, "month": 28, "quarter": 89, "year": 365}


def settle_periods(draft: Draft, metric: str) -> None:
    tokens = draft.take("period")
    times = _with_years(draft, [token.value for token in tokens])
    job = draft.setting.job
    draft.period_words = (" vs " if draft.said("vs", "compare") else ", ").join(map(_words, times))
    if job and job.own_periods:
        if any(time.use in ("before", "after") for time in times):
            raise UnreadError("unplaced", *tokens)
        draft.take("vs", "compare", "baseline", "change")
        return
    timed = (
        times or draft.grain or draft.all("baseline") or any(each.part for each in draft.groupings)
    )
    extent = (
        draft.glossary.extent(metric, draft.time.column if draft.time else "")
        if timed or draft.fields.get("period")
        else None
    )
    if not extent:
        if timed:
            raise UnreadError("no_dates", *tokens)
        return
    changes = draft.all("change")
    if (
        len(times) == 1
        and times[0].use == "range"
        and changes
        and not draft.grain
        and not draft.all("baseline")
    ):
        # "Growth from 2016 to 2017" compares the two ends.
        times = [Time(times[0].first), Time(times[0].last)]
    spans = [_span(draft, time, extent) for time in times]
    if (
        len(spans) == 1
        and draft.earlier
        and draft.earlier.period
        and (word := draft.beside(tokens[0], -1))
        and word.kind in ("vs", "compare")
    ):
        spans.append(draft.earlier.period)
    spans = sorted(set(spans))
    if len(spans) > 1:
        _several(draft, spans, tokens)
    elif spans:
        draft.fields["period"] = spans[0]
        if draft.fields.get("compare") and draft.fields["compare"].period:
            raise UnreadError("unplaced", *tokens)
    _compare(draft, extent)


def _words(time: Time) -> str:
    forms = {"range": "{0}..{1}", "since": "{0}..", "to": "..{0}", "asof": "..{0}"}
    return forms.get(time.use, "{0}").format(time.first, time.last)


def _with_years(draft: Draft, times: list[Time]) -> list[Time]:
    """In "Q1 and Q2 of 2024", and in "2024: March against May", one year serves all."""

    def is_bare(time: Time) -> bool:
        return all(_NO_YEAR.fullmatch(words) for words in (time.first, time.last or time.first))

    years = {year for time in times for year in _YEAR.findall(time.first + " " + time.last)}
    earlier = draft.earlier.period if draft.earlier else None
    if not years and earlier and earlier.start.year == earlier.end.year:
        years = {str(earlier.start.year)}
    if not any(map(is_bare, times)):
        return times
    whole = [time for time in times if _YEAR.fullmatch(time.first) and not time.use]
    if len(years) > 1 and len(whole) == len(years):
        # "Q4: 2016 against 2017"
        parts = [time for time in times if time not in whole]
        return [
            t._replace(first=f"{t.first} {y.first}", last=t.last and f"{t.last} {y.first}")
            for t in parts
            for y in whole
        ]
    if len(years) != 1:
        return times
    year = years.pop()
    return [
        t._replace(first=f"{t.first} {year}", last=t.last and f"{t.last} {year}")
        if is_bare(t)
        else t
        for t in times
        if t not in whole
    ]


def _span(draft: Draft, time: Time, extent: Span) -> Span:
    level = any(measure.term.level for measure in draft.measures)
    words = time.first if time.use == "asof" and level else _words(time)
    try:
        found: Period = resolve_period(
            words, as_of=draft.setting.as_of, first=extent.start, last=extent.end
        )
    except InputError as error:
        if "has nothing for" not in str(error) or draft.setting.job:
            raise UnreadError("said", final=True, text=str(error)) from None
        raise UnreadError(
            "outside", final=True, period=words, first=str(extent.start), last=str(extent.end)
        ) from None
    if found.other_years and not draft.setting.job:
        year = draft.choose(found.end.year, *sorted(found.other_years, reverse=True)[:3])
        return _span(
            draft,
            time._replace(
                first=time.first if time.last else f"{time.first} {year}",
                last=time.last and f"{time.last} {year}",
            ),
            extent,
        )
    # What was open or active on a day is not what had happened by then.
    if time.use == "asof" and not level and (draft.filters or not draft.measures[0].term.additive):
        raise UnreadError("as_of", final=True)
    fiscal = draft.glossary.dataset.description.calendar.year_starts != 1
    if fiscal and found.grain in ("quarter", "half", "year"):
        draft.notes.append(draft.say("note.calendar_year"))
    span = Span(found.start, found.end)
    if time.use in ("before", "after"):
        span = (
            Span(extent.start, span.start - DAY)
            if time.use == "before"
            else Span(span.end + DAY, extent.end)
        )
        if span.start > span.end:
            raise UnreadError(
                "outside", final=True, period=words, first=str(extent.start), last=str(extent.end)
            )
    return span


def _several(draft: Draft, spans: list[Span], tokens: list[Token]) -> None:
    kinds = {span.grain or (span.months or span.days) for span in spans}
    adjacent = all(second.start == first.end + DAY for first, second in pairwise(spans))
    whole = Span(spans[0].start, spans[-1].end)
    compared = draft.take("vs", "compare") or draft.all("change", "baseline")
    together = draft.take("together") or (draft.said("or") and not draft.all("most"))
    grain = "day" if kinds == {1} else spans[0].grain
    if (
        adjacent
        and not compared
        and (together or draft.grain or (draft.subject and not draft.all("separately")))
    ):
        draft.fields["period"] = whole
    elif len(kinds) > 1 and not all(abs(s.days - spans[0].days) <= 3 for s in spans):
        raise UnreadError("unlike_periods", *tokens, final=True)
    elif (
        len(spans) == 2
        and (compared or not adjacent)
        and not together
        and not draft.all("most")[: not draft.subject]
    ):
        draft.take("baseline", "separately")
        draft.fields["period"] = spans[1]
        if not draft.grain:
            draft.fields["compare"] = Comparison(period=spans[0])
        elif spans[1].year_before() == spans[0]:
            draft.fields["compare"] = Comparison(to="year_before")
        else:
            raise UnreadError("unlike_periods", *tokens, final=True)
    elif adjacent and grain and not draft.grain:
        draft.fields["period"] = whole
        draft.groupings.append(Grouping(grain=grain))
        if not draft.subject and draft.all("most"):
            draft.subject = draft.groupings.pop()
            draft.groupings.append(draft.subject)
        draft.take("separately")
    else:
        raise UnreadError("unlike_periods", *tokens, final=True)


def _compare(draft: Draft, extent: Span) -> None:
    baselines, period = draft.take("baseline"), draft.fields.get("period")
    changes = draft.all("change")
    if len({token.value for token in baselines}) > 1:
        if not draft.setting.job:
            raise UnreadError("two_comparisons", *baselines, final=True)
        baselines = []
    if baselines:
        step = baselines[0].value
        if not draft.grain and step and (not period or period.days > _LENGTH[step] * 1.5):
            if draft.all("most") and draft.subject and not draft.subject.grain:
                raise UnreadError("no_period", *baselines, final=True)
            draft.groupings.append(Grouping(grain=step))
        elif not (draft.grain or period):
            draft.groupings.append(Grouping(grain="month"))
        own = (
            draft.grain.grain
            if draft.grain
            else period and (period.grain or (period.days == 1 and "day"))
        )
        if step not in ("", "year", own):
            raise UnreadError("unlike_periods", *baselines, final=True)
        draft.fields["compare"] = Comparison(to="year_before" if step == "year" else "previous")
        draft.take("vs", "compare")
    elif changes and not draft.fields.get("compare"):
        if (
            draft.grain
            and not any(token.value for token in changes)
            and not draft.all("percent", "most")
        ):
            draft.take("change")  # "How did sales change by month?" asks for the series.
            return
        if not (draft.grain or period):
            if draft.setting.job:
                draft.take("change")
                return
            raise UnreadError("no_period", *changes, final=True)
        draft.fields["compare"] = Comparison(to="previous")
        if period and not draft.grain and not period.grain:
            raise UnreadError("no_period", *changes, final=True)
        draft.notes.append(draft.say("note.previous"))
    compare = draft.fields.get("compare")
    if compare and compare.to and period and not draft.grain:
        base = period.previous() if compare.to == "previous" else period.year_before()
        if not base or not base.overlap(extent):
            words = f"{base.start}..{base.end}" if base else ""
            raise UnreadError(
                "outside", final=True, period=words, first=str(extent.start), last=str(extent.end)
            )
