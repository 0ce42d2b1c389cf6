"""Accuracy, time and memory of the feedback team, by the command line, with no language model.

DATA holds b1_banking77 (comments.csv, modules.txt, examples.csv) and b2_phone_sentiment
(comments.csv). The team was tuned on one seeded half of each; this reports the other half.
Any folder with a truth.csv is run with no module list, and scored whole by DATA/score.py.
"""

import argparse
import csv
import random
import runpy
import sys
import tempfile
from pathlib import Path

import numpy as np

from tables import rows_of, timed

GOAL = "Analyse this customer feedback and tell me what to fix first"


def run(
    texts: list[str], *inputs: str, file: str = "items.csv"
) -> tuple[list[dict[str, str]], str]:
    """The rows of a file, and the cost as table cells. The team sees no labels."""
    with tempfile.TemporaryDirectory() as name:
        with Path(name, "comments.csv").open("w", encoding="utf-8", newline="") as out:
            csv.writer(out).writerows([text] for text in ["text", *texts])
        given = [part for source in ("comments.csv", *inputs) for part in ("-i", source)]
        command = [Path(sys.executable).with_name("agency"), "run", GOAL, *given, "--out", "out"]
        seconds, _, memory, _ = timed(command, Path(name))
        items = rows_of(Path(name, "out", file))
    return items, f"{seconds:.1f} | {memory:.0f}"


def score(title: str, folder: Path, label: str, column: str, *inputs: str) -> None:
    rows = rows_of(folder / "comments.csv")
    given = [f"{Path(name).stem}={folder / name}" for name in inputs]
    items, cost = run([row["text"] for row in rows], *given)
    held_out = np.random.default_rng(0).permutation(len(rows))[len(rows) // 2 :]
    right = np.array([items[i][column] == rows[i][label] for i in held_out])
    sure = np.array([items[i]["needs_review"] == "false" for i in held_out])
    review = f"{1 - sure.mean():.1%} | {right[sure].mean():.1%}" if inputs else " | "
    print(f"| {title} | {len(rows):,} | {right.mean():.1%} | {review} | {cost} |", flush=True)


def score_themes(folder: Path) -> None:
    """From the text alone, which is each file's last column."""
    scorer = runpy.run_path(str(folder.with_name("score.py")))["score"]
    texts, truth = (
        [[*row.values()][-1] for row in rows_of(folder / "comments.csv")],
        rows_of(folder / "truth.csv"),
    )
    points, cost = run(texts, file="points.csv")
    overall = scorer(run(texts)[0], truth)
    scores = scorer(points, truth) | {key: overall[key] for key in ("sentiment", "balanced")}
    print(f"{folder.name}: {scores} | {cost}", flush=True)


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("data", metavar="DATA", type=lambda path: Path(path).absolute())
    cli.add_argument("--large", type=int, default=100_000, help="comments in the memory run, or 0")
    args = cli.parse_args()
    banking, phones = args.data / "b1_banking77", args.data / "b2_phone_sentiment"

    run(["The first run may have to download the models."])
    print("| Run | Comments | Right | To review | Right, of the rest | Seconds | Peak MB |")
    print("|---|---|---|---|---|---|---|")
    score("Modules from their names", banking, "category", "module", "modules.txt")
    score("Modules with examples", banking, "category", "module", "modules.txt", "examples.csv")
    score("Sentiment", phones, "sentiment", "sentiment")
    if args.large:
        # All different, since a repeated comment costs almost nothing.
        texts = [row["text"] for row in rows_of(banking / "comments.csv")]
        many = random.Random(0).choices(texts, k=args.large)
        numbered = [f"{text} (case {number})" for number, text in enumerate(many)]
        _, cost = run(numbered, f"modules={banking / 'modules.txt'}")
        print(f"| All different | {args.large:,} | | | | {cost} |")
    for truth in sorted(args.data.glob("*/truth.csv")):
        score_themes(truth.parent)


if __name__ == "__main__":
    main()
