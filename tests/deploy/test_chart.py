"""The chart, before a real Kubernetes API server."""

import json
import os
import re
import subprocess
from contextlib import nullcontext
from fnmatch import fnmatchcase

import pytest
import yaml

from agency._agents.loading import installed_agents
from cluster.processes import HOST, Process, free_port, succeeds, wait_until
from cluster.programs import ROOT, require
from cluster.stores import Etcd, scratch
from tests.deploy.rendering import CHART, FULL, expand, manifests, render

pytestmark = pytest.mark.xdist_group("kubernetes")

# The operators' own definitions are not here, so their objects are checked only as objects.
OPERATORS = {
    "ScaledObject": "keda.sh/v1alpha1",
    "PodMonitor": "monitoring.coreos.com/v1",
    "PrometheusRule": "monitoring.coreos.com/v1",
}


def definition(kind, api):
    (group, version), plural = api.split("/"), f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        },
    }


@pytest.fixture(scope="module")
def kubectl():
    server, client, _ = map(require, ("kube-apiserver", "kubectl", "etcd"))
    with scratch() as folder, Etcd(folder) as etcd:
        subprocess.run(["openssl", "genrsa", "-out", folder / "sa.key", "2048"], check=True)
        (folder / "tokens.csv").write_text("test,admin,1,system:masters\n")
        port = free_port()
        options = (
            f"--etcd-servers {etcd.url} --bind-address {HOST} --advertise-address {HOST} "
            f"--endpoint-reconciler-type none --secure-port {port} --cert-dir . "
            "--token-auth-file tokens.csv --authorization-mode RBAC --service-account-issuer test "
            "--service-account-key-file sa.key --service-account-signing-key-file sa.key"
        )
        command = [client, f"--server=https://{HOST}:{port}", "--token=test"]
        command += [
            f"--certificate-authority={folder}/apiserver.crt",
            f"--cache-dir={folder}/cache",
        ]
        command += [f"--kubeconfig={os.devnull}"]

        def run(*arguments, input=None):
            return subprocess.run(
                [*command, *arguments], input=input, capture_output=True, text=True
            )

        with Process("kube-apiserver", [server, *options.split()], port, folder):
            level = "pod-security.kubernetes.io/warn=restricted"
            wait_until(
                lambda: succeeds([*command, "label", "namespace", "default", level]), "the API"
            )
            definitions = yaml.safe_dump_all(definition(*each) for each in OPERATORS.items())
            run("apply", "-f", "-", input=definitions).check_returncode()
            run("wait", "--for=condition=Established", "crd", "--all").check_returncode()
            yield run


def accept(kubectl, text):
    return kubectl("apply", "--dry-run=server", "--warnings-as-errors", "-f", "-", input=text)


@pytest.mark.parametrize(
    "options",
    [[], ["--set=trial=true"], FULL, ["--set=serviceMesh=true,autoscaling.mode=none"]],
    ids=["default", "trial", "full", "service mesh"],
)
def test_the_api_server_accepts_the_chart_at_the_restricted_level(kubectl, options):
    done = accept(kubectl, render(*options))
    assert (done.returncode, done.stderr) == (0, "")


def test_that_level_is_really_enforced(kubectl):
    done = accept(kubectl, render().replace("runAsNonRoot: true", "runAsNonRoot: false"))
    assert done.returncode and "restricted" in done.stderr


@pytest.mark.parametrize(
    "setting", ["replicas=2", "executors.Bad_Role.replicas=1", "autoscaling.mode=x"]
)
def test_a_wrong_value_is_refused(setting):
    with pytest.raises(ValueError, match="schema"):
        render(f"--set={setting}")


def test_each_installed_agent_may_be_registered_by_its_own_role_alone():
    roles = yaml.safe_load((CHART / "values.yaml").read_text())["executors"]
    for agent in installed_agents():
        allowed = [r for r in roles if any(fnmatchcase(agent.name, n) for n in roles[r]["names"])]
        assert allowed == [agent.spec.role], agent.name


