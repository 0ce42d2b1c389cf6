"""The conversation with the mail server. Each error says whether the mail may have gone."""

import ipaddress
import os
import re
import smtplib
import ssl
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from agency.errors import InputError, TaskError
from agency_kit.tools.mail import oauth
from agency_kit.tools.pool import Pool

_SECONDS = 60
_FORM = "smtp://LOGIN@HOST:587 or smtps://LOGIN@HOST:465, where LOGIN is USER:PASSWORD"


@dataclass(frozen=True)
class Server:
    host: str
    port: int
    implicit_tls: bool
    plain: bool
    cafile: str | None
    user: str = field(repr=False)
    password: str = field(repr=False)
    application: oauth.Application | None = None

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    @property
    def on_loopback(self) -> bool:
        return _is_loopback(self.host)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _application(options: dict[str, str]) -> oauth.Application | None:
    """Takes its options out. The secret goes only over TLS, or to this machine."""
    if not {"token_url", "client_id"} <= options.keys():
        return None
    url = urlsplit(options["token_url"])
    if url.scheme != "https" and not _is_loopback(url.hostname or ""):
        raise ValueError
    named = {
        name: options.pop(name) for name in ("token_url", "client_id", "scope") if name in options
    }
    return oauth.Application(**named)


def server_from_environment() -> Server:
    if not (text := os.environ.get("AGENCY_SMTP_URL", "").strip()):
        raise InputError(f"There is no mail server. Set AGENCY_SMTP_URL to {_FORM}.")
    with suppress(ValueError):  # its message may quote a part of the password
        url = urlsplit(text)
        options, implicit = dict(parse_qsl(url.query)), url.scheme == "smtps"
        application = _application(options)
        cafile, plain = options.pop("cafile", None), options == {"tls": "off"} and not implicit
        whole = url.path in ("", "/") and not url.fragment and (plain or not options)
        if url.scheme in ("smtp", "smtps") and url.hostname and whole:
            user, password = unquote(url.username or ""), unquote(url.password or "")
            port = url.port or (465 if implicit else 587)
            return Server(url.hostname, port, implicit, plain, cafile, user, password, application)
    raise InputError(
        f"AGENCY_SMTP_URL is not valid. Write {_FORM}, with the password percent-encoded. "
        "Its options are cafile=PATH, tls=off, and for OAuth token_url=https://… with client_id."
    )


class _Session:
    def __init__(self, server: Server) -> None:
        context = ssl.create_default_context(cafile=server.cafile)
        self.smtp = (
            smtplib.SMTP_SSL(server.host, server.port, timeout=_SECONDS, context=context)
            if server.implicit_tls
            else smtplib.SMTP(server.host, server.port, timeout=_SECONDS)
        )
        try:
            self._greet(server, context)
        except BaseException:
            self.close()
            raise

    def _greet(self, server: Server, context: ssl.SSLContext) -> None:
        smtp = self.smtp
        smtp.ehlo_or_helo_if_needed()
        if not (server.implicit_tls or server.plain):
            if smtp.has_extn("starttls"):
                smtp.starttls(context=context)
                smtp.ehlo_or_helo_if_needed()
            elif not server.on_loopback:
                raise InputError(
                    f"The mail server {server} offers no TLS, so nothing was sent. "
                    "Use smtps://, or add ?tls=off to AGENCY_SMTP_URL on a network that you trust."
                )
        if server.application:
            oauth.log_in(smtp, server.user, server.application, server.password)
        elif server.user:
            smtp.login(server.user, server.password)

    def alive(self) -> bool:
        with suppress(OSError):
            return self.smtp.rset()[0] == 250
        return False

    def close(self) -> None:
        with suppress(OSError):
            self.smtp.putcmd("QUIT")
        self.smtp.close()


_pool: Pool[_Session] = Pool()


def transmit(server: Server, sender: str, recipients: list[str], message: bytes) -> str:
    """Send to every recipient or to none, and return the server's reply."""
    step, in_doubt = "the connection or login", False
    try:
        with _pool.lend(server, lambda: _Session(server)) as session:
            smtp, step = session.smtp, f"the sender {sender}"
            size = [f"SIZE={len(message)}"] if smtp.has_extn("size") else []
            _expect(smtp.mail(sender, size), 250)
            for recipient in recipients:
                step = f"the recipient {recipient}"
                _expect(smtp.rcpt(recipient), 250, 251)
            step = "the message"
            _expect(smtp.docmd("DATA"), 354)
            smtp.send(re.sub(rb"(?m)^\.", b"..", message).removesuffix(b"\r\n") + b"\r\n")
            # The server delivers only what ends with this dot.
            in_doubt = True
            smtp.send(b".\r\n")
            code, text = smtp.getreply()
            in_doubt = not 400 <= code < 600
            _expect((code, text), 250)
            return f"{code} {text.decode(errors='replace')}"
    except UnicodeError:
        raise InputError("The mail server's login must be ASCII. Check AGENCY_SMTP_URL.") from None
    except OSError as error:
        raise _failure(server, step, error, in_doubt) from None


def _expect(reply: tuple[int, bytes], *codes: int) -> None:
    if reply[0] not in codes:
        raise smtplib.SMTPResponseException(*reply)


def _failure(server: Server, step: str, error: OSError, in_doubt: bool) -> TaskError:
    if in_doubt:
        return TaskError(
            f"The mail server {server} got the whole mail but did not confirm it, so it may have "
            "been sent. Check with a recipient or in the server's log."
        )
    if isinstance(error, smtplib.SMTPResponseException):
        said = error.smtp_error
        text = said.decode(errors="replace") if isinstance(said, bytes) else said
        cause, passing = f"refused {step} ({error.smtp_code} {text:.300})", error.smtp_code < 500
    else:
        lasting = ssl.SSLCertVerificationError | smtplib.SMTPNotSupportedError | FileNotFoundError
        cause, passing = f"failed at {step} ({error})", not isinstance(error, lasting)
    if server.password:
        cause = cause.replace(server.password, "***")
    return TaskError(
        f"The mail server {server} {cause}, so nothing was sent. "
        "Check the addresses and AGENCY_SMTP_URL.",
        retryable=passing,
        nothing_happened=True,
    )
