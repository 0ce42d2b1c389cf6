"""Mail over SMTP. docs/delivery.md has the settings.

@agent(tools=[mail.send])
def remind(ctx: Context) -> mail.Receipt:
    return mail.send(mail.letter(["me"], "Reminder", "The books close today."))
"""

from agency_kit.tools.mail.addresses import Directory, directory
from agency_kit.tools.mail.letters import AnyNotice, Letter, Notice, Receipt, letter
from agency_kit.tools.mail.pictures import picture
from agency_kit.tools.mail.sending import send, send_approved
from agency_kit.tools.mail.smtp import server_from_environment

__all__ = [
    "AnyNotice",
    "Directory",
    "Letter",
    "Notice",
    "Receipt",
    "directory",
    "letter",
    "picture",
    "send",
    "send_approved",
    "server_from_environment",
]
