"""Real etcd, kube-apiserver, kube-controller-manager and kube-scheduler, on loopback and in a temporary folder.

The user's own kubeconfig is never read or written. No process or file outlives the `with` block or its process.
"""

import base64
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import requests
import yaml

from ticker.sandbox import flags, users
from ticker.sandbox.binaries import SandboxError, control_plane, require_extra
from ticker.sandbox.client import ApiError, Client, Json
from ticker.sandbox.nodes import Nodes
from ticker.sandbox.pods import Pods
from ticker.sandbox.ports import Port
from ticker.sandbox.processes import PortTakenError, Processes

APISERVER = "kube-apiserver"
CONTROLLER_MANAGER = "kube-controller-manager"
SCHEDULER = "kube-scheduler"


class Cluster:
    """A control plane with `nodes` roomy nodes, as a context manager.

    With `controllers=False` objects are only stored: nothing rolls, and no pod is made or scheduled.
    With `stand_in=False` pods are left to a real kubelet, to which loopback is known by one of `addresses`.
    """

    folder: Path
    server: str
    ca_file: Path
    serving_certificate: tuple[Path, Path]  # Certificate and key, good for any server on loopback.
    kubeconfig: Path
    kubectl_path: Path
    api: Client
    quiet_api: Client  # As `api`, but left out of the audit log, except for writes to workloads.
    pods: Pods

    def __init__(
        self,
        controllers: bool = True,
        apiserver_flags: Sequence[str] = (),
        nodes: int = 2,
        *,
        controller_flags: Sequence[str] = (),
        stand_in: bool = True,
        addresses: Sequence[str] = (),
    ) -> None:
        self._wants_controllers = controllers
        self._extra_flags = apiserver_flags
        self._first_nodes = nodes
        self._controller_flags = controller_flags
        self._wants_stand_in = stand_in
        self._addresses = addresses

    def __enter__(self) -> Self:
        binaries = control_plane()
        require_extra("cryptography")
        for _ in range(3):
            with suppress(PortTakenError):  # Only where a port cannot be reserved; see Port.
                return self._start(binaries)
        return self._start(binaries)

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def kubectl(
        self, *args: str | Path, input: str | None = None, check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        """Run kubectl as the admin. With `check`, a failure raises CalledProcessError with stderr as a note."""
        result = subprocess.run(
            [self.kubectl_path, f"--cache-dir={self.folder / 'kubectl-cache'}", *args],
            input=input or "",
            capture_output=True,
            text=True,
            timeout=300,
            # Its own HOME keeps out the user's preferences in ~/.kube.
            env={"KUBECONFIG": str(self.kubeconfig), "HOME": str(self.folder), "PATH": os.environ.get("PATH", "")},
        )
        if check and result.returncode:
            error = subprocess.CalledProcessError(result.returncode, result.args, result.stdout, result.stderr)
            error.add_note(result.stderr.strip())
            raise error
        return result

    def write_kubeconfig(
        self,
        path: Path | str,
        *,
        token: str | None = None,
        server: str | None = None,
        namespace: str | None = None,
        user: Json | None = None,
    ) -> Path:
        """Write a kubeconfig for the admin, for `token`, or for `user`, a raw kubeconfig user entry."""
        cluster = {
            "server": server or self.server,
            "certificate-authority-data": base64.b64encode(self.ca_file.read_bytes()).decode(),
        }
        if user is None:
            user = {"token": self._tokens[users.ADMIN] if token is None else token}
        context = {"cluster": "sandbox", "user": "sandbox", **({"namespace": namespace} if namespace else {})}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "sandbox",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": "sandbox", "user": user}],
            "contexts": [{"name": "sandbox", "context": context}],
        }
        path = Path(path)
        path.touch(mode=0o600)
        path.write_text(yaml.safe_dump(config))
        return path

    def start_ticker(self, flags: Sequence[str], ready: Callable[[], bool]) -> None:
        """Run `ticker run` against this cluster, with its log in `folder`. It ends with the cluster."""
        variables = {key: value for key, value in os.environ.items() if not key.startswith("TICKER_")}
        command = ["-m", "ticker", "run", f"--kubeconfig={self.kubeconfig}", *flags]
        self._processes.start("ticker", command, ready, variables, Path(sys.executable))

    def add_nodes(
        self,
        count: int,
        labels: Mapping[str, str] | None = None,
        taints: Sequence[Json] | None = None,
        capacity: Mapping[str, str | int] | None = None,
    ) -> list[str]:
        """Add ready nodes and return their names. They are roomy in whatever `capacity` leaves out.

        Untainted nodes take anyone's pods, so on a shared cluster pass `**samples.node_pool(name)`.
        """
        return [self._nodes.add(labels or {}, taints or (), capacity or {}) for _ in range(count)]

    def define(self, definition: Json, path: str) -> None:
        """Add a CRD, and return once its `path` is served."""
        self.quiet_api.post("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)
        deadline = time.monotonic() + 60
        while not self._serves(path):
            if time.monotonic() > deadline:
                raise SandboxError(f"the API server does not serve {path}")
            time.sleep(0.05)

    def start_apiserver(self) -> None:
        """Start the API server, always on the same port and with the same data, and wait until it is ready."""
        self._processes.start(
            APISERVER,
            [*flags.apiserver(self._port, self._etcd_port), *self._extra_flags],
            ready=lambda: self._serves("/readyz") and self._serves("/api/v1/namespaces/default"),
        )
        if self._wants_controllers:
            self.start_controllers()

    def start_controllers(self) -> None:
        """Start the scheduler, the controller manager and the kubelet's stand-in."""
        self._wants_controllers = True
        if self._wants_stand_in:
            self.pods.start()
        # It has no port to ask, and says this once it has accepted its config.
        started = self._processes.logs_anew(SCHEDULER, "Starting Kubernetes Scheduler")
        self._processes.start(SCHEDULER, flags.SCHEDULER, ready=started)
        self._processes.start(
            CONTROLLER_MANAGER,
            [*flags.CONTROLLER_MANAGER, *self._controller_flags],
            ready=lambda: self._serves("/api/v1/namespaces/default/serviceaccounts/default"),
        )

    def _start_etcd(self) -> None:
        arguments = flags.etcd(self._etcd_port, self._peer_port)
        self._processes.start("etcd", arguments, ready=self._etcd_is_ready, variables=flags.ETCD_ENVIRONMENT)

    def _start(self, binaries: Path) -> Self:
        with ExitStack() as cleanup:
            self._port, self._etcd_port, self._peer_port = ports = Port(), Port(), Port()
            for port in ports:
                cleanup.callback(port.release)
            self.server = self._port.url("https")
            self.kubectl_path = binaries / "kubectl"
            try:
                self.folder = Path(tempfile.mkdtemp(prefix="ticker-sandbox-"))
            except OSError as error:
                raise SandboxError(f"cannot create a temporary folder ({error}): set TMPDIR elsewhere") from None
            with ExitStack() as processes:
                self._processes = processes.enter_context(Processes(binaries, self.folder))
                self._write_files()
                self.api = Client(self.server, self.ca_file, self._tokens[users.ADMIN])
                self.quiet_api = Client(self.server, self.ca_file, self._tokens[users.SANDBOX])
                self.pods = Pods(self.quiet_api)
                self._nodes = Nodes(self.quiet_api, self.pods)
                for close in (self.api.close, self.quiet_api.close, self.pods.stop):
                    cleanup.callback(close)
                cleanup.push(processes.pop_all())  # Last in, first out: the pod watch ends only with the server.
            self._start_etcd()
            self.start_apiserver()
            self.add_nodes(self._first_nodes)
            self._cleanup = cleanup.pop_all()
        return self

    def _write_files(self) -> None:
        from ticker.sandbox.certificates import write_certificates  # Needs the extra, which is checked by now.

        write_certificates(self.folder, self._addresses)
        self.ca_file = self.folder / "ca.crt"
        self.serving_certificate = (self.folder / "serving.crt", self.folder / "serving.key")
        self._tokens = users.write_tokens(self.folder / "tokens.csv")
        self.kubeconfig = self.write_kubeconfig(self.folder / "kubeconfig")
        for name, user in (("controller-manager", users.CONTROLLER_MANAGER), ("scheduler", users.SCHEDULER)):
            self.write_kubeconfig(self.folder / f"{name}.kubeconfig", token=self._tokens[user])
        (self.folder / "scheduler.json").write_text(json.dumps(flags.SCHEDULER_CONFIG))

    def _serves(self, path: str) -> bool:
        with suppress(OSError, ApiError):
            self.quiet_api.get(path)
            return True
        return False

    def _etcd_is_ready(self) -> bool:
        with suppress(OSError):
            self._etcd("/v3/maintenance/status", {})
            return True
        return False

    def _etcd(self, path: str, body: Json) -> Json:
        with requests.Session() as session:
            session.trust_env = False
            response = session.post(self._etcd_port.url("http") + path, json=body, timeout=30)
        response.raise_for_status()
        answer: Json = response.json()
        return answer
