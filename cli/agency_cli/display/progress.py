"""A run's progress on standard error: a live table at a terminal, and plain lines elsewhere."""

import re
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from agency._client.runs import Event, Run, Task
from agency_cli.display import output
from agency_cli.display.streamed_text import TEXT_EVENTS, StreamedText

if TYPE_CHECKING:
    from rich.console import RenderableType

_TASK_ID = re.compile(r"(.+?)(?:\[(\d+)\])?(:review(?:-\d+)?)?")
_ROUTINE = ("steps_recorded", "wait_ended", "task_suspended", "task_resumed", "request_settled")
_ENDED = ("done", "failed", "skipped", "cancelled")
_QUIET = 5.0  # seconds between plain lines about one task that keeps its state
_MOST_ROWS = 12
_MARKS = {
    "done": ("✓", "green"),
    "failed": ("✗", "red"),
    "blocked": ("?", "yellow"),
    "pending": ("·", "dim"),
}


@dataclass
class Row:
    """One task of the plan, or a sub-task or an undo. Its items and its review share the row."""

    task_id: str
    state: str = "pending"
    message: str = ""
    items: int | None = None
    slept: bool = False
    ended_before: int = 0
    ended: set[str] = field(default_factory=set)
    printed_at: float = field(default_factory=time.monotonic)

    @property
    def detail(self) -> str:
        count = ""
        if self.items is not None:
            ended = min(self.ended_before + len(self.ended), self.items)
            count = output.label(f"{ended:,} of {self.items:,} items")
        return output.one_line(", ".join(filter(None, [count, output.said(self.message)])))

    def reset(self, task: Task) -> None:
        message = task.message
        self.state, self.ended_before, self.ended = task.state, message.items_ended, set()
        self.items = message.items if message.HasField("items") else None
        held = f"waits for {message.waits_for}" * bool(message.waits_for)
        held = f"Sleeping until {task.wake_at}" if task.wake_at else held
        self.message = message.skip_reason or held or "cached" * message.meta.cached


class Progress:
    """Folds events into rows, at a fixed cost each, and prints each change of state."""

    def __init__(self, run: Run) -> None:
        self.cursor = run.message.cursor
        self.rows: dict[str, Row] = {}
        self._text, self._settled_at = StreamedText(self.write_text), self.cursor
        self.settle(run)

    def add(self, event: Event) -> None:
        """Of what came before the run was read, only the text is news."""
        self.cursor = event.cursor or self.cursor
        if event.event in TEXT_EVENTS:
            self._text.add(event)
            return
        if 0 < event.cursor <= self._settled_at:
            return
        if not (parts := _TASK_ID.fullmatch(event.task_id)):
            return
        task_id, item, review = parts.groups()
        row = self.rows.get(task_id) or self.rows.setdefault(task_id, Row(task_id))
        before, state = row.state, event.task_state
        if not (item or review):
            row.state = state or row.state
        elif before == "pending":
            row.state = "running"
        if item and not review and state in _ENDED:
            row.ended.add(item)
        if event.event == "task_expanded":
            row.items, row.ended_before, row.ended = event.data.get("items"), 0, set()
        setback = state in ("pending", "blocked", "failed", "skipped")
        sleeps = event.event == "wait_started" and event.data.get("kind") == "sleep"
        if event.event in _ROUTINE:
            goes_on = event.event in ("task_resumed", "request_settled")
            row.message = "" if goes_on and not item else row.message
        elif setback or sleeps or not event.cursor:
            share = "" if event.fraction is None else f" ({event.fraction:.0%})"
            row.message = f"{event.task_id}: " * bool(item or review) + event.message + share
        elif state and not item:
            retried = before == "pending" and state == "running" and row.message
            row.message = f"again, after: {row.message}" if retried else ""
            row.message = "in review" if review and state == "running" else row.message
        if state == "done" and not (item or review) and event.data.get("meta", {}).get("cached"):
            row.message = "cached"
        first_sleep, row.slept = sleeps and not row.slept, row.slept or sleeps
        overdue = (sleeps or item or not event.cursor) and self._is_overdue(row)
        if row.state != before or first_sleep or overdue:
            self.changed(row)

    def settle(self, run: Run) -> None:
        """Take over the run's own account of its tasks."""
        for task in run.tasks:
            if (parts := _TASK_ID.fullmatch(task.task_id)) and not parts[3]:
                self.rows.setdefault(task.task_id, Row(task.task_id)).reset(task)
        for request in run.waiting:
            if row := self.rows.get(request.task_id):
                row.message = request.question

    def changed(self, row: Row) -> None:
        """A failure's cause is given once: with the next attempt, or else in the result."""
        row.printed_at = time.monotonic()
        detail = "" if row.state == "failed" and not output.as_json() else row.detail
        if row.state != "pending":
            self._text.end_line()
            output.note(f"{row.task_id}: {output.label(row.state)}" + f" ({detail})" * bool(detail))

    def write_text(self, piece: str) -> None:
        output.note(piece, end="")

    @staticmethod
    def _is_overdue(row: Row) -> bool:
        return time.monotonic() - row.printed_at >= _QUIET

    def start(self) -> None:
        for row in self.rows.values():
            if row.state in ("running", "blocked"):
                self.changed(row)

    def stop(self) -> None:
        self._text.end_line()

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._text.end_line()
        yield


