"""An attempt that carries a prompt uses it in place of its agent's own."""

import pytest

from agency import ModelAgent, connect
from agency.testing import FakeModel

PLAN = {"tasks": [{"id": "greet", "capability": "greet", "params": {"text": "Ann"}}]}
OLD, NEW = "Greet them formally.", "Greet them warmly."


def mesh_with(prompt):
    return connect(agents=[ModelAgent("greet", prompt=prompt)], installed=False)


@pytest.fixture
def model():
    return FakeModel(lambda prompt: "Good day" if OLD in prompt else "Hi")


async def greeted(mesh, model, **submission):
    task = (await mesh.run(plan=PLAN, model=model, **submission)).task("greet")
    return task.output, task.message.meta.prompt_version


@pytest.fixture
async def old(model):
    """The version of the prompt that the agent had before it was edited."""
    async with mesh_with(OLD) as mesh:
        return (await greeted(mesh, model))[1]


async def test_a_pinned_prompt_replaces_the_agents_own_and_is_named_in_meta(model, old):
    async with mesh_with(NEW) as mesh:
        await mesh.pin_prompt("greet", old)
        assert await greeted(mesh, model) == ("Good day", old)
    assert not any(NEW in prompt for prompt in model.prompts)


async def test_the_cache_keeps_a_pinned_prompts_results_apart_from_the_agents_own(model, old):
    async with mesh_with(NEW) as mesh:
        output, new = await greeted(mesh, model)
        assert (output, new == old) == ("Hi", False)
        await mesh.pin_prompt("greet", old)
        assert await greeted(mesh, model) == ("Good day", old)
        await mesh.pin_prompt("greet", None)
        assert await greeted(mesh, model) == ("Hi", new)


async def test_one_run_may_use_an_older_prompt_without_pinning_it(model, old):
    async with mesh_with(NEW) as mesh:
        assert await greeted(mesh, model, prompts={"greet": old}) == ("Good day", old)
        assert (await greeted(mesh, model))[0] == "Hi"
