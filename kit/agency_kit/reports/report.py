"""What a team's reporter hands on, to the auditor and to whoever mails or archives it."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, ConfigDict

from agency import File, Kind
from agency_kit.facts import FactSheet, Language, queries_of
from agency_kit.reports.documents import Document, Dossier
from agency_kit.reports.rendering import render, summary
from agency_kit.tables import RawTable

FACTS_FILE = "facts.json"


class Report(BaseModel):
    """A finished report. `summary` is plain text, and `collected` is what it is audited against."""

    model_config = ConfigDict(defer_build=True)

    title: str
    summary: str
    language: Language
    html: File
    markdown: File
    charts: list[File]
    exports: list[File]
    facts: File
    collected: RawTable

    @property
    def files(self) -> list[File]:
        return [self.html, self.markdown, *self.charts, *self.exports, self.facts]


AnyReport = Annotated[Report, Kind("report")]
"""The annotation for a reporter's output, and for the input of an agent that takes any team's."""


def publish(document: Document, sheet: FactSheet, attachments: Sequence[File] = ()) -> Report:
    """Render every file of a report. Facts that the document does not use are left out."""
    used = document.fact_ids()
    facts = {name: fact for name, fact in sheet.facts.items() if name in used}
    count = str(sum(fact.kind not in ("name", "figures") for fact in facts.values()))
    for name, fact in facts.items():
        if fact.kind == "figures":
            facts[name] = fact.model_copy(update={"value": count})
    sheet = sheet.model_copy(update={"facts": facts})
    dossier = Dossier(version=1, template=document, sheet=sheet, sql=queries_of(sheet))
    files = {name: File.from_bytes(name, text) for name, text in render(dossier).items()}
    title, text = summary(dossier)
    return Report(
        title=title,
        summary=text,
        language=document.language,
        html=files["report.html"],
        markdown=files["report.md"],
        charts=[file for name, file in files.items() if name.endswith(".svg")],
        exports=[*(files[export.name] for export in document.exports), *attachments],
        facts=File.from_bytes(FACTS_FILE, dossier.to_json()),
        collected=sheet.collected,
    )
