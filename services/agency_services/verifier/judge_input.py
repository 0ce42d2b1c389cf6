"""What the judge is shown: the start of each value and delivered file, as text."""

import asyncio
import html
import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from agency import payloads
from agency._client.workspace import Workspace
from agency._contracts import limits
from agency.errors import Refused
from agency.v1.values_pb2 import Reference

_MOST_FILES = 10
_MOST_BYTES = 16 * limits.MB
_PROSE = (".md", ".txt", ".html", ".htm")
_MARKUP = re.compile(r"<(script|style|svg)\b.*?(?:</\1>|\Z)|<[^<>]*>", re.DOTALL | re.IGNORECASE)


def start_of(value: Any, characters: int) -> str:
    text = value if isinstance(value, str) else payloads.dumps(value).decode()
    return payloads.excerpt(text, characters)


async def file_starts(
    files: Sequence[Reference], workspace: Workspace, characters: int
) -> list[dict[str, str]]:
    """Prose comes first. A page is left out where the same text is there as Markdown."""
    names = {file.name for file in files}

    def is_twin(path: PurePosixPath) -> bool:
        return path.suffix == ".html" and str(path.with_suffix(".md")) in names

    kept = [file for file in files if not is_twin(PurePosixPath(file.name))]
    kept.sort(key=lambda file: not file.name.lower().endswith(_PROSE))
    return [
        {"name": file.name, "text": await file_start(file, workspace, characters)}
        for file in kept[:_MOST_FILES]
    ]


async def file_start(file: Reference, workspace: Workspace, characters: int) -> str:
    unread = f"({file.size:,} bytes that are not shown) {file.summary}".strip()
    if file.size > _MOST_BYTES:
        return unread
    data = await workspace.read(file.object)
    try:
        return start_of(await asyncio.to_thread(_text, data, file.name), characters)
    except Refused:
        return unread


def _text(data: bytes, name: str) -> str:
    text = payloads.decode_text(data, name)
    if name.lower().endswith((".html", ".htm")):
        return " ".join(html.unescape(_MARKUP.sub(" ", text)).split())
    return text
