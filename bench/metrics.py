"""CPU seconds for the engine to answer queries about a large Parquet file, and for their audits."""

import argparse
import tempfile
import time
from pathlib import Path

import duckdb

from agency_kit.dataset import describe_paths
from agency_kit.facts import Recorder
from agency_kit.metrics import Engine, Query
from agency_kit.reports import Document, Section, publish
from agency_teams.audit import audit_report
from tables import WIDE

QUERIES = {
    "by month, on a year before": "splits: [{grain: month}]\ncompare: {to: year_before}",
    "top 3 items in each city": (
        "splits: [{column: City}, {column: Item Description}]\nlimit: 3\nwithin: [City]"
    ),
    "share of each store by quarter": (
        "splits: [{column: Store Name}, {grain: quarter}]\nshare: true\nwithin: [quarter]"
    ),
    "running total by day": "splits: [{grain: day}]\nrunning: true",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sales.parquet")
        duckdb.sql(f"COPY ({WIDE.replace('$rows', str(rows))}) TO '{path}'")
        dataset = describe_paths([path], Path(folder))
        for name, text in QUERIES.items():
            began = time.process_time()
            with Engine(dataset) as engine:
                facts = Recorder(engine)
                answer = facts.answer(Query.from_yaml(f"metrics: [revenue]\n{text}"))
                sections = [Section(heading="Checks", blocks=facts.checks("en"))]
            exports = [answer.export()]
            document = Document(language="en", title="Sales", sections=sections, exports=exports)
            report, answered = publish(document, facts.sheet), time.process_time()
            verdict = audit_report(report)
            assert verdict.approved, verdict.feedback
            times = f"{answered - began:.1f} s, audit {time.process_time() - answered:.1f} s"
            print(f"{name}: {answer.result.groups:,} groups, {times}")


if __name__ == "__main__":
    main()
