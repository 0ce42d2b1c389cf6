"""Run a throwaway cluster on loopback until Ctrl-C."""

import argparse
import shlex
import signal
import sys
import time
from contextlib import suppress

from agency.errors import AgencyError
from cluster.local import REPLICAS, Cluster


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m cluster", description=__doc__)
    for service, count in REPLICAS.items():
        each = " for each role" if service == "executor" else ""
        text = f"replicas{each} (default {count})"
        parser.add_argument(f"--{service}", type=int, default=count, metavar="N", help=text)
    parser.add_argument("--role", action="append", default=[], help="host only this role")
    parser.add_argument(
        "--agents", action="append", default=[], metavar="FILE", help="host this file's agents"
    )
    options = parser.parse_args()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, _interrupt_once)
    replicas = {service: getattr(options, service) for service in REPLICAS}
    print("Starting the stores and the services…", file=sys.stderr)
    with Cluster(replicas=replicas, roles=options.role, agents=options.agents) as cluster:
        print(
            f"{len(cluster.processes)} processes are up, with logs in {cluster.folder}.\n"
            "Ctrl-C stops them and removes their data. In another shell:\n",
            file=sys.stderr,
        )
        for name, value in cluster.variables.items():
            print(f"export {name}={shlex.quote(value)}", flush=True)
        _report_exits(cluster)


def _interrupt_once(*_: object) -> None:
    """A second signal must not cut the stopping short and leave servers behind."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _report_exits(cluster: Cluster) -> None:
    alive = list(cluster.processes.values())
    while True:
        time.sleep(1)
        for process in [each for each in alive if not each.running]:
            print(f"{process.name} has exited. See {process.log}.", file=sys.stderr)
            alive.remove(process)


if __name__ == "__main__":
    try:
        with suppress(KeyboardInterrupt):
            main()
    except (AgencyError, RuntimeError, TimeoutError) as error:
        sys.exit(str(error))
