"""What tables mean. docs/datasets.md has the rules.

Importing this package loads no data library.
"""

from agency_kit.dataset.describing import describe, describe_paths, redescribe, settle
from agency_kit.dataset.description import (
    Calendar,
    Description,
    Dimension,
    Metric,
    Reading,
    TableDescription,
)
from agency_kit.dataset.file import dataset_yaml, load_description
from agency_kit.dataset.models import (
    Dataset,
    Described,
    Doubt,
    Note,
    Options,
    Source,
    SourceColumn,
)
from agency_kit.dataset.notes import title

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
    "dataset_yaml",
    "describe",
    "describe_paths",
    "load_description",
    "redescribe",
    "settle",
    "title",
]
