"""The report's parameters as one value, for plans that set them apart from the analysis."""

from typing import Annotated

from agency import Context, Kind, agent
from agency_kit.phrases import Language
from agency_teams.sales.collector import RawSales
from agency_teams.sales.request import AskedGrain, Audience, Brief, listed


@agent(role="analyzer")
def frame_sales_question(
    raw: RawSales,
    ctx: Context,
    by: str | None = None,
    grain: AskedGrain | None = None,
    audience: Audience | None = None,
    language: Language | None = None,
) -> Annotated[Brief, Kind("sales.brief")]:
    """Gather the parameters that shape a report on a collected table, as a brief."""
    whole = any(by == column.name for column in raw.table.columns)
    return Brief(
        language=language or ("zh" if ctx.goal.language.startswith("zh") else "en"),
        audience=audience or "management",
        grain=grain,
        by=[by] if by and whole else listed(by),
    )
