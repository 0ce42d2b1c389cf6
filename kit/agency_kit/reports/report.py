"""What a team's reporter hands on, to the auditor and to whoever mails or archives it."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict

from agency import File, Kind
from agency_kit.dataset.models import Dataset
from agency_kit.phrases import Language
from agency_kit.tables import RawTable

FACTS_FILE = "facts.json"
DATASET_FILE = "dataset.yaml"


class Report(BaseModel):
    """A finished report. `summary` is plain text.

    It is audited against its `described` data, or else the `collected` table.
    """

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
    """For described data its first file, and for a database a table with no rows."""
    described: Dataset | None = None

    @property
    def files(self) -> list[File]:
        return [self.html, self.markdown, *self.charts, *self.exports, self.facts]


AnyReport = Annotated[Report, Kind("report")]
"""The annotation for a reporter's output, and for the input of an agent that takes any team's."""
