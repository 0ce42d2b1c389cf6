import asyncio
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import obstore
import pytest

from agency import File, InputError, TaskError, agent
from agency.settings import load_settings
from agency.testing import run_agent
from agency_kit.tools import archive

FILES = [File.from_bytes("report.md", "# 报告"), File.from_bytes("charts/a b.svg", "<svg/>")]


def store(files=FILES, key="first", **options):
    """As one attempt of the admin's would."""
    ctx = SimpleNamespace(
        settings=load_settings(),
        submitter="admin",
        message=SimpleNamespace(run=SimpleNamespace(folder="")),
        host=SimpleNamespace(mesh=lambda: SimpleNamespace(hosted=True)),
        wait=asyncio.run,
        now=datetime(2024, 3, 5, tzinfo=UTC),
        run_id="run",
        idempotency_key=key,
    )
    return archive.store(files, ctx, **options)


@pytest.fixture(params=["folder", "s3"])
def objects(request, configure):
    if request.param == "folder":
        configure(archive={"records": "kept/here"})
        return obstore.store.LocalStore("kept/here", mkdir=True)
    server = request.getfixturevalue("s3")
    url, variables = f"{server.url}/{request.node.originalname}", server.variables
    options = {
        "endpoint": variables["AWS_ENDPOINT_URL"],
        "access_key_id": variables["AWS_ACCESS_KEY_ID"],
        "secret_access_key": variables["AWS_SECRET_ACCESS_KEY"],
    }
    configure(archive={"records": {"url": url, "options": options}})
    return obstore.store.from_url(url, client_options={"allow_http": True}, **options)


def contents(objects):
    paths = [entry["path"] for entry in objects.list().collect()]
    return {path: bytes(objects.get(path).bytes()) for path in paths}


def test_a_repeat_adds_nothing_and_nothing_is_overwritten(objects):
    store(FILES[:1])
    receipt = store()
    folder, kept = receipt.location.rpartition("/")[2], contents(objects)
    assert kept == {f"{folder}/{file.name}": file.read_bytes() for file in FILES}
    assert receipt.files == {file.name: file.sha256 for file in FILES}
    changed = [File.from_bytes("report.md", "other")]
    with pytest.raises(TaskError, match="left as it is"):
        store(changed)
    assert store(changed, key="second").location != receipt.location
    assert contents(objects).items() > kept.items()


def test_without_settings_it_uses_a_folder_here():
    assert Path(store().location).parent == Path("archive").absolute()


def test_bad_destinations_and_names_are_explained(configure):
    Path("taken").write_text("")
    with pytest.raises(TaskError, match="Cannot archive to taken") as caught:
        store(destination="taken")
    assert not caught.value.retryable
    with pytest.raises(InputError, match="relative name"):
        store([File.from_bytes("../report.md", "")])
    configure(archive={"one": "a", "two": "b"})
    with pytest.raises(InputError, match="Choose from: one, two"):
        store()
    configure(archive={"records": "a"})
    with pytest.raises(InputError, match='Did you mean "records"'):
        store(destination="recods")
    assert Path(store(destination="archive").location).parent.name == "a"


async def test_a_shared_mesh_archives_only_where_its_settings_say(configure, stranger):
    @agent(tools=[archive.store])
    def keep(to: str) -> archive.Archived:
        return archive.store([File.from_bytes("a.txt", "a")], destination=to)

    configure(archive={"open": {"url": "shared", "users": ["*"]}, "closed": "private"})
    for refused in ("closed", "private", "elsewhere"):
        with pytest.raises(TaskError, match="no archive"):
            await run_agent(keep, to=refused)
        assert not Path(refused).exists()
    assert Path((await run_agent(keep, to="open")).location, "a.txt").read_text() == "a"
