"""What sort of source an input is: a table, a database or a document."""

from pathlib import PurePosixPath

from agency.v1.plan_pb2 import Input
from agency_services.planner.language.words import listed


def sort_of(given: Input) -> str:
    """A file of no known ending counts as a table. A plain value has no sort."""
    if not given.file.name:
        return "database" if given.database else ""
    ending = PurePosixPath(given.file.name).suffix[1:].lower()
    return next((s for s in ("document", "database") if ending in listed(f"endings.{s}")), "table")


def is_plain_text(given: Input) -> bool:
    """Such a file may hold prose, a table or a comment on each line."""
    return PurePosixPath(given.file.name).suffix[1:].lower() in listed("endings.text")
