"""The options of the commands that explain runs."""

from typing import Annotated

from typer import Argument, Option

from agency_cli.completion import run_ids
from agency_cli.options import EPILOG, AgentFiles, RunId, carry_out, group

app = group()
command = app.command(epilog=EPILOG)


@command
def why(run: RunId) -> int:
    """Say what a run waits for or died of, and what to do."""
    from agency_cli.commands.runs import explain

    return carry_out(explain.why(run))


@command
def compare(
    before: Annotated[str, Argument(metavar="RUN", help="The earlier.", autocompletion=run_ids)],
    after: Annotated[str, Argument(metavar="RUN", help="The later.", autocompletion=run_ids)],
) -> int:
    """List what changed between two runs: inputs, plan, prompts, models and figures."""
    from agency_cli.commands.runs import explain

    return carry_out(explain.compare(before, after))


@command
def stats(
    runs: Annotated[int, Option(metavar="N", help="How many of the newest runs.")] = 100,
    agents: AgentFiles = None,
) -> int:
    """Show failures, time and cost by agent, and recommend settings."""
    from agency_cli.commands.runs import explain

    return carry_out(explain.stats(runs, agents or []))
