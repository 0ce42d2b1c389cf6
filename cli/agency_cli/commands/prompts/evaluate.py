"""`eval`: an agent on a file of cases, under each prompt version and model given."""

from dataclasses import asdict
from itertools import product

from agency._client.mesh import connect
from agency._client.plan_files import load_plan
from agency.errors import Refused
from agency_cli.arguments import agent_files, path_after
from agency_cli.commands.prompts.eval_cases import read_cases
from agency_cli.commands.prompts.eval_scoring import CaseOutcome, Score, evaluate, find_agent
from agency_cli.commands.prompts.prompt_versions import find_version
from agency_cli.display import model_notice, output
from agency_cli.display.output import ExitStatus
from agency_cli.run_options import RunOptions

_MOST_LISTED = 20


async def run(
    name: str, file: str, files: list[str], prompts: list[str], terms: list[RunOptions]
) -> int:
    submissions, scores = [each.submission() for each in terms], []
    async with connect(agents=agent_files(files)) as mesh:
        agent = await find_agent(mesh, name)
        cases = read_cases(path_after("CASES", file), agent)
        if terms[0].model and not agent.uses_model:
            raise Refused(f"{agent.name} uses no model. Drop --model.")
        versions = [(await find_version(mesh, agent.name, v)).prompt.version for v in prompts]
        if unchecked := sum(not (case.expected or case.contains) for case in cases):
            output.note(f"Cases that expect nothing, so any valid output passes: {unchecked:,}")
        inputs = {key: "" for case in cases for key in [*case.params, *case.files]}
        task = {"id": "case", "capability": agent.capability, "params": inputs}
        plan = load_plan({"tasks": [task | ({"review": agent.review} if agent.review else {})]})
        for submission in submissions:
            await model_notice.for_plan(mesh, plan, submission)
        for submission, version in product(submissions, versions or [""]):
            submission["prompts"] = {agent.name: version} if version else {}
            scores.append(await evaluate(mesh, agent, cases, notify=_progress, **submission))
    if output.as_json():
        output.write_json({"agent_name": agent.name, "scores": [asdict(s) for s in scores]})
    else:
        output.write_lines([*_failures(scores), *_table(scores), *_shifts(scores)])
    return ExitStatus.DONE if scores[-1].pass_rate == 1 else ExitStatus.FAILED


def _progress(outcome: CaseOutcome) -> None:
    output.note(
        f"case {output.one_line(outcome.case, 60)}: {'failed' if outcome.problem else 'ok'}"
    )


def _label(score: Score) -> str:
    return ", ".join(filter(None, [score.prompt, score.model])) or "the agent"


def _failures(scores: list[Score]) -> list[str]:
    lines = []
    for score in scores:
        if failed := [outcome for outcome in score.outcomes if outcome.problem]:
            lines.append(f"Failed with {_label(score)}:")
            lines += [
                f"  {output.one_line(o.case, 60)}: {output.one_line(o.problem, 300)}"
                f" (run {o.run_id})"
                for o in failed[:_MOST_LISTED]
            ]
            more = len(failed) - _MOST_LISTED
            lines += [*[f"  … and {more:,} more, which --json lists"] * (more > 0), ""]
    return lines


def _table(scores: list[Score]) -> list[str]:
    rows = [
        (
            score.prompt or "-",
            score.model or "-",
            f"{score.passed:,} of {len(score.outcomes):,} ({score.pass_rate:.1%})",
            f"{score.tokens:,}",
            output.dollars(score.cost),
            output.seconds(score.median_ms),
        )
        for score in scores
    ]
    return output.columns([("PROMPT", "MODEL", "PASSED", "TOKENS", "COST", "MEDIAN TIME"), *rows])


def _shifts(scores: list[Score]) -> list[str]:
    """Equal pass rates can hide that other cases fail."""
    lines = []
    for score in scores[1:]:
        pairs = list(zip(scores[0].outcomes, score.outcomes, strict=True))
        fixed = sum(bool(old.problem and not new.problem) for old, new in pairs)
        broken = sum(bool(new.problem and not old.problem) for old, new in pairs)
        lines.append(f"Against the first, {_label(score)} fixes {fixed:,} and breaks {broken:,}.")
    return ["", *lines] if lines else []
