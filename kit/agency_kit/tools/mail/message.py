"""A letter as the bytes that go to the server."""

import re
from datetime import datetime
from email import policy
from email.header import Header
from email.message import EmailMessage
from email.utils import format_datetime, formataddr, parseaddr
from html import escape
from pathlib import PurePosixPath

from agency import File
from agency_kit.tools.mail.letters import Letter, one_line

_POLICY = policy.SMTP.clone(cte_type="7bit", refold_source="none")
_PAGE = (
    '<!doctype html><html><body style="font:15px/1.5 Arial,sans-serif;color:#1c2733">'
    '<div style="max-width:720px">\n{}\n</div></body></html>'
)


def to_bytes(letter: Letter, message_id: str, sent_at: datetime) -> bytes:
    message = EmailMessage(_POLICY)
    # Raw, since the parser would decode a user's "=?utf-8?…?=" and any line break inside it.
    subject = one_line(letter.subject)
    plain = subject.isascii() and "=?" not in subject
    for name, value in {
        "From": formataddr(parseaddr(letter.sender)),
        "To": ",\n ".join(letter.to),
        "Subject": Header(subject, None if plain else "utf-8", header_name="Subject").encode(),
        "Date": format_datetime(sent_at),
        "Message-ID": message_id,
        "Auto-Submitted": "auto-generated",
    }.items():
        message.set_raw(name, value)
    ids = [f"{number}.{message_id[1:-1]}" for number in range(len(letter.pictures))]
    message.set_content(letter.text)
    message.add_alternative(_html(letter, ids), subtype="html")
    page = message.get_body(("html",))
    assert page is not None
    for picture, content_id in zip(letter.pictures, ids, strict=True):
        name = _file_name(picture)
        page.add_related(
            *_content(picture), cid=f"<{content_id}>", filename=name, disposition="inline"
        )
    for file in letter.attachments:
        message.add_attachment(*_content(file), filename=_file_name(file))
    return message.as_bytes()


def _html(letter: Letter, ids: list[str]) -> str:
    parts = [f"<h2>{escape(letter.subject)}</h2>"]
    parts += [f"<p>{escape(line)}</p>" for line in letter.text.splitlines() if line.strip()]
    parts += [
        f'<p><img src="cid:{content_id}" alt="{escape(picture.summary)}" width="720" '
        'style="max-width:100%;height:auto"></p>'
        for picture, content_id in zip(letter.pictures, ids, strict=True)
    ]
    return _PAGE.format("\n".join(parts))


def _content(file: File) -> tuple[bytes, str, str]:
    main, _, sub = file.media_type.partition("/")
    # The two container types may not be sent as base64.
    if main in ("message", "multipart") or not re.fullmatch(r"\w+/[\w.+-]+", file.media_type):
        main, sub = "application", "octet-stream"
    return file.read_bytes(), main, sub


def _file_name(file: File) -> str:
    return PurePosixPath(one_line(file.name)).name.replace("=?", "=_")
