"""The options of `agency schedule`."""

from typing import Annotated

from typer import Argument, Option

from agency_cli.options import (
    EPILOG,
    Goal,
    Inputs,
    MaxCost,
    MaxTokens,
    Model,
    NoCache,
    Params,
    PlanFile,
    carry_out,
    group,
)

app = group("Run goals on a timetable.")

Name = Annotated[str, Argument(metavar="NAME", help="The schedule's name.")]
Submitter = Annotated[str, Option(metavar="WHO", help="For an admin: whose schedule it is.")]


@app.command(epilog=EPILOG)
def add(
    name: Name,
    cron: Annotated[
        str, Argument(metavar="CRON", help='Minute, hour, day, month and weekday: "0 8 * * MON".')
    ],
    goal: Goal = "",
    inputs: Inputs = None,
    params: Params = None,
    plan: PlanFile = None,
    timezone: Annotated[
        str | None, Option(metavar="ZONE", help="Such as Europe/Paris. Default: this machine's.")
    ] = None,
    agents: Annotated[
        list[str] | None,
        Option("--agents", metavar="FILE", help="With no mesh up: agents that it will host."),
    ] = None,
    model: Model = None,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    no_cache: NoCache = False,
) -> int:
    """Check a goal or plan, and run it at each tick."""
    from agency_cli.commands.runs import schedules, start
    from agency_cli.run_options import RunOptions

    terms = RunOptions(model, None, max_tokens, max_cost, False, no_cache)
    order = start.RunRequest(goal, plan, inputs or [], params or [], agents or [], terms)
    return carry_out(schedules.add(name, cron, timezone, order))


@app.command("list", epilog=EPILOG)
def list_schedules() -> int:
    """List the schedules, with their next ticks and last runs."""
    from agency_cli.commands.runs import schedules

    return carry_out(schedules.listing())


@app.command(epilog=EPILOG)
def pause(name: Name, submitter: Submitter = "") -> int:
    """Start no more runs until it is resumed."""
    from agency_cli.commands.runs import schedules

    return carry_out(schedules.change("pause", name, submitter))


@app.command(epilog=EPILOG)
def resume(name: Name, submitter: Submitter = "") -> int:
    """Go on from the next tick."""
    from agency_cli.commands.runs import schedules

    return carry_out(schedules.change("resume", name, submitter))


@app.command(epilog=EPILOG)
def remove(name: Name, submitter: Submitter = "") -> int:
    """Remove a schedule. Its runs stay."""
    from agency_cli.commands.runs import schedules

    return carry_out(schedules.change("remove", name, submitter))
