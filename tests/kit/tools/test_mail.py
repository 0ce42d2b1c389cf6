import io
import ssl
from base64 import b64decode
from contextlib import nullcontext
from datetime import UTC, datetime
from email import message_from_bytes, policy
from pathlib import Path
from urllib.parse import parse_qsl

import pytest
import trustme
from aiosmtpd.smtp import AuthResult
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from agency import File, InputError, Refused, TaskError, agent
from agency_kit.tools import mail
from agency_kit.tools.mail import pictures, smtp
from agency_kit.tools.mail.message import to_bytes
from tests.kit.tools import servers

HOSTILE = [
    "\r\nBcc: x@example.com",
    "\n.\n",
    "=?utf-8?q?=0ABcc=3A_x?=",
    "<script>",
    "\u2028",
    "=cmd()",
    '"',
    "销售",
    "word " * 12,
]


def transmit(*to, text=b"Subject: s\r\n\r\n.\r\n.dot\r\n"):
    return smtp.transmit(mail.server_from_environment(), "a@example.com", list(to), text)


@given(st.lists(st.sampled_from(HOSTILE), min_size=1, max_size=4).map("".join))
def test_any_text_stays_text(text):
    file = File.from_bytes(f"{text}.txt", text, summary=text)
    letter = mail.Letter(
        sender="报告 <a@example.com>",
        to=["b@example.com", "c@example.com"],
        subject=text,
        text=text,
        pictures=[file],
        attachments=[file],
    )
    data = to_bytes(letter, "<1@example.com>", datetime(2024, 3, 5, tzinfo=UTC))
    message = message_from_bytes(data, policy=policy.default)
    assert data.isascii()
    assert b"\n" not in data.replace(b"\r\n", b"")
    assert not any(part["Bcc"] or part.defects for part in message.walk())
    assert (message["From"], message["To"]) == (letter.sender, "b@example.com, c@example.com")
    assert message["Subject"] == " ".join(text.split())
    assert message.get_body(("plain",)).get_content().split() == text.split()
    assert "<script" not in message.get_body(("html",)).get_content()
    (attachment,) = message.iter_attachments()
    assert attachment.get_payload(decode=True) == text.encode()


def test_names_become_addresses(configure):
    groups = {"Management": "m@example.com, Me <ME@example.com>", "sales_team": ["s@example.com"]}
    configure(mail={"from": "a@example.com", "me": "me@example.com", "groups": groups})
    letter = mail.letter(["我", "the management team", "sales", "x@example.com"], "s", "t")
    assert letter.to == ["me@example.com", "m@example.com", "s@example.com", "x@example.com"]
    for unknown in ("managment", "x@example.com\nBcc: y@example.com"):
        with pytest.raises(InputError, match="is unknown"):
            mail.letter([unknown], "s", "t")
    with pytest.raises(InputError, match="limit of 18 MB"):
        mail.letter(["me"], "s", "t", attachments=[File.from_bytes("f", bytes(18_000_001))])


def test_a_bad_address_in_the_settings_is_named(configure):
    configure(mail={"from": "a@example.com", "groups": {"board": ["chair"]}})
    with pytest.raises(Refused, match=r"board.*'chair' is not a mail address"):
        mail.letter(["board"], "s", "t")


def test_mails_arrive_whole_over_one_connection(mailbox):
    assert transmit("b@example.com") == transmit("c@example.com") == "250 Queued"
    assert mailbox.envelopes[0].content.endswith(b"\r\n\r\n.\r\n.dot\r\n")
    assert mailbox.sessions[0] is mailbox.sessions[1]


def test_one_refused_recipient_stops_the_mail_for_all(mailbox):
    with pytest.raises(TaskError, match=r"recipient nobody@example\.com \(550") as caught:
        transmit("b@example.com", "nobody@example.com")
    assert (caught.value.nothing_happened, caught.value.retryable) == (True, False)
    assert mailbox.envelopes == []


@pytest.mark.parametrize(
    ("step", "reply", "retryable"),
    [("RCPT", "hang up", True), ("DATA", "451 Later", True), ("DATA", "554 Spam", False)],
)
def test_a_mail_that_was_not_taken_says_so(mailbox, step, reply, retryable):
    mailbox.replies[step] = reply
    with pytest.raises(TaskError, match="nothing was sent") as caught:
        transmit("b@example.com")
    assert (caught.value.nothing_happened, caught.value.retryable) == (True, retryable)
    assert mailbox.envelopes == []


@pytest.mark.parametrize("step", ["DATA", "kept"])
def test_a_mail_without_an_answer_is_in_doubt(mailbox, step):
    mailbox.replies[step] = "hang up"
    with pytest.raises(TaskError, match="may have been sent") as caught:
        transmit("b@example.com")
    assert not caught.value.nothing_happened


