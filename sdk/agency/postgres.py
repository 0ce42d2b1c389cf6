"""PostgreSQL URLs as providers hand them out, for asyncpg, which lacks some of their options."""

import os
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

# They tune libpq's sockets, and would be sent to the server as its own settings.
_SOCKET_OPTIONS = ("keepalives", "tcp_user_timeout", "gssencmode", "sslcompression", "sslsni")


def connect_arguments(url: str, timeout: float) -> dict[str, Any]:
    """For `asyncpg.connect`. The URL's `connect_timeout` replaces `timeout`. Raises ValueError."""
    options = dict(parse_qsl(urlsplit(url).query))
    arguments: dict[str, Any] = {"timeout": float(options.pop("connect_timeout", 0)) or timeout}
    root = options.get("sslrootcert") or os.environ.get("PGSSLROOTCERT", "")
    # asyncpg has no channel binding. A verified certificate keeps out the same impostors.
    if options.pop("channel_binding", "") == "require" or root == "system":
        options["sslmode"] = "verify-full"
    mode = options.get("sslmode") or os.environ.get("PGSSLMODE", "")
    has_own = root not in ("", "system") or (not root and _default_root().is_file())
    if mode == "verify-full" and not has_own:
        arguments["ssl"] = context = ssl.create_default_context()
        if certificate := options.get("sslcert"):
            context.load_cert_chain(certificate, options.get("sslkey"), options.get("sslpassword"))
        options.pop("sslrootcert", None)
    kept = {name: value for name, value in options.items() if not name.startswith(_SOCKET_OPTIONS)}
    return arguments | {"dsn": f"{url.partition('?')[0]}?{urlencode(kept)}"}


def _default_root() -> Path:
    return Path("~/.postgresql/root.crt").expanduser()
