"""The team's model, if it has one. The report stands without it, so its failure is only noted."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from agency import Context, TaskError, Tool
from agency_kit.dataset import Dataset

T = TypeVar("T")

_SECONDS = 120
_MOST_COLUMNS = 100
_MOST_COUNTED = 50
_LONGEST_EXAMPLE = 40


class Consultant:
    def __init__(self, ctx: Context) -> None:
        model = ctx.model
        self._ctx, self._model = ctx, None if model is None or model.dry_run else model
        self.cell_values = bool(model and model.cell_values)
        self.failed = bool(self._model and ctx.feedback)
        """Also after a rejected attempt, which the model's part may have caused."""

    @property
    def available(self) -> bool:
        return self._model is not None and not self.failed

    def ask(
        self,
        instructions: str,
        data: dict[str, Any],
        output: type[T] | dict[str, Any],
        complaints: Callable[[T], Iterable[str]] = lambda reply: (),
        tools: Sequence[Tool[..., Any]] = (),
    ) -> T | None:
        """None if there is no model, or it has failed."""
        if self._model is None or self.failed:
            return None
        try:
            reply: T = self._model.ask_sync(
                instructions,
                {"goal": self._ctx.goal.text} | data,
                output=output,
                validate=lambda reply: list(complaints(reply)),
                tools=tools,
                timeout=_SECONDS,
            )
        except TaskError as error:
            if error.guard == "budget":
                raise
            self.failed = True
            self._ctx.meta.notes.append(f"The model's part was left out: {error}")
            self._ctx.log(f"The model's part was left out: {error}", event="model_error")
            return None
        return reply

    def columns(self, dataset: Dataset) -> list[dict[str, Any]]:
        """It gives no count of rows, so that a prompt does not grow with the table."""
        found: dict[str, dict[str, Any]] = {}
        for source in dataset.sources.values():
            examples = {c.name: c.examples for c in source.file.columns} if source.file else {}
            for column in source.columns:
                distinct = column.distinct if column.distinct <= _MOST_COUNTED else "many"
                found[column.name] = {
                    "name": column.name,
                    "type": column.type,
                    "distinct": distinct,
                }
                if self.cell_values and column.name in examples:
                    found[column.name]["examples"] = [
                        text[:_LONGEST_EXAMPLE] for text in examples[column.name][:3]
                    ]
        return list(found.values())[:_MOST_COLUMNS]
