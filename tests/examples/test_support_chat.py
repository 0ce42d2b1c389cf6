import runpy
from pathlib import Path

from tests.models.server import ScriptedServer, ToolCall

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/support_chat.py"
REFUND = ToolCall("refund", {"order_id": "A17", "reason": "It leaks."})


async def test_a_refund_is_made_once_and_only_when_it_is_approved(monkeypatch, capsys):
    typed, paid = iter(["My kettle leaks.", "A17", "n", "Please ask again.", "y", ""]), []

    def answer(prompt):
        paid.append(Path("refunds/A17").exists())
        return next(typed)

    monkeypatch.setattr("builtins.input", answer)
    replies = ["Which order is it?", "Sorry, it was turned down.", "49 euros are on their way."]
    look_up = ToolCall("find_order", {"order_id": "A17"})
    with ScriptedServer([replies[0], look_up, REFUND, replies[1], REFUND, replies[2]]) as server:
        server.configure()
        await runpy.run_path(EXAMPLE)["main"]()
    assert capsys.readouterr().out.splitlines() == replies
    assert paid == [False] * 5 + [True]
    assert len(server.requests) == 6
    assert "My kettle leaks." in server.requests[-1].prompt
    assert len(EXAMPLE.read_text().splitlines()) < 80
