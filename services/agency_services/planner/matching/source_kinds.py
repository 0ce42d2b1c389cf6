"""What sort of source an input is, and which sorts an agent says that it reads."""

from pathlib import PurePosixPath

from agency.periods._time_words import fold
from agency.v1.plan_pb2 import Input

# For each sort, its file endings and then the words for it in a spec.
_SORTS = {
    "table": ("csv tsv xlsx xlsm xls ods parquet", "csv excel parquet spreadsheet 表格"),
    "document": ("pdf docx doc odt rtf html htm md", "pdf docx document 文档"),
    "database": ("db sqlite sqlite3", "database sqlite 数据库"),
}


def sort_of(given: Input) -> str:
    """Empty for one that could be anything, such as plain text or JSON."""
    ending = "db" if given.database else PurePosixPath(given.file.name).suffix[1:].lower()
    return next((sort for sort, (endings, _) in _SORTS.items() if ending in endings.split()), "")


def sorts_in(text: str) -> list[str]:
    """In the order in which the text first names them."""
    folded = fold(text)
    places = {
        sort: min((folded.find(word) for word in words.split() if word in folded), default=-1)
        for sort, (_, words) in _SORTS.items()
    }
    return sorted((sort for sort in places if places[sort] >= 0), key=places.__getitem__)
