"""`make bench`: runs each benchmark, and puts its table and the chart in docs/performance.md.

Every whole table is saved in agency-runs/bench. Of a wide one, the page keeps the rows that it has.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
PAGE, CHART = HERE.parent / "docs/performance.md", HERE.parent / "docs/images/speed.svg"
SAVED = HERE.parent / "agency-runs/bench"
PEERS, RELEASED = "--peers-python", "--released"
WIDE = ("teams", "mesh")
DRAWN = re.compile(r"^\| `(?!crash)(\w+)`(?:,( as steps))? \|.*\| ([\d.]+)× \|$", re.M)
SECTIONS = {
    "embedded": ["compare.py", "--store", "embedded", PEERS],
    "cluster": ["compare.py", "--store", "cluster", PEERS],
    "tables": ["tables.py", PEERS],
    "commands": ["commands.py", RELEASED],
    "teams": ["wide_teams.py"],
    "mesh": ["wide_mesh.py"],
    "console": ["console.py"],
    "scale": ["scale.py"],
    "capacity": ["capacity.py"],
}


def block(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)


def write(name: str, table: str) -> None:
    SAVED.mkdir(parents=True, exist_ok=True)
    (SAVED / f"{name}.md").write_text(table)
    if name in WIDE:
        (shown,) = block(name).findall(PAGE.read_text())
        titles = {tuple(row.split("|")[:3]) for row in shown.splitlines()}
        rows = table.splitlines(keepends=True)
        table = "".join(row for row in rows if tuple(row.split("|")[:3]) in titles)
    PAGE.write_text(block(name).sub(lambda _: table, PAGE.read_text(), count=1))


def draw() -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    ratios = {
        f"{shape}{steps}, {store}": float(ratio)
        for store in ("embedded", "cluster")
        for table in block(store).findall(PAGE.read_text())
        for shape, steps, ratio in DRAWN.findall(table)
    }
    axes = Figure(figsize=(7, 0.3 * len(ratios) + 1), layout="constrained").subplots()
    colours = ["#1f5fae" if ratio >= 1 else "#d9730d" for ratio in ratios.values()]
    axes.bar_label(axes.barh(list(ratios), list(ratios.values()), color=colours), fmt=" %.1f×")
    axes.axvline(1, color="#555", linewidth=1)
    axes.invert_yaxis()
    axes.set_title("Agency's speed as a multiple of the best durable peer's", loc="left")
    axes.spines[["top", "right"]].set_visible(False)
    CHART.parent.mkdir(exist_ok=True)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "agency"}):
        axes.figure.savefig(CHART, metadata={"Date": None, "Creator": None})


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument(PEERS, required=True, help="a Python with requirements.txt")
    cli.add_argument(RELEASED, required=True, help="the `agency` of the last release")
    cli.add_argument("--sections", nargs="*", choices=SECTIONS, default=list(SECTIONS))
    cli.add_argument("--sales", help="the sales file to time; by default the demo's")
    args = cli.parse_args()
    for name in args.sections:
        script, *options = SECTIONS[name]
        options += [args.peers_python] * (PEERS in options) + [args.released] * (
            RELEASED in options
        )
        options += ["--sales", args.sales] * (name == "commands" and bool(args.sales))
        write(name, subprocess.check_output([sys.executable, HERE / script, *options], text=True))
    draw()


if __name__ == "__main__":
    main()
