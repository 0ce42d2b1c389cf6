"""A mail as a person approves it, and the receipt for it."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from agency import File, Kind, current_context
from agency.errors import InputError
from agency_kit.tools.mail.addresses import ADDRESS, directory
from agency_kit.tools.trust import settings_of

# Base64 adds a third, and common servers stop at 25 MB.
LETTER_BYTES = 18_000_000
RECIPIENTS = 100
_SUBJECT_CHARACTERS = 250


class _Model(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Notice(_Model):
    """The part of a report that a mail needs. A title and a summary alone make a short notice."""

    title: str
    summary: str
    language: str = "en"
    html: File | None = None
    charts: list[File] = []
    exports: list[File] = []


AnyNotice = Annotated[Notice, Kind("report")]
"""The annotation for an output that is mailed like a report, though it has no files."""


class Letter(_Model):
    """All that is sent. The HTML part is made from `text` and `pictures`, so it adds nothing."""

    sender: str
    to: list[Annotated[str, Field(pattern=ADDRESS)]] = Field(min_length=1, max_length=RECIPIENTS)
    subject: str
    text: str
    pictures: list[File] = []
    attachments: list[File] = []

    def check_size(self) -> None:
        files = [*self.pictures, *self.attachments]
        if 2 * len(self.text.encode()) + sum(file.size for file in files) > LETTER_BYTES:
            raise InputError("The mail is past the limit of 18 MB. Archive large files instead.")


class Receipt(_Model):
    """The server took the mail for every recipient, and said `reply`."""

    message_id: str
    sent_at: datetime
    server: str
    reply: str
    letter: Letter


def one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text).strip()


def letter(
    to: Sequence[str],
    subject: str,
    text: str,
    *,
    pictures: Sequence[File] = (),
    attachments: Sequence[File] = (),
) -> Letter:
    """A letter from the configured sender. `to` holds addresses, groups' names and "me"."""
    known = directory(settings_of(current_context()))
    addresses = known.expand([to] if isinstance(to, str) else to)
    if not 0 < len(addresses) <= RECIPIENTS:
        raise InputError(
            f"A mail goes to 1 to {RECIPIENTS} addresses, not {len(addresses)}. "
            "For more, use a mailing list's address."
        )
    written = Letter(
        sender=known.required_sender(),
        to=addresses,
        subject=one_line(subject)[:_SUBJECT_CHARACTERS],
        text=text,
        pictures=list(pictures),
        attachments=list(attachments),
    )
    written.check_size()
    return written
