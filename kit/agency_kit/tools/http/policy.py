"""Which URLs a run may call, and the credentials that go with each."""

from __future__ import annotations

import base64
import re
from typing import TYPE_CHECKING

from pydantic import Field

from agency import Context
from agency.errors import InputError, suggest
from agency.redaction import without_credentials
from agency.settings import Section
from agency_kit.tools.trust import may_use, on_own_machine, settings_of

if TYPE_CHECKING:
    from httpx import URL

# A server may decode these and climb out of an allowed path.
_CLIMBING = re.compile(r"(?i)(^|[/\\])\.\.([/\\;]|$)|%2e|%2f|%5c")
_SECRET_NAME = re.compile(r"(?i)key|token|secret|auth|pass|sig|credential|cookie|appid")
_RANDOM = re.compile(r"[A-Za-z0-9]{16}")


class Service(Section):
    url: str
    bearer: str = ""
    basic: tuple[str, str] | None = None
    headers: dict[str, str] = Field(default_factory=dict)
    query: dict[str, str] = Field(default_factory=dict)
    users: list[str] = Field(default_factory=list)

    def credentials(self) -> dict[str, str]:
        """The headers of each request. A token read from a file often ends in a line break."""
        headers = {name: value.strip() for name, value in self.headers.items()}
        if self.bearer:
            headers["Authorization"] = f"Bearer {self.bearer.strip()}"
        if self.basic:
            pair = base64.b64encode(":".join(self.basic).encode()).decode()
            headers["Authorization"] = f"Basic {pair}"
        return headers

    def secrets(self, *, likely: bool = False) -> list[str]:
        """With `likely`, without a header or parameter such as a version, which data may hold."""
        named = [*self.credentials().items(), *self.query.items()]
        values = [
            value
            for name, value in named
            if not likely or _SECRET_NAME.search(name) or _RANDOM.search(value)
        ]
        last_words = [word for value in values for word in value.split()[1:][-1:]]
        return [*values, *last_words, *(self.basic or ())[1:]]


class HttpSettings(Section):
    allow: list[str] | None = None
    services: dict[str, Service] = Field(default_factory=dict)


def parse(text: str) -> URL:
    import httpx

    try:
        url = httpx.URL(text)
        if url.scheme in ("http", "https") and url.host:
            return url
    except (httpx.InvalidURL, ValueError):
        pass
    raise InputError(f"{without_credentials(text):.200} is not an http or https URL. Correct it.")


def _covers(entry: str, url: URL) -> bool:
    prefix = parse(entry if "://" in entry else f"https://{entry}")
    if (prefix.scheme, prefix.host, prefix.port) != (url.scheme, url.host, url.port):
        return False
    folder = prefix.path.rstrip("/")
    return not folder or (
        f"{url.path}/".startswith(f"{folder}/") and not _CLIMBING.search(url.path)
    )


class Policy:
    """`listed_only` is for a URL that a model may have chosen."""

    def __init__(self, ctx: Context | None, listed_only: bool) -> None:
        self._settings = settings_of(ctx)
        settings = self._settings.section("http", HttpSettings)
        self._services = {n: s for n, s in settings.services.items() if may_use(s.users, ctx)}
        self._allow = settings.allow or []
        listed_only |= ctx is not None and ctx.spec.uses_model
        self._open = settings.allow is None and not listed_only and on_own_machine(ctx)

    def resolve(self, url: str) -> URL:
        """`@NAME/path` is a path under a service's URL."""
        if not (named := re.fullmatch(r"@([^/?]+)(.*)", url, re.DOTALL)):
            return parse(url)
        if (service := self._services.get(named[1])) is None:
            raise InputError(
                f"There is no service @{named[1]} that you may use. Add it, or your name to its "
                "`users`, under `http.services` in agency.yaml. "
                + suggest(named[1], self._services)
            )
        self._settings.require("http", "services", named[1])
        base = service.url.rstrip("/") if named[2].startswith("/") else service.url
        return parse(base + named[2])

    def admit(self, url: URL) -> Service | None:
        """The service whose credentials a request carries. Every redirect and page comes here."""
        services = []
        for name, service in self._services.items():
            if self._settings.is_set("http", "services", name, "url") and _covers(service.url, url):
                self._settings.require("http", "services", name)
                services.append(service)
        if services or self._open or any(_covers(entry, url) for entry in self._allow):
            return max(services, key=lambda service: len(service.url), default=None)
        raise InputError(
            f"{without_credentials(str(url)):.200} is not on the allow-list. "
            "Add it to `http.allow` or `http.services` in agency.yaml."
        )
