"""One request, through its redirects and any waits that the server asks for."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from agency import current_context, payloads
from agency.errors import InputError, TaskError
from agency.redaction import masked, without_credentials
from agency_kit.tools.http.policy import Policy, Service, parse

if TYPE_CHECKING:
    import httpx

Query = Mapping[str, str | int | float | bool]

SECONDS = 30
MAX_BYTES = 20_000_000
_REDIRECTS = 10
_WAITS = 5
_LONGEST_WAIT = 60


@dataclass(frozen=True)
class Reply:
    """A successful answer. `url` is where it came from, after any redirects."""

    url: str = field(repr=False)
    status: int
    headers: Mapping[str, str] = field(repr=False)
    content: bytes = field(repr=False)
    text: str = field(repr=False)
    next_link: str = field(repr=False)
    _unmasked: Reply | None = field(default=None, repr=False)

    def without(self, secrets: list[str]) -> Reply:
        """An API may echo its key, as in a link to the next page."""
        import httpx

        hide = partial(masked, secrets=secrets)
        headers = httpx.Headers({name: hide(value) for name, value in self.headers.items()})
        content = hide(self.content.decode("latin-1")).encode("latin-1")
        texts = hide(self.text), hide(self.next_link)
        return Reply(hide(self.url), self.status, headers, content, *texts, self)

    def json(self) -> Any:
        try:
            return payloads.loads(self.text.removeprefix("\ufeff"))
        except ValueError:
            raise InputError(
                f"{without_credentials(self.url)} did not answer with JSON. Check the address."
            ) from None


@cache
def _client() -> httpx.Client:
    """One pool for the process. It keeps no cookies, as they would pass between users."""
    from http.cookiejar import CookieJar, DefaultCookiePolicy

    import httpx

    return httpx.Client(cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])))


@dataclass
class Exchange:
    """`metered` wraps each trip to a server. `changes` says that the request has an effect."""

    policy: Policy
    method: str = "GET"
    body: Any = None
    headers: Mapping[str, str] = field(default_factory=dict)
    changes: bool = False
    seconds: float = SECONDS
    max_bytes: int = MAX_BYTES
    metered: Callable[[Callable[[], Any]], Any] = lambda trip: trip()
    _reached: bool = False

    def run(self, address: str, query: Query | None = None) -> Reply:
        url = self.policy.resolve(address)
        try:
            return self._follow(url.copy_merge_params(query) if query else url)
        except TaskError as error:
            error.nothing_happened = not (self.changes and self._reached)
            raise

    def _follow(self, url: httpx.URL) -> Reply:
        redirects = waits = 0
        while True:
            service, reached = self.policy.admit(url), self._reached
            response = self.metered(lambda: self._trip(url, service))  # noqa: B023
            status, shown = response.status_code, without_credentials(str(url))
            if response.is_success:
                link = response.links.get("next", {}).get("url", "")
                content, text = response.content, response.text
                reply = Reply(str(url), status, response.headers, content, text, link)
                return reply.without(service.secrets(likely=True)) if service else reply
            if response.has_redirect_location:
                if (redirects := redirects + 1) > _REDIRECTS:
                    raise InputError(f"{shown} redirects over {_REDIRECTS} times. Check it.")
                if status not in (303, 307, 308) and self.method != "GET":
                    raise InputError(f"{shown} has moved, and took no body. Use its new address.")
                if status == 303:
                    self.method, self.body = "GET", None
                url = parse(str(url.join(response.headers["location"])))
                continue
            delay = _retry_after(response.headers.get("retry-after", ""))
            declined = response.is_client_error or (status == 503 and delay is not None)
            if declined:
                self._reached = reached
            waits += 1
            patient = status in (429, 503) and waits <= _WAITS
            if patient and delay is not None and delay <= _LONGEST_WAIT:
                _wait(delay, shown)
                continue
            passing = status in (408, 425, 429) or response.is_server_error
            said = payloads.excerpt(" ".join(_scrub(response.text, service).split()), 300)
            raise TaskError(
                f"{shown} answered {status} {response.reason_phrase}{said and f': {said}'}. "
                + ("Try again later." if passing else "Check the request and its credentials."),
                retryable=passing,
                retry_after=delay or 0,
            )

    def _trip(self, url: httpx.URL, service: Service | None) -> httpx.Response:
        import httpx

        shown, deadline = without_credentials(str(url)), time.monotonic() + self.seconds
        headers = {"Accept-Encoding": "gzip", **self.headers}
        if service:
            headers |= service.credentials()
            url = url.copy_merge_params(service.query) if service.query else url
        request = _client().build_request(
            self.method, url, json=self.body, headers=headers, timeout=self.seconds
        )
        reached, self._reached = self._reached, True
        try:
            with closing(_client().send(request, stream=True)) as response:
                content = self._read(response, shown, deadline)
        except httpx.LocalProtocolError:  # its message quotes the header
            self._reached = reached
            raise InputError(f"A header for {shown} is not valid. Check `http.services`.") from None
        except httpx.HTTPError as error:
            if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.PoolTimeout):
                self._reached = reached
            cause = _scrub(str(error), service).rstrip(".") or type(error).__name__
            raise TaskError(f"No answer from {shown}: {cause}. Check that it is up.") from None
        response.headers.pop("content-encoding", None)
        return httpx.Response(response.status_code, headers=response.headers, content=content)

    def _read(self, response: httpx.Response, shown: str, deadline: float) -> bytes:
        # One gzip chunk grows a thousandfold at most; other and stacked encodings have no bound.
        if response.headers.get("content-encoding", "").lower() not in ("", "identity", "gzip"):
            raise InputError(f"{shown} answered in an encoding that was not asked for. Check it.")
        content = bytearray()
        for chunk in response.iter_bytes():
            content += chunk
            if len(content) > self.max_bytes:
                raise InputError(
                    f"The answer from {shown} is past the limit of {self.max_bytes:,} bytes. "
                    "Ask for less at a time, or raise the limit."
                )
            if time.monotonic() > deadline:
                raise TaskError(f"{shown} took over {self.seconds:g} s. Ask for less at a time.")
        return bytes(content)


def _scrub(text: str, service: Service | None) -> str:
    """Servers like to quote the key that they refuse."""
    return masked(text, service.secrets() if service else ())


def _retry_after(header: str) -> float | None:
    try:
        if header.strip().replace(".", "", 1).isdecimal():
            return min(float(header), 86_400)
        return max(parsedate_to_datetime(header).timestamp() - time.time(), 0)
    except ValueError:
        return None


def _wait(seconds: float, shown: str) -> None:
    """Like a wait for a quota, it does not count against the task's timeout."""
    if (ctx := current_context()) is not None:
        ctx.host.loop.call_soon_threadsafe(ctx.host.pause, f"the rate limit of {shown}")
    time.sleep(seconds)
    if ctx is not None:
        ctx.host.loop.call_soon_threadsafe(ctx.host.resume)
