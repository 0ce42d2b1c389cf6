"""Tasks' streamed text as artifacts that grow."""

from collections.abc import Iterator
from typing import Any

from a2a.types import a2a_pb2 as a2a

from agency._client.runs import Event

_PIECE_CHARS = 50_000  # clients bound the size of one streamed event


class TextArtifacts:
    """An update without `append` replaces the artifact, which is how a text starts again."""

    def __init__(self, ids: dict[str, Any]) -> None:
        self._ids, self._begun = ids, dict[str, None]()

    def updates(self, event: Event) -> Iterator[a2a.TaskArtifactUpdateEvent]:
        if event.event == "text_restarted":
            yield self._update(event.task_id, "", append=False, metadata={"restarted": True})
        elif event.event == "text":
            for start in range(0, len(event.message), _PIECE_CHARS):
                piece = event.message[start : start + _PIECE_CHARS]
                yield self._update(event.task_id, piece, append=event.task_id in self._begun)
                self._begun[event.task_id] = None

    def endings(self) -> Iterator[a2a.TaskArtifactUpdateEvent]:
        return (self._update(task, "", append=True, last_chunk=True) for task in self._begun)

    def _update(self, task_id: str, text: str, **fields: Any) -> a2a.TaskArtifactUpdateEvent:
        part = a2a.Part(text=text)
        artifact = a2a.Artifact(artifact_id=f"text/{task_id}", name=task_id, parts=[part])
        return a2a.TaskArtifactUpdateEvent(artifact=artifact, **fields, **self._ids)
