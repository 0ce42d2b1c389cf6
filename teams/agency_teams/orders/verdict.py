"""The verdict and what was counted, in words. The command, the notice and the report share them."""

from agency_teams.orders.counts import HOUR
from agency_teams.orders.figures import Figures
from agency_teams.orders.phrases import Phrases


def verdict(figures: Figures, say: Phrases) -> str:
    reason, facts = figures.assessment.reason, {}
    if figures.peers:
        facts = {"usual": figures.usual(), "change": figures.change()}
    if reason == "stale":
        return say.join(say(reason, last=figures.last()), say("also_few") * figures.history.sparse)
    if reason == "cut_short":
        facts["hour"] = figures.quote(HOUR, max(filter(None, figures.totals[HOUR][figures.day])))
    return say(reason, **facts)


def normal_range(figures: Figures, say: Phrases, phrase: str = "range") -> str:
    low, high = figures.assessment.low, figures.assessment.high
    if low is None:
        return ""
    ends = {"low": figures.usual(level=low), "high": figures.usual(level=high)}
    return say(phrase, usual=figures.usual(), **ends)


def counted(figures: Figures, say: Phrases) -> str:
    told, name = figures.counts.definition, figures.sheet.name
    source = {"table": name(told.table), "database": name(told.database), "date": name(told.date)}
    return say.join(
        say("counts_keys" if told.order_id else "counts_rows", key=name(told.order_id), **source),
        say("in_zone", zone=name(told.timezone)) if told.timezone else say("as_written"),
        told.measure and say("summed", name=name(told.measure)),
        told.where and say("only", name=name(told.where)),
        *(say("left_out", name=name(test)) for test in told.left_out),
        *(say("marked", name=name(column)) for column in told.marked),
        *(say("coded", name=name(column)) for column in told.coded),
    )
