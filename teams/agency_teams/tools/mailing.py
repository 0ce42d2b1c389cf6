"""One agent composes a mail and another sends it, so an approval covers exactly what goes out."""

from typing import Annotated

from pydantic import Field

from agency import AgencyError, Context, Kind, agent, payloads
from agency.settings import Settings
from agency.v1.spec_pb2 import AgentSpec
from agency_kit.tools import mail
from agency_kit.tools.mail.addresses import ADDRESS
from agency_teams.tools.receipts import deliver_receipt

Composed = Annotated[mail.Letter, Kind("mail.letter")]

_ATTACHED = {"en": "The full report is attached.", "zh": "完整报告见附件。"}
_WAYS_TO_ASK = [
    "send it to {to}",
    "email {to} the report",
    "mail it to {to}",
    "share it with {to}",
    "notify {to}",
    "把报告发给{to}",
    "给{to}发报告",
    "发{to}",
]


def _know_recipients(spec: AgentSpec, settings: Settings) -> None:
    """With the names in its schema, an unknown recipient is refused before anything runs."""
    try:
        known = mail.directory(settings)
        known.required_sender()
    except AgencyError as error:
        spec.unready = str(error)
        return
    names = [{"enum": list(known.names())}] if known.names() else []
    schema = payloads.loads(spec.input_schema)
    schema["properties"]["to"]["items"] = {
        "anyOf": [*names, {"type": "string", "pattern": ADDRESS}]
    }
    spec.input_schema = payloads.dumps(schema)


def _need_server(spec: AgentSpec, settings: Settings) -> None:
    try:
        mail.server_from_environment()
        (known := mail.directory(settings)).required_sender()
    except AgencyError as error:
        spec.unready = str(error)
        return
    for name, addresses in known.names().items():
        spec.destination_names[name].values.extend(addresses)


@agent(role="mail", examples=_WAYS_TO_ASK, prepare=_know_recipients)
def compose_mail(
    report: mail.AnyNotice,
    to: Annotated[
        list[str],
        Field(
            min_length=1,
            description="Give mail addresses, or names from `me` and `groups` under `mail` in "
            "agency.yaml.",
        ),
    ],
    ctx: Context,
) -> Composed:
    """Compose an email from a report."""
    pictures = [picture for chart in report.charts if (picture := mail.picture(chart))]
    if left_out := len(report.charts) - len(pictures):
        ctx.log(f"{left_out} charts are only in the attachment. Install a font for their text.")
    asked_for = [file for file in report.exports if file.name in ("report.pdf", "report.xlsx")]
    closing = _ATTACHED.get(report.language, _ATTACHED["en"])
    return mail.letter(
        to,
        report.title,
        f"{report.summary}\n\n{closing}" if report.html else report.summary,
        pictures=pictures,
        attachments=[report.html, *asked_for] if report.html else [],
    )


@agent(
    role="mail",
    examples=_WAYS_TO_ASK,
    tools=[mail.send_approved],
    effects=True,
    approval=True,
    destinations=["letter.to"],
    timeout=300,
    prepare=_need_server,
)
def send_mail(letter: Composed, ctx: Context) -> mail.Receipt:
    """Send a report by email."""
    receipt = mail.send_approved(letter)
    deliver_receipt(receipt, ctx)
    return receipt
