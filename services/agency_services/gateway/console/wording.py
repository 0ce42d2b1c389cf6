"""The mesh's messages as the console shows them: in its language, with no command in them."""

from contextvars import ContextVar
from typing import Any

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from agency._wording.remedies import remedies_field, worded
from agency._wording.translation import LANGUAGES, option_label, translated_part

_language = ContextVar("language", default="en")


class InLanguage:
    """Whatever a request is answered with is in the language that its page is set to."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        asked = Headers(scope=scope).get("x-agency-language", "")
        _language.set(asked if asked in LANGUAGES else "en")
        await self._app(scope, receive, send)


def said(message: str | None) -> str:
    return worded(message or "", "console", _language.get())


def reason(text: str) -> str:
    """Why a description has a line: one phrase, or several with semicolons between them."""
    return "; ".join(translated_part(part, _language.get()) for part in text.split("; "))


def labels(key: str, options: list[str]) -> list[str]:
    """What to call each answer to the question `key`."""
    return [option_label(key, option, _language.get()) for option in options]


def refusal(message: str) -> dict[str, Any]:
    """It has every language, since a refusal stays on a page whose language is then changed."""
    wordings = {language: worded(message, "console", language) for language in LANGUAGES}
    return {"error": wordings[_language.get()], "wordings": wordings} | remedies_field(message)
