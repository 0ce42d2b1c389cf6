"""Runs Agency and its peers in turn, and prints each shape's medians and ratios as a table."""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
FIGURES = {
    "many": "steps_per_s",
    "fanout": "wall_s",
    "chain": "ms_per_step",
    "skew": "p50_ms",
    "cold": "wall_s",
    "crash": "resumed_after_s",
}


def contestants(store: str, shape: str) -> dict[str, list[str]]:
    """Each peer in every tuned setting that could be its best."""
    database = "postgres" if store == "cluster" else "sqlite"
    graph = ["peer_langgraph.py", "--store", database, *["--subgraphs"] * (shape == "skew")]
    dbos = ["peer_dbos.py", "--store", database]
    return {
        "Agency": ["peer_agency.py", "--store", "cluster" if store == "cluster" else "sqlite"],
        "LangGraph": graph,
        "LangGraph async": [*graph, "--api", "async"],
        "DBOS": [*dbos, "--gather"] if shape == "fanout" else dbos,
        "Temporal": ["peer_temporal.py"],
    }


def measure(python: str, command: list[str], shape: str) -> float | None:
    script, *options = command
    done = subprocess.run(
        [python, HERE / script, *options, "--shape", shape], capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr[-2000:]}")
    report = json.loads(done.stdout.splitlines()[-1])
    print(json.dumps(report), file=sys.stderr)
    return report[FIGURES[shape]]


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--peers-python", required=True, help="a Python with requirements.txt")
    cli.add_argument("--store", choices=["embedded", "cluster"], default="embedded")
    cli.add_argument("--shapes", nargs="+", choices=FIGURES, default=list(FIGURES)[:-1])
    cli.add_argument("--peers", nargs="+", default=["LangGraph", "DBOS", "Temporal"])
    cli.add_argument("--rounds", type=int, default=5)
    args = cli.parse_args()

    print("| Shape | Figure | Agency | Peers | Against the best |\n|---|---|---|---|---|")
    for shape in args.shapes:
        entries = contestants(args.store, shape)
        taken = {name: [] for name in entries if name.split()[0] in ["Agency", *args.peers]}
        for _ in range(args.rounds):
            for name, figures in taken.items():
                python = sys.executable if name == "Agency" else args.peers_python
                if (figure := measure(python, entries[name], shape)) is not None:
                    figures.append(figure)
        medians = {name: statistics.median(figures) for name, figures in taken.items() if figures}
        ours = medians.pop("Agency")
        ratios = [ours / peer if shape == "many" else peer / ours for peer in medians.values()]
        peers = ", ".join(f"{name} {figure:g}" for name, figure in medians.items())
        best = f"{min(ratios):.2f}×" if ratios else ""
        print(f"| `{shape}` | {FIGURES[shape]} | {ours:g} | {peers} | {best} |", flush=True)


if __name__ == "__main__":
    main()
