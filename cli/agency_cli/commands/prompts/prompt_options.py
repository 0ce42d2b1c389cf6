"""The options of `agency prompts` and `agency eval`."""

from collections.abc import Sequence
from typing import Annotated

import typer
from typer import Argument, Option

from agency_cli.options import EPILOG, AgentFiles, ModelUrl, carry_out, group

app, prompts_app = group(), group("List, compare and pin the versions of agents' prompts.")
app.add_typer(prompts_app, name="prompts")
command = prompts_app.command(epilog=EPILOG)

AgentName = Annotated[str, Argument(metavar="AGENT", help="As `agency prompts` lists it.")]
Version = Annotated[
    str, Argument(metavar="VERSION", help="A version, its start, `current` or `previous`.")
]


@prompts_app.callback(invoke_without_command=True)
def prompts(context: typer.Context, agents: AgentFiles = None) -> None:
    context.obj = agents or []
    if context.invoked_subcommand is None:
        raise typer.Exit(listing(context))


def _files(context: typer.Context, agents: list[str] | None) -> list[str]:
    return [*context.obj, *(agents or [])]


@prompts_app.command("list", epilog=EPILOG)
def listing(context: typer.Context, agent: AgentName = "", agents: AgentFiles = None) -> int:
    """List the versions, oldest first."""
    from agency_cli.commands.prompts import prompt_versions

    return carry_out(prompt_versions.listing(agent, _files(context, agents)))


@command
def diff(
    context: typer.Context,
    agent: AgentName,
    before: Version = "previous",
    after: Version = "current",
    agents: AgentFiles = None,
) -> int:
    """Show what changed between two versions."""
    from agency_cli.commands.prompts import prompt_versions

    return carry_out(prompt_versions.diff(agent, before, after, _files(context, agents)))


@command
def pin(
    context: typer.Context, agent: AgentName, version: Version, agents: AgentFiles = None
) -> int:
    """Make new runs use this version, whatever the agent's file says."""
    from agency_cli.commands.prompts import prompt_versions

    return carry_out(prompt_versions.pin(agent, version, _files(context, agents)))


@command
def unpin(context: typer.Context, agent: AgentName, agents: AgentFiles = None) -> int:
    """Go back to the prompt in the agent's file."""
    from agency_cli.commands.prompts import prompt_versions

    return carry_out(prompt_versions.pin(agent, None, _files(context, agents)))


@app.command("eval", epilog=EPILOG)
def evaluate(
    agent: Annotated[str, Argument(metavar="AGENT", help="As `agency agents` lists it.")],
    cases: Annotated[str, Argument(metavar="CASES", help="A YAML, JSON, CSV or Excel file.")],
    agents: AgentFiles = None,
    prompts: Annotated[
        list[str] | None,
        Option("--prompt", metavar="VERSION", help="Try this prompt version. Repeatable."),
    ] = None,
    models: Annotated[
        list[str] | None,
        Option("--model", metavar="PROVIDER:NAME", help="Try this model. Repeatable."),
    ] = None,
    model_url: ModelUrl = None,
    max_tokens: Annotated[int | None, Option(metavar="N", help="Each case's budget.")] = None,
    max_cost: Annotated[float | None, Option(metavar="DOLLARS", help="Likewise.")] = None,
) -> int:
    """Run an agent on a file of cases, and compare prompts or models.

    It uses no cache and has no effects. Exit status: 0 if the last one tried passes every case.
    """
    from agency_cli.commands.prompts import evaluate as evaluating
    from agency_cli.run_options import RunOptions

    tried: Sequence[str | None] = models or [None]
    terms = [RunOptions(model, model_url, max_tokens, max_cost) for model in tried]
    return carry_out(evaluating.run(agent, cases, agents or [], prompts or [], terms))
