"""Takes secrets out of the text that goes to logs, errors and the journal."""

import base64
import html
import json
import os
import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import unquote

URL_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*)://", re.IGNORECASE)
# A URL's user, password, query and fragment may each be a credential.
_CREDENTIALS = re.compile(r"(?<=://).*@|[?#].*", re.DOTALL)
_URL_PASSWORD = re.compile(r"(://[^\s:/@]*:)([^\s/]*)@")
_OWN_TOKENS = r"agency_[0-9a-f]{48}|attempt/[0-9a-f/]{40,}"
_SECRET_NAME = re.compile(r"(?i)(?:^|_)(?:TOKEN|SECRET|PASSWORD|PASSWD|PGPASSWORD|APIKEY|KEY)$")
_LEAST = 8  # a shorter one is too likely to stand in other text
_LEAST_NAMED = 6

_concealed: set[str] = set()


def conceal(secret: str) -> None:
    """Hide a secret that is not in the environment from now on."""
    _concealed.add(secret)


def without_secrets(text: str) -> str:
    return _URL_PASSWORD.sub(r"\1***@", without_known(text))


def without_credentials(source: str) -> str:
    """A source that is safe to show or keep. `…` marks each part that was left out."""
    if not URL_SCHEME.match(source):
        return source
    # Both sides of an @ are in doubt once a ? or # comes before it.
    doubtful = re.search(r"[?#].*@", source, re.DOTALL)
    return f"{source.partition('://')[0]}://…" if doubtful else _CREDENTIALS.sub("…", source)


def without_known(text: str) -> str:
    """Hides Agency's tokens and this process's own secrets, and leaves JSON well formed."""
    undecoded = getattr(os.environ, "_data", os.environ)  # decoding it all is most of a log line
    return _known(tuple(undecoded.items()), frozenset(_concealed)).sub("***", text)


@lru_cache(maxsize=1)
def _known(
    environment: tuple[tuple[str | bytes, str | bytes], ...], concealed: frozenset[str]
) -> re.Pattern[str]:
    secrets = set(concealed)
    for variable in environment:
        name, value = map(os.fsdecode, variable)
        if _SECRET_NAME.search(name) and not os.path.isfile(value):  # noqa: PTH113
            secrets.add(value.strip())
        for _, password in _URL_PASSWORD.findall(value):
            secrets |= {password, unquote(password)}
    telling = (each for each in secrets if len(each) >= _LEAST and not each.isdecimal())
    return re.compile("|".join([_OWN_TOKENS, *_patterns(telling)]))


def masked(text: str, secrets: Iterable[str]) -> str:
    """Hides just these secrets, however each is encoded, and leaves JSON well formed."""
    pattern = _of(frozenset(secret for secret in secrets if len(secret) >= _LEAST_NAMED))
    return pattern.sub("***", text) if pattern else text


@lru_cache(maxsize=64)
def _of(secrets: frozenset[str]) -> re.Pattern[str] | None:
    return re.compile("|".join(_patterns(secrets))) if secrets else None


def _patterns(secrets: Iterable[str]) -> list[str]:
    longest_first = sorted(secrets, key=len, reverse=True)
    spelled = ("".join(map(_spellings, secret)) for secret in longest_first)
    return [*spelled, *(re.escape(form) for each in longest_first for form in _base64(each))]


def _spellings(character: str) -> str:
    """As it is, percent-encoded once or twice, or escaped for JSON or HTML."""
    if character.isascii() and character.isalnum():
        return character
    percent = "".join(f"%(?:25)?{byte:02x}" for byte in character.encode(errors="replace"))
    escapes = rf"(?i:{percent}|\\u{ord(character):04x}|&#x{ord(character):x};)"
    other = {" ": "+", "/": "\\/"}.get(character, character)
    forms = {character, other, json.dumps(character)[1:-1], html.escape(character)}
    return f"(?:{escapes}|{'|'.join(map(re.escape, sorted(forms, key=len, reverse=True)))})"


def _base64(secret: str) -> set[str]:
    """The characters that depend on the secret alone, wherever it starts in what was encoded."""
    data, forms = secret.encode(errors="replace"), set()
    for shift, first in enumerate((0, 2, 3)):
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            forms.add(encode(bytes(shift) + data)[first : (shift + len(data)) * 4 // 3].decode())
    return {form for form in forms if len(form) >= _LEAST}
