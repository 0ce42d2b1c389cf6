"""Turns what a user names as an input (a path, URL, database or value) into an `Input`."""

import asyncio
import io
import mimetypes
import os
import tempfile
from collections.abc import Iterable, Mapping
from email.message import Message
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from pydantic_core import to_json

from agency import _system, payloads
from agency._agents.threads import in_thread
from agency._client.snapshots import snapshot
from agency._client.workspace import Workspace
from agency._contracts import limits
from agency._contracts.references import Carried, Database, File
from agency.errors import Refused, suggest
from agency.redaction import URL_SCHEME, without_credentials, without_secrets
from agency.v1.plan_pb2 import Input

if TYPE_CHECKING:
    import httpx

Source = str | Path | File | Database | Any
Inputs = Mapping[str, Source] | Iterable[Source | tuple[str, Source]] | Source

_FILE_STORES = ("ftp", "ftps", "sftp", "s3", "gs", "az", "smb")


def named_sources(inputs: Inputs) -> list[tuple[str, Source]]:
    """Pairs of name and source; the name is empty where none was given."""
    if inputs is None:
        return []
    given = inputs.items() if isinstance(inputs, Mapping) else inputs
    if _is_source(given) or not isinstance(given, Iterable):
        given = [given]
    pairs = []
    for entry in given:
        name, source = entry if isinstance(entry, tuple) else ("", entry)
        several = isinstance(source, list | tuple) and source and all(map(_is_source, source))
        pairs += [(name, one) for one in (source if several else [source])]
    return pairs


def _is_source(value: object) -> bool:
    return isinstance(value, str | Path | File | Database | Input)


async def prepare_input(name: str, source: Source, workspace: Workspace) -> Input:
    """A URL is fetched here, by the client and once, so no server reads what a client names."""
    if isinstance(source, Input):  # an earlier run's, which the mesh still holds
        kept = Input()
        kept.CopyFrom(source)
        kept.name = name
        return kept
    if isinstance(source, Database):
        return Input(name=name, database=source.database)
    url = URL_SCHEME.match(source) if isinstance(source, str) else None
    scheme = url[1].lower() if url else ""
    if url and scheme == "file":
        from urllib.request import url2pathname

        source = Path(url2pathname(url.string[url.end() :].removeprefix("localhost")))
    elif scheme in _FILE_STORES:
        raise Refused(
            f"{scheme}:// addresses are not read. Download the file, or use an https one."
        )
    elif url and scheme in ("http", "https"):
        with tempfile.TemporaryDirectory() as folder:
            file = await _download(url.string, Path(folder) / "download")
            await workspace.store(file)
        return Input(name=name, file=file.reference())
    if isinstance(source, str) and (url or (source[:1] == "@" and not os.path.lexists(source))):
        return Input(name=name, database=source)
    if isinstance(source, str | Path):
        return Input(name=name, file=(await _store_path(Path(source), workspace)).reference())
    if type(source) is File:
        await workspace.store(source)
        return Input(name=name, file=source.reference())
    return Input(name=name, json=await dump_with_files(source, workspace))


async def dump_with_files(value: object, workspace: Workspace) -> bytes:
    """A value's JSON, once the files inside it are stored."""
    files = Carried()
    try:
        data = to_json(value, context=files, inf_nan_mode="constants")
    except ValueError as error:
        raise Refused(f"{payloads.excerpt(repr(value), 60)} has no JSON form: {error}.") from None
    await workspace.store(*files)
    return data


async def _store_path(path: Path, workspace: Workspace) -> File:
    shown = payloads.excerpt(without_secrets(str(path)))
    try:
        path = path.expanduser()
        # The link's target is pinned: /dev/stdin or `latest.csv` means something else tomorrow.
        if (target := Path(os.path.realpath(path))).is_file():
            _check_size(target.stat().st_size, shown)
            with tempfile.TemporaryDirectory() as folder:
                whole = await asyncio.to_thread(snapshot, target, Path(folder))
                file = await asyncio.to_thread(File.from_path, whole, name=path.name)
                await workspace.store(file, in_place=whole == target)
            return file
        with _system.temporary_path() as copy:
            await _copy_pipe(path, copy)
            file = await asyncio.to_thread(File.from_path, copy, name=path.name)
            await workspace.store(file)
            return file
    except IsADirectoryError:
        raise Refused(f"{shown} is a folder. Give each file in it separately, with -i.") from None
    except FileNotFoundError:
        hint = suggest(path.name, (other.name for other in path.parent.glob("*")))
        advice = hint if hint.startswith("Did") else "Check the path, or give plain text with -p."
        raise Refused(f"There is no file {shown}. {advice}") from None
    except (OSError, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise Refused(f"Cannot read {shown}: {cause}. Check the file.") from None


async def _copy_pipe(path: Path, to: Path) -> None:
    def read() -> None:
        source = os.dup(0) if path == Path(_system.STANDARD_INPUT) else path
        with io.FileIO(source) as pipe, to.open("wb") as copy:
            while chunk := pipe.read(limits.MB):
                copy.write(chunk)
                _check_size(copy.tell(), str(path))

    # A pipe may stay silent for ever, so a cancellation must not wait for the thread.
    reading = asyncio.ensure_future(in_thread(read))
    try:
        await asyncio.shield(reading)
    finally:
        reading.cancel()


def _check_size(size: int, name: str) -> None:
    if size > limits.UPLOAD_BYTES:
        raise Refused(f"{name} is past the limit of 20 GB for one file. Split it.")


async def _download(url: str, path: Path) -> File:
    import httpx

    shown = payloads.excerpt(without_credentials(url))
    try:
        async with (
            httpx.AsyncClient(follow_redirects=True, timeout=30) as client,
            client.stream("GET", url) as response,
        ):
            if not response.is_success:
                status = f"{response.status_code} {response.reason_phrase}"
                raise Refused(f"{shown} answered {status}. Check the address.")
            _check_size(int(response.headers.get("content-length", 0)), shown)
            with path.open("wb") as content:
                async for chunk in response.aiter_bytes():
                    content.write(chunk)
                    _check_size(content.tell(), shown)
    except httpx.HTTPError as error:
        cause = (str(error) or type(error).__name__).rstrip(".")
        raise Refused(f"Cannot fetch {shown}: {cause}. Check the address.") from None
    except (httpx.InvalidURL, ValueError):  # its message may quote a part of the password
        raise Refused(f"{shown} is not a valid URL. Check it, and escape any password.") from None
    return await asyncio.to_thread(File.from_path, path, name=_file_name(response))


def _file_name(response: "httpx.Response") -> str:
    """As a browser would name it, because readers take a file's type from its name."""
    headers = Message()
    for header in ("content-disposition", "content-type"):
        headers[header] = response.headers.get(header, "")
    asked = (response.history or [response])[0].url
    names = [PurePosixPath(n) for n in (headers.get_filename(""), asked.path, response.url.path)]
    if typed := next((name for name in names if name.suffix), None):
        return typed.name
    suffix = mimetypes.guess_extension(headers.get_content_type()) or ""
    return (names[1].name or "download") + ("" if suffix in (".txt", ".bin") else suffix)
