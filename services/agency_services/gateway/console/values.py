"""JSON values as trees for the browser, which would round a long number if it parsed one."""

from typing import Any

from agency import payloads
from agency._client.workspace import Workspace
from agency._contracts import limits
from agency._contracts.references import File, reference_json
from agency.v1.values_pb2 import StoredValue, Value

Tree = dict[str, Any]

_MOST_BYTES = 4 * limits.MB


class Trees:
    """Loads stored values until it has read 4 MB. Any further one is shown as a file."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._room = workspace, _MOST_BYTES
        self._documents: dict[str, Any] = {}

    async def of(self, value: Value) -> Tree:
        match value.WhichOneof("form"):
            case "list":
                return {"list": [await self.of(item) for item in value.list.items]}
            case "stored" if not self._affords(value.stored):
                return {"file": reference_json(value.stored.document), "too_large": True}
        return tree(payloads.loads(await self._workspace.resolve(value, self._documents)))

    async def of_content(self, content: Any, depth: int = 2) -> Tree:
        """A request's content, where a reference with a `path` stands for a large input."""
        if depth and isinstance(content, list):
            return {"list": [await self.of_content(item, depth - 1) for item in content]}
        if isinstance(content, dict) and (file := _file(content, "path")):
            path = content["path"]
            if isinstance(path, list) and all(isinstance(step, str) for step in path):
                return await self.of(
                    Value(stored=StoredValue(document=file.reference(), path=path))
                )
        if depth and isinstance(content, dict) and not _file(content):
            return {
                "object": [[k, await self.of_content(v, depth - 1)] for k, v in content.items()]
            }
        return tree(content)

    def _affords(self, stored: StoredValue) -> bool:
        if stored.document.object not in self._documents:
            if stored.document.size > self._room:
                return False
            self._room -= stored.document.size
        return True


def tree(value: Any) -> Tree:
    if isinstance(value, str):
        return {"text": value}
    if isinstance(value, list):
        return {"list": [tree(item) for item in value]}
    if not isinstance(value, dict):
        return {"literal": payloads.dumps(value).decode()}
    members = [[name, tree(member)] for name, member in value.items()]
    if file := _file({name: value.get(name) for name in File.model_fields}):
        rest = [member for member in members if member[0] not in File.model_fields]
        return {"file": file.model_dump(), "object": rest}
    return {"object": members}


def _file(value: dict[str, Any], *more: str) -> File | None:
    if value.keys() != {*File.model_fields, *more} or not isinstance(value["object"], str):
        return None
    try:
        return File.model_validate(value, strict=True)
    except ValueError:
        return None
