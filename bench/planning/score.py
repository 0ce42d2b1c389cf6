"""Score a planner against the installed teams: `python bench/planning/score.py [GOALS.jsonl]`.

Without --model it is the planner without a model. Nothing is run and no mail is sent. Of the
lines whose split is "test", only totals are printed.
"""

import argparse
import asyncio
import json
import os
import re
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import agency
from agency._rpc.connection import Connection
from agency.errors import Refused
from agency.settings import load_settings
from agency.v1.executor_pb2 import Attempt, RunFacts
from agency.v1.plan_pb2 import Input, Plan
from agency.v1.planner_pb2 import CreatePlanRequest, CreatePlanResponse
from agency.v1.values_pb2 import Reference

# The capability that finishes each need.
NEEDS = {
    "answer_question": "analyst",
    "write_sales_report": "sales",
    "write_feedback_report": "feedback",
    "write_orders_report": "orders",
    "write_research_report": "research",
    "send_mail": "mail",
    "archive_report": "archive",
}
TEAMS = {*NEEDS.values()} - {"mail", "archive"}
READERS = {"analyst", "sales", "orders", "feedback"}
# The names give no hint of a team, and a table of figures looks like one of comments.
FILES = {
    "table": ["data.csv"],
    "comments": ["data.csv"],
    "database": ["data.db"],
    "documents": ["a.pdf", "b.docx", "c.md"],
    "none": [],
}
MAIL = {
    "from": "agency@example.com",
    "me": "me@example.com",
    "groups": {"management": ["management@example.com"], "管理层": ["management@example.com"]},
}
OUTCOMES = {
    "right": "planned with exactly its needs, or refused for its gap",
    "handed": "its gap was handed to a team that must answer or decline every word",
    "refused": "refused, though it could be done",
    "misnamed": "refused, but without naming its gap",
    "elsewhere": "planned with another team than its own",
    "added": "planned with a team or an effect too many",
    "dropped": "planned with a part left out",
}


async def outcome_of(case: dict[str, Any], mesh: Connection, run: RunFacts) -> tuple[str, str, int]:
    """The outcome, what the planner said, and the tokens of an accepted plan."""
    files = [Reference(object="sha256:" + "0" * 64, name=n, size=1) for n in FILES[case["inputs"]]]
    inputs = [Input(file=file) for file in files]
    request = CreatePlanRequest(goal=case["goal"], inputs=inputs, attempt=Attempt(run=run))
    try:
        made = await plan(request, mesh, answering=not case["gap"])
    except Refused as refusal:
        named = case["gap"] and names_gap(str(refusal), case["gap"])
        return "right" if named else "misnamed" if case["gap"] else "refused", str(refusal), 0
    planned = [task.capability for task in made.plan.tasks]
    met, needs = {NEEDS[name] for name in planned if name in NEEDS}, set(case["needs"])
    outcome = "dropped" if case["gap"] or needs - met else "added" if met - needs else "right"
    if case["gap"] and met & READERS and case["gap"] in question_of(made.plan):
        outcome = "handed"
    elif (
        not case["gap"] and met != needs and met - TEAMS == needs - TEAMS and len(met) == len(needs)
    ):
        outcome = "elsewhere"
    return outcome, " ".join(planned), made.meta.prompt_tokens + made.meta.completion_tokens


async def plan(
    request: CreatePlanRequest, mesh: Connection, *, answering: bool
) -> CreatePlanResponse:
    """The goals' author knew no address book, so a request for the recipient is answered."""
    try:
        return await mesh.call(mesh.planner.CreatePlan, request)
    except Refused as refusal:
        if not answering or "-p to=" not in str(refusal):
            raise
    request.parameters.add(name="to", text="me")
    return await mesh.call(mesh.planner.CreatePlan, request)


def question_of(plan: Plan) -> str:
    asked = (
        json.loads(task.params["question"]) for task in plan.tasks if "question" in task.params
    )
    return str(next(asked, plan.goal.text))


def names_gap(refusal: str, gap: str) -> bool:
    """Whether it quotes the gap, or a piece of it."""
    said = re.search(
        r'(?:No agent can do|that it knows in) (".*?")(?:, so| and \d+ more|\.)', refusal
    )
    quotes = said[1].split('"')[1::2] if said else []
    return any(gap in quote or quote in gap for quote in quotes)


async def score(cases: list[dict[str, Any]], run: RunFacts, folder: Path) -> None:
    settings = {"mail": MAIL}
    if run.model:
        settings |= load_settings().model_dump(mode="json", include={"models", "quotas"})
    (folder / "agency.yaml").write_text(json.dumps(settings), "utf-8")
    os.environ.pop("AGENCY_MODEL", None)
    os.environ |= {
        "AGENCY_CONFIG": str(folder / "agency.yaml"),
        "AGENCY_SMTP_URL": "smtp://127.0.0.1:1",
    }
    os.environ.pop("AGENCY_SERVER", None)
    totals, tokens = dict[str, Counter[str]](), 0
    async with agency.connect(home=folder / "home") as mesh:
        for case in cases:
            outcome, said, used = await outcome_of(case, mesh.connection, run)
            totals.setdefault(case["split"], Counter())[outcome] += 1
            tokens += used
            # Test goals are never shown, so that nothing gets tuned on them.
            if outcome not in ("right", "handed") and case["split"] != "test":
                print(f"{outcome}: {case['goal']}\n    {said[:200]}")
    for split, counts in totals.items():
        right = counts["right"] + counts["handed"]
        print(f"\n{split}: {right / counts.total():.1%} of {counts.total()} goals right")
        for outcome, meaning in OUTCOMES.items():
            print(f"{counts[outcome]:5}  {meaning}")
    if run.model:
        print(f"\n{tokens:,} tokens went into accepted plans")


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument(
        "goals", nargs="?", type=Path, default=Path(__file__).with_name("goals.jsonl")
    )
    options.add_argument("--model", default="", help="PROVIDER:NAME")
    options.add_argument("--model-url", default="")
    given = options.parse_args()
    cases = [json.loads(line) for line in given.goals.read_text("utf-8").splitlines() if line]
    run = RunFacts(model=given.model, model_url=given.model_url)
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(score(cases, run, Path(folder)))


if __name__ == "__main__":
    main()
