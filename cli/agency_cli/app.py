"""The commands' options. The work is imported on use, which keeps `--help` quick."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from agency.errors import Refused
from agency_cli.commands import knowledge_options
from agency_cli.commands.admin import token_options
from agency_cli.commands.prompts import prompt_options
from agency_cli.commands.runs import explain_options, schedule_options
from agency_cli.display import output
from agency_cli.options import (
    EPILOG,
    After,
    AgentFiles,
    Comment,
    DryRun,
    Goal,
    Inputs,
    Listen,
    MaxCost,
    MaxTokens,
    Model,
    ModelUrl,
    NoCache,
    OtherAgentFiles,
    OtherOut,
    Out,
    Params,
    PlanFile,
    RequestId,
    RunId,
    TaskId,
    carry_out,
    group,
)

app = typer.Typer(
    help="State a goal in plain words; a team of agents returns a checked result.",
    epilog=EPILOG,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
agents_app = group("List the live agents, or call one.")
command = app.command(epilog=EPILOG)


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    version: Annotated[bool, Option("--version", help="Show the version.")] = False,
) -> None:
    if version:
        from importlib import metadata

        number = metadata.version("agency-mesh")
        if output.as_json():
            output.write_json({"version": number})
        else:
            output.write_lines([f"agency {number}"])
        raise typer.Exit
    if context.invoked_subcommand is None:
        if output.as_json():
            raise Refused("No command was given. See `agency --help`.")
        typer.echo(context.get_help())


@command
def run(
    goal: Goal = "",
    inputs: Inputs = None,
    params: Params = None,
    plan: PlanFile = None,
    after: After = None,
    agents: AgentFiles = None,
    out: Out = None,
    model: Model = None,
    model_url: ModelUrl = None,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    dry_run: DryRun = False,
    no_cache: NoCache = False,
    request_id: Annotated[
        str | None, Option(metavar="KEY", help="Repeated, it returns the existing run.")
    ] = None,
    detach: Annotated[
        bool, Option("--detach", help="Return once a running mesh accepts the run.")
    ] = False,
) -> int:
    """Run a goal or a plan.

    Exit status: 0 done, 1 failed or cancelled, 2 refused before running, 3 blocked on a person.
    """
    from agency_cli.commands.runs import start
    from agency_cli.run_options import RunOptions

    terms = RunOptions(model, model_url, max_tokens, max_cost, dry_run, no_cache)
    order = start.RunRequest(goal, plan, inputs or [], params or [], agents or [], terms, after)
    return carry_out(start.run(order, out, request_id, detach))


@command
def plan(
    goal: Goal = "",
    inputs: Inputs = None,
    params: Params = None,
    plan: PlanFile = None,
    after: After = None,
    agents: AgentFiles = None,
    model: Model = None,
    model_url: ModelUrl = None,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    dry_run: DryRun = False,
    no_cache: NoCache = False,
) -> int:
    """Print the checked plan, as YAML that --plan accepts."""
    from agency_cli.commands.runs import start
    from agency_cli.run_options import RunOptions

    terms = RunOptions(model, model_url, max_tokens, max_cost, dry_run, no_cache)
    order = start.RunRequest(goal, plan, inputs or [], params or [], agents or [], terms, after)
    return carry_out(start.plan(order))


@command
def describe(
    inputs: Inputs = None,
    params: Params = None,
    model: Model = None,
    model_url: ModelUrl = None,
) -> int:
    """Print what the data means, as YAML that -i dataset= accepts."""
    from agency_cli.commands.runs.describe import describe as describe_data
    from agency_cli.run_options import RunOptions

    terms = RunOptions(model, model_url, None, None, False, False)
    return carry_out(describe_data(inputs or [], params or [], terms))


@command
def demo(
    file: Annotated[str, Argument(metavar="FILE", help="Where to write them.")] = "sales.csv",
) -> int:
    """Write made-up sales to try Agency on."""
    from agency_cli.commands.runs.demo import write_demo

    return write_demo(Path(file).expanduser())


@command
def runs(
    limit: Annotated[int, Option(min=1, metavar="N", help="The most runs to list.")] = 50,
    state: Annotated[
        Literal["running", "blocked", "done", "failed", "cancelled", "interrupted"] | None,
        Option(case_sensitive=False, help="Only runs in this state."),
    ] = None,
    search: Annotated[str, Option(metavar="TEXT", help="Text in a goal, id, file or agent.")] = "",
) -> int:
    """List runs, newest first."""
    from agency_cli.commands.runs import listings

    return carry_out(listings.runs(limit, state or "", search))


@command
def show(run: RunId, task: TaskId = "", out: OtherOut = None) -> int:
    """Show one run, or one task's whole output."""
    from agency_cli.commands.runs.show import show as show_run

    return carry_out(show_run(run, task, out))


