from pathlib import Path

from tests.models.server import Status

TEAM = '''
from agency import Context, ModelError, agent

@agent(uses_model=True)
async def comment(ctx: Context) -> str:
    """Comment, if the model can."""
    try:
        return await ctx.model.ask("Comment.")
    except ModelError:
        return "No comment."
'''


def test_a_run_that_finishes_without_its_model_warns(agency, server):
    Path("team.py").write_text(TEAM)
    server.configure()
    server.follow([Status(404, "no such model"), "Fine."])
    runs = [agency("agents", "call", "comment", "--agents", "team.py") for _ in range(2)]
    assert [(run.status, "Warning: comment" in run.err) for run in runs] == [(0, True), (0, False)]
    assert "no such model" in runs[0].err
