"""Attempts' journaled pieces of text as what watchers get: each character once, or a restart."""

from collections.abc import Iterator
from io import StringIO

from agency_services.orchestrator.v1.events_pb2 import TextStreamed

TEXT, RESTARTED = "text", "text_restarted"
_RESTART = RESTARTED, "The text starts again."


class StreamedText:
    """One task's text. An attempt after a wait repeats it, which watchers need not hear."""

    def __init__(self) -> None:
        self._text = StringIO(newline="")

    def add(self, piece: TextStreamed) -> Iterator[tuple[str, str]]:
        """Pairs of event name and message."""
        text, new = self._text, piece.text
        length = text.seek(0, 2)
        offset = text.seek(min(piece.offset, length))
        known = text.read(len(new))
        if new.startswith(known) and not (piece.truncate and offset + len(new) < length):
            new = new[len(known) :]
            text.write(new)
        else:
            text.truncate(text.seek(offset))
            text.write(new)
            new = text.getvalue()
            yield _RESTART
        if new:
            yield TEXT, new

    def restart(self) -> Iterator[tuple[str, str]]:
        return self.add(TextStreamed(truncate=True))
