"""`agency describe`: print the `dataset.yaml` of some files or a database."""

from agency import connect
from agency_cli.commands.runs.start import RunRequest
from agency_cli.display import model_notice, output, requests, results
from agency_cli.display.output import ExitStatus
from agency_cli.run_options import RunOptions

_PLAN = {
    "tasks": [
        {"id": "describe", "capability": "describe_dataset"},
        {"id": "write", "capability": "write_description", "inputs": {"dataset": "describe"}},
    ]
}


async def describe(inputs: list[str], params: list[str], terms: RunOptions) -> int:
    """Only the description goes to standard output, since that is often a file."""
    submission = RunRequest("", _PLAN, inputs, params, [], terms).submission()
    async with connect() as mesh:
        model_notice.before_planning(mesh, submission)
        run = await mesh.start(**submission)
        await model_notice.for_run(mesh, run, submission)
        run = await mesh.wait(run.run_id)
        while run.waiting and output.can_ask() and await requests.ask(mesh, run, run.waiting[0]):
            run = await mesh.wait(run.run_id)
        if run.state == "done":
            return _write(await mesh.output(run, "write"), await mesh.output(run, "describe"))
        if output.as_json():
            await results.write(mesh, run)
        elif run.waiting:
            asked = run.waiting[0].message
            choices = "|".join(asked.options) or "VALUE"
            output.tell(f"{asked.question} Say which with -p {asked.key}={choices}.")
        else:
            output.tell(run.error or f"Run {run.run_id} is {run.state}.")
        if run.waiting:
            await mesh.cancel(run.run_id)
        return ExitStatus.BLOCKED if run.waiting else ExitStatus.FAILED


def _write(text: str, dataset: dict[str, list[dict[str, str]]]) -> int:
    if output.as_json():
        output.write_json(
            {key: dataset[key] for key in ("description", "reasons", "notes", "doubts")}
        )
        return ExitStatus.DONE
    output.write_document(text)
    for doubt in dataset["doubts"]:
        step = f" Settle it with -p {doubt['key']}=, or in the file." if doubt["key"] else ""
        output.tell(f"In doubt: {doubt['question']}{step}")
    return ExitStatus.DONE
