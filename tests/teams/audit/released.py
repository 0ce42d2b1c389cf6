"""Reports in format 1, as version 0.1 delivered them, with the tables that they rest on."""

import tarfile
from pathlib import Path

from agency import Table
from agency_kit.reports import Dossier

ARCHIVE = Path(__file__).parents[2] / "stored/home-0.1.tar.xz"


def released_dossier(team, folder):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    dossier = Dossier.model_validate_json(
        (folder / f"reports/{team}/facts.json").read_text("utf-8")
    )
    table = dossier.sheet.collected.table
    (path,) = folder.glob(f"home/**/{table.sha256}")
    fields = {"name": table.name, "rows": table.rows, "columns": table.columns}
    dossier.sheet.collected.table = Table.from_path(path, **fields)
    return dossier
