"""HTTP with auth from settings, paging, Retry-After and an allow-list. See docs/tools.md.

    @agent(tools=http.TOOLS)
    def count_customers() -> int:
        return sum(1 for _ in http.items("@crm/customers", http.Paging(items="data")))

Importing this package does not load httpx.
"""

from agency_kit.tools.http.calls import TOOLS, get, lookup, read_url, send_request
from agency_kit.tools.http.exchange import Query, Reply
from agency_kit.tools.http.paging import Paging, items

__all__ = [
    "TOOLS",
    "Paging",
    "Query",
    "Reply",
    "get",
    "items",
    "lookup",
    "read_url",
    "send_request",
]
