"""What a model sees of its inputs and of tool results, and how it reads the rest."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from agency import payloads
from agency._contracts import limits
from agency._contracts.references import Column, Database, File, Table
from agency._models.calling.attachments import Attachment, attachment_of
from agency._models.calling.messages import ToolOffer
from agency.errors import InputError
from agency.redaction import without_secrets
from agency.summaries import summarize

READ_TOOL = ToolOffer(
    "read_full",
    "Read the full form of something that you were given only a reference to. With `search`, "
    "get the passages that hold those words; otherwise the part from character `start` on.",
    {
        "type": "object",
        "properties": {
            "reference": {"type": "string"},
            "search": {"type": "string"},
            "start": {"type": "integer", "minimum": 0},
        },
        "required": ["reference"],
    },
)
_MOST_TEXT_BYTES = 16 * limits.MB
_MOST_FIELDS = 50
_AROUND = 200
_FIGURE = frozenset("0123456789.,-")
_VALUES = {"min", "max", "examples"}


class ReferenceStore:
    """Holds the full forms behind the references that a model was shown."""

    def __init__(self, most: int, cell_values: bool) -> None:
        self.most, self._cell_values = most, cell_values
        self.texts: dict[str, str] = {}
        self.carriers: dict[str, File | Database] = {}
        self.unseen: dict[str, str] = {}
        """Why a file's content was not shown, by its name."""
        self._attached: dict[str, Attachment] = {}

    def take_attachments(self) -> list[Attachment]:
        """The images and PDFs that were viewed since the last call."""
        attached, self._attached = list(self._attached.values()), {}
        return attached

    def view(self, data: Any, key_fields: Collection[str] | None, path: str = "") -> Any:
        """Key fields stay whole; with None, all are. A table is only ever its statistics."""
        if isinstance(data, File | Database):
            self.carriers[path := path or "input"] = data
            return {"reference": path} | self._carrier(data, path, _is_key(path, key_fields))
        if isinstance(data, Column):
            return data.model_dump(exclude=set() if self._cell_values else _VALUES)
        if isinstance(data, BaseModel):
            data = members(data)
        if isinstance(data, Mapping):
            shown = {str(k): self.view(v, key_fields, _join(path, k)) for k, v in data.items()}
            many = len(shown) > _MOST_FIELDS and path and not _holds_key(path, key_fields)
            return self._bulk(data, shown, path) if many else shown
        if isinstance(data, list | tuple | set | frozenset):
            return self._list(list(data), key_fields, path)
        if isinstance(data, str) and len(data) > self.most and not _is_key(path, key_fields):
            return self._summary(data, path or "input")
        return to_jsonable_python(data)

    def result(self, value: Any, reference: str) -> str:
        """A tool's result, or its start and a reference if it is long."""
        shown = self.view(value, None, reference)
        if not self._cell_values:
            shown = _without_rows(shown)
        text = shown if isinstance(shown, str) else payloads.dumps(shown).decode()
        if len(text) <= self.most:
            return payloads.dumps(shown).decode()
        return self.shelve(text, reference, self.most // 2)

    def shelve(self, text: str, reference: str, shown: int) -> str:
        self.texts[reference] = text
        excerpt = {"reference": reference, "characters": len(text), "excerpt": text[:shown]}
        return payloads.dumps(excerpt).decode()

    def read(self, reference: str, search: str = "", start: int = 0) -> dict[str, Any]:
        if (text := self.texts.get(reference)) is None:
            raise InputError(f"Only these can be read: {', '.join(list(self.texts)[:50])}.")
        if not search.strip():
            end = start + self.most
            return {"text": text[start:end], "next_start": end if end < len(text) else None}
        passages, reached = list[dict[str, Any]](), start
        for words in (r"\s+".join(map(re.escape, search.split())), None):
            pattern = words or "|".join(re.escape(w) for w in search.split() if len(w) > 1)
            for found in re.compile(pattern or "$^", re.IGNORECASE).finditer(text, start):
                if found.start() < reached:
                    continue
                if len(passages) >= max(1, self.most // (2 * _AROUND)):
                    return {"passages": passages, "next_start": reached}
                begin, reached = max(0, found.start() - _AROUND), found.end() + _AROUND
                # A figure that is cut in two would read as another figure.
                while begin and found.start() - begin < 2 * _AROUND and text[begin] in _FIGURE:
                    begin -= 1
                while (
                    text[reached : reached + 1] in _FIGURE and reached < found.end() + 2 * _AROUND
                ):
                    reached += 1
                passages.append({"start": begin, "text": text[begin:reached]})
            if passages:
                break
        return {"passages": passages, "next_start": None}

    def _carrier(self, data: File | Database, path: str, key: bool) -> dict[str, Any]:
        if isinstance(data, Database):
            return {"database": without_secrets(data.database)}
        if isinstance(data, Table):
            return {"table": data.name, "rows": data.rows, "columns": self.view(data.columns, None)}
        shown: dict[str, Any] = {"file": data.name, "bytes": data.size}
        tabular = data.name.lower().endswith((".csv", ".tsv", ".json", ".jsonl"))
        if data._path is None and data._data is None:  # only named, as in `ctx.history`
            return shown
        if attachment := attachment_of(data):
            self._attached[data.object] = attachment
            return shown | {"note": "Its content follows."}
        if tabular and not self._cell_values:
            return shown | {"note": "Its content is withheld. Give the reference to a tool."}
        if data.size > _MOST_TEXT_BYTES:
            self.unseen[data.name] = "it is past the limit of 16 MB for text"
        else:
            with suppress(InputError):
                text = data.read_text()
                whole = key or len(text) <= self.most
                return shown | ({"text": text} if whole else self._summary(text, path))
            self.unseen[data.name] = "it is no text, PDF, PNG, JPEG, GIF or WebP"
        return shown | {"note": "Its content cannot be shown. Give the reference to a tool."}

    def _summary(self, text: str, path: str) -> dict[str, Any]:
        self.texts[path] = text
        summary = summarize(text, self.most // 4)
        return {"reference": path, "characters": len(text), "summary": summary}

    def _list(self, items: list[Any], key_fields: Collection[str] | None, path: str) -> Any:
        rows = bool(items) and isinstance(items[0], Mapping | BaseModel | list | tuple)
        governed = key_fields is not None and rows and not isinstance(items[0], File | Column)
        if governed and not self._cell_values:
            return {"items": len(items), "fields": _statistics(_json(items), values=False)}
        whole = _holds_key(path, key_fields)
        if not whole and len(items) > self.most:
            return self._bulk(items, None, path)
        shown = [self.view(item, key_fields, _join(path, n)) for n, item in enumerate(items)]
        referenced = any(isinstance(item, File | Database) for item in items)
        return shown if whole or referenced else self._bulk(items, shown, path)

    def _bulk(self, data: Any, shown: Any, path: str) -> Any:
        if shown is not None and len(payloads.dumps(shown)) <= self.most:
            return shown
        values = _json(data)
        listed = [{k: v} for k, v in values.items()] if isinstance(values, dict) else values
        self.texts[path := path or "input"] = b"\n".join(map(payloads.dumps, listed)).decode()
        rows = list(values.values()) if isinstance(values, dict) else values
        return {"reference": path, "items": len(rows), "fields": _statistics(rows, values=True)}


def members(model: BaseModel) -> dict[str, Any]:
    fields = type(model).model_fields
    return {field.alias or name: getattr(model, name) for name, field in fields.items()}


def _json(data: Any) -> Any:
    return to_jsonable_python(data, by_alias=True)


def _join(path: str, step: object) -> str:
    return f"{path}.{step}" if path else str(step)


def _general(path: str) -> str:
    return re.sub(r"\.\d+(?=\.|$)", "", path) + "."


def _is_key(path: str, key_fields: Collection[str] | None) -> bool:
    return key_fields is None or any(_general(path).startswith(f"{key}.") for key in key_fields)


def _holds_key(path: str, key_fields: Collection[str] | None) -> bool:
    inside = any(key.startswith(_general(path)) for key in key_fields or ())
    return inside or _is_key(path, key_fields)


def _without_rows(shown: Any) -> Any:
    if isinstance(shown, dict) and "table" not in shown:
        return {name: _without_rows(member) for name, member in shown.items()}
    if isinstance(shown, list):
        return {"items": len(shown), "fields": _statistics(shown, values=False)}
    return shown


def _statistics(rows: list[Any], *, values: bool) -> dict[str, Any]:
    columns: dict[str, list[Any]] = {}
    for row in rows:
        for name, cell in (row if isinstance(row, dict) else {"value": row}).items():
            if cell is not None and (name in columns or len(columns) < _MOST_FIELDS):
                columns.setdefault(name, []).append(cell)
    described = {}
    for name, cells in columns.items():
        distinct = list(dict.fromkeys(map(str, cells)))
        found: dict[str, Any] = {"missing": len(rows) - len(cells), "distinct": len(distinct)}
        if values and all(type(cell) in (int, float) for cell in cells):
            found |= {"min": min(cells), "max": max(cells)}
        elif values:
            found["examples"] = [payloads.excerpt(cell, 60) for cell in distinct[:3]]
        described[name] = found
    return described