class LiveProgress(Progress):
    """Drawn by a timer, so that the number of events does not set the cost."""

    def __init__(self, run: Run) -> None:
        from rich.console import Console
        from rich.spinner import Spinner

        super().__init__(run)
        self._line = ""
        self._spinner = Spinner("dots", style="cyan")
        self._console = Console(stderr=True, markup=False, emoji=False, highlight=False)

    def table(self) -> "RenderableType":
        from rich.console import Group
        from rich.table import Table
        from rich.text import Text

        rows = list(self.rows.values())
        shown = rows
        if len(rows) > _MOST_ROWS:
            shown = [row for row in rows if row.state in ("running", "blocked", "failed")]
        table = Table.grid(padding=(0, 1))
        for row in shown[:_MOST_ROWS]:
            mark = Text(*_MARKS.get(row.state, ("-", "dim")))
            detail = row.detail or output.label(row.state) * (row.state in ("skipped", "cancelled"))
            line = Text.assemble(row.task_id, "  ", (detail, "dim"), no_wrap=True)
            line.truncate(self._console.width - 3, overflow="ellipsis")
            table.add_row(self._spinner if row.state == "running" else mark, line)
        line_so_far = [Text(self._line)] * bool(self._line)
        if shown is rows:
            return Group(*line_so_far, table)
        counts = Counter(row.state for row in rows)
        return Group(
            *line_so_far, table, Text(", ".join(f"{n:,} {state}" for state, n in counts.items()))
        )

    def changed(self, row: Row) -> None:
        pass

    def write_text(self, piece: str) -> None:
        """Whole lines go above the table, and the unfinished one is drawn with it."""
        lines, ended, self._line = (self._line + output.printable(piece)).rpartition("\n")
        if ended:
            self._console.print(lines, soft_wrap=True)

    def start(self) -> None:
        from rich.live import Live

        # One that is started again would erase the question and answer above it.
        self._live = Live(
            console=self._console, get_renderable=self.table, refresh_per_second=8, transient=True
        )
        self._live.start()

    def stop(self) -> None:
        self._text.end_line()
        self._live.stop()
        self._console.print(self.table())
        self._console.line()

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._text.end_line()
        self._live.stop()
        yield
        self.start()


@contextmanager
def progress_for(run: Run) -> Iterator[Progress]:
    progress = LiveProgress(run) if sys.stderr.isatty() else Progress(run)
    progress.start()
    try:
        yield progress
    finally:
        progress.stop()
