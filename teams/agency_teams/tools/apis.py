"""The HTTP tool as an agent. A model may have planned its URL, so the allow-list always holds."""

from typing import Any

from agency import agent
from agency_kit.tools import http


@agent(role="http", examples=["call the API at {url}", "调用API"], tools=http.TOOLS)
def call_api(
    url: str,
    query: dict[str, str | int | float | bool] | None = None,
    paging: http.Paging | None = None,
) -> Any:
    """Call an HTTP API.

    It gives the JSON, or with `paging` the items of every page. It never changes anything.
    """
    if paging is not None:
        return list(http.items(url, paging, query, listed_only=True))
    return http.get(url, query, listed_only=True).json()
