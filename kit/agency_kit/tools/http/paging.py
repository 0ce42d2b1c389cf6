"""The items of an API that answers page by page."""

import hashlib
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any
from urllib.parse import urljoin

from pydantic import BaseModel, ConfigDict, Field

from agency import payloads
from agency.errors import InputError
from agency.redaction import without_credentials
from agency_kit.tools.http.calls import get
from agency_kit.tools.http.exchange import Query, Reply

_USUAL_NEXT = ("next", "next_url", "links.next", "paging.next", "_links.next.href")
_SIGNS_OF_MORE = ("has_more", "hasMore", "next_cursor", "nextCursor", "nextPageToken", "next_page")


class Paging(BaseModel):
    """How an API pages. Paths are dotted, into each page's JSON.

    With nothing set, it follows a `Link` header or a URL in a usual field such as `next`.
    """

    model_config = ConfigDict(defer_build=True, extra="forbid")

    items: str = Field(
        default="", description="The path to the items; by default the page's one list"
    )
    next: str = Field(default="", description="The path to the next page's URL, or to its cursor")
    cursor: str = Field(default="", description="The query parameter that takes the cursor")
    page: str = Field(
        default="", description="The query parameter that counts pages, from 1 if not given"
    )
    offset: str = Field(default="", description="The query parameter that counts items")
    max_pages: int = Field(default=1000, gt=0)


def items(
    url: str,
    paging: Paging | None = None,
    query: Query | None = None,
    *,
    listed_only: bool = False,
) -> Iterator[Any]:
    """Every item of every page. It fails rather than stop short."""
    paging, shown = paging or Paging(), without_credentials(url)
    query, seen = dict(query or {}), set[bytes]()
    if counter := paging.page or paging.offset:
        query.setdefault(counter, 1 if paging.page else 0)
    for _ in range(paging.max_pages):
        reply = get(url, query, listed_only=listed_only)
        found = _items(page := reply.json(), paging.items, shown)
        if (digest := hashlib.sha256(reply.content).digest()) in seen:
            raise InputError(f"{shown} gave the same page twice. Check the paging options.")
        seen.add(digest)
        if len(seen) == 1:
            _check_next(page, paging, shown)
        yield from found
        if reply._unmasked:  # the way to the next page may hold the key
            page = page if reply._unmasked.text == reply.text else reply._unmasked.json()
            reply = reply._unmasked
        if counter:
            if not found:
                return
            query[counter] = int(query[counter]) + (1 if paging.page else len(found))
        elif (following := _following(reply, page, paging, shown)) in (None, ""):
            return
        elif paging.cursor:
            query[paging.cursor] = following
        else:
            url, query = urljoin(reply.url, following), {}
    raise InputError(
        f"{shown} has over {paging.max_pages:,} pages. Ask for less, or raise max_pages."
    )


def _at(page: Any, path: str) -> Any:
    return payloads.select(page, path.split(".") if path else [])


def _items(page: Any, path: str, shown: str) -> list[Any]:
    found = _at(page, path)
    if not path and isinstance(found, dict):
        lists = [member for member in found.values() if isinstance(member, list)]
        found = lists[0] if len(lists) == 1 else None
    if not isinstance(found, list):
        fields = ", ".join(page) if isinstance(page, dict) else "none"
        raise InputError(
            f"{shown} has no one list of items{path and f' at {path}'}. "
            f"Set the paging option `items`. Its fields: {fields:.300}."
        )
    return found


def _check_next(page: Any, paging: Paging, shown: str) -> None:
    """A misspelt path would look like a last page, so one that is nearly there is refused."""
    parent, _, name = paging.next.rpartition(".")
    fields = _at(page, parent)
    if name and isinstance(fields, dict) and name not in fields:
        for close in get_close_matches(name, fields, n=1, cutoff=0.8):
            raise InputError(f'{shown} has no field {paging.next}. Did you mean "{close}"?')


def _following(reply: Reply, page: Any, paging: Paging, shown: str) -> Any:
    if paging.next:
        following = _at(page, paging.next)
    else:
        following = reply.next_link or next(filter(None, (_at(page, p) for p in _USUAL_NEXT)), None)
    is_link = isinstance(following, str) and following.startswith(("http", "/", "?"))
    if following in (None, ""):
        unfollowed = any(_at(page, sign) for sign in _SIGNS_OF_MORE)
    else:
        unfollowed = not (is_link or paging.cursor)
    if unfollowed:
        raise InputError(
            f"{shown} has more pages, but no link to them. "
            "Set the paging options `next` and `cursor`, or `page`, or `offset`."
        )
    return following
