"""An output that is reused whatever the goal."""

from pathlib import Path

import pytest

from agency import Context, InputCache, Mesh, Refused, agent
from agency._agents.versions import package_hash
from agency.v1 import access_pb2
from agency.v1.token_pb2 import CreateTokenRequest, Principal
from tests.plans import plan, task


@agent(cache=InputCache())
def read(text: str, ctx: Context) -> list[str]:
    ctx.cacheable = text != "fleeting"
    unit = ctx.ask_sync("unit", "Which unit?") if text == "unclear" else ""
    return [unit, ctx.goal.text, *(turn.goal for turn in ctx.history)]


async def reading(mesh, text, goal="", **options):
    return await mesh.run(goal, plan=plan(task(read)), params=text, **options)


async def is_reused(mesh, text, goal="", answers=(), **options):
    run = await reading(mesh, {"text": text, **dict(answers)}, goal, **options)
    assert run.state == "done"
    return run.task("read").meta.get("cached", False)


async def test_it_serves_any_goal_but_no_other_input_zone_model_or_submitter(host):
    mesh = await host(read)
    first = await reading(mesh, {"text": "a"}, "One goal")
    assert await is_reused(mesh, "a", "Another", after=first)
    assert await is_reused(mesh, "a", answers={"answer.unasked": "x"})
    followed = await reading(mesh, {"text": "b"}, "A third", after=first)
    assert followed.task("read").output == ["", ""]
    assert not followed.task("read").meta.get("cached")
    for other in {"timezone": "Asia/Tokyo"}, {"model": "openai:x"}, {"no_cache": True}:
        assert not await is_reused(mesh, "a", **other)
    assert [await is_reused(mesh, "fleeting") for _ in range(2)] == [False, False]

    request = CreateTokenRequest(principal=Principal(name="bo", roles=[access_pb2.ROLE_SUBMIT]))
    made = await mesh.connection.call(mesh.connection.tokens.CreateToken, request)
    assert not await is_reused(Mesh(mesh.connection.with_token(made.token)), "a")


async def test_it_is_reused_only_where_the_answers_that_it_rests_on_are_known(host):
    mesh = await host(read)
    first = await reading(mesh, {"text": "unclear"})
    await mesh.answer(first.run_id, "kg")
    assert (await mesh.wait(first.run_id)).task("read").meta["answers"] == {"unit": "kg"}
    assert await is_reused(mesh, "unclear", answers={"answer.unit": "kg"})
    assert (await reading(mesh, {"text": "unclear"})).state == "blocked"
    other = await reading(mesh, {"text": "unclear", "answer.unit": "lb"})
    assert other.task("read").output[0] == "lb"
    assert (await reading(mesh, {"text": "unclear"})).state == "blocked"


def version(**named):
    return agent(cache=InputCache(**named))(read.function).spec.version


def test_the_version_covers_a_package_s_data_files_and_a_library_s_release(monkeypatch):
    words, metadata = Path("wordy/en/words.toml"), Path("shelf-1.dist-info/METADATA")
    for file in words, metadata:
        file.parent.mkdir(parents=True)
    monkeypatch.syspath_prepend(Path.cwd())
    versions = []
    for text, release in ("a", 1), ("a", 1), ("b", 1), ("b", 2):
        words.write_text(text)
        package_hash.cache_clear()  # as in a new process
        metadata.write_text(f"Name: shelf\nVersion: {release}\n")
        versions.append(version(packages=["wordy"], libraries=["shelf"]))
    assert versions[0] == versions[1] and len(set(versions)) == 3
    for misspelt in {"packages": ["wordyy"]}, {"libraries": ["shelff"]}:
        with pytest.raises(Refused, match="InputCache names"):
            version(**misspelt)
