from agency import ModelAgent
from agency.knowledge import Knowledge, search_knowledge
from agency.testing import FakeModel, ToolCall


async def test_a_model_agent_gets_each_passage_with_its_source(host):
    helper = ModelAgent("answer", prompt="Answer.", output={"days": int}, tools=[search_knowledge])
    mesh = await host(helper)
    await Knowledge(mesh.connection).add("handbook.pdf", [("page 7", "Refunds take 30 days.")])
    model = FakeModel([ToolCall("search_knowledge", {"query": "refund"}), {"days": 30}])
    plan = {"tasks": [{"id": "a", "capability": "answer", "params": {"text": "Refunds?"}}]}
    run = await mesh.run(plan=plan, model=model)
    assert run.state == "done", run.error
    assert all(part in model.prompts[1] for part in ("handbook.pdf", "page 7", "take 30 days"))
