"""A request for a model that cannot take its images or PDFs."""

from dataclasses import replace

from agency import payloads
from agency._models.calling.attachments import pdf_text
from agency._models.calling.messages import CallFailed, Message, ModelRequest
from agency.errors import InputError


def with_pdfs_as_text(request: ModelRequest) -> ModelRequest:
    """It blocks while they are read."""
    return replace(request, messages=list(map(_with_text, request.messages)))


def cannot_see(request: ModelRequest, answer: str = "") -> CallFailed:
    names = payloads.excerpt(", ".join(each.file.name for each in request.attachments))
    said = f" It {answer}" if answer else ""
    return CallFailed("lasting", f"cannot see {names}. Use a model that takes images.{said}")


def _with_text(message: Message) -> Message:
    try:
        texts = [
            payloads.dumps({"file": each.file.name, "text": pdf_text(each.file)}).decode()
            for each in message.attachments
            if each.is_pdf
        ]
    except InputError as error:
        advice = "Use a model that takes PDFs, or run text recognition (OCR) on it first."
        raise CallFailed("lasting", f"cannot take a PDF as it is. {error} {advice}") from None
    images = [each for each in message.attachments if not each.is_pdf]
    return replace(message, text="\n\n".join([message.text, *texts]), attachments=images)
