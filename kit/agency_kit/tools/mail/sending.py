"""The mail tool. Both forms count against one quota."""

import hashlib
from datetime import datetime

from agency import Context, Quota, tool
from agency.errors import InputError
from agency_kit.tools.mail import smtp
from agency_kit.tools.mail.addresses import bare, directory
from agency_kit.tools.mail.letters import Letter, Receipt
from agency_kit.tools.mail.message import to_bytes

_QUOTA = Quota(concurrency=4)


def _send(letter: Letter, ctx: Context) -> Receipt:
    """Send a mail."""
    server = smtp.server_from_environment()
    if letter.sender != directory(ctx.settings).required_sender():
        raise InputError(
            f"This mesh does not send mail from {letter.sender}. "
            "Compose the mail again, with `from` under `mail` in agency.yaml."
        )
    letter.check_size()
    sender, now = bare(letter.sender), datetime.now(ctx.now.tzinfo).replace(microsecond=0)
    # The same in every attempt, so that a mailbox can drop a copy that a person chose to repeat.
    unique = hashlib.sha256(ctx.idempotency_key.encode()).hexdigest()[:32]
    message_id = f"<{unique}@{sender.partition('@')[2]}>"
    reply = smtp.transmit(server, sender, letter.to, to_bytes(letter, message_id, now))
    return Receipt(
        message_id=message_id, sent_at=now, server=str(server), reply=reply, letter=letter
    )


send = tool(name="mail", quota=_QUOTA, effects=True, approval=True)(_send)
"""A person approves each letter, and it is never sent twice unasked."""

send_approved = tool(name="mail", quota=_QUOTA)(_send)
"""For an agent that takes the letter as its input, and itself has `effects` and `approval`."""
