"""The CSV files beside the report."""

from collections.abc import Iterator

from agency_kit.causes import causes_csv
from agency_kit.phrases import part
from agency_kit.reports import Export
from agency_teams.sales.findings import Findings
from agency_teams.sales.report.wording import Wording

_STEPS = {"week": "wow_pct", "month": "mom_pct", "quarter": "qoq_pct"}


def exports(found: Findings, say: Wording) -> Iterator[Export]:
    for grain, entries in found.series.items():
        step = [*filter(None, [_STEPS.get(grain)])]
        rows = [
            [
                part(entry.total, "code"),
                part(entry.total),
                *(fact and part(fact) for fact in [entry.previous] * len(step) + [entry.year]),
                str(entry.partial).lower(),
                part(entry.judged.verdict) if entry.judged else "false",
            ]
            for entry in entries
            if not entry.empty or (entry.judged and say.number(entry.judged.verdict))
        ]
        header = [grain, "total", *step, "yoy_pct", "partial", "unusual"]
        yield Export(name=f"{grain}ly.csv", header=header, rows=rows)
    yield causes_csv(found.explained[0].causes if found.explained else [])
    if found.series:
        every = [*(each.period for each in found.unusual), *found.segments]
        rows = [
            [
                part(judged.total, "code"),
                part(judged.total, "segment"),
                "down" if say.number(judged.verdict) < 0 else "up",
                part(judged.total),
                part(judged.expected),
                str(judged.lasting).lower(),
            ]
            for judged in sorted(every, key=lambda judged: say.span(judged.total))
        ]
        header = ["period", "segment", "direction", "actual", "expected", "lasting"]
        yield Export(name="unusual.csv", header=header, rows=rows)
