"""A sandbox cluster with ticker's namespace, CRD and ConfigMap, a light audit log, and access to its etcd."""

import base64
import itertools
import json
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

import yaml

from harness import audit
from harness.cluster import Cluster
from ticker.core.values import names
from ticker.kube.own_objects import definitions
from ticker.sandbox import samples, users
from ticker.sandbox.client import Json

CRD = Path(__file__).parents[1] / "manifests/chart/files/flipper-crd.yaml"
FLIPPERS = "/apis/ticker.io/v1alpha1"
LIFTED = {"maxConcurrentRollouts": 1_000_000, "writesPerSecond": 1_000_000}
DEFAULTS = {"interval": "24h"}
UNPRUNED = {**DEFAULTS, "pruneRestartRevisions": False}
"""Without the real controller manager there are no ReplicaSets to prune."""

_BATCH = 50  # etcd takes 128 operations and 1.5 MiB in one transaction, and the largest objects have 20 kB.


class Stage(Cluster):
    def __init__(self, audit_rules: Sequence[Json] = ()) -> None:
        super().__init__(controllers=False, audit=False, apiserver_flags=audit.FLAGS if audit_rules else ())
        self._audit_rules = list(audit_rules)
        self._namespaces: set[str] = set()
        self.deployment_bytes = 0

    def __enter__(self) -> Self:
        super().__enter__()
        try:
            self.add_namespaces([names.SYSTEM_NAMESPACE])
            self.define(yaml.safe_load(CRD.read_text()), f"{FLIPPERS}/flippers")
            for resource, definition in definitions().items():
                self.define(definition, resource.path())
            self.quiet_api.post(
                samples.path("ConfigMap", names.SYSTEM_NAMESPACE), {"metadata": {"name": names.CONFIG_MAP}}
            )
            self.configure()
        except BaseException:
            self.__exit__()
            raise
        return self

    def _write_files(self) -> None:
        super()._write_files()
        policy = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"]}
        (self.folder / "audit-policy.json").write_text(json.dumps({**policy, "rules": self._audit_rules}))

    @property
    def quiet_token(self) -> str:
        return self._tokens[users.SANDBOX]

    def configure(self, **config: object) -> float:
        """Replace ticker's config. Returns when the edit was sent."""
        data = {names.CONFIG_KEY: yaml.safe_dump(json.loads(json.dumps({"defaults": DEFAULTS, **config})))}
        sent = time.time()
        self.quiet_api.patch(samples.path("ConfigMap", names.SYSTEM_NAMESPACE, names.CONFIG_MAP), {"data": data})
        return sent

    def create(self, objects: Iterable[tuple[str, Json]]) -> None:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda each: self.quiet_api.post(*each), objects))

    def patch_all(self, patches: Iterable[tuple[str, Json]]) -> None:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda each: self.quiet_api.patch(*each), patches))

    def add_namespaces(self, wanted: Iterable[str]) -> None:
        new = set(wanted) - self._namespaces
        self.create(("/api/v1/namespaces", {"metadata": {"name": name}}) for name in new)
        self._namespaces |= new

    def note_size(self, deployment: Json) -> None:
        self.deployment_bytes = len(json.dumps(deployment, separators=(",", ":")))

    def stored(self, key: str) -> bytes:
        return base64.b64decode(self._etcd("/v3/kv/range", {"key": _base64(key.encode())})["kvs"][0]["value"])

    def store(self, entries: Iterable[tuple[str, bytes]]) -> None:
        puts = ({"requestPut": {"key": _base64(key.encode()), "value": _base64(value)}} for key, value in entries)
        while batch := list(itertools.islice(puts, _BATCH)):
            self._etcd("/v3/kv/txn", {"success": batch})


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
