import pytest

from agency._agents.loading import load_agents
from agency.v1.plan_pb2 import Input, Parameter
from agency.v1.values_pb2 import Reference
from agency_services.planner.matching.agent_index import AgentIndex
from agency_services.planner.matching.word_planner import plan_goal
from tests.models.server import ScriptedServer
from tests.services.planner import teams


def file(name="", file_name="data.csv"):
    return Input(name=name, file=Reference(object="sha256:" + "0" * 64, name=file_name, size=9))


def database(name=""):
    return Input(name=name, database="sqlite:///shop.db")


def planner_of(*agents):
    index = AgentIndex(each.spec for each in load_agents(agents))

    def plan(goal, *inputs, **params):
        parameters = [Parameter(name=name, text=text) for name, text in params.items()]
        return plan_goal(goal, index, inputs or [file()], parameters)

    plan.index = index
    return plan


def capabilities(plan):
    return [task.capability for task in plan.tasks]


@pytest.fixture(scope="session")
def plan():
    return planner_of(teams)


@pytest.fixture
def server():
    """A scripted model on loopback, set as the default one."""
    with ScriptedServer() as scripted:
        scripted.configure(retries=0)
        yield scripted


def proposal(parts, *tasks):
    """A model's plan. A part is the ids of its tasks, or else a status."""
    answers = [
        {"part": number} | ({"status": p} if isinstance(p, str) else {"status": "done", "tasks": p})
        for number, p in enumerate(parts, 1)
    ]
    return {"parts": answers, "tasks": list(tasks)}


def task(id, capability, **keys):
    """By name, as a model writes it."""
    return {"id": id, "capability": capability, **keys}
