"""What tables mean. docs/datasets.md has the rules.

Importing this package loads no data library.
"""

from agency_kit.dataset.description import (
    Calendar,
    Description,
    Dimension,
    Metric,
    Reading,
    TableDescription,
)
from agency_kit.dataset.models import (
    Dataset,
    Described,
    Doubt,
    Note,
    Options,
    Source,
    SourceColumn,
)

__all__ = [
    "Calendar",
    "Dataset",
    "Described",
    "Description",
    "Dimension",
    "Doubt",
    "Metric",
    "Note",
    "Options",
    "Reading",
    "Source",
    "SourceColumn",
    "TableDescription",
]