@command
def logs(run: RunId, task: TaskId = "") -> int:
    """Print what happened in a run, or in one task."""
    from agency_cli.commands.runs import listings

    return carry_out(listings.logs(run, task))


@command
def approve(
    run: RunId,
    request: RequestId = "",
    comment: Comment = "",
    agents: OtherAgentFiles = None,
    out: OtherOut = None,
) -> int:
    """Approve a request, and go on with the run."""
    from agency_cli.commands.runs.steer import go_on

    return carry_out(
        go_on(run, agents, out, lambda mesh, run: mesh.approve(run, request, comment=comment))
    )


@command
def reject(
    run: RunId,
    request: RequestId = "",
    comment: Comment = "",
    agents: OtherAgentFiles = None,
    out: OtherOut = None,
) -> int:
    """Reject a request, and go on with the run."""
    from agency_cli.commands.runs.steer import go_on

    return carry_out(
        go_on(run, agents, out, lambda mesh, run: mesh.reject(run, request, comment=comment))
    )


@command
def answer(
    run: RunId,
    words: Annotated[
        list[str],
        Argument(metavar="[REQUEST] VALUE", help="The request's id is needed if several wait."),
    ],
    comment: Comment = "",
    agents: OtherAgentFiles = None,
    out: OtherOut = None,
    key: Annotated[
        str, Option("--key", metavar="KEY", help="The key that an agent asks by, now or later.")
    ] = "",
) -> int:
    """Answer a question, and go on with the run."""
    from agency_cli.commands.runs import steer

    return carry_out(steer.answer(run, words, comment, agents, out, key))


@command
def cancel(run: RunId) -> int:
    """Stop a run. Finished tasks are kept."""
    from agency_cli.commands.runs import steer

    return carry_out(steer.cancel(run))


@command
def resume(run: RunId, agents: OtherAgentFiles = None, out: OtherOut = None) -> int:
    """Go on with an interrupted run, or wait for a running one."""
    from agency_cli.commands.runs.steer import go_on

    return carry_out(go_on(run, agents, out, lambda mesh, run: mesh.resume(run)))


@command
def retry(
    run: RunId,
    from_task: Annotated[
        str, Option("--from", metavar="TASK", help="Also redo this task and its dependants.")
    ] = "",
    agents: OtherAgentFiles = None,
    out: OtherOut = None,
) -> int:
    """Run an ended run's unfinished tasks again."""
    from agency_cli.commands.runs.steer import go_on

    return carry_out(
        go_on(run, agents, out, lambda mesh, run: mesh.retry(run, from_task=from_task))
    )


@command
def rerun(
    run: RunId,
    inputs: Inputs = None,
    params: Params = None,
    agents: OtherAgentFiles = None,
    out: OtherOut = None,
    model: Model = None,
    model_url: ModelUrl = None,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    dry_run: DryRun = False,
    no_cache: NoCache = False,
) -> int:
    """Repeat a run on today's files, and list the changed figures.

    It has the same options and answers, except those that you give here.
    """
    from agency_cli.commands.runs.rerun import rerun as run_again
    from agency_cli.run_options import RunOptions

    terms = RunOptions(model, model_url, max_tokens, max_cost, dry_run, no_cache)
    return carry_out(run_again(run, inputs or [], params or [], agents, out, terms))


@command
def audit(
    folder: Annotated[str, Argument(metavar="DIR", help="The folder that holds report.md.")],
    inputs: Inputs = None,
) -> int:
    """Check every number in a report against the data."""
    from agency_cli.commands.admin import json_logs
    from agency_cli.commands.runs.audit import audit

    json_logs.configure("error")
    return audit(Path(folder).expanduser(), inputs or [], output.as_json())


app.add_typer(explain_options.app)
app.add_typer(prompt_options.app)
app.add_typer(knowledge_options.app, name="knowledge")
app.add_typer(schedule_options.app, name="schedule")
app.add_typer(token_options.app, name="token")
app.add_typer(agents_app, name="agents")


@agents_app.callback(invoke_without_command=True)
def list_agents(context: typer.Context, agents: AgentFiles = None) -> None:
    from agency_cli.commands.runs import listings

    if context.invoked_subcommand is None:
        raise typer.Exit(carry_out(listings.agents(agents or [])))
    context.obj = agents


