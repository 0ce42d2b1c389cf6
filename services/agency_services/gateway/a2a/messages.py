"""What a message asks for: a new run, or a decision on one that waits."""

from typing import Any

from a2a.types.a2a_pb2 import Message, Part
from a2a.utils.errors import ContentTypeNotSupportedError

from agency import payloads
from agency._client.mesh import Mesh
from agency._client.runs import Run
from agency._contracts.references import File
from agency.errors import Refused
from agency_services.gateway.a2a.parts import data_of
from agency_services.gateway.delegation import DelegatedGoal, Shape, checked, connection_input

_CONTEXT = "a2a_context"
_WORDS = ("text/plain", "text/markdown")
ENDINGS = {
    "text/plain": ".txt",
    "application/json": ".json",
    "application/octet-stream": "",
    "text/csv": ".csv",
    "text/tab-separated-values": ".tsv",
    "text/markdown": ".md",
    "text/html": ".html",
    "application/pdf": ".pdf",
    "application/vnd.ms-excel": ".xls",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": ".xlsx",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
    "application/vnd.apache.parquet": ".parquet",
    "application/vnd.sqlite3": ".sqlite",
    "image/png": ".png",
    "image/jpeg": ".jpg",
}
_YES_NO = {"yes": "approve", "no": "reject"}


class _Order(DelegatedGoal):
    capability: str = ""
    connection: str = ""


class _Decision(Shape):
    request_id: str = ""
    answer: str = ""
    comment: str = ""


def context_of(run: Run) -> str:
    """The context that the caller chose is kept with the run."""
    try:
        return str(payloads.loads(run.message.origin.client_data)[_CONTEXT])
    except (ValueError, TypeError, KeyError):  # it chose none, or another client started the run
        return run.run_id


def _is_file(part: Part) -> bool:
    typed = part.HasField("text") and _media_type(part) not in ("", *_WORDS)
    return part.HasField("raw") or part.HasField("url") or bool(part.filename) or typed


def _media_type(part: Part) -> str:
    return part.media_type.partition(";")[0].strip().lower()


def _file_name(part: Part, number: int) -> str:
    """Readers go by a name's ending, so a part without a name gets one from its media type."""
    if part.filename:
        return part.filename
    if not (media_type := _media_type(part)):
        raise Refused("A file part has no filename or mediaType. Add one, as sales.csv.")
    if media_type not in ENDINGS:
        raise ContentTypeNotSupportedError(
            f"{payloads.excerpt(media_type, 100)} is not among the card's input modes. "
            "Give the part a filename."
        )
    return f"input{number if number > 1 else ''}{ENDINGS[media_type]}"


def _words(message: Message) -> str:
    return "\n".join(p.text for p in message.parts if p.text and not _is_file(p)).strip()


def _data(message: Message) -> Any:
    found = [data_of(p) for p in message.parts if p.HasField("data") and not _is_file(p)]
    if len(found) > 1 or not all(isinstance(data, dict) for data in found):
        raise Refused("A message takes one data part, an object. Give other data a filename.")
    return found[0] if found else {}


def _input(part: Part, number: int) -> tuple[str, Any]:
    name = str(part.metadata["input"]) if "input" in part.metadata else ""
    if part.HasField("url"):
        return name, connection_input(part.url)
    content = payloads.dumps(data_of(part)) if part.HasField("data") else part.raw or part.text
    return name, File.from_bytes(_file_name(part, number), content)


async def start(mesh: Mesh, message: Message) -> Run:
    order = checked(_Order, _data(message))
    order.after = order.after or next(reversed(message.reference_task_ids), "")
    inputs = [_input(part, at) for at, part in enumerate(filter(_is_file, message.parts), 1)]
    if order.connection:
        inputs.append(("", connection_input(f"@{order.connection.removeprefix('@')}")))
    kept = payloads.dumps({_CONTEXT: message.context_id}) if message.context_id else b""
    request_id = f"a2a/{message.message_id}"
    return await order.start(mesh, _words(message), order.capability, inputs, request_id, kept)


async def settle(mesh: Mesh, run: Run, message: Message) -> None:
    """`run` must have been read first: a repeat then either shows below or settles the same."""
    mark, opened = f"(A2A message {payloads.excerpt(message.message_id)})", 0
    async for event in mesh.events(run.run_id, follow=False):
        opened += event.event == "request_opened"
        if event.event == "request_settled" and event.data.get("comment", "").endswith(mark):
            return
    if not run.waiting:
        raise Refused(f"The run is {run.state} and waits for nothing.")
    if any(map(_is_file, message.parts)):
        raise Refused("A run takes no more files. Send them in a message without a task id.")
    data, words = _data(message), _words(message)
    decision = checked(_Decision, data) if data else _spoken(run, words)
    if not decision.request_id:
        decision.request_id = _only_request(run, opened)
    comment = f"{decision.comment} {mark}".strip()
    await mesh.answer(run.run_id, decision.answer, decision.request_id, comment=comment)


def _spoken(run: Run, words: str) -> _Decision:
    """An option, then perhaps a request's id. The mesh refuses whatever is not an option."""
    option, _, request_id = words.rstrip(".!").casefold().rpartition(" ")
    for request in run.waiting:
        if request.request_id == request_id and option in map(str.casefold, request.options):
            return _Decision(request_id=request_id, answer=words.rpartition(" ")[0])
    if run.waiting[0].kind == "approval":
        plain = words.rstrip(".!").casefold()
        return _Decision(answer=_YES_NO.get(plain, plain))
    return _Decision(answer=words)


def _only_request(run: Run, opened: int) -> str:
    request = run.waiting[0]
    # The sender may have seen only an earlier request, which someone else has settled since.
    if len(run.waiting) > 1 or (request.kind != "question" and opened > 1):
        raise Refused("The run has had several requests, so the reply must name its own.")
    return request.request_id
