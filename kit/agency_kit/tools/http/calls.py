"""The requests that code makes, and the tools that a model may call."""

from typing import Any, Literal

from agency import Context, Quota, current_context, payloads, tool
from agency_kit.tools.http.exchange import MAX_BYTES, SECONDS, Exchange, Query, Reply
from agency_kit.tools.http.policy import Policy

_QUOTA = Quota(concurrency=16)
_MODEL_CHARACTERS = 20_000


@tool(name="http", quota=_QUOTA)
def _under_quota(trip: Any) -> Any:
    """Make one HTTP request."""
    return trip()


TOOLS = (_under_quota,)
"""What an agent that calls `get`, `lookup` or `items` lists in `tools=`."""


def get(
    url: str,
    query: Query | None = None,
    *,
    listed_only: bool = False,
    seconds: float = SECONDS,
    max_bytes: int = MAX_BYTES,
) -> Reply:
    """GET a URL or `@SERVICE/path`. Set `listed_only` if a model had any part in the URL."""
    policy = Policy(current_context(), listed_only)
    exchange = Exchange(policy, seconds=seconds, max_bytes=max_bytes, metered=_under_quota)
    return exchange.run(url, query)


def lookup(
    url: str,
    body: Any,
    *,
    listed_only: bool = False,
    seconds: float = SECONDS,
    max_bytes: int = MAX_BYTES,
) -> Reply:
    """POST JSON to an API that only answers, such as a search. It may be sent more than once."""
    policy = Policy(current_context(), listed_only)
    return Exchange(
        policy, "POST", body, seconds=seconds, max_bytes=max_bytes, metered=_under_quota
    ).run(url)


@tool(quota=_QUOTA)
def read_url(url: str, ctx: Context) -> str:
    """Read the text at a URL that is on the allow-list. A long text is cut short."""
    return payloads.excerpt(Exchange(Policy(ctx, True)).run(url).text, _MODEL_CHARACTERS)


@tool(quota=_QUOTA, effects=True, approval=True)
def send_request(
    method: Literal["POST", "PUT", "PATCH", "DELETE"], url: str, body: Any, ctx: Context
) -> str:
    """Send JSON that changes something to a URL on the allow-list, and get the answer's text."""
    headers = {"Idempotency-Key": ctx.idempotency_key}
    reply = Exchange(Policy(ctx, True), method, body, headers, changes=True).run(url)
    return payloads.excerpt(reply.text, _MODEL_CHARACTERS)
