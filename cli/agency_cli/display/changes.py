"""A comparison of two runs, for a person."""

import json
from collections import Counter
from typing import Any

from agency.comparison import Change, Comparison
from agency_cli.display import output

_MOST_LISTED = 20


def everything(comparison: Comparison) -> list[str]:
    lines, same = [], []
    for part, changes in comparison.changes.items():
        if part != "figures" and changes:
            lines += [f"{part.capitalize()}:", *_listed(changes, comparison), ""]
        elif part != "figures":
            same.append(part)
    return [*lines, *[f"The same: {', '.join(same)}.", ""] * bool(same), *figures(comparison)]


def figures(comparison: Comparison) -> list[str]:
    if comparison.notes:
        return comparison.notes
    changes, since = comparison.changes["figures"], f"Figures since run {comparison.before}"
    counts = Counter(change.kind for change in changes) + Counter(same=comparison.same_figures)
    tally = ", ".join(f"{n:,} {kind.replace('same', 'the same')}" for kind, n in counts.items())
    return [f"{since}: {tally or 'neither run has any'}.", *_listed(changes, comparison)]


def _listed(changes: list[Change], comparison: Comparison) -> list[str]:
    lines = [f"  {output.one_line(c.name, 160)}: {_told(c)}" for c in changes[:_MOST_LISTED]]
    if (more := len(changes) - _MOST_LISTED) > 0:
        rest = output.command("compare", comparison.before, comparison.after, "--json")
        lines.append(f"  … and {more:,} more: {rest}")
    return lines


def _told(change: Change) -> str:
    if change.kind == "changed":
        return f"{_shown(change.before)} → {_shown(change.after)}"
    return f"{change.kind}, {_shown(change.after if change.kind == 'added' else change.before)}"


def _shown(value: Any) -> str:
    text = value if value and isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return output.one_line(text, 100)
