"""The agent that archives any team's report."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict

from agency import Context, File, Kind, agent
from agency_kit.tools import archive as archives
from agency_teams.tools.receipts import deliver_receipt


class ReportFiles(BaseModel):
    """A report without the data behind it, which would otherwise be fetched for nothing."""

    model_config = ConfigDict(defer_build=True)

    html: File
    markdown: File
    charts: list[File]
    exports: list[File]
    facts: File


@agent(
    role="archive",
    examples=[
        "archive it",
        "archive it to {archive}",
        "archive it in {archive}",
        "归档到{archive}",
        "存档",
    ],
    tools=[archives.store],
    effects=True,
    idempotent=True,
    destinations=["archive"],
)
def archive_report(
    report: Annotated[ReportFiles, Kind("report")], ctx: Context, archive: str = archives.DEFAULT
) -> archives.Archived:
    """Archive a report in a folder or an object store."""
    files = [report.html, report.markdown, *report.charts, *report.exports, report.facts]
    receipt = archives.store(files, destination=archive)
    deliver_receipt(receipt, ctx)
    return receipt
