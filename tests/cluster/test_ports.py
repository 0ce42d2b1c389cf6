import subprocess
import sys

from cluster.processes import free_port
from cluster.programs import ROOT

ASK = "from cluster.processes import free_port; print(*(free_port() for _ in range(600)))"


def test_no_port_is_given_twice_though_nothing_listens_on_it_yet():
    ports = [free_port() for _ in range(600)]
    ports += map(int, subprocess.check_output([sys.executable, "-c", ASK], cwd=ROOT).split())
    assert len(set(ports)) == 1200
