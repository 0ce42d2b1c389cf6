"""The report's note on its data: what was measured, and which periods are in doubt."""

from collections.abc import Iterator

from agency_kit.facts import Question
from agency_kit.phrases import part
from agency_teams.sales.findings import Findings
from agency_teams.sales.report.wording import Wording

_MOST_PARTIALS = 6


def data_notes(found: Findings, say: Wording) -> Iterator[str]:
    sheet, stock, total = say.sheet, found.inventory, found.headline.total
    assert sheet.described
    metric = sheet.described.description.metrics[say.fact(total).measure]

    def names(texts: list[str]) -> str:
        return say.listed(say("quoted", sheet.name(text)) for text in texts)

    yield say.sentences(
        say("source", text=names(found.sources)),
        say("method", total, text=names(found.columns)) if found.columns else "",
        say("dated_by", text=names(found.dates)) if found.dates else "",
        say("no_unit") * (metric.role == "revenue" and not metric.unit),
        say("weekly_rows") * (found.cadence == "week"),
    )
    question = sheet.question or Question(text="")
    yield from (part(sheet.name(note)) for note in question.reading)
    if unused := [word.text for word in question.words if word.bound_to == "unused"]:
        yield say("unused", text=names(unused))
    if say.knows(basis := f"basis_{found.period_basis}"):
        yield say(basis, found.asked)
    for key in stock.keys() & {"repeats_kept", "repeats_dropped"}:
        yield say(key, stock[key], stock["repeats_worth"])
    if "negative" in stock:
        yield say("negative", stock["negative_rows"], stock["negative"])
    yield from (say("stray", total) for total in found.strays)
    if "undated" in stock:
        yield say("undated", stock["undated_rows"], stock["undated"])
    if "unmeasured_rows" in stock:
        yield say("unmeasured", stock["unmeasured_rows"])
    if found.gaps:
        yield say("gaps", text=say.join("semicolon", (part(gap, "period") for gap in found.gaps)))
    entries = found.series.get(found.grain, [])
    if partial := [part(entry.total, "period") for entry in entries if entry.partial]:
        listed = say.join("list", partial[-_MOST_PARTIALS:])
        more = len(partial) > _MOST_PARTIALS
        yield say("partials", text=say("partials_more", text=listed) if more else listed)
