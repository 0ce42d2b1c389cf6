"""The contract of the workspace. Each store runs all of it."""

import asyncio
import os

import pytest

from agency import File, agent
from agency._client.workspace import Workspace
from agency.errors import NotAllowed, NotFound, Outdated, Refused
from agency.v1 import workspace_pb2 as api
from agency_services.shared.authentication import Credentials
from agency_services.workspace.folder import FolderStore
from agency_services.workspace.s3 import BucketStore
from tests.plans import plan, task


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    if request.param == "folder":
        return FolderStore(tmp_path / "store")
    return BucketStore(request.getfixturevalue("bucket_url"))


@pytest.fixture
async def connection(store, serve):
    return await serve(lambda process, _: process.add_workspace(store))


async def stored(workspace, data):
    await workspace.store(file := File.from_bytes("data.bin", data))
    return file


@pytest.mark.parametrize("size", [0, 10, 12_000_001])
async def test_what_is_stored_reads_back_whole(connection, size):
    workspace, data = Workspace(connection), os.urandom(size)
    await stored(workspace, data)
    assert await workspace.read((await stored(workspace, data)).object) == data


async def test_a_hash_grants_no_access_to_another_submitters_object(connection):
    file = await stored(Workspace(connection, "ann"), b"private")
    bob = connection.with_token(Credentials(connection.token).attempt_token("bob", "attempt"))
    with pytest.raises(NotFound):
        await Workspace(bob).read(file.object)
    with pytest.raises(NotAllowed):
        await Workspace(bob, "ann").read(file.object)


async def test_a_file_that_changes_while_it_is_stored_is_refused(connection, tmp_path):
    (path := tmp_path / "in.txt").write_text("one")
    file = File.from_path(path)
    path.write_text("two")
    with pytest.raises(Refused, match="changed while"):
        await Workspace(connection).store(file)


async def test_a_remote_client_cannot_name_a_local_path(connection, tmp_path):
    (path := tmp_path / "in.txt").write_text("one")
    request = api.PutLocalFileRequest(reference=File.from_path(path).reference(), path=str(path))
    with pytest.raises(NotAllowed, match="Upload"):
        await connection.call(connection.workspace.PutLocalFile, request)


async def test_a_sweep_spares_what_is_named_or_new_and_needs_the_whole_list(connection):
    workspace = Workspace(connection, "ann")
    kept, loose = await stored(workspace, b"kept"), await stored(workspace, b"loose")

    async def sweep(**keys):
        request = api.SweepObjectsRequest(submitter="ann", keep=[kept.object], **keys)
        with connection.typed_errors():
            call = connection.workspace.SweepObjects(
                iter([request]), metadata=connection.metadata()
            )
            return (await call).objects

    with pytest.raises(Refused, match="cut short"):
        await sweep(grace_ms=-5000)
    assert (await sweep(last=True, grace_ms=60_000), await sweep(last=True, grace_ms=-5000)) == (
        0,
        1,
    )
    assert await workspace.read(kept.object) == b"kept"
    with pytest.raises(NotFound, match="expired"):
        await workspace.locate(loose.object)


async def test_an_object_that_is_stored_again_during_a_sweep_stays(connection, store):
    workspace = Workspace(connection)
    file = await stored(workspace, b"again")
    [first] = [each async for each in store.list()]
    cutoff = first.stored_at + 1
    while [each async for each in store.list() if each.stored_at < cutoff]:
        await asyncio.sleep(0.1)
        await stored(workspace, b"again")
    assert not await store.delete(first.key, cutoff)
    assert await workspace.read(file.object) == b"again"


@agent(reads_in_place=True)
def locate(file: File) -> str:
    return str(file.path)


async def test_an_embedded_mesh_reads_a_file_in_place_only_while_it_keeps_its_hash(host, tmp_path):
    (path := tmp_path / "in.txt").write_text("one")
    before, mesh = path.stat(), await host(locate)
    run = await mesh.run(plan=plan(task(locate, approval=True)), inputs=path)
    path.write_text("two")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(Outdated, match=r"in\.txt has changed.*agency rerun"):
        await mesh.approve(run.run_id)
    path.write_text("one")
    await mesh.approve(run.run_id)
    assert (await mesh.wait(run.run_id)).task("locate").output == str(path)


async def test_a_returned_file_does_not_change_with_its_source(host, tmp_path):
    (path := tmp_path / "live.txt").write_text("one")

    @agent
    def export() -> File:
        return File.from_path(path)

    mesh = await host(export)
    run = await mesh.run(plan=plan(export))
    path.write_text("two")
    assert await mesh.workspace().read(run.task("export").output["object"]) == b"one"
