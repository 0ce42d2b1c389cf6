"""The checks on an output and on a finished run, cheapest first."""

from collections.abc import Iterable, Sequence
from typing import Any

from agency import payloads
from agency._client.workspace import Workspace
from agency._contracts.schemas import Schema, parse_schema
from agency.errors import Refused
from agency.v1 import verifier_pb2
from agency.v1.spec_pb2 import Rule
from agency.v1.values_pb2 import Reference
from agency.v1.verifier_pb2 import Check, VerifyOutputRequest, VerifyRunRequest
from agency_services.verifier.judge import Judge, not_run

_NO_JUDGE = not_run("No judge model is set.")


def _check(name: str, problems: Sequence[str]) -> Check:
    outcome = verifier_pb2.CHECK_OUTCOME_FAILED if problems else verifier_pb2.CHECK_OUTCOME_PASSED
    return Check(name=name, outcome=outcome, detail=" ".join(problems))


async def verify_output(
    request: VerifyOutputRequest, workspace: Workspace, judge: Judge | None
) -> list[Check]:
    spec, files = request.spec, request.deliverables
    checks = [_check("completeness", await _missing(spec.deliverables, files, workspace))]
    if checks[-1].detail:
        return checks
    if rules := [rule for rule in spec.rules if rule.schema]:
        output = payloads.loads(await workspace.resolve(request.output))
        broken = [await _broken(rule, output, files, workspace) for rule in rules]
        checks.append(_check("format", list(filter(None, broken))))
    if not checks[-1].detail and (request.meta.model or len(rules) < len(spec.rules)):
        checks.append(await judge.judge_output(request) if judge else _NO_JUDGE)
    return checks


async def verify_run(
    request: VerifyRunRequest, workspace: Workspace, judge: Judge | None
) -> list[Check]:
    ran = [task for task in request.tasks if not task.skipped]
    missing = [
        f"{task.task_id}: {problem}"
        for task in ran
        for problem in await _missing(task.promised, task.deliverables, workspace)
    ]
    checks = [_check("completeness", missing)]
    if reviewed := [task for task in ran if task.review]:
        refused = [f"{t.review} did not approve {t.task_id}." for t in reviewed if not t.approved]
        checks.append(_check("review", refused))
    if request.goal.text and not any(check.detail for check in checks):
        checks.append(await judge.judge_run(request) if judge else _NO_JUDGE)
    return checks


async def _missing(
    promised: Iterable[str], files: Sequence[Reference], workspace: Workspace
) -> list[str]:
    sizes = {file.name: file.size for file in files}
    problems = [
        f"{name} is empty." if name in sizes else f"{name} was not delivered."
        for name in promised
        if not sizes.get(name)
    ]
    for file in files:
        try:
            await workspace.locate(file.object)
        except Refused:
            problems.append(f"{file.name} is not in the workspace.")
    return problems


async def _broken(
    rule: Rule, output: Any, files: Sequence[Reference], workspace: Workspace
) -> str | None:
    subject = payloads.select(output, rule.field.split(".")) if rule.field else output
    if rule.file:
        if not (file := next((file for file in files if file.name == rule.file), None)):
            return f"{rule.file} was not delivered."
        try:
            subject = payloads.decode_text(await workspace.read(file.object), file.name)
        except Refused as error:
            return str(error)
    schema = parse_schema(rule.schema)
    # A pattern or a length says nothing about other types, so those are held to it as text.
    if subject is None and "type" not in schema.node:
        subject = ""
    problem = schema.violation(subject)
    if not isinstance(subject, str) and "type" not in schema.node:
        patterns = {key: schema.node[key] for key in ("pattern", "not") if key in schema.node}
        problem = problem or Schema(patterns).violation(payloads.dumps(subject).decode())
    where = rule.file or rule.field or "the output"
    return problem and f"{rule.description.rstrip('.')} ({where}: {problem})."
