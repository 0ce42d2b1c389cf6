import asyncio
import ssl
from contextlib import suppress

import trustme

import agency
from agency._rpc import reloading
from agency.errors import Unauthenticated
from agency.v1.registry_pb2 import ListReplicasRequest
from tests.plans import plan, task
from tests.security import team
from tests.security.meshes import IDENTITY, Secured

WORK = plan(
    task(team.write_index, params={"text": "steady"}),
    task(team.read_index, inputs={"index": "write_index"}),
)


async def presents(mesh, service, authority):
    context = ssl.create_default_context(cadata=authority.cert_pem.bytes().decode())
    context.load_cert_chain(mesh.member["AGENCY_TLS_CERT"], mesh.member["AGENCY_TLS_KEY"])
    context.set_alpn_protocols(["h2"])
    with suppress(ssl.SSLError):
        _, writer = await asyncio.open_connection(
            "127.0.0.1", mesh.processes[service].port, ssl=context, server_hostname=IDENTITY
        )
        writer.transport.abort()
        return True
    return False


async def test_the_authority_the_certificates_and_every_token_change_under_load(
    tmp_path, monkeypatch, dial, eventually
):
    with Secured(tmp_path) as mesh:
        await asyncio.to_thread(mesh.start)
        for name, value in mesh.member.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("AGENCY_TOKEN_FILE", str(tmp_path / "tokens"))
        loop, ended, stopping = asyncio.get_running_loop(), [], asyncio.Event()

        async def work(client):
            while not stopping.is_set():
                run = await client.run(plan=WORK)
                ended.append((run.state, [each.attempts for each in run.tasks]))

        async def after_more_work():
            """By then every process has looked at its files again."""
            count, due = len(ended) + 4, loop.time() + 1.5 * reloading.LOOK_SECONDS

            async def done():
                for worker in filter(asyncio.Task.done, workers):
                    worker.result()
                return len(ended) >= count and loop.time() > due

            await eventually(done)

        async def refused(token):
            registry = dial(mesh.processes["registry"].address, token)
            try:
                await registry.call(registry.registry.ListReplicas, ListReplicasRequest())
            except Unauthenticated:
                return True

        async with agency.connect(mesh.address) as client:
            workers = [asyncio.create_task(work(client)) for _ in range(2)]
            authority, secret, token = trustme.CA(), "s" * 32, "t" * 32
            mesh.trust(mesh.authority, authority)
            mesh.write_tokens([mesh.secret, secret], [mesh.executor_token, token])
            await after_more_work()
            mesh.certify(authority)
            mesh.write_tokens([secret, mesh.secret], [mesh.executor_token, token])
            mesh.write_executor_token(token)
            await after_more_work()
            mesh.trust(authority)
            mesh.write_tokens([secret], [token])
            await after_more_work()
            await after_more_work()
            stopping.set()
            await asyncio.gather(*workers)
            assert all(each == ("done", [1, 1]) for each in ended), ended
            assert await refused(mesh.secret)
            assert await refused(mesh.executor_token)
            for service in mesh.processes:
                assert await presents(mesh, service, authority)
                assert not await presents(mesh, service, mesh.authority)
            # The callers that were there all along now connect afresh, with the new files.
            for service in "workspace", "registry", "verifier":
                await asyncio.to_thread(mesh.processes[service].restart)
            assert (await client.run(plan=WORK)).state == "done"
