"""What commands share: the options that several take, and how their work is carried out."""

from collections.abc import Coroutine
from typing import Annotated, Any

import typer
from typer import Argument, Option

from agency_cli.completion import run_ids
from agency_cli.display import output

EPILOG = "Every command takes --json, and then prints exactly one JSON value."

Goal = Annotated[str, Argument(metavar="GOAL", help="What you want, in plain words.")]
RunId = Annotated[
    str,
    Argument(metavar="RUN", help="A run's id, or its first 4+ characters.", autocompletion=run_ids),
]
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
After = Annotated[
    str | None,
    Option(
        "--after",
        metavar="RUN",
        help="Follow this run, or `last`: keep its data, and show agents the earlier turns.",
        autocompletion=run_ids,
    ),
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
Model = Annotated[
    str | None,
    Option("--model", metavar="PROVIDER:NAME", help="The model for agents that name none."),
]
ModelUrl = Annotated[
    str | None, Option("--model-url", metavar="URL", help="That model's OpenAI-compatible server.")
]
MaxTokens = Annotated[
    int | None, Option("--max-tokens", metavar="N", help="The run's budget in tokens.")
]
MaxCost = Annotated[
    float | None, Option("--max-cost", metavar="DOLLARS", help="The run's budget in US dollars.")
]
DryRun = Annotated[
    bool, Option("--dry-run", help="Walk the plan with made-up model replies and no effects.")
]
NoCache = Annotated[bool, Option("--no-cache", help="Reuse no earlier output or plan.")]


def group(help: str | None = None) -> typer.Typer:
    return typer.Typer(help=help, rich_markup_mode=None, epilog=EPILOG)


def carry_out(work: Coroutine[Any, Any, int], log_level: str = "error") -> int:
    import asyncio

    from agency_cli.commands.admin import json_logs

    json_logs.configure(log_level)
    output.reserve()
    return asyncio.run(work)
