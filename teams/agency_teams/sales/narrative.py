"""The report's outline, its summary and its actions: the answer first, then the evidence."""

from collections.abc import Iterator

from agency_kit.facts import Fact, FactSheet
from agency_kit.reports import Block, Document, Section, Tile
from agency_teams.sales import exhibits
from agency_teams.sales.brief import Brief
from agency_teams.sales.commentary import commentary
from agency_teams.sales.consultant import Consultant
from agency_teams.sales.findings import Breakdown, Comparison, Findings, Standing
from agency_teams.sales.notes import data_notes
from agency_teams.sales.phrases import Phrases, part

_MOST_NAMED = 6


def compose(found: Findings, sheet: FactSheet, brief: Brief, consultant: Consultant) -> Document:
    say = Phrases(sheet, brief.language, found.grain)
    closer = [] if found.model_failed else commentary(found, say, brief.language, consultant)
    notes = [
        *data_notes(found, say),
        *[say("no_model")] * (found.model_failed or consultant.failed),
    ]
    detailed, total = brief.audience == "operations", found.headline.total
    sections = {
        "summary": list(_summary(found, say, brief)),
        "closer": closer,
        "trend": list(exhibits.trend(found, say, detailed)),
        "where": list(exhibits.contributions(found, say, detailed)),
        "mix": list(exhibits.mix(found, say)),
        "swings": list(exhibits.swings(found, say)),
        "actions": [Block(steps=steps)] if (steps := list(_actions(found, say))) else [],
        "data": [Block(bullets=notes)],
        "audit": [Block(text=say("audited", sheet.add(Fact(kind="figures"))))],
    }
    return Document(
        language=brief.language,
        title=say("title_latest" if found.period_basis == "none" else "title", total),
        subtitle=say("subtitle", found.inventory["first"], found.inventory["last"])
        + (say("scope", total) if sheet.dataset.where else ""),
        sections=[Section(heading=say(key), blocks=b) for key, b in sections.items() if b],
        exports=exhibits.exports(found),
    )


def _compared(comparison: Comparison, say: Phrases) -> str:
    text = say("compared", comparison.total, comparison.base, say.change(comparison))
    return text + (say("volume_too", comparison.volume) if comparison.volume else "")


def _in_brief(standing: Standing, say: Phrases) -> str:
    if standing.comparisons:
        return _compared(standing.comparisons[-1], say)
    return say("total_only", standing.total)


def _summary(found: Findings, say: Phrases, brief: Brief) -> Iterator[Block]:
    headline = found.headline
    span = say.fact(headline.total).span
    whole = [c for c in headline.comparisons if say.fact(c.total).span == span]
    changes = say.join("and", (part(say.change(c), "versus") for c in whole))
    lead = say("sentence", text=say.join("comma", [say("lead", headline.total), changes]))
    compared = [*headline.comparisons, *found.explained]
    if brief.direction and compared:
        signs = {say.fact(comparison.difference).sign for comparison in compared}
        if brief.direction not in signs:
            lead = say.sentences(lead, say("no_fall" if brief.direction < 0 else "no_rise"))
    yield Block(text=lead)
    if len(tiles := list(_tiles(found, say))) > 1:
        yield Block(tiles=tiles)
    points = [say(f"absent_{kind}") for kind in brief.absent]
    points += [say("leader", shares[0].total) for shares in found.mix[: brief.ranking]]
    points += [say("incomplete", found.asked)] * headline.partial
    missing = [g for g in found.gaps if span and (gap := say.fact(g).span) and gap.overlap(span)]
    points += [say("gaps", text=part(gap, "period")) for gap in missing if headline.partial]
    if found.much_undated:
        points.append(say("undated", found.inventory["undated"], found.inventory["undated_sum"]))
    if found.without_voided:
        points.append(say("without_voided", found.without_voided, found.voided[0][0]))
    for comparison in headline.comparisons:
        if comparison not in whole:
            points.append(say("like_for_like", text=_compared(comparison, say)))
        if comparison.base_outlier:
            points.append(say("odd_base", comparison.base_outlier))
        if comparison.uneven:
            points.append(say("uneven", comparison.difference))
    if found.period_basis != "none" and (volumes := [c.volume for c in whole if c.volume]):
        moves = [say("volume", volumes[0]), *(part(volume, "versus") for volume in volumes[1:])]
        points.append(say("sentence", text=say.join("and", moves)))
    if found.unfinished:
        points.append(say("unfinished", text=_in_brief(found.unfinished, say)))
    if found.to_date:
        year = say.fact(found.to_date.total).span
        key = "whole_year" if year and year.grain == "year" else "to_date"
        points.append(say("sentence", text=say(key, text=_in_brief(found.to_date, say))))
        uneven = [c for c in found.to_date.comparisons if c.uneven]
        points += [say("uneven", comparison.difference) for comparison in uneven]
    points += filter(None, (_where_it_sits(comparison, say) for comparison in found.explained))
    if found.swings and _has_inner_periods(found, say):
        items = (
            say("swing_item", top.move.change) + (top.base_swing and say("on_base", top.base_swing))
            for top, *_ in found.swings.values()
        )
        points.append(say("largest", text=say.join("semicolon", items)))
        if say.sheet.dataset.cadence == "week" and found.grain == "month":
            points.append(say("uneven_months"))
    points += _judgement(found, say)
    if not headline.comparisons:
        points.append(say("no_comparison"))
    elif {comparison.against for comparison in headline.comparisons} == {"previous"}:
        points += [say("no_year")] * (span is not None and span.days <= 366)
    yield Block(bullets=points)


