"""One cluster with several users and several ways to it, and the two clients that are compared on it."""

import asyncio
import base64
import json
import os
import subprocess
from typing import NamedTuple
from unittest import mock

import yaml

from harness.cluster import Cluster
from tests.kube.connection.certificates import Certificate
from tests.kube.connection.network import BASIC, MADE_UP, Gateway, Issuer, Tunnel
from ticker.cli.main import cli
from ticker.kube.api import Api
from ticker.kube.connection.credentials import Credentials
from ticker.kube.own_objects import definitions
from ticker.sandbox.ports import LOOPBACK, Port

EVERYWHERE = "0.0.0.0"
"""Leads to loopback, but Go does not exempt it from proxies as it does 127.0.0.1."""
V1 = "client.authentication.k8s.io/v1"


class Reached(NamedTuple):
    """Where a client got to: through which listeners, as whom in the API server's eyes, and in which namespace."""

    via: str
    user: dict
    namespace: str

    @property
    def brief(self):
        return f"{self.user['username'].rpartition(':')[2]} in {self.namespace}" + (self.via and f" via {self.via}")


def config(cluster=(), user=(), context=(), name="main", **top):
    """A kubeconfig for alice. A key that is set to None is left out."""

    def entry(kind, keys):
        return [{"name": name, kind: {key: value for key, value in keys.items() if value is not None}}]

    return {
        "current-context": name,
        "clusters": entry("cluster", {"server": "@server@", "certificate-authority": "@bundle@", **dict(cluster)}),
        "users": entry("user", dict(user) or {"token": "@alice@"}),
        "contexts": entry("context", {"cluster": name, "user": name, **dict(context)}),
        **top,
    }


def plugin(script, **keys):
    """A user whose exec plugin is this shell script."""
    return {"exec": {"apiVersion": V1, "interactiveMode": "Never", "command": "sh", "args": ["-c", script], **keys}}


def credential(version=V1, **status):
    return json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status})


class Estate:
    """The cluster, its listeners, and `values`: what stands for each `@name@` in a test's files and variables."""

    def __init__(self, folder, stack):
        self.folder = folder
        self.root = Certificate("root", authority=True)
        root_file, _ = self.root.write(folder / "root")
        self.cluster = cluster = stack.enter_context(
            Cluster(controllers=False, apiserver_flags=[f"--client-ca-file={root_file}"])
        )
        for resource, definition in definitions().items():
            cluster.define(definition, resource.path())
        self._populate()
        middle, carol = Certificate("middle", self.root, authority=True), Certificate("carol", self.root)
        serving = Certificate("gateway", middle, hosts=(LOOPBACK, EVERYWHERE, MADE_UP)).write(folder / "gateway")
        bundle = cluster.ca_file.read_text() + middle.pem + self.root.pem
        (folder / "bundle").write_text(bundle)
        alice, bob = map(self._token, ("alice", "bob"))
        stops = {
            "gateway": Gateway(cluster, serving, {BASIC: bob}),
            "plain": Gateway(cluster, serving, {None: bob}, tls=False),
            "proxy": Tunnel(cluster, serving, tls=False),
            "tls-proxy": Tunnel(cluster, serving),
            # From Python 3.13 the library that renews tokens verifies strictly, which `serving` would not pass.
            "issuer": Issuer(cluster, cluster.serving_certificate),
        }
        self.stops = {name: stack.enter_context(stop) for name, stop in stops.items()}
        self.stops["issuer"].token = bob
        closed = Port()
        stack.callback(closed.release)
        self.values = {
            **{name: f"{LOOPBACK}:{stop.port}" for name, stop in stops.items()},
            **dict(zip(("carol.crt", "carol.key"), carol.write(folder / "carol"), strict=True)),
            "server": cluster.server,
            "port": cluster.server.rpartition(":")[2],
            "gateway-port": stops["gateway"].port,
            "closed": f"{LOOPBACK}:{closed.number}",
            "alice": alice,
            "bob": bob,
            "bundle": folder / "bundle",
            "bundle-pem": bundle,
            "bundle-data": base64.b64encode(bundle.encode()).decode(),
            "middle": middle.write(folder / "middle")[0],
            "carol-pem": carol.pem + carol.key,
            "carol-data": base64.b64encode(carol.pem.encode()).decode(),
            "carol-key-data": base64.b64encode(carol.key.encode()).decode(),
            "carol-credential": credential(clientCertificateData=carol.pem, clientKeyData=carol.key),
        }

    def _populate(self):
        for namespace in ("default", "one", "two"):
            if namespace != "default":
                self.cluster.api.post("/api/v1/namespaces", {"metadata": {"name": namespace}})
            self.cluster.api.post(f"/api/v1/namespaces/{namespace}/configmaps", {"metadata": {"name": "here"}})
        self.cluster.kubectl("create", "clusterrole", "read", "--verb=get", "--resource=configmaps")
        for role, group in (("read", "system:authenticated"), ("cluster-admin", "system:serviceaccounts")):
            self.cluster.kubectl(
                "create", "clusterrolebinding", f"{role}-all", f"--clusterrole={role}", "--group", group
            )

    def _token(self, name):
        self.cluster.kubectl("create", "serviceaccount", name)
        return self.cluster.kubectl("create", "token", name).stdout.strip()

    def fill(self, text):
        for name, value in self.values.items():
            text = text.replace(f"@{name}@", str(value))
        return text

    def write(self, path, content):
        """A dict is written as YAML, and a pair is a text and its encoding."""
        text, encoding = content if isinstance(content, tuple) else (content, "utf-8")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.fill(text if isinstance(text, str) else yaml.safe_dump(text)).encode(encoding))
        path.chmod(0o700)
        return path

    def kubectl(self, flags, variables):
        """Raises CalledProcessError if it fails."""

        def ask(*args):
            command = [self.cluster.kubectl_path, f"--cache-dir={self.folder / 'cache'}", *flags, *args, "-o=json"]
            # With no kubeconfig, kubectl would try localhost:8080.
            env = {**variables, "KUBERNETES_MASTER": self.fill("http://@closed@")}
            return json.loads(subprocess.run(command, env=env, input="", capture_output=True, check=True).stdout)

        return self._observe(lambda: (ask("auth", "whoami"), ask("get", "configmap", "here")))

    def ticker(self, flags, variables):
        """In this process, for speed. Raises Trouble if it fails."""

        async def ask():
            given = cli.commands["status"].make_context("status", list(flags)).params
            credentials = Credentials(*(given[name] for name in ("kubeconfig", "context", "as_user", "as_groups")))
            async with Api(credentials) as api:
                review = await api.call("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", dict, {})
                return review, await api.call(
                    "GET", f"/api/v1/namespaces/{credentials.namespace}/configmaps/here", dict
                )

        with mock.patch.dict(os.environ, variables, clear=True):
            return self._observe(lambda: asyncio.run(ask()))

    def _observe(self, ask):
        for stop in self.stops.values():
            stop.requests.clear()
        review, config_map = ask()
        via = [name for name, stop in self.stops.items() if stop.requests]
        via += ["password"] * any("with a password" in stop.requests for stop in self.stops.values())
        return Reached(" and ".join(via), review["status"]["userInfo"], config_map["metadata"]["namespace"])
