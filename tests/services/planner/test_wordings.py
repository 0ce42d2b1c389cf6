"""Model-written, model-labelled goals that the installed teams get right, and must go on to."""

import json
import subprocess
import sys
from pathlib import Path

from tests.conftest import ROOT


def scored(goals):
    command = [sys.executable, ROOT / "bench/planning/score.py", goals]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_every_goal_is_planned_whole_or_refused_by_its_gap():
    printed = scored(Path(__file__).with_name("wordings.jsonl"))
    assert printed.startswith("\ntune: 100.0%"), printed


def test_every_goal_that_the_first_release_got_right_keeps_its_outcome():
    lines = (ROOT / "bench/planning/goals.jsonl").read_text("utf-8").splitlines()
    released = [line for line in lines if json.loads(line)["split"] == "released"]
    Path("goals.jsonl").write_text("\n".join(released), "utf-8")
    printed = scored("goals.jsonl")
    assert (
        printed.startswith("\nreleased: 100.0% of 303") and "  303  planned with exactly" in printed
    )


def test_the_scorer_counts_a_part_that_is_left_out():
    case = {"goal": "Analyse sales", "inputs": "table", "needs": ["sales", "mail"], "gap": None}
    Path("goals.jsonl").write_text(json.dumps(case | {"split": "tune"}))
    assert "1  planned with a part left out" in scored("goals.jsonl")
