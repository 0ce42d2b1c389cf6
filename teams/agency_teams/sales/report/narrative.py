"""The report's outline: the answer first, then what to do, then the evidence."""

from agency_kit.facts import Fact, FactSheet
from agency_kit.reports import Block, Document, Section
from agency_teams.sales.consultant import Consultant
from agency_teams.sales.findings import Findings
from agency_teams.sales.report import exhibits
from agency_teams.sales.report.actions import actions
from agency_teams.sales.report.commentary import commentary
from agency_teams.sales.report.exports import exports
from agency_teams.sales.report.notes import data_notes
from agency_teams.sales.report.summary import leading, summary
from agency_teams.sales.report.wording import Wording


def compose(found: Findings, sheet: FactSheet, consultant: Consultant) -> Document:
    say = Wording(found, sheet)
    closer = [] if found.model_failed else commentary(found, say, consultant)
    notes = [
        *data_notes(found, say),
        *[say("no_model")] * (found.model_failed or consultant.failed),
    ]
    audited = Block(text=say("audited", sheet.add(Fact(kind="figures"))))
    known, checked = found.checks
    sections = {
        "summary": [*summary(found, say), *found.table],
        "actions": [Block(steps=steps)] if (steps := actions(found, say)) else [],
        "closer": closer,
        "trend": list(exhibits.trend(found, say)),
        "where": list(exhibits.change(found, say)),
        "mix": list(exhibits.mix(found, say)),
        "unusual": list(exhibits.unusual(found, say)),
        "swings": list(exhibits.swings(found, say)),
        "data": [Block(bullets=[*notes, *known.bullets])],
        "audit": [audited, checked],
    }
    first, stock = leading(found, say), found.inventory
    whole = found.period_basis != "none" or first is not found.headline
    title = "title_undated" if not found.series else "title" if whole else "title_latest"
    subtitle = [
        say("subtitle", stock["extent"]) if "extent" in stock else "",
        say("scope", first.total) if say.fact(first.total).among else "",
    ]
    return Document(
        language=found.language,
        title=say(title, first.total),
        subtitle=" · ".join(filter(None, subtitle)),
        sections=[
            Section(heading=say(f"heading.{key}"), blocks=b) for key, b in sections.items() if b
        ],
        exports=list(exports(found, say)),
    )
