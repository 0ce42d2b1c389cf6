"""Times the mesh's features through each interface, on a usual input and on ten times that."""

import argparse
import asyncio
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

from mesh_cases import analysis, features, homes, shops
from mesh_cases.case import Case
from mesh_cases.stage import staged


async def measure(folder: Path, only: str) -> None:
    async def print_rows(cases: Iterable[Case]) -> None:
        for case in cases:
            if re.search(only, f"{case.feature} {case.interface} {case.unit}"):
                print(await case.row(), flush=True)

    print("| Work | Through | Usual input | ms | ms at ten times | Growth |")
    print("|---|---|---|---|---|---|")
    async with shops.servers(folder) as urls, staged(folder, urls) as stage:
        await print_rows(analysis.cases(stage, urls))
        await print_rows(features.cases(stage))
    await print_rows(homes.cases(folder))


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--only", default="", metavar="PATTERN", help="only the rows that match")
    only = cli.parse_args().only
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(Path(folder), only))


if __name__ == "__main__":
    main()
