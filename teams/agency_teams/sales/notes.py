"""The report's note on its data: what was chosen, what was left out, and what is in doubt."""

from collections.abc import Iterable, Iterator

from agency_kit.facts import MAIN
from agency_teams.sales import vocabulary as words
from agency_teams.sales.findings import Findings
from agency_teams.sales.phrases import Phrases, part

_MOST_PARTIALS = 6


def data_notes(found: Findings, say: Phrases) -> Iterator[str]:
    sheet, stock, total = say.sheet, found.inventory, found.headline.total
    sources, measure = sheet.collected.sources, sheet.dataset.measures[MAIN]

    def names(texts: Iterable[str]) -> str:
        return say.join("list", (part(sheet.name(text)) for text in texts))

    yield say("source", stock["first"], stock["last"], text=names(s.name for s in sources))
    counted = len(measure.columns) == 1 and measure.columns[0] in words.QUANTITY
    unitless = measure.columns and not (measure.currency or measure.unit or counted)
    yield say.sentences(
        say("method" if measure.columns else "method_rows", total),
        say("model_chose", text=names(found.chosen_by_model)) if found.chosen_by_model else "",
        *(say("passed_over", sheet.name(column)) for column in found.passed_over),
        say("no_unit") if unitless else "",
        say("weekly_rows") if sheet.dataset.cadence == "week" else "",
    )
    if say.knows(basis := f"basis_{found.period_basis}"):
        yield say(basis, found.asked)
    yield say.sentences(_accounting(found, say), *_duplicates(found, say))
    if left_out := [name for source in sources for name in source.sheets_left_out]:
        yield say("sheets_left_out", text=names(left_out))
    if found.deducted:
        yield say("deducted", *found.deducted)
    if "negative" in stock:
        largest, smallest = (say.number(stock[end]) for end in ("largest", "smallest"))
        notable = largest == -smallest and largest * 20 > abs(say.number(total))
        yield say.sentences(
            say("negative", stock["negative"], stock["negative_sum"]),
            say("cancelled", stock["largest"], stock["smallest"]) if notable else "",
        )
    yield from (say("voided", *voided) for voided in found.voided)
    yield from (say("stray", total) for total in found.strays)
    if "undated" in stock:
        yield say("undated", stock["undated"], stock["undated_sum"])
    if "unmeasured" in stock:
        yield say("unmeasured", stock["unmeasured"])
    yield from (say("unlabelled", count) for count in found.unlabelled)
    if found.gaps:
        yield say("gaps", text=say.join("semicolon", (part(gap, "period") for gap in found.gaps)))
    if partial := [part(e.total, "period") for e in found.series[found.grain] if e.partial]:
        listed = say.join("list", partial[-_MOST_PARTIALS:])
        more = len(partial) > _MOST_PARTIALS
        yield say("partials", text=say("partials_more", text=listed) if more else listed)
    for doubt in found.doubts:
        if say.knows(key := f"doubt_{doubt.kind}"):
            yield say(key, sheet.name(doubt.column))


def _accounting(found: Findings, say: Phrases) -> str:
    counts = dict(found.accounting)
    read, used = counts.pop("read"), counts.pop("used")
    aside = [
        say(key if say.knows(key := f"aside_{reason}") else "aside_other", count)
        for reason, count in counts.items()
    ]
    return say.sentences(
        say("rows_some" if aside else "rows_all", read, used, text=say.join("list", aside)),
        say("rows_scope", found.inventory["count"]) if say.sheet.dataset.where else "",
    )


def _duplicates(found: Findings, say: Phrases) -> Iterator[str]:
    count, repeats = found.inventory["duplicate"], found.duplicates
    if not repeats or "duplicate_sum" not in found.inventory:
        yield say("no_duplicates", count)
        return
    key = f"duplicates_{'dropped' if repeats.dropped else 'kept'}{'_chosen' * repeats.chosen}"
    column = say.sheet.name(repeats.identifier) if repeats.identifier else ""
    yield say(key, count, found.inventory["duplicate_sum"], column)
