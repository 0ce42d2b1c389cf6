"""Takes secrets out of the text that goes to logs, errors and the journal."""

import os
import re
from functools import lru_cache
from urllib.parse import unquote

URL_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*)://", re.IGNORECASE)
# A URL's user, password, query and fragment may each be a credential.
_CREDENTIALS = re.compile(r"(?<=://).*@|[?#].*", re.DOTALL)
_URL_PASSWORD = re.compile(r"(://[^\s:/@]*:)([^\s/]*)@")
_OWN_TOKENS = r"agency_[0-9a-f]{48}|attempt/[0-9a-f/]{40,}"
_SECRET_NAME = re.compile(r"(?i)(?:^|_)(?:TOKEN|SECRET|PASSWORD|PASSWD|PGPASSWORD|APIKEY|KEY)$")
_LEAST = 8  # a shorter one is too likely to stand in other text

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
    return _known(tuple(os.environ.items()), frozenset(_concealed)).sub("***", text)


@lru_cache(maxsize=1)
def _known(environment: tuple[tuple[str, str], ...], concealed: frozenset[str]) -> re.Pattern[str]:
    secrets = set(concealed)
    for name, value in environment:
        if _SECRET_NAME.search(name) and not os.path.isfile(value):  # noqa: PTH113
            secrets.add(value.strip())
        for _, password in _URL_PASSWORD.findall(value):
            secrets |= {password, unquote(password)}
    telling = (each for each in secrets if len(each) >= _LEAST and not each.isdecimal())
    longest_first = sorted(telling, key=len, reverse=True)
    return re.compile("|".join([_OWN_TOKENS, *map(re.escape, longest_first)]))
