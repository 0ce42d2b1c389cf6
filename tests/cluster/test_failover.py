"""What happens to runs when parts of a real cluster die, drain or come back from a backup."""

import asyncio
import shutil

import pytest

import agency
from agency.errors import Outdated
from cluster.chaos import run_chaos
from cluster.local import REPLICAS, Cluster
from cluster.programs import require
from cluster.stores import PROGRAMS
from tests.cluster import failover_team as team
from tests.plans import plan, task, until

pytestmark = [pytest.mark.xdist_group("failover"), pytest.mark.timeout(600)]


@pytest.fixture(scope="module")
def servers():
    for program in (*PROGRAMS, "pgbouncer"):
        require(program)


@pytest.fixture(scope="module")
def shared(servers):
    with Cluster(
        replicas=dict.fromkeys(REPLICAS, 2), agents=[team.__file__], pooled=True
    ) as cluster:
        yield cluster


@pytest.fixture
def cluster(shared):
    yield shared
    for process in shared.processes.values():
        process.start()


async def marks(path):
    while not (path.exists() and path.read_text()):
        await asyncio.sleep(0.02)
    return [int(pid) for pid in path.read_text().split()]


def via(cluster, name):
    return agency.connect(cluster[name].address, token=cluster.token)


async def test_the_new_owner_rejoins_a_running_effect_and_any_replica_answers(cluster, tmp_path):
    async with via(cluster, "orchestrator-1") as first, via(cluster, "orchestrator-2") as second:
        run = await first.start(plan=plan(team.long_effect), params={"folder": str(tmp_path)})
        await marks(tmp_path / "started")
        assert (await second.get(run.run_id)).tasks[0].state == "running"
        waiting = asyncio.create_task(second.wait(run.run_id))
        cluster["orchestrator-1"].kill()
        (tmp_path / "gate").touch()
        run = await waiting
    assert (run.state, run.tasks[0].output, run.tasks[0].attempts) == ("done", "sent", 1)
    assert len(await marks(tmp_path / "started")) == 1


async def test_an_effect_on_a_killed_executor_is_never_repeated_unasked(cluster, tmp_path):
    async with via(cluster, "orchestrator-1") as first, via(cluster, "orchestrator-2") as second:
        run = await first.start(plan=plan(team.long_effect), params={"folder": str(tmp_path)})
        [pid] = await marks(tmp_path / "started")
        next(each for each in cluster.replicas("executor") if each.pid == pid).kill()
        assert (await second.wait(run.run_id)).waiting[0].kind == "effect"
        await second.answer(run.run_id, "done")
        assert (await first.wait(run.run_id)).state == "done"
    assert await marks(tmp_path / "started") == [pid]


async def test_an_executor_frozen_over_the_input_does_not_start_a_finished_task(cluster, tmp_path):
    async with cluster.connect() as mesh:
        run = await mesh.start(plan=plan(team.freeze_on_input), params={"folder": str(tmp_path)})
        [pid] = await marks(tmp_path / "frozen")
        frozen = next(each for each in cluster.replicas("executor") if each.pid == pid)
        assert (await mesh.wait(run.run_id)).state == "done"
        frozen.thaw()
        await asyncio.sleep(2)
    [other] = await marks(tmp_path / "started")
    assert other != pid


async def test_an_agent_that_blocks_its_event_loop_is_not_taken_for_dead(cluster, tmp_path):
    async with cluster.connect() as mesh:
        params = {"folder": str(tmp_path), "seconds": 11}
        run = await mesh.run(plan=plan(team.blocks_its_loop), params=params)
    assert (run.state, run.tasks[0].attempts, len(await marks(tmp_path / "started"))) == (
        "done",
        1,
        1,
    )


async def test_a_rolling_restart_of_every_service_under_load_fails_no_run(cluster, tmp_path):
    work = plan(
        task(team.quick_effect, "a"),
        task(team.note, after=["a"]),
        task(team.quick_effect, "b", after=["note"]),
    )
    services = [process for service in REPLICAS for process in cluster.replicas(service)]
    rolling = asyncio.create_task(asyncio.to_thread(lambda: [each.restart() for each in services]))
    runs = []

    async def load(mesh):
        while not rolling.done():
            started = await mesh.start(plan=work, params={"folder": str(tmp_path)})
            runs.append(await mesh.get(started.run_id, wait=True))
            await asyncio.sleep(0.05)

    async with cluster.connect() as mesh:
        await asyncio.gather(rolling, *(load(mesh) for _ in range(4)))
    assert [(run.error, run.waiting) for run in runs if run.state != "done"] == []
    assert [len(await marks(path)) for path in tmp_path.glob("effect-*")] == [1] * 2 * len(runs)


async def check_restore(connect, back_up, restore, folder):
    """The effect happens after the backup, so the restored journal knows nothing of it."""
    work = plan(task(team.note, approval=True), task(team.quick_effect, after=["note"]))
    async with connect() as mesh:
        run_id = (await mesh.run(plan=work, params={"folder": str(folder)})).run_id
    back_up()
    async with connect() as mesh:
        await mesh.approve(run_id, "q1")
        assert (await mesh.wait(run_id)).state == "done"
    restore()
    async with connect() as mesh:
        await mesh.approve(run_id, "q1")
        [request] = (await mesh.wait(run_id)).waiting
        assert (request.task_id, request.kind) == ("quick_effect", "effect")
        await until(mesh, await mesh.get(run_id), "journal_restored")
        await mesh.answer(run_id, "done")
        assert (await mesh.wait(run_id)).state == "done"
        with pytest.raises(Outdated):
            await mesh.cancel(run_id)
    assert [len(await marks(path)) for path in folder.glob("effect-*")] == [1]


async def test_after_a_database_restore_an_unfinished_effect_asks_a_person(cluster, tmp_path):
    postgres = cluster["postgres"]

    def restore():
        for orchestrator in cluster.replicas("orchestrator"):
            orchestrator.terminate()
        postgres.run("pg_restore", "--clean", "--dbname", postgres.url, "agency.dump")
        for orchestrator in cluster.replicas("orchestrator"):
            orchestrator.start()

    def back_up():
        postgres.run("pg_dump", "--format=custom", "--file=agency.dump", postgres.url)

    await check_restore(cluster.connect, back_up, restore, tmp_path)


async def test_after_a_home_is_restored_an_unfinished_effect_asks_a_person(tmp_path):
    def restore():
        shutil.rmtree("home")
        shutil.copytree("backup", "home")

    def connect():
        return agency.connect(agents=[team], installed=False)

    await check_restore(connect, lambda: shutil.copytree("home", "backup"), restore, tmp_path)


def test_a_short_chaos_run_loses_and_repeats_nothing(servers):
    outcome = run_chaos(seed=2, runs=330, rounds=1, short=True)
    assert outcome.problems == []
    assert (outcome.states.total(), outcome.effects > 150) == (330, True)
    assert outcome.undone > 30
