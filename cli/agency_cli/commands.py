"""Every command's options. The work is imported on use, which keeps `--help` quick."""

from collections.abc import Coroutine
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from agency.errors import Refused
from agency_cli import output

_EPILOG = "Every command takes --json, and then prints exactly one JSON value."

app = typer.Typer(
    help="State a goal in plain words; a team of agents returns a checked result.",
    epilog=_EPILOG,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
agents_app = typer.Typer(rich_markup_mode=None, epilog=_EPILOG)
command = app.command(epilog=_EPILOG)

Goal = Annotated[str, Argument(metavar="GOAL", help="What you want, in plain words.")]
RunId = Annotated[str, Argument(metavar="RUN", help="A run's id, or its first 4+ characters.")]
RequestId = Annotated[str, Argument(metavar="REQUEST", help="Needed only if several wait.")]
TaskId = Annotated[str, Argument(metavar="TASK", help="Only this task.")]
Inputs = Annotated[
    list[str] | None,
    Option(
        "-i",
        "--input",
        metavar="[NAME=]SOURCE",
        help="A file, URL, database URL or @connection. Repeatable.",
    ),
]
Params = Annotated[
    list[str] | None, Option("-p", "--param", metavar="KEY=VALUE", help="A parameter. Repeatable.")
]
PlanFile = Annotated[str | None, Option("--plan", metavar="FILE", help="Use this plan.")]
AgentFiles = Annotated[
    list[str] | None,
    Option("--agents", metavar="FILE", help="Also host the agents in this file. Repeatable."),
]
Out = Annotated[
    str | None,
    Option("--out", metavar="DIR", help="Where the files go. Default: agency-runs/RUN."),
]
OtherAgentFiles = Annotated[
    list[str] | None,
    Option("--agents", metavar="FILE", help="Host these instead of the run's own agent files."),
]
OtherOut = Annotated[
    str | None, Option("--out", metavar="DIR", help="Save the run's files in this folder.")
]
Comment = Annotated[str, Option("--comment", metavar="TEXT", help="Why, for the record.")]
Listen = Annotated[str, Option(metavar="ADDRESS", help="HOST:PORT; port 0 picks a free one.")]


def _carry_out(work: Coroutine[Any, Any, int], log_level: str = "error") -> int:
    import asyncio

    from agency import logs

    logs.configure(log_level)
    output.reserve()
    return asyncio.run(work)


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
    agents: AgentFiles = None,
    out: Out = None,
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
    from agency_cli import starting

    order = starting.Order(goal, plan, inputs or [], params or [], agents or [])
    return _carry_out(starting.run(order, out, request_id, detach))


@command
def plan(
    goal: Goal = "",
    inputs: Inputs = None,
    params: Params = None,
    plan: PlanFile = None,
    agents: AgentFiles = None,
) -> int:
    """Print the checked plan, as YAML that --plan accepts."""
    from agency_cli import starting

    order = starting.Order(goal, plan, inputs or [], params or [], agents or [])
    return _carry_out(starting.plan(order))


@command
def runs(
    limit: Annotated[int, Option(min=1, metavar="N", help="The most runs to list.")] = 50,
    state: Annotated[
        Literal["running", "blocked", "done", "failed", "cancelled", "interrupted"] | None,
        Option(case_sensitive=False, help="Only runs in this state."),
    ] = None,
    search: Annotated[str, Option(metavar="TEXT", help="Only goals or ids with this text.")] = "",
) -> int:
    """List runs, newest first."""
    from agency_cli import listings

    return _carry_out(listings.runs(limit, state or "", search))


@command
def show(run: RunId, task: TaskId = "", out: OtherOut = None) -> int:
    """Show one run, or one task's whole output."""
    from agency_cli import showing

    return _carry_out(showing.show(run, task, out))


@command
def logs(run: RunId, task: TaskId = "") -> int:
    """Print what happened in a run, or in one task."""
    from agency_cli import listings

    return _carry_out(listings.logs(run, task))


@command
def approve(
    run: RunId,
    request: RequestId = "",
    comment: Comment = "",
    agents: OtherAgentFiles = None,
    out: OtherOut = None,
) -> int:
    """Approve a request, and go on with the run."""
    from agency_cli.steering import go_on

    return _carry_out(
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
    from agency_cli.steering import go_on

    return _carry_out(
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
) -> int:
    """Answer a question, and go on with the run."""
    from agency_cli import steering

    return _carry_out(steering.answer(run, words, comment, agents, out))


@command
def cancel(run: RunId) -> int:
    """Stop a run. Finished tasks are kept."""
    from agency_cli import steering

    return _carry_out(steering.cancel(run))


@command
def resume(run: RunId, agents: OtherAgentFiles = None, out: OtherOut = None) -> int:
    """Go on with an interrupted run, or wait for a running one."""
    from agency_cli.steering import go_on

    return _carry_out(go_on(run, agents, out, lambda mesh, run: mesh.resume(run)))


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
    from agency_cli.steering import go_on

    return _carry_out(
        go_on(run, agents, out, lambda mesh, run: mesh.retry(run, from_task=from_task))
    )


@command
def audit(
    folder: Annotated[str, Argument(metavar="DIR", help="The folder that holds report.md.")],
    inputs: Inputs = None,
) -> int:
    """Check every number in a report against the data."""
    from agency import logs
    from agency_cli.audit import audit

    logs.configure("error")
    return audit(Path(folder).expanduser(), inputs or [], output.as_json())


knowledge_app = typer.Typer(
    help="Keep documents and past findings, and search them.", rich_markup_mode=None, epilog=_EPILOG
)
app.add_typer(knowledge_app, name="knowledge")
Submitter = Annotated[str, Option(metavar="NAME", help="Another submitter's; for an admin.")]


@knowledge_app.command("add", epilog=_EPILOG)
def add_knowledge(
    files: Annotated[
        list[str] | None,
        Argument(metavar="FILE...", help="PDF, Word, HTML, Markdown or text files, or URLs."),
    ] = None,
    run: Annotated[str, Option("--run", metavar="RUN", help="Add this run's report.")] = "",
    shared: Annotated[bool, Option("--shared", help="For every submitter; admins only.")] = False,
) -> int:
    """Add documents. One that was added before is replaced."""
    from agency_cli import knowledge

    return _carry_out(knowledge.add(files or [], run, shared))


@knowledge_app.command("search", epilog=_EPILOG)
def search_knowledge(
    words: Annotated[list[str], Argument(metavar="WORD...", help="What to look for.")],
    limit: Annotated[int, Option(min=1, max=100, metavar="N", help="The most passages.")] = 5,
) -> int:
    """Print the passages that match best, each with its source."""
    from agency_cli import knowledge

    return _carry_out(knowledge.search(" ".join(words), limit))


@knowledge_app.command("list", epilog=_EPILOG)
def list_knowledge(submitter: Submitter = "") -> int:
    """List your documents and the shared ones."""
    from agency_cli import knowledge

    return _carry_out(knowledge.listing(submitter))


@knowledge_app.command("remove", epilog=_EPILOG)
def remove_knowledge(
    documents: Annotated[list[str], Argument(metavar="DOCUMENT...", help="An id or a source.")],
    submitter: Submitter = "",
) -> int:
    """Remove documents."""
    from agency_cli import knowledge

    return _carry_out(knowledge.remove(documents, submitter))


app.add_typer(agents_app, name="agents")


@agents_app.callback(invoke_without_command=True)
def list_agents(context: typer.Context, agents: AgentFiles = None) -> None:
    """List the live agents, or call one."""
    from agency_cli import listings

    if context.invoked_subcommand is None:
        raise typer.Exit(_carry_out(listings.agents(agents or [])))
    context.obj = agents


@agents_app.command(epilog=_EPILOG)
def call(
    context: typer.Context,
    capability: Annotated[str, Argument(metavar="CAPABILITY", help="As `agency agents` lists it.")],
    inputs: Inputs = None,
    params: Params = None,
    agents: AgentFiles = None,
    out: Out = None,
) -> int:
    """Run one agent alone."""
    from agency_cli import starting

    files = [*(context.obj or []), *(agents or [])]
    order = starting.Order("", starting.alone(capability), inputs or [], params or [], files)
    return _carry_out(starting.run(order, out))


@command
def up(listen: Listen = "127.0.0.1:0", agents: AgentFiles = None) -> int:
    """Keep the whole mesh running in this process."""
    from agency_cli import serving

    return _carry_out(serving.up(listen, agents or []), "info")


@command
def serve(
    service: Annotated[
        Literal["orchestrator", "planner", "executor", "verifier", "workspace", "registry"],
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
    from agency_cli import serving

    return _carry_out(serving.serve(service, listen, advertise, roles or [], agents or []), "info")
