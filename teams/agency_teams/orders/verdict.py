"""The verdict and what was counted, in words. The command, the notice and the report share them."""

from agency_kit.phrases import part
from agency_kit.spans import Span
from agency_teams.orders.figures import Figures, hours


def verdict(figures: Figures) -> str:
    say, reason, facts = figures.say, figures.assessment.reason, {}
    if figures.peers:
        facts = {"usual": (move := figures.move()).base, "change": move.change}
    if reason == "stale":
        last = figures.total(figures.history.last)
        return say.sentences(say(reason, last=last), say("also_few") * figures.history.sparse)
    if reason == "cut_short":
        day = figures.day
        facts["hour"] = figures.orders.value(Span(day, day), hours(max(figures.history.hours[day])))
    return say(reason, **facts)


def normal_range(figures: Figures, phrase: str = "range") -> str:
    low, high = figures.assessment.low, figures.assessment.high
    if low is None or high is None:
        return ""
    days = figures.say.listed(part(figures.total(peer), "day") for peer in figures.peers)
    return figures.say(phrase, low=figures.usual(low), high=figures.usual(high), days=days)


def counted(figures: Figures) -> str:
    told, name, say = figures.counts.definition, figures.sheet.name, figures.say
    source = {"table": name(told.table), "database": name(told.database), "date": name(told.date)}
    notes = (n for n in figures.counts.dataset.notes if n.kind in ("left_out", "status_codes"))
    return say.sentences(
        say("counts_keys" if told.order_id else "counts_rows", key=name(told.order_id), **source),
        say("in_zone", zone=name(told.timezone)) if told.timezone else say("as_written"),
        told.measure and say("summed", name=name(told.measure)),
        say("only") * bool(figures.measured.scope),
        *(part(name(note.text[say.language])) for note in notes),
    )
