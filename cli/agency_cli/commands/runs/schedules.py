"""`schedule`: adds, lists and changes schedules."""

from datetime import datetime
from typing import Literal
from zoneinfo import ZoneInfo

from agency._client.home import Home
from agency._client.mesh import connect
from agency._client.schedules import Schedule
from agency.errors import Refused
from agency_cli.arguments import agent_files
from agency_cli.commands.runs.start import RunRequest
from agency_cli.display import model_notice, output
from agency_cli.display.output import ExitStatus
from agency_cli.saved_launch import uses_server


async def add(name: str, cron: str, timezone: str | None, order: RunRequest) -> int:
    submission, agents = order.submission(), agent_files(order.agents)
    submission["timezone"] = timezone
    if agents and (uses_server() or Home().served_at()):
        raise Refused(
            "A schedule's agents must outlast this command. "
            "Host them with `agency serve executor --agents FILE`, and drop --agents here."
        )
    async with connect(agents=agents) as mesh:
        model_notice.before_planning(mesh, submission)
        schedule = await mesh.schedules.add(name, cron, order.goal, **submission)
    _write(schedule, f"Added {name}. {_outlook(schedule)}")
    if schedule.dormant:
        _say_dormant(*(word for file in order.agents for word in ("--agents", file)))
    return ExitStatus.DONE


async def listing() -> int:
    async with connect(installed=False) as mesh:
        schedules = await mesh.schedules.list()
    if output.as_json():
        output.write_json([schedule.to_dict() for schedule in schedules])
    elif schedules:
        heads = ["NAME", "SUBMITTER", "CRON", "NEXT", "LAST RUN", "GOAL"]
        skipped = [f"{s.name} skipped its latest tick. {s.problem}" for s in schedules if s.problem]
        output.write_lines([*output.columns([heads, *map(_row, schedules)]), *skipped])
    else:
        output.note("There is no schedule. Add one with `agency schedule add NAME CRON GOAL`.")
    if any(schedule.dormant and not schedule.paused for schedule in schedules):
        _say_dormant()
    return ExitStatus.DONE


async def change(verb: Literal["pause", "resume", "remove"], name: str, submitter: str) -> int:
    async with connect(installed=False) as mesh:
        schedule = await getattr(mesh.schedules, verb)(name, submitter=submitter)
    outlook = f" {_outlook(schedule)}" if verb == "resume" else ""
    _write(schedule, f"{verb.capitalize()}d {name}.{outlook}")
    if verb == "resume" and schedule.dormant:
        _say_dormant()
    return ExitStatus.DONE


def _write(schedule: Schedule, line: str) -> None:
    if output.as_json():
        output.write_json(schedule.to_dict())
    else:
        output.write_lines([line])


def _say_dormant(*options: str) -> None:
    up = output.command("up", *options)
    output.note(f"No mesh is running, so no schedule runs until you start one with: {up}")


def _outlook(schedule: Schedule) -> str:
    return "It is paused." if schedule.paused else f"Its next tick is {_next(schedule)}."


def _next(schedule: Schedule) -> str:
    zone = ZoneInfo(schedule.timezone or "UTC")
    at = datetime.fromtimestamp(schedule.message.next_at_ms / 1000, zone)
    return "paused" if schedule.paused else f"{at:%a %Y-%m-%d %H:%M} {zone}"


def _row(schedule: Schedule) -> list[str]:
    last = f"{run.run_id} {run.state}" if (run := schedule.last_run) else "-"
    planned = ", ".join(task.capability for task in schedule.message.definition.start.plan.tasks)
    goal = output.one_line(schedule.goal or planned)
    return [schedule.name, schedule.submitter, schedule.cron, _next(schedule), last, goal]
