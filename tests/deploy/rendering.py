"""The chart's manifests, and its pods as local processes."""

import base64
import os
import re
import socket
import ssl
import subprocess
from itertools import count
from pathlib import Path

import grpc
import httpx
import yaml
from grpc_health.v1 import health_pb2, health_pb2_grpc

from cluster.processes import Process
from cluster.programs import ROOT, require

CHART = ROOT / "deploy" / "chart"
FULL = ["--values", str(Path(__file__).with_name("full.yaml"))]


def render(*options):
    command = [require("helm"), "template", "agency", CHART, "--namespace", "default", *options]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise ValueError(done.stderr)
    return done.stdout


def manifests(*options):
    """By kind and name."""
    found = filter(None, yaml.safe_load_all(render(*options)))
    return {(each["kind"], each["metadata"]["name"]): each for each in found}


def expand(text, env):
    """As the kubelet does."""
    return re.sub(r"\$\$|\$\((\w+)\)", lambda m: env.get(m[1], m[0]) if m[1] else "$", text)


class Node:
    """Stands in for the kubelet and DNS. Each pod gets a loopback address of its own."""

    def __init__(self, objects, secrets, folder, env):
        self.objects, self.folder, self.env = objects, folder, env
        self.data = dict(secrets)
        for (kind, name), each in objects.items():
            if kind == "Secret":
                self.data[name] = {k: base64.b64decode(v).decode() for k, v in each["data"].items()}
            elif kind == "ConfigMap":
                self.data[name] = each["data"]
        block, hosts = 1 + os.getpid() % 250, count(1)
        names = [name for kind, name in objects if kind in ("Deployment", "Job", "CronJob")]
        self.addresses = {name: f"127.{block}.0.{next(hosts)}" for name in names}

    def container(self, name, template, labels=None):
        """The command and the environment, with the pod's volumes written out."""
        pod, address = template["spec"], self.addresses[name]
        [container] = pod["containers"]
        paths = {}
        for mount in container["volumeMounts"]:
            [volume] = [each for each in pod["volumes"] if each["name"] == mount["name"]]
            paths[mount["mountPath"]] = self._write(volume, self.folder / name / mount["name"])

        def local(text):
            text = text.replace("0.0.0.0:", f"{address}:")
            text = re.sub(r"agency-[a-z]+(?=:\d)", lambda found: self.addresses[found[0]], text)
            inside = next((path for path in paths if text.startswith(f"{path}/")), None)
            return text.replace(inside, str(paths[inside]), 1) if inside else text

        fields = {"status.podIP": address}
        fields |= {f"metadata.labels['{key}']": value for key, value in (labels or {}).items()}
        env = {"HOME": str(paths["/tmp"]), "AGENCY_HOME": str(paths["/tmp"] / "agency")}
        for source in container.get("envFrom") or ():
            env |= self.data[source["secretRef"]["name"]]
        for entry in container.get("env", ()):
            field = entry.get("valueFrom", {}).get("fieldRef", {}).get("fieldPath")
            env[entry["name"]] = fields[field] if field else local(expand(entry["value"], env))
        return [local(expand(part, env)) for part in container["command"]], self.env | env

    def _write(self, volume, folder):
        folder.mkdir(parents=True, exist_ok=True)
        source = volume.get("secret") or volume.get("configMap") or {}
        data = self.data[source.get("secretName") or source["name"]] if source else {}
        for item in source.get("items") or [{"key": key, "path": key} for key in data]:
            (folder / item["path"]).write_text(data[item["key"]])
        return folder

    def pod(self, name):
        template = self.objects["Deployment", name]["spec"]["template"]
        probe = template["spec"]["containers"][0]["startupProbe"]
        authority = self.data["agency-tls"]["ca.crt"]
        return Pod(name, *self.container(name, template), self, probe, authority)


class Pod(Process):
    def __init__(self, name, command, env, node, probe, authority):
        super().__init__(name, command, 0, node.folder, env=env)
        self._ip, self._probe, self._authority = node.addresses[name], probe, authority

    def ready(self):
        try:
            return self._passes_probe()
        except (OSError, grpc.RpcError, httpx.HTTPError):
            return False

    def _passes_probe(self):
        if get := self._probe.get("httpGet"):
            # The kubelet checks no name.
            trust = ssl.create_default_context(cadata=self._authority)
            trust.check_hostname = False
            url = f"{get['scheme'].lower()}://{self._ip}:{get['port']}{get['path']}"
            return httpx.get(url, verify=trust, trust_env=False).is_success
        address = self._ip, self._probe["grpc"]["port"]
        socket.create_connection(address).close()
        with grpc.insecure_channel(
            "{}:{}".format(*address), [("grpc.enable_http_proxy", 0)]
        ) as channel:
            answer = health_pb2_grpc.HealthStub(channel).Check(
                health_pb2.HealthCheckRequest(), timeout=5
            )
        return answer.status == answer.SERVING