def test_a_role_is_a_few_lines_and_gets_only_its_own_secrets():
    objects = manifests(*FULL)
    pods = {
        name: each["spec"]["template"]["spec"]
        for (kind, name), each in objects.items()
        if kind == "Deployment"
    }
    assert "agency-executor-archive" not in pods
    assert (
        "--agents=/agents/scorer.py" in pods["agency-executor-scorer"]["containers"][0]["command"]
    )
    assert objects["ScaledObject", "agency-executor-scorer"]["spec"]["minReplicaCount"] == 3
    given = {
        name: [s["secretRef"]["name"] for s in pod["containers"][0]["envFrom"]]
        for name, pod in pods.items()
    }
    assert {name: secrets for name, secrets in given.items() if secrets} == {
        "agency-orchestrator": ["agency-database"],
        "agency-registry": ["agency-etcd"],
        "agency-workspace": ["agency-objects"],
        "agency-executor-mail": ["smtp"],
    }
    for name, pod in pods.items():
        keys = [
            item["key"]
            for v in pod["volumes"]
            if v["name"] == "token"
            for item in v["secret"]["items"]
        ]
        if "executor" in name or "gateway" in name:
            assert keys == [name.removeprefix("agency-")] * ("executor" in name)


def test_pods_get_their_identity_volumes_and_labels_and_the_migration_the_orchestrators():
    objects = manifests(*FULL)
    workspace = objects["Deployment", "agency-workspace"]["spec"]["template"]
    account = objects["ServiceAccount", workspace["spec"]["serviceAccountName"]]
    assert account["metadata"]["annotations"] == {"example.com/role": "objects"}
    assert workspace["metadata"]["labels"]["identity"] == "true"
    for name in ("Deployment", "agency-orchestrator"), ("Job", "agency-migration"):
        pod = objects[name]["spec"]["template"]
        [container] = pod["spec"]["containers"]
        assert pod["spec"]["serviceAccountName"] == "journal"
        assert pod["metadata"]["annotations"]["example.com/scrape"] == "true"
        assert "database-ca" in [volume["name"] for volume in pod["spec"]["volumes"]]
        assert {"name": "database-ca", "mountPath": "/etc/database"} in container["volumeMounts"]
        assert {"name": "PGSSLROOTCERT", "value": "/etc/database/ca.crt"} in container["env"]
    for name in ("PodMonitor", "agency-orchestrator"), ("PrometheusRule", "agency-alerts"):
        assert objects[name]["metadata"]["labels"]["release"] == "prometheus"


@pytest.mark.parametrize(
    ("url", "kept"),
    [("s3://bucket", True), ("/archive/a", True), ("reports", False), ("/archive2", False)],
)
def test_an_archive_that_would_go_with_its_pod_is_refused(url, kept):
    mount = '--set-json=executors.archive.volumeMounts=[{"name":"a","mountPath":"/archive"}]'
    with nullcontext() if kept else pytest.raises(ValueError, match="would be lost with its pod"):
        assert url in render(mount, f"--set=settings.archive.default={url}")


def test_a_scheduled_goal_stays_text():
    job = manifests(*FULL)["CronJob", "agency-run-daily-orders"]["spec"]["jobTemplate"]["spec"]
    command = job["template"]["spec"]["containers"][0]["command"]
    arguments = [expand(part, {"AGENCY_SERVER": "expanded"}) for part in command]
    assert arguments[-2:] == ["--", '--Did orders drop yesterday? $(AGENCY_SERVER) "$5"']


def test_the_dashboard_alerts_and_scaler_use_only_documented_metrics():
    dashboard = json.dumps(json.loads((CHART / "files/dashboard.json").read_text()))
    text = dashboard + (CHART / "files/alerts.yaml").read_text() + render(*FULL)
    used = {name.removesuffix("_bucket") for name in re.findall(r"\bagency_[a-z_]+", text)}
    documented = set(re.findall(r"`(agency_\w+)`", (ROOT / "docs/operations.md").read_text()))
    assert len(used) > 10
    assert used <= documented


def test_the_compose_file_is_valid_and_publishes_only_on_loopback():
    env = os.environ | {"AGENCY_TOKEN": "token", "STORE_PASSWORD": "password"}
    command = [
        require("docker-compose"),
        "-f",
        ROOT / "deploy/compose.yaml",
        "config",
        "--format=json",
    ]
    services = json.loads(subprocess.check_output(command, env=env))["services"]
    assert [name for name, each in services.items() if "build" in each] == ["orchestrator"]
    assert {port["host_ip"] for each in services.values() for port in each.get("ports", ())} == {
        HOST
    }


def test_the_dockerfile_passes_its_linter():
    command = [require("dockerfile-utils"), "lint", ROOT / "deploy/Dockerfile"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
