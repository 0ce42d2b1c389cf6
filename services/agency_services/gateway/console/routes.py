"""The console's addresses, and the policy that browsers hold its pages to."""

import base64
import hashlib
import mimetypes
from functools import cache
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from agency_services.gateway.console import (
    agents,
    datasets,
    descriptions,
    files,
    health,
    inbox,
    reruns,
    reviews,
    runs,
    schedules,
    sending,
    sessions,
    starting,
    steps,
    tasks,
    thread,
    wording,
)

# Windows may call scripts plain text, which a browser will not run.
mimetypes.add_type("text/javascript", ".js")
_STATIC = Path(__file__).with_name("static")
_FRAME = "/static/frame.html"
_CLOSED = "default-src 'none'; base-uri 'none'; form-action 'none'; "
_PAGE_POLICY = (
    f"{_CLOSED}script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
    "frame-src 'self'; frame-ancestors 'none'"
)


@cache
def _frame_policy() -> str:
    """The frame shows what agents wrote. It has no origin, and runs no script but its own."""
    page = (_STATIC / "frame.html").read_text(encoding="utf-8")
    script = page.partition("<script>")[2].partition("</script>")[0]
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return (
        f"{_CLOSED}script-src 'sha256-{digest}'; style-src 'unsafe-inline'; img-src data:; "
        "frame-ancestors 'self'; sandbox allow-scripts"
    )


class _Policy:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                path, headers = scope["path"], MutableHeaders(scope=message)
                policy = _frame_policy() if path == _FRAME else _PAGE_POLICY
                headers["content-security-policy"] = policy
                headers["x-content-type-options"] = "nosniff"
                headers["referrer-policy"] = "same-origin"
                headers["cache-control"] = "no-store" if path.startswith("/api/") else "no-cache"
            await send(message)

        await self._app(scope, receive, with_policy)


async def _index(request: Request) -> Response:
    return FileResponse(_STATIC / "index.html")


def console_routes(tickets: sessions.Tickets) -> list[BaseRoute]:
    api = [
        Route("/session", sessions.show),
        Route("/session", tickets.sign_in, methods=["POST"]),
        Route("/session", sessions.sign_out, methods=["DELETE"]),
        Route("/uploads", files.upload, methods=["POST"]),
        Route("/objects/{object}", files.download),
        Route("/plans", starting.plan, methods=["POST"]),
        Route("/runs", starting.start, methods=["POST"]),
        Route("/runs", runs.listing),
        Route("/runs/{run}", runs.show),
        Route("/runs/{run}/task", tasks.show),
        Route("/runs/{run}/steps", steps.listing),
        Route("/runs/{run}/reports", files.reports),
        Route("/runs/{run}/archive", files.archive),
        Route("/runs/{run}/export", files.export, methods=["POST"]),
        Route("/runs/{run}/turn", thread.show),
        Route("/runs/{run}/earlier", thread.earlier),
        Route("/runs/{run}/change", thread.change, methods=["POST"]),
        Route("/runs/{run}/send", sending.show),
        Route("/runs/{run}/send", sending.send, methods=["POST"]),
        Route("/runs/{run}/given", reruns.show),
        Route("/runs/{run}/description", descriptions.show),
        Route("/runs/{run}/description", descriptions.correct, methods=["POST"]),
        Route("/runs/{run}/steer", runs.steer, methods=["POST"]),
        Route("/runs/{run}/settle", inbox.settle, methods=["POST"]),
        Route("/runs/{run}/outcome", inbox.outcome),
        Route("/runs/{run}/reviews", reviews.card),
        Route("/runs/{run}/review", reviews.show),
        Route("/runs/{run}/review", reviews.correct, methods=["POST"]),
        Route("/reviews", reviews.listing),
        Route("/datasets", datasets.listing),
        Route("/schedules", schedules.listing),
        Route("/schedules", schedules.add, methods=["POST"]),
        Route("/schedules/steer", schedules.steer, methods=["POST"]),
        Route("/inbox", inbox.listing),
        Route("/agents", agents.listing),
        Route("/health", health.show),
    ]
    policy = [Middleware(_Policy)]
    return [
        Route("/", _index, middleware=policy),
        Mount("/api", routes=api, middleware=[*policy, Middleware(wording.InLanguage)]),
        Mount("/static", StaticFiles(directory=_STATIC), middleware=policy),
    ]
