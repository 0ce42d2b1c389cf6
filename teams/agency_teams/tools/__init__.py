"""The shared tools as agents of their own: SQL, HTTP, mail, archive, reading tables and formats.

Each has its own role, so that a cluster can keep each credential in one deployment.
"""

from agency_teams.tools.apis import call_api
from agency_teams.tools.archiving import archive_report
from agency_teams.tools.databases import describe_database, run_sql
from agency_teams.tools.exporting import render_dossier
from agency_teams.tools.mailing import compose_mail, send_mail
from agency_teams.tools.tables import as_parquet

__all__ = [
    "archive_report",
    "as_parquet",
    "call_api",
    "compose_mail",
    "describe_database",
    "render_dossier",
    "run_sql",
    "send_mail",
]