def _tiles(found: Findings, say: Phrases) -> Iterator[Tile]:
    total = found.headline.total
    yield Tile(
        label=part(total, "heading"), value=part(total, "value"), note=part(total, "measure")
    )
    for comparison in [
        *found.headline.comparisons,
        *(found.to_date or Standing(total="")).comparisons,
    ]:
        change = say.change(comparison)
        same = say.fact(change).span == say.fact(total).span
        yield Tile(
            label=say("tile_against", change) if same else part(change, "period"),
            value=part(change, "value"),
            note=part(comparison.difference, "value") if same else say("tile_against", change),
        )


def _top(breakdown: Breakdown, sign: int, say: Phrases) -> tuple[str, str] | None:
    """The rank and the difference of the member that moved most in one direction."""
    rank = breakdown.top_fall if sign < 0 else breakdown.top_rise
    moves = (m.difference for m in breakdown.movers if say.fact(m.difference).sign == sign)
    return (rank, next(moves)) if rank and sign else None


def _where_it_sits(comparison: Comparison, say: Phrases) -> str:
    sign = say.fact(comparison.difference).sign
    tops = filter(None, (_top(breakdown, sign, say) for breakdown in comparison.breakdowns[:2]))
    text = say.join("semicolon", (say("sits_in", *top) for top in tops))
    return text and say("sits", comparison.difference, text=text)


def _has_inner_periods(found: Findings, say: Phrases) -> bool:
    return found.period_basis == "none" or len(exhibits.entries_in_focus(found, say)) > 1


def _judgement(found: Findings, say: Phrases) -> Iterator[str]:
    headline = found.headline
    if not found.judged:
        yield say("too_short")
        return
    span, focused = say.fact(headline.total).span, found.period_basis != "none"
    single = span is not None and span.grain == found.grain
    if headline.outlier and single:
        season = exhibits.and_season(found, say)
        typical = found.typical_move and say("typical", found.typical_move)
        yield say.sentences(say("verdict", headline.outlier, season=season), typical)
    if not _has_inner_periods(found, say):
        return
    within = say("within", headline.total) if focused else ""
    items = []
    for entry in found.unusual[-_MOST_NAMED:]:
        # A second low month may be up on the first, which would read as a contradiction.
        sign = say.fact(entry.outlier).sign
        alike = [c for c in (entry.previous, entry.year) if c and say.fact(c).sign == sign]
        change = say("comma") + part(alike[0], "versus") if alike else ""
        items.append(say("unusual_item", entry.outlier, text=change))
    key = "latest_unusual" if len(found.unusual) > _MOST_NAMED else "some_unusual"
    yield say.sentences(
        say(key if items else "none_unusual", within=within, text=say.join("semicolon", items)),
        say("no_season") if items and not found.seasonal else "",
    )


def _actions(found: Findings, say: Phrases) -> Iterator[str]:
    for comparison in found.explained[:1]:
        falling = say.fact(comparison.difference).sign < 0
        for sign, key in ((-1, "act_fall"), (1, "act_rise"))[:: 1 if falling else -1]:
            tops = [_top(breakdown, sign, say) for breakdown in comparison.breakdowns[:2]]
            named = [top[1] for top in tops if top and say.fact(top[1]).where[0].values != (None,)]
            if (sign < 0) != falling:
                named = sorted(named, key=lambda name: -abs(say.number(name)))[:1]
            if named:
                items = (say("act_member", difference) for difference in named)
                yield say(key, named[0], text=say.join("also", items))
    if found.unusual:
        periods = (part(entry.total, "period") for entry in found.unusual[-_MOST_NAMED:])
        yield say("act_unusual", text=say.join("list", periods))
    if found.typical_move and say.number(found.typical_move) >= 10:
        yield say("act_noise", found.typical_move)
    if found.unfinished:
        yield say("act_unfinished", found.unfinished.total)
    yield from (say("act_voided", *voided) for voided in found.voided[:1])
    repeats = found.duplicates
    if "duplicate_sum" in found.inventory and repeats and not (repeats.dropped or repeats.chosen):
        yield say("act_duplicates", found.inventory["duplicate"], found.inventory["duplicate_sum"])
    if not found.seasonal:
        yield say("act_history")
