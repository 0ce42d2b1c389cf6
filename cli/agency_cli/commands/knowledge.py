"""`agency knowledge`. Text is extracted here, since no service reads files."""

import tempfile
from collections.abc import AsyncIterator, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from agency import File, InputError, Refused
from agency._client.inputs import prepare_input
from agency._client.mesh import Mesh, connect
from agency._client.workspace import Workspace
from agency._contracts.references import reference_json
from agency.errors import NotFound
from agency.knowledge import Entry, Knowledge
from agency.redaction import without_credentials
from agency_cli.display import output
from agency_cli.display.output import ExitStatus
from agency_kit.documents import document_format, read_passages, split_sentences

_PASSAGE_CHARS = 800
_SHORTEST_ID = 4


async def add(sources: Sequence[str], run_id: str, shared: bool) -> int:
    if not sources and not run_id:
        raise Refused("There is nothing to add. Give files, URLs or --run RUN.")
    async with connect(installed=False) as mesh:
        with tempfile.TemporaryDirectory(prefix="agency-knowledge-") as scratch:
            # All are read first, so that one bad file leaves the base as it was.
            found = _documents(mesh, sources, run_id, Path(scratch))
            read = [(key, list(_passages(file))) async for key, file in found]
        knowledge = Knowledge(mesh.connection)
        added = [
            await knowledge.add(without_credentials(key), passages, key=key, shared=shared)
            for key, passages in read
        ]
    lines = [f"{'Replaced' if e.replaced else 'Added'} {e.id}  {_source(e)}" for e in added]
    return _write(added, lines)


async def _documents(
    mesh: Mesh, sources: Sequence[str], run_id: str, scratch: Path
) -> AsyncIterator[tuple[str, File]]:
    """Each file, under the path, URL or run that tells it from others of the same name."""
    for source in sources:
        if (path := Path(source).expanduser()).is_file():
            yield str(path.resolve()), File.from_path(path)
            continue
        if path.is_dir():
            raise Refused(f"{source} is a folder. Give the files in it, such as {path}/*.pdf.")
        if "://" not in source and not path.exists():
            raise Refused(f"There is no file {source}. Check the path.")
        workspace = Workspace(mesh.connection, scratch=lambda: scratch)
        given = await prepare_input("", source, workspace)
        if not given.HasField("file"):
            raise Refused("A database cannot be added. Give a document or its URL.")
        await workspace.fetch(file := File(**reference_json(given.file)))
        yield source if "://" in source else f"{source} {file.sha256[:12]}", file
    if run_id:
        run = await mesh.get(run_id)
        if run.state != "done":
            raise Refused(f"Run {run.run_id} is {run.state}. Only a done run's files are added.")
        files = [File(**reference_json(reference)) for reference in run.message.files]
        names = {file.name for file in files}
        # A report's page says what its Markdown says, and a chart is no document.
        files = [
            file
            for file in files
            if Path(file.name).suffix in (".md", ".txt", ".pdf", ".docx", ".html")
            and not (file.name.endswith(".html") and f"{file.name[:-5]}.md" in names)
        ]
        if not files:
            raise Refused(f"Run {run.run_id} delivered no document. See `agency show {run_id}`.")
        workspace = Workspace(mesh.connection, run.message.submitter, scratch=lambda: scratch)
        await workspace.fetch(*files)
        for file in files:
            yield f"run {run.run_id}/{file.name}", file


def _passages(file: File) -> Iterator[tuple[str, str]]:
    """Paragraphs of one page or section are joined, and long ones split, to a readable size."""
    if document_format(file) is None:
        raise Refused(f"{file.name} is not a document. Add PDF, Word, HTML, Markdown or text.")
    try:
        passages = read_passages(file)
    except InputError as error:
        raise Refused(str(error)) from None
    for _, group in groupby(passages, lambda passage: (passage.page, passage.headings)):
        location = held = ""
        for passage in group:
            for number, sentence in enumerate(split_sentences(passage.text)):
                if held and len(held) + len(sentence) > _PASSAGE_CHARS:
                    yield location, held
                    held = ""
                if held:
                    held += " " * sentence[0].isascii() if number else "\n"
                else:
                    location = passage.location()
                held += sentence
        yield location, held


async def search(query: str, limit: int) -> int:
    async with connect(installed=False) as mesh:
        matches = await Knowledge(mesh.connection).search(query, limit)
    if output.as_json():
        output.write_json([match.model_dump() for match in matches])
    elif matches:
        for match in matches:
            place = output.one_line(f"{match.source}, {match.location}".removesuffix(", "), 400)
            output.write_lines([place, *(f"    {line}" for line in match.text.splitlines()), ""])
    else:
        output.note("No passage matches. Try other words, or see `agency knowledge list`.")
    return ExitStatus.DONE


async def listing(submitter: str) -> int:
    async with connect(installed=False) as mesh:
        entries = await Knowledge(mesh.connection).entries(submitter)
    if not entries and not output.as_json():
        output.note("The knowledge base is empty. See `agency knowledge add -h`.")
        return ExitStatus.DONE
    rows = [(e.id, e.added_at[:10], str(e.passages), _source(e)) for e in entries]
    return _write(entries, output.columns([("ID", "ADDED", "PASSAGES", "SOURCE"), *rows]))


async def remove(names: Sequence[str], submitter: str) -> int:
    async with connect(installed=False) as mesh:
        knowledge = Knowledge(mesh.connection)
        entries = await knowledge.entries(submitter)
        chosen = dict.fromkeys(_choose(name, entries).id for name in names)
        removed = [await knowledge.remove(document) for document in chosen]
    return _write(removed, [f"Removed {entry.id}  {_source(entry)}" for entry in removed])


def _choose(name: str, entries: Sequence[Entry]) -> Entry:
    sources = (name, str(Path(name).expanduser().resolve()))
    found = [
        entry
        for entry in entries
        if entry.source in sources or (len(name) >= _SHORTEST_ID and entry.id.startswith(name))
    ]
    if not found:
        raise NotFound(f'No document has the id or source "{name}". See `agency knowledge list`.')
    if len(found) > 1:
        ids = ", ".join(entry.id for entry in found[:5])
        raise Refused(f'"{name}" names several documents. Give an id: {ids}.')
    return found[0]


def _source(entry: Entry) -> str:
    return output.one_line(entry.source, 400) + " (shared)" * entry.shared


def _write(entries: Sequence[Entry], lines: Sequence[str]) -> int:
    if output.as_json():
        output.write_json([entry.model_dump() for entry in entries])
    else:
        output.write_lines(lines)
    return ExitStatus.DONE
