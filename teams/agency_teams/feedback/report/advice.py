"""A language model's suggested step for each action item. It writes no figure or quote."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from agency_teams.feedback.consulting import LANGUAGES, RULES, not_plain
from agency_teams.feedback.report.findings import Findings

if TYPE_CHECKING:
    from agency import Model

_SHOWN = 6
_LONGEST_STEP = 300


def suggest_steps(model: Model, findings: Findings, language: str) -> None:
    if not (actions := findings.actions):
        return
    shown = [
        {"module": topic.name, "complaints": findings.quotes(topic.complaints, _SHOWN)}
        for topic in actions
    ]

    def faults(steps: list[str]) -> list[str]:
        miscounted = [f"Give exactly {len(actions)} entries."] * (len(steps) != len(actions))
        return miscounted + not_plain(steps, _LONGEST_STEP)

    steps = model.ask_sync(
        f"For each module, in the order given, write one sentence in {LANGUAGES[language]} that "
        "tells the product team what to do about these complaints. Use no numbers and quote nobody."
        + RULES,
        {"modules": shown},
        output=list[str],
        validate=faults,
    )
    for topic, step in zip(actions, steps, strict=True):
        # Only the customers' own words may stand in quotation marks.
        topic.advice = re.sub(r'["“”]', "", step).strip()
