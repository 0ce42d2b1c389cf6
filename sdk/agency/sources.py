"""Turns what a user names as an input (a path, URL, database or value) into an `Input`."""

import asyncio
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from agency import limits, payloads
from agency.errors import Refused, suggest
from agency.references import Carried, Database, File
from agency.v1.plan_pb2 import Input
from agency.workspace import Workspace

Source = str | Path | File | Database | Any
Inputs = Mapping[str, Source] | Iterable[Source | tuple[str, Source]] | Source


def named_sources(inputs: Inputs) -> list[tuple[str, Source]]:
    """Pairs of name and source; the name is empty where none was given."""
    if inputs is None:
        return []
    given = inputs.items() if isinstance(inputs, Mapping) else inputs
    if isinstance(given, str | Path | File | Database):
        given = [given]
    pairs = []
    for entry in given:
        name, source = entry if isinstance(entry, tuple) else ("", entry)
        several = isinstance(source, list) and source and all(map(_is_source, source))
        pairs += [(name, one) for one in (source if several else [source])]
    return pairs


def _is_source(value: object) -> bool:
    return isinstance(value, str | Path | File | Database)


async def prepare_input(name: str, source: Source, workspace: Workspace) -> Input:
    """A URL is fetched here, by the client and once, so no server reads what a client names."""
    if isinstance(source, Database):
        return Input(name=name, database=source.database)
    if isinstance(source, str) and urlsplit(source).scheme in ("http", "https"):
        with tempfile.TemporaryDirectory() as folder:
            file = await _download(source, Path(folder) / "download")
            await workspace.store(file)
        return Input(name=name, file=file.reference())
    if isinstance(source, str) and ("://" in source or source.startswith("@")):
        return Input(name=name, database=source)
    if isinstance(source, str | Path):
        return Input(name=name, file=(await _store_path(Path(source), workspace)).reference())
    if type(source) is File:
        await workspace.store(source)
        return Input(name=name, file=source.reference())
    return Input(name=name, json=await dump_with_files(source, workspace))


async def dump_with_files(value: object, workspace: Workspace) -> bytes:
    """A value's JSON, once the files inside it are stored."""
    from pydantic_core import to_json

    files = Carried()
    try:
        data = to_json(value, context=files, inf_nan_mode="constants")
    except ValueError as error:
        raise Refused(f"{payloads.excerpt(repr(value), 60)} has no JSON form: {error}.") from None
    await workspace.store(*files)
    return data


async def _store_path(path: Path, workspace: Workspace) -> File:
    path = path.expanduser()
    try:
        if path.is_file():
            file = await asyncio.to_thread(File.from_path, path)
            await workspace.store(file, in_place=True)
            return file
        with path.open("rb") as pipe, tempfile.NamedTemporaryFile() as copy:
            await asyncio.to_thread(shutil.copyfileobj, pipe, copy)
            copy.flush()
            await workspace.store(file := File.from_path(copy.name, name=path.name))
            return file
    except IsADirectoryError:
        raise Refused(f"{path} is a folder. Give each file in it with its own -i.") from None
    except FileNotFoundError:
        hint = suggest(path.name, (other.name for other in path.parent.glob("*")))
        advice = hint if hint.startswith("Did") else "Check the path."
        raise Refused(f"There is no file {path}. {advice}") from None
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}. Check the file.") from None


async def _download(url: str, path: Path) -> File:
    import httpx

    parts = urlsplit(url)
    shown = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"  # no credentials
    try:
        async with (
            httpx.AsyncClient(follow_redirects=True, timeout=30) as client,
            client.stream("GET", url) as response,
        ):
            if not response.is_success:
                status = f"{response.status_code} {response.reason_phrase}"
                raise Refused(f"{shown} answered {status}. Check the address.")
            with path.open("wb") as content:
                async for chunk in response.aiter_bytes():
                    content.write(chunk)
                    if content.tell() > limits.UPLOAD_BYTES:
                        raise Refused(f"{shown} is past the limit of 20 GB for one file.")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = str(error) or type(error).__name__
        raise Refused(f"Cannot fetch {shown}: {cause}. Check the address.") from None
    name = unquote(PurePosixPath(parts.path).name) or "download"
    return await asyncio.to_thread(File.from_path, path, name=name)
