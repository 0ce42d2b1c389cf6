"""Agents' streamed text on standard error, with each task's under its name."""

from collections.abc import Callable

from agency._client.runs import Event

TEXT_EVENTS = ("text", "text_restarted")


class StreamedText:
    """`write` gets pieces that need not end a line."""

    def __init__(self, write: Callable[[str], None]) -> None:
        self._write, self._speaker, self._in_line = write, "", False

    def add(self, event: Event) -> None:
        if event.event == "text_restarted":
            self.end_line()
            self._write(f"[{event.task_id}] Ignore the text above: it starts again.\n")
            return
        if event.task_id != self._speaker:
            self.end_line()
            self._write(f"[{event.task_id}] ")
        # A line break may come in two pieces, and its first half alone would show as an escape.
        self._write(text := event.message.replace("\r", ""))
        self._speaker, self._in_line = event.task_id, not text.endswith("\n")

    def end_line(self) -> None:
        """Call it before anything else is printed."""
        if self._in_line:
            self._write("\n")
        self._speaker, self._in_line = "", False
