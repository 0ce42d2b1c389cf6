"""Shorthand for writing plans in tests."""


def task(agent, id=None, **keys):
    return {"id": id or agent.name, "capability": agent.capability, **keys}


def plan(*tasks):
    """A bare agent stands for a task that calls it."""
    return {"tasks": [entry if isinstance(entry, dict) else task(entry) for entry in tasks]}


def states(run):
    return {each.task_id: each.state for each in run.tasks}


async def until(mesh, run, event, task_id=None):
    """The run's first event of this name."""
    async for each in mesh.events(run.run_id):
        if each.event == event and task_id in (None, each.task_id):
            return each
    raise AssertionError(f"the run came to rest without {event}: {await mesh.get(run.run_id)}")


async def answered(mesh, run, answer):
    """The run as it next comes to rest, after this answer to its one request."""
    await mesh.answer(run.run_id, answer)
    return await mesh.wait(run.run_id)
