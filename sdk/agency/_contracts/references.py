"""Values that travel by reference, and named kinds."""

import hashlib
import mimetypes
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    PrivateAttr,
    SerializationInfo,
    field_serializer,
)

from agency import _system, payloads
from agency.errors import InputError, Refused
from agency.v1.values_pb2 import Reference

# Windows' own table depends on what is installed, and calls a CSV file a workbook.
_MEDIA_TYPES = {
    ".csv": "text/csv",
    ".svg": "image/svg+xml",
    ".json": "application/json",
    ".md": "text/markdown",
    ".parquet": "application/vnd.apache.parquet",
}
_FILE_CLOCK_LAG = 0.02  # seconds by which a file's times may trail the clock
_Described = TypeVar("_Described", bound="File")


@dataclass(frozen=True)
class Kind:
    """Names what a value means where its shape does not: `Annotated[Table, Kind("sales.clean")]`.

    An input with a kind takes only an output of that kind, and the planner chains agents by kinds.
    """

    name: str

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> Any:
        return {"allOf": [handler(schema)], "x-kind": self.name}


class Carried(list["File"]):
    """Given to pydantic as the context, it collects the files inside a value."""


@dataclass(frozen=True)
class _Hashing:
    ended_at: float = field(default=0, compare=False)  # equal files stay equal


class File(BaseModel):
    """A file in the workspace. An agent's input files are on its disk before it starts."""

    model_config = ConfigDict(json_schema_extra={"x-kind": "file"}, defer_build=True)

    object: str = Field(pattern=r"^sha256:[0-9a-f]{64}$")
    name: str
    media_type: str = ""
    size: int = 0
    summary: str = ""
    _path: Path | None = PrivateAttr(None)
    _data: bytes | None = PrivateAttr(None)
    _stored: bool = PrivateAttr(True)
    _hashing: _Hashing = PrivateAttr(_Hashing())

    @classmethod
    def from_path(cls, path: str | Path, *, name: str = "", **fields: Any) -> Self:
        """A local file, which is stored when an agent returns or delivers it."""
        path = Path(path).absolute()
        with path.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
            file = cls._new(digest, name or path.name, content.tell(), fields)
        file._path, file._hashing = path, _Hashing(time.time())
        return file

    @classmethod
    def from_bytes(cls, name: str, data: bytes | str, **fields: Any) -> Self:
        """New content, which is stored when an agent returns or delivers it."""
        data = data.encode() if isinstance(data, str) else data
        file = cls._new(hashlib.sha256(data).hexdigest(), name, len(data), fields)
        file._data = data
        return file

    @classmethod
    def _new(cls, digest: str, name: str, size: int, fields: dict[str, Any]) -> Self:
        media_type = _MEDIA_TYPES.get(Path(name).suffix.lower()) or mimetypes.guess_type(name)[0]
        fields.setdefault("media_type", media_type or "application/octet-stream")
        file = cls(object=f"sha256:{digest}", name=name, size=size, **fields)
        file._stored = False
        return file

    def described_as(self, kind: type[_Described], *, name: str, **fields: Any) -> _Described:
        """The same content under another description. It is neither hashed nor stored again."""
        file = kind._new(self.sha256, name, self.size, fields)
        file._path, file._data, file._stored = self._path, self._data, self._stored
        file._hashing = self._hashing
        return file

    @property
    def sha256(self) -> str:
        return self.object.removeprefix("sha256:")

    @property
    def path(self) -> Path:
        """Where to read the content. Do not write there; take the file's type from `name`."""
        if self._path is None:
            raise InputError(f"{self.name} is not on this disk. Use `await ctx.workspace.fetch`.")
        return self._path

    def _changed(self) -> bool:
        """Whether its path no longer holds the content that it is named for."""
        touched = _system.changed_at(self.path) > self._hashing.ended_at - _FILE_CLOCK_LAG
        return touched and File.from_path(self.path).object != self.object

    def read_bytes(self) -> bytes:
        return self.path.read_bytes() if self._data is None else self._data

    def read_text(self) -> str:
        try:
            return payloads.decode_text(self.read_bytes(), self.name)
        except Refused as error:
            raise InputError(str(error)) from None

    def reference(self) -> Reference:
        return Reference(**{name: getattr(self, name) for name in File.model_fields})

    def model_post_init(self, context: Any) -> None:
        if isinstance(context, Carried):
            context.append(self)

    @field_serializer("object")
    def _collect(self, value: str, info: SerializationInfo) -> str:
        if isinstance(info.context, Carried):
            info.context.append(self)
        return value


class Column(BaseModel):
    """One column's statistics, for readers that do not load the table."""

    model_config = ConfigDict(defer_build=True)

    name: str
    type: str
    missing: int = 0
    distinct: int | None = None
    min: str | None = None
    max: str | None = None
    examples: list[str] = []


class Table(File):
    """A Parquet file in the workspace, with its statistics. `agency_kit` reads and writes them."""

    model_config = ConfigDict(json_schema_extra={"x-kind": ["file", "table"]})

    rows: int
    columns: list[Column]


class Database(BaseModel):
    """A database that the user named: a URL, or `@NAME` for a configured connection."""

    model_config = ConfigDict(json_schema_extra={"x-kind": "database"}, defer_build=True)

    database: str


def reference_json(reference: Reference) -> dict[str, Any]:
    """A reference as it stands inside a payload."""
    return {name: getattr(reference, name) for name in File.model_fields}


def file_name_problem(name: str) -> str | None:
    """Why a deliverable may not have this name: it must stay inside the output folder."""
    hidden_or_outside = any(not part or part.startswith(".") for part in name.split("/"))
    if hidden_or_outside or any(character in "\\:" or character < " " for character in name):
        return f"{name!r} cannot be delivered. Use a relative name such as charts/trend.svg."
    return None