@agents_app.command(epilog=EPILOG)
def call(
    context: typer.Context,
    capability: Annotated[str, Argument(metavar="CAPABILITY", help="As `agency agents` lists it.")],
    inputs: Inputs = None,
    params: Params = None,
    after: After = None,
    agents: AgentFiles = None,
    out: Out = None,
    model: Model = None,
    model_url: ModelUrl = None,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    dry_run: DryRun = False,
    no_cache: NoCache = False,
) -> int:
    """Run one agent alone."""
    from agency_cli.commands.runs import start
    from agency_cli.run_options import RunOptions

    files = [*(context.obj or []), *(agents or [])]
    terms = RunOptions(model, model_url, max_tokens, max_cost, dry_run, no_cache)
    order = start.RunRequest(
        "", start.alone(capability), inputs or [], params or [], files, terms, after
    )
    return carry_out(start.run(order, out))


@command
def init(
    folder: Annotated[str, Argument(metavar="DIR", help="Default: the current folder.")] = ".",
) -> int:
    """Write a small working team with a test. No file is overwritten."""
    from agency_cli.commands.starter import write_starter

    return write_starter(folder)


@command
def doctor(
    try_model: Annotated[
        bool, Option("--try-model", help="Also call each model, with a schema and with a tool.")
    ] = False,
) -> int:
    """Check the settings, home, stores, model, extras and versions.

    Exit status: 0 if nothing is wrong, else 1.
    """
    from agency_cli.commands.admin.doctor import doctor

    return carry_out(doctor(try_model))


@command
def gc(
    older_than: Annotated[
        str | None,
        Option(metavar="AGE", help="Such as 30d or 12h. Default: retention_days, or 90d."),
    ] = None,
) -> int:
    """Remove old runs, cache entries and their files."""
    from agency_cli.commands.admin import garbage_collection

    return carry_out(garbage_collection.collect(older_than))


@command
def up(
    listen: Listen = "127.0.0.1:0",
    agents: AgentFiles = None,
    console: Annotated[
        str | None,
        Option(metavar="HOST:PORT", help="Serve the console here, not at 127.0.0.1:7480."),
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Do not open the console.")] = False,
) -> int:
    """Keep the whole mesh running in this process, with its console."""
    from agency_cli.commands.admin import serve as serving

    return carry_out(serving.up(listen, agents or [], console, not no_browser), "info")


@command
def conformance(
    address: Annotated[
        str, Argument(metavar="ADDRESS", help="The HOST:PORT that the executor registers.")
    ],
    listen: Annotated[
        str | None, Option(metavar="ADDRESS", help="Be its registry here, instead of a mesh.")
    ] = None,
    only: Annotated[
        list[str] | None, Option(metavar="CHECK", help="Run only this check. Repeatable.")
    ] = None,
) -> int:
    """Test an executor in any language against the contract.

    Exit status: 0 if it conforms, 1 if there is something to fix, 2 if it could not be tested.
    """
    from agency_cli.commands.conformance.findings import conformance

    return carry_out(conformance(address, listen, only or []))


@command
def mcp(agents: AgentFiles = None) -> int:
    """Serve MCP on standard input and output, for an assistant."""
    from agency_cli.commands.admin import mcp_stdio

    return mcp_stdio.mcp(agents or [])


@command
def migrate() -> int:
    """Bring the journal's tables up to date. An orchestrator also does so when it starts."""
    from agency_cli.commands.admin import serve as serving

    return carry_out(serving.migrate(), "info")


@command
def serve(
    service: Annotated[
        Literal[
            "orchestrator", "planner", "executor", "verifier", "workspace", "registry", "gateway"
        ],
        Argument(metavar="SERVICE", help="The service to run."),
    ],
    listen: Listen = "127.0.0.1:0",
    advertise: Annotated[
        str | None, Option(metavar="ADDRESS", help="Where the mesh reaches this executor.")
    ] = None,
    roles: Annotated[
        list[str] | None,
        Option("--role", metavar="ROLE", help="Host this role's installed agents. Repeatable."),
    ] = None,
    agents: Annotated[
        list[str] | None,
        Option("--agents", metavar="FILE", help="Host the agents in this file. Repeatable."),
    ] = None,
) -> int:
    """Run one service alone."""
    from agency_cli.commands.admin import serve as serving

    return carry_out(serving.serve(service, listen, advertise, roles or [], agents or []), "info")