@pytest.fixture(params=["smtp", "smtps"])
def secure(request):
    """A server with TLS and the password `p@ss word`, and its URL with a place for one."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path("ca.pem")
    options = {"tls_context": context, "require_starttls": True}
    if request.param == "smtps":
        options = {"ssl_context": context, "auth_require_tls": False}

    def check(server, session, envelope, mechanism, login):
        return AuthResult(success=login.password == b"p@ss word", handled=False)

    with servers.smtp(authenticator=check, **options) as mailbox:
        yield mailbox, f"{request.param}://user:{{}}@{mailbox.address}"


@pytest.mark.filterwarnings("ignore:Session.login_data")
def test_tls_checks_the_certificate_and_logs_in(secure, monkeypatch):
    mailbox, url = secure
    for ending, cause in [("", "certificate verify failed"), ("?cafile=ca.pem", "535")]:
        monkeypatch.setenv("AGENCY_SMTP_URL", url.format("hunter2") + ending)
        with pytest.raises(TaskError, match=cause) as caught:
            transmit("b@example.com")
        assert (caught.value.nothing_happened, caught.value.retryable) == (True, False)
    monkeypatch.setenv("AGENCY_SMTP_URL", url.format("p%40ss%20word") + "?cafile=ca.pem")
    transmit("b@example.com")
    assert [session.authenticated for session in mailbox.sessions] == [True]


def test_a_distant_server_must_offer_tls(mailbox, monkeypatch):
    monkeypatch.setattr(smtp.Server, "on_loopback", False)
    with pytest.raises(InputError, match="offers no TLS"):
        transmit("b@example.com")
    monkeypatch.setenv("AGENCY_SMTP_URL", f"smtp://{mailbox.address}?tls=off")
    transmit("b@example.com")
    assert len(mailbox.envelopes) == 1


@pytest.mark.parametrize("url", ["localhost:25", "smtp://u:hun/ter2@localhost", "smtp://h?tls=no"])
def test_a_bad_server_url_is_refused_without_showing_it(monkeypatch, url):
    monkeypatch.setenv("AGENCY_SMTP_URL", url)
    with pytest.raises(InputError, match="AGENCY_SMTP_URL is not valid") as caught:
        mail.server_from_environment()
    assert "hun" not in str(caught.value)


def chart(content):
    frame = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 90 30" font-family="sans-serif">'
    return File.from_bytes("charts/a.svg", f"{frame}<title>A &amp; B</title>{content}</svg>")


def test_a_chart_becomes_a_png_with_its_text():
    picture = mail.picture(chart('<text y="20">Sales</text>'))
    assert (picture.name, picture.media_type, picture.summary) == ("a.png", "image/png", "A & B")
    assert Image.open(io.BytesIO(picture.read_bytes())).convert("L").getextrema() == (0, 255)


def test_a_chart_that_cannot_be_drawn_faithfully_is_left_out(monkeypatch):
    Image.new("RGB", (1, 1)).save("private.png")
    assert mail.picture(chart(f'<image href="{Path("private.png").absolute()}"/>')) is None
    assert pictures._has_font("a")
    assert not pictures._has_font("\U000e0ffe")
    monkeypatch.setattr(pictures, "_has_font", str.isascii)
    assert mail.picture(chart('<text y="20">销售</text>')) is None


async def test_any_agent_may_send_once_the_letter_is_approved(host, mailbox, configure):
    @agent(tools=[mail.send])
    def remind() -> mail.Receipt:
        note = File.from_bytes("note.txt", "Close the books.")
        return mail.send(mail.letter(["me"], "Reminder", "Today.", attachments=[note]))

    configure(mail={"from": "a@example.com", "me": "me@example.com"})
    mesh = await host(remind)
    run = await mesh.run(plan={"tasks": [{"id": "r", "capability": "remind"}]})
    assert (run.waiting[0].content["letter"]["to"], mailbox.messages) == (["me@example.com"], [])
    await mesh.approve(run.run_id)
    receipt = (await mesh.wait(run.run_id)).task("r").output
    assert [message["Message-ID"] for message in mailbox.messages] == [receipt["message_id"]]


@pytest.mark.filterwarnings("ignore:Requiring AUTH")
@pytest.mark.parametrize(
    ("status", "token", "cause"),
    [(200, "good", None), (200, "old", "refused the .* login"), (401, "", r"no token .*\*\*\*")],
)
def test_microsoft_365_is_logged_in_to_by_oauth(site, monkeypatch, status, token, cause):
    async def only_xoauth2(self, server, arguments):
        if b64decode(arguments[1]) == b"user=a@example.com\x01auth=Bearer good\x01\x01":
            return AuthResult(success=True)
        await server.challenge_auth('{"status": "401"}')
        return AuthResult(success=False, handled=False)

    monkeypatch.setattr(servers.Mailbox, "auth_XOAUTH2", only_xoauth2, raising=False)
    site.on("/token", {"access_token": token} if token else "s3cr3t is wrong", status)
    strict = {"auth_required": True, "auth_require_tls": False}
    with servers.smtp(auth_exclude_mechanism=["LOGIN", "PLAIN"], **strict) as mailbox:
        url = f"smtp://a%40example.com:s3cr3t@{mailbox.address}"
        monkeypatch.setenv("AGENCY_SMTP_URL", f"{url}?client_id=app&token_url={site.url}/token")
        with pytest.raises(TaskError, match=cause) if cause else nullcontext():
            transmit("b@example.com")
        assert len(mailbox.envelopes) == (cause is None)
    assert dict(parse_qsl(site.seen[0].body.decode())) == {
        "grant_type": "client_credentials",
        "client_id": "app",
        "client_secret": "s3cr3t",
        "scope": "https://outlook.office365.com/.default",
    }


def test_an_applications_secret_goes_to_no_plain_address(monkeypatch):
    options = "client_id=app&token_url=http://login.example.com/token"
    monkeypatch.setenv("AGENCY_SMTP_URL", f"smtp://a:s3cr3t@localhost?{options}")
    with pytest.raises(InputError, match="token_url=https://"):
        mail.server_from_environment()
