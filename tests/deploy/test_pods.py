"""The chart's containers as local processes, from the built wheel, with TLS and tokens on."""

import csv
import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from cluster.programs import ROOT
from tests.deploy.rendering import CHART, Node, manifests

GOAL = "Find unusual month-on-month and year-on-year swings in sales and write a report with charts"
SALES_ROLES = ("collector", "cleaner", "analyzer", "reporter", "auditor")


@pytest.fixture
def installed(tmp_path):
    """An environment whose `agency` is the wheel's. Its libraries are those of the tests."""
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    target, [wheel] = tmp_path / "site", tmp_path.glob("*.whl")
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--target",
        target,
    ]
    subprocess.run([*install, wheel], check=True, capture_output=True)
    return {"PATH": f"{target / 'bin'}{os.pathsep}{os.defpath}", "PYTHONPATH": str(target)}


def agency(command, env):
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr * bool(done.returncode)


@pytest.mark.timeout(400)
def test_the_rendered_pods_give_the_sales_report(
    installed, etcd, s3, database_url, bucket_url, tmp_path
):
    roles = yaml.safe_load((CHART / "values.yaml").read_text())["executors"]
    values = {
        "executors": dict.fromkeys(roles.keys() - set(SALES_ROLES)),
        "schedules": {"monthly": {"schedule": "0 7 1 * *", "goal": GOAL, "inputs": ["sales.csv"]}},
    }
    Path("values.yaml").write_text(yaml.safe_dump(values))
    objects = manifests("--values=values.yaml")
    secrets = {
        "agency-etcd": etcd.variables | {"AGENCY_ETCD_PREFIX": "/chart"},
        "agency-database": {"AGENCY_DATABASE_URL": database_url},
        "agency-objects": s3.variables | {"AGENCY_STORE_URL": bucket_url},
    }
    node = Node(objects, secrets, tmp_path, installed)
    subprocess.run(
        [sys.executable, "-m", "agency_teams.sales.demo", "sales.csv"], env=installed, check=True
    )
    migration = objects["Job", "agency-migration"]["spec"]["template"]
    assert agency(*node.container("agency-migration", migration))[0] == 0

    with ExitStack() as stack:
        pods = [node.pod(name) for kind, name in objects if kind == "Deployment"]
        for pod in pods:
            stack.callback(pod.kill)
            pod.start(wait=False)
        for pod in pods:
            pod.start()

        job = objects["CronJob", "agency-run-monthly"]["spec"]["jobTemplate"]["spec"]["template"]
        labels = {"batch.kubernetes.io/job-name": "agency-run-monthly-29000000"}
        command, env = node.container("agency-run-monthly", job, labels)
        starts = [agency(command, env) for _ in range(2)]
        assert [status for status, _ in starts] == [0, 0], starts
        [run_id] = {json.loads(output)["run_id"] for _, output in starts}
        status, output = agency(["agency", "resume", run_id, "--out", "cluster"], env)
        assert status == 0, output

        untrusting = {key: value for key, value in env.items() if not key.startswith("AGENCY_TLS")}
        assert agency(["agency", "runs"], untrusting)[0] == 2
        anonymous = {key: value for key, value in env.items() if key != "AGENCY_TOKEN_FILE"}
        assert "token" in agency(["agency", "runs"], anonymous)[1]

    embedded = installed | {"AGENCY_HOME": str(tmp_path / "home")}
    assert agency(["agency", "run", GOAL, "-i", "sales.csv", "--out", "embedded"], embedded)[0] == 0
    ours, theirs = (Path(name, "monthly.csv").read_text() for name in ("cluster", "embedded"))
    assert (ours, len(list(csv.reader(ours.splitlines()))) > 24) == (theirs, True)
    assert Path("cluster/report.md").read_text() == Path("embedded/report.md").read_text()
