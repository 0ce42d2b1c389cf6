"""What a run waits for or died of, and what to do next."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from agency import _system, payloads
from agency._client.runs import Request, Run, Task, word
from agency.v1.values_pb2 import Error, ErrorCode
from agency.v1.verifier_pb2 import CHECK_OUTCOME_FAILED

_MOST_COMMANDS = 10
_AUDITOR = "audit_report"

_REQUESTS = {
    "approval": "Read the exact content, then approve or reject it.",
    "question": "Answer it, and the task goes on.",
    "confidence": "Read the output, then accept it, ask for a better one, or fail the task.",
    "effect": "Look outside Agency whether it happened. Running it again may do it twice.",
    "failure": "Fix the cause and retry, or go on without the task.",
    "unmatched": "Look at what those calls did. Going on neither repeats nor undoes them.",
    "undo": "Look outside Agency whether it happened.",
    "review": "Read the output and the objections, then accept it, allow more rounds, or fail.",
    "stale": "Use the value if it still holds. Otherwise have it written again.",
}
_GUARDS = {
    "steps": "Split the goal, or write the plan out: a plan file's own tasks do not count.",
    "repeated_plan": "Planning again cannot get round the failure, so fix the task that failed.",
    "budget": "Give a larger budget. Cached outputs are not paid for again.",
    "repeated_output": "The agent does not act on its feedback. Change its prompt or code.",
    "review_rounds": "Change the agent so that it meets the objection, or change its reviewer.",
    "executor_deaths": "Look for a crash or a lack of memory in the executor's log.",
    "context": "Give the agent less, or choose a model with a larger context.",
    "tool_calls": "The log shows each call. Narrow the task, or raise the limit.",
    "repeated_tool_call": "The log shows the call. Say in the agent's prompt when to stop.",
    "task_steps": "Do more in each step, or split the work into sub-tasks.",
}
_NEW_INPUT = ("input", "out_of_scope", "clarification")


@dataclass(frozen=True)
class Finding:
    """One cause. docs/cli.md lists the kinds. `commands` can be pasted into a shell."""

    kind: str
    cause: str
    advice: str = ""
    commands: list[str] = field(default_factory=list)
    task_id: str = ""
    request_id: str = ""
    guard: str = ""


def diagnose(run: Run) -> list[Finding]:
    """At least one finding for a run from `Mesh.get`, the most pressing first."""
    waiting = [_request(run, request) for request in run.waiting]
    match run.state:
        case "failed":
            return [_failure(run), *_doubtful_effects(run)]
        case "cancelled":
            retry = [_command("retry", run)]
            cancelled = Finding("cancelled", run.error or "", "Finished tasks are kept.", retry)
            return [cancelled, *_doubtful_effects(run)]
        case "interrupted":
            cause = "The process that owned the run died or was stopped, and no other has taken it."
            resume = [_command("resume", run)]
            return [Finding("dead_owner", cause, "Finished tasks are kept.", resume), *waiting]
        case "done":
            return [Finding("done", "The run is done."), *_skips(run), *_doubtful_effects(run)]
    held = [finding for task in run.tasks if (finding := _holdup(run, task))]
    return [*waiting, *held] or [_working(run)]


def settling_commands(run: Run, request: Request, say: Callable[[str], str] = str) -> list[str]:
    """`say` words the comments beside them."""
    if request.kind == "approval":
        return [_command(verb, run, request.request_id) for verb in ("approve", "reject")]
    listed = 0 < len(request.options) <= _MOST_COMMANDS
    lines = []
    if request.options and not listed:
        lines.append("# Options: " + _one_line(", ".join(request.options)))
    for value in request.options if listed else ["VALUE"]:
        line = _command("answer", run, request.request_id, *["--"] * value.startswith("-"), value)
        lines.append(f"{line}  # {say(hint)}" if (hint := next_time(request, value)) else line)
    return lines


def next_time(request: Request, value: str) -> str:
    """The option that gives this answer beforehand, if the request has one."""
    setting = _system.command_line([f"{request.parameter}={value}"])
    return f"next time: -p {_one_line(setting)}" if request.parameter else ""


def _one_line(text: str) -> str:
    """A line break would end a shell comment."""
    return " ".join(text.split())


def _command(verb: str, run: Run, *words: str) -> str:
    return _system.command_line(["agency", verb, run.run_id, *filter(None, words)])


def _request(run: Run, request: Request) -> Finding:
    about = request.task_id, request.request_id
    if request.kind == "agent":
        advice = "Host the agent in a running mesh, or for the length of one command."
        commands = [
            "agency serve executor --agents FILE",
            _command("resume", run, "--agents", "FILE"),
        ]
        return Finding("no_agent", request.question, advice, commands, *about)
    advice, commands = _REQUESTS[request.kind], settling_commands(run, request)
    if request.expires_at:
        outcome = "times out" if request.kind == "question" else "counts as rejected"
        advice += f" At {request.expires_at} it {outcome}."
    if request.message.HasField("content"):
        commands.insert(0, _command("show", run))
    return Finding(request.kind, request.question, advice, commands, *about)


def _holdup(run: Run, task: Task) -> Finding | None:
    wanted, name = task.message.waits_for, f'Task "{task.task_id}"'
    commands = [_command("resume", run)]
    if task.wake_at and task.state == "running":
        kind, cause = "sleep", f"{name} sleeps until {task.wake_at}."
        advice = "A running mesh wakes it then. Without one, resume it, which waits until then."
    elif "sub-task" in wanted:
        return None  # each of those speaks for itself
    elif wanted:
        kind, cause = "slot", f"{name} waits for {wanted}."
        if wanted.startswith("quota lock/"):
            kind, advice = "lock", "Another task holds that lock."
        elif wanted.startswith("quota "):
            kind, advice = "quota", "To allow more calls, raise it under `quotas` in agency.yaml."
        elif wanted.startswith("another try"):
            kind, advice = "model", "The model's server is busy or failing."
        elif "budget" in wanted:
            kind, advice = "budget", "Calls that are under way have set the rest of it aside."
        else:
            advice = f"To run more at once, raise {_setting(task, 'max_concurrency')}."
        advice += " The task goes on by itself."
    elif task.message.stuck:
        kind, cause = "stuck", f"{name} is running far past the usual time of {task.agent_name}."
        advice = "Its timeout will end the attempt. Read its log, or stop the run."
        commands = [_command("logs", run, task.task_id), _command("cancel", run)]
    elif task.error and task.state in ("pending", "running"):
        kind, cause = "retrying", f"{name} is being tried again, after: {task.error}"
        advice, commands = "", [_command("logs", run, task.task_id), *commands]
    else:
        return None
    return Finding(kind, cause, advice, commands, task.task_id)


def _working(run: Run) -> Finding:
    running = [task.task_id for task in run.tasks if task.state == "running"]
    if running:
        cause = f"Nothing is wrong. Running now: {payloads.excerpt(', '.join(running))}."
    elif any(task.state == "pending" for task in run.tasks):
        cause = "Its next tasks wait for a free executor."
    else:
        cause = "Every task has ended, and the result is being checked."
    return Finding("running", cause, "", [_command("resume", run)])


def _setting(task: Task, key: str) -> str:
    return f"`agents.{task.agent_name}.{key}` in agency.yaml"


def _culprit(run: Run) -> Task | None:
    """A replan leaves failed tasks behind, so it is the one whose error ended the run."""
    failed = [t for t in run.tasks if t.state == "failed" and t.error]
    ending = run.message.error.message
    return next((t for t in failed if ending.endswith(t.message.error.message)), None)


def _failure(run: Run) -> Finding:
    error, task = run.message.error, _culprit(run)
    task_id = task.task_id if task else ""
    logs, retry, rerun = (
        _command("logs", run, task_id),
        _command("retry", run),
        _command("rerun", run),
    )
    cause, code = error.message, word(ErrorCode, error.code)
    if task and _failed_audit(run, task, error):
        kind, commands = "audit", [logs, rerun]
        advice = "The report did not match the data, so it was withheld. The log has each claim."
    elif error.guard:
        kind, cause = "guard", f"The guard {error.guard} stopped it. {cause}"
        advice = _GUARDS.get(error.guard, "")
        commands = _after_guard(run, error) or [logs, rerun]
    elif task is None:
        failed = [c.name for c in run.message.checks if c.outcome == CHECK_OUTCOME_FAILED]
        kind, commands = "check" if failed else "error", [logs, rerun]
        advice = f"The result failed the check of {' and '.join(failed)}." if failed else ""
    elif code == "timeout":
        # A run keeps the limits that it started with, so a retry would time out again.
        kind, commands = "timeout", [rerun]
        advice = f"Raise {_setting(task, 'timeout')}, or the task's `timeout` in the plan."
    elif code in _NEW_INPUT:
        kind, advice = "input", "The same input would fail again. Correct it, or give another."
        commands = [rerun, _command("rerun", run, "-i", "FILE", "-p", "KEY=VALUE")]
    elif code == "rejected" and not error.retryable:
        kind, advice, commands = "rejected", "A retry asks again.", [retry]
    elif error.retryable:
        kind, commands = "retries", [logs, retry]
        advice = (
            f"{task.agent_name} has used up its retries. Fix the cause; if it passes by itself, "
            f"raise {_setting(task, 'retries')}."
        )
    elif code == "model":
        kind, advice = "model", "Check the model's settings and server, or use another model."
        commands = ["agency doctor", retry, _command("rerun", run, "--model", "PROVIDER:NAME")]
    else:
        kind, advice, commands = "error", "Fix the cause. Finished tasks are kept.", [logs, retry]
    return Finding(kind, cause, advice, commands, task_id, guard=error.guard)


def _after_guard(run: Run, error: Error) -> list[str]:
    if error.guard == "budget":
        option = ("--max-cost", "DOLLARS") if "$" in error.message else ("--max-tokens", "N")
        return [_command("rerun", run, *option)]
    if error.guard == "context":
        return [_command("rerun", run, "--model", "PROVIDER:NAME")]
    if error.guard == "steps":
        return [_command("logs", run), "agency run --plan FILE"]
    return []


def _failed_audit(run: Run, task: Task, error: Error) -> bool:
    planned = (each for each in run.message.origin.plan.tasks if each.id == task.task_id)
    audited = any(each.review == _AUDITOR for each in planned)
    objected = error.guard in ("review_rounds", "repeated_output") or (
        word(ErrorCode, error.code) == "rejected" and error.retryable
    )
    failed = {c.name for c in task.message.checks if c.outcome == CHECK_OUTCOME_FAILED}
    return audited and objected and failed <= {"review"}


def _doubtful_effects(run: Run) -> Iterator[Finding]:
    doubtful = ((effect.task_id, effect.tool) for effect in run.message.effects if not effect.done)
    for task_id, tool in dict.fromkeys(doubtful):
        what = f"The tool {tool} in task" if tool else "Task"
        cause = f'{what} "{task_id}" may have had its effect.'
        logs = [_command("logs", run, task_id)]
        yield Finding("effect", cause, _REQUESTS["effect"], logs, task_id)


def _skips(run: Run) -> Iterator[Finding]:
    for task in run.tasks:
        message = task.message
        if task.state == "skipped":
            cause = f'Task "{task.task_id}" was skipped. {message.skip_reason}'
        elif skipped := len(message.skipped_items):
            cause = f'Task "{task.task_id}" skipped {skipped:,} of {message.items:,} items.'
        else:
            continue
        yield Finding("skipped", cause, "", [_command("logs", run, task.task_id)], task.task_id)
