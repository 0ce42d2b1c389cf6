"""Long texts, a page at a time. One that is half read is kept, so that each page costs the same."""

import asyncio
from collections.abc import Awaitable, Callable

from cachetools import TTLCache
from mcp import types

from agency_services.gateway.mcp.results import result

PAGE_CHARS = 20_000
_MOST_KEPT = 4
_KEPT_SECONDS = 60

_half_read: TTLCache[tuple[str, bytes], str] = TTLCache(_MOST_KEPT, _KEPT_SECONDS)


async def page(
    submitter: str, content: bytes, load: Callable[[], Awaitable[str]], offset: int
) -> types.CallToolResult:
    """`content` must identify the text among the submitter's, and the caller must have access."""
    key, end = (submitter, content), offset + PAGE_CHARS
    text = _half_read.pop(key, "") or await load()
    if more := end < len(text):
        _half_read[key] = text
        asyncio.get_running_loop().call_later(_KEPT_SECONDS + 1, _half_read.expire)
    shown = {"text": text[offset:end], "characters": len(text)}
    return result(shown | {"next_offset": end if more else None})
