"""Runs Agency and its peers in turn, and prints each shape's medians and ratios as a table."""

import argparse
import json
import math
import statistics
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
FIGURES = {
    "many": ("steps_per_s", "steps/s"),
    "fanout": ("wall_s", "s"),
    "chain": ("ms_per_step", "ms a step"),
    "skew": ("p50_ms", "ms"),
    "cold": ("wall_s", "s"),
    "crash": ("resumed_after_s", "s"),
}
FAR_BEHIND = 1.5  # a peer this far behind the best after one round is not run again
BUSY_CORES = 0.2
FEWER_ROUNDS = {"skew": 1, "cold": 3, "crash": 1}


def contestants(store: str, shape: str) -> dict[str, list[str]]:
    """Each peer in every tuned setting that could be its best."""
    database = "postgres" if store == "cluster" else "sqlite"
    ours = ["peer_agency.py", "--store", "cluster" if store == "cluster" else "sqlite"]
    restate = ["peer_restate.py", "--store", "replicated" if store == "cluster" else "local"]
    if shape == "crash":  # the other peers wait for someone to restart the run
        orchestrator = [*ours, "--victim", "orchestrator"]
        return {
            "Agency": ours,
            "Agency, orchestrator": orchestrator,
            "Temporal": ["peer_temporal.py"],
            "Restate": restate,
        }
    graph = ["peer_langgraph.py", "--store", database, *["--subgraphs"] * (shape == "skew")]
    entries = {
        "Agency": ours,
        "LangGraph": graph,
        "LangGraph async": [*graph, "--api", "async"],
        "DBOS": ["peer_dbos.py", "--store", database, *["--gather"] * (shape == "fanout")],
        "Temporal": ["peer_temporal.py"],
        "Restate": restate,
    }
    if shape == "chain":
        entries["Agency, as steps"] = [*ours, "--steps"]
    if store == "embedded" and shape in ("many", "fanout", "chain"):
        entries["Agency, under `agency up`"] = ["peer_agency.py", "--store", "up"]
    if store == "embedded" and shape in ("many", "chain"):
        entries |= {"Agency, traced": [*ours, "--trace"], "Agency, sync": [*ours, "--api", "sync"]}
    return entries


def measure(python: str, command: list[str], shape: str) -> float:
    """A run that shared the machine with other work is repeated, at most twice."""
    script, *options = command
    for _ in range(3):
        done = subprocess.run(
            [python, HERE / script, *options, "--shape", shape], capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{done.stderr[-2000:]}")
        report = json.loads(done.stdout.splitlines()[-1])
        print(json.dumps(report), file=sys.stderr, flush=True)
        if report.get("other_cores_busy", 0) <= BUSY_CORES:
            break
    return report[FIGURES[shape][0]] or math.inf


def race(args: argparse.Namespace, shape: str) -> dict[str, float]:
    entries = contestants(args.store, shape)
    taken = {name: [] for name in entries if name.startswith(("Agency", *args.peers))}
    racing = list(taken)
    for _ in range(min(args.rounds, FEWER_ROUNDS.get(shape, args.rounds))):
        for name in racing:
            python = sys.executable if name.startswith("Agency") else args.peers_python
            taken[name].append(measure(python, entries[name], shape))
        costs = {n: cost(shape, f[0]) for n, f in taken.items() if not n.startswith("Agency")}
        racing = [
            n for n in racing if costs.get(n, 0) < min(costs.values(), default=1) * FAR_BEHIND
        ]
    return {name: statistics.median(figures) for name, figures in taken.items()}


def cost(shape: str, figure: float) -> float:
    return 1 / figure if shape == "many" else figure


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--peers-python", required=True, help="a Python with requirements.txt")
    cli.add_argument("--store", choices=["embedded", "cluster"], default="embedded")
    cli.add_argument("--shapes", nargs="+", choices=FIGURES)
    cli.add_argument("--peers", nargs="+", default=["LangGraph", "DBOS", "Temporal", "Restate"])
    cli.add_argument("--rounds", type=int, default=5)
    args = cli.parse_args()

    print("| Shape | Agency | Peers | Against the best |\n|---|---|---|---|")
    for shape in args.shapes or [s for s in FIGURES if s != "crash" or args.store == "cluster"]:
        medians = race(args, shape)
        peers = {name: figure for name, figure in medians.items() if not name.startswith("Agency")}
        best = min((cost(shape, figure) for figure in peers.values()), default=math.nan)
        listed = ", ".join(f"{name} {figure:.4g}" for name, figure in peers.items())
        for name, ours in medians.items():
            if name not in peers:
                variant, ratio = name.removeprefix("Agency"), best / cost(shape, ours)
                figure = f"{ours:.4g} {FIGURES[shape][1]}"
                remark = "" if variant else listed
                if variant == ", traced":
                    extra = cost(shape, ours) - cost(shape, medians["Agency"])
                    remark = (
                        f"Tracing adds {extra * (1000 if shape == 'many' else 1):.2f} ms a step"
                    )
                print(f"| `{shape}`{variant} | {figure} | {remark} | {ratio:.2f}× |")
        sys.stdout.flush()


if __name__ == "__main__":
    main()
