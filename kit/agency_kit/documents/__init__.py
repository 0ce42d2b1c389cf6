"""Text from PDF, Word, HTML, Markdown and plain text files. docs/research.md has the rules.

    for passage in read_passages(file):
        print(passage.location(), passage.text)

Importing this package loads no parser.
"""

from agency_kit.documents.passages import Passage, row_passage
from agency_kit.documents.reading import Format, document_format, read_passages
from agency_kit.documents.sentences import split_sentences

__all__ = [
    "Format",
    "Passage",
    "document_format",
    "read_passages",
    "row_passage",
    "split_sentences",
]
