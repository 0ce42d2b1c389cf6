"""A finished report in another format."""

from pydantic import ValidationError

from agency import File, InputError, agent
from agency_kit.reports import FACTS_FILE, Dossier, Format


# Its words are none that a goal would use: a wish for a format goes to the report's own team.
@agent(role="reporter")
def render_dossier(dossier: File, form: Format) -> File:
    """Render a dossier."""
    from agency_kit.reports.rendering import render_format

    try:
        stored = Dossier.model_validate_json(dossier.read_bytes())
    except ValidationError:
        raise InputError(f"{dossier.name} holds no report. Give a report's {FACTS_FILE}.") from None
    return File.from_bytes(f"report.{form}", render_format(stored, form))
