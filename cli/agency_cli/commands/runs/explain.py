"""`why`, `compare` and `stats`."""

from dataclasses import asdict
from textwrap import indent

from agency import comparison, statistics
from agency._client.mesh import connect
from agency.diagnosis import diagnose
from agency_cli.arguments import agent_files
from agency_cli.display import changes, output
from agency_cli.display.output import ExitStatus

_MOST_FINDINGS = 20


async def why(run_id: str) -> int:
    async with connect(installed=False) as mesh:
        run = await mesh.get(run_id)
    findings = diagnose(run)
    if output.as_json():
        found = [asdict(finding) for finding in findings]
        output.write_json({"run_id": run.run_id, "state": run.state, "findings": found})
        return ExitStatus.DONE
    verb = {"failed": "has", "cancelled": "was"}.get(run.state, "is")
    output.answer_like(run.goal)
    lines = [output.said(f"Run {run.run_id} {verb} {run.state}.")]
    for finding in (f for f in findings[:_MOST_FINDINGS] if f.kind != "done"):
        # Later lines are indented, so that an agent's text cannot pass for a command of ours.
        cause = indent(output.said(finding.cause), "  | ").removeprefix("  | ")
        advice = output.said(finding.advice)
        lines += ["", cause, *filter(None, [advice]), *(f"  {c}" for c in finding.commands)]
    if (more := len(findings) - _MOST_FINDINGS) > 0:
        lines += ["", f"… and {more:,} more: {output.command('why', run.run_id, '--json')}"]
    output.write_lines(lines)
    return ExitStatus.DONE


async def compare(before: str, after: str) -> int:
    async with connect(installed=False) as mesh:
        found = await comparison.compare(mesh, await mesh.get(before), await mesh.get(after))
    if output.as_json():
        output.write_json(asdict(found))
    else:
        output.write_lines(changes.everything(found))
    return ExitStatus.DONE


async def stats(runs: int, agents: list[str]) -> int:
    async with connect(agents=agent_files(agents)) as mesh:
        found = await statistics.statistics(mesh, runs=runs)
    if found.left_out:
        output.note(f"Runs left out as too large to read quickly: {found.left_out:,}")
    if output.as_json():
        output.write_json(asdict(found))
    elif found.runs:
        output.write_lines([*_overview(found), "", *_table(found), "", *_advice(found)])
    else:
        output.note("No runs to count yet. See `agency run -h`.")
    return ExitStatus.DONE


def _overview(found: statistics.Statistics) -> list[str]:
    states = ", ".join(f"{count:,} {state}" for state, count in found.runs.items())
    guards = ", ".join(f"{name} {count:,}" for name, count in found.guards.items())
    return [
        f"Runs since {(found.since or '')[:10]}: {states}.",
        *[f"Models used {found.tokens:,} tokens, {output.dollars(found.cost)}."]
        * bool(found.tokens),
        *[f"Guards that tripped: {guards}."] * bool(guards),
    ]


def _table(found: statistics.Statistics) -> list[str]:
    rows = [["AGENT", "TASKS", "FAILED", "RETRIES", "CACHED", "MEDIAN", "P95", "TOKENS", "COST"]]
    for name, tally in found.agents.items():
        counts = (f"{n:,}" for n in (tally.tasks, tally.failed, tally.retries, tally.cached))
        times = output.seconds(tally.median_ms), output.seconds(tally.p95_ms)
        used = [f"{tally.tokens:,}", output.dollars(tally.cost)] if tally.tokens else ["", ""]
        rows.append([name, *counts, *times, *used])
    return output.columns(rows)


def _advice(found: statistics.Statistics) -> list[str]:
    if not found.recommendations:
        return ["These runs give no reason to change a timeout, retries or concurrency."]
    lines, agent = ["Recommended for agency.yaml:", "agents:"], ""
    for advice in found.recommendations:
        lines += [f"  {advice.agent}:"] * (advice.agent != agent)
        lines += [f"    # {advice.evidence}", f"    {advice.setting}: {advice.value}"]
        agent = advice.agent
    return lines
