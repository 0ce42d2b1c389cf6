"""Logs in to a mail server by OAuth 2 with an application's credentials, for Microsoft 365."""

import smtplib
from dataclasses import dataclass

from agency import payloads
from agency.errors import TaskError
from agency.redaction import masked, without_credentials

MICROSOFT_SCOPE = "https://outlook.office365.com/.default"
_SECONDS = 30


@dataclass(frozen=True)
class Application:
    token_url: str
    client_id: str
    scope: str = MICROSOFT_SCOPE


def log_in(smtp: smtplib.SMTP, user: str, application: Application, secret: str) -> None:
    proof = f"user={user}\x01auth=Bearer {_token(application, secret)}\x01\x01"
    # A refusal comes as a challenge, which wants an empty answer.
    smtp.auth("XOAUTH2", lambda challenge=None: proof if challenge is None else "")


def _token(application: Application, secret: str) -> str:
    import httpx

    form = {"grant_type": "client_credentials", "client_id": application.client_id}
    form |= {"client_secret": secret, "scope": application.scope}
    try:
        response = httpx.post(application.token_url, data=form, timeout=_SECONDS)
        if response.is_success:
            return str(response.json()["access_token"])
        cause = f"{response.status_code} {payloads.excerpt(masked(response.text, [secret]), 300)}"
        passing = response.is_server_error or response.status_code == 429
    except (httpx.HTTPError, ValueError, KeyError, TypeError) as error:
        cause, passing = type(error).__name__, isinstance(error, httpx.TransportError)
    raise TaskError(
        f"{without_credentials(application.token_url)} gave no token for the mail server "
        f"({cause}), so nothing was sent. Check client_id and the secret in AGENCY_SMTP_URL.",
        retryable=passing,
        nothing_happened=True,
    )
