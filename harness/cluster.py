"""The demo's control plane, with what only tests need of it: an audit log, and ways to break it."""

import base64
import json
import shutil
from collections.abc import Iterable, Sequence
from typing import Any

from harness.audit import FLAGS, POLICY, AuditReader
from harness.claims import add_bound_claim
from ticker.sandbox import cluster
from ticker.sandbox.client import Json


class Cluster(cluster.Cluster):
    def __init__(self, *, audit: bool = True, apiserver_flags: Sequence[str] = (), **options: Any) -> None:
        super().__init__(apiserver_flags=[*(FLAGS if audit else []), *apiserver_flags], **options)

    def _write_files(self) -> None:
        super()._write_files()
        (self.folder / "audit-policy.json").write_text(json.dumps(POLICY))
        self.audit_log = self.folder / "audit.log"
        self._audit = AuditReader(self.audit_log)

    def audit(self, stage: str = "ResponseComplete") -> list[Json]:
        """Every audit event so far, oldest first. A watch that is still open shows only under "ResponseStarted"."""
        return self._audit.events(stage)

    def remove_nodes(self, names: Iterable[str]) -> None:
        """Delete nodes, dead or alive. Their pods go at once, however long they would take to stop."""
        for name in names:
            self._nodes.remove(name)

    def kill_node(self, name: str) -> None:
        """Make a node unreachable. Its pods are not ready, and none starts or stops, until `revive_node`."""
        self._nodes.set_alive(name, alive=False)

    def revive_node(self, name: str) -> None:
        self._nodes.set_alive(name, alive=True)

    def add_claim(self, namespace: str, name: str, access_modes: Sequence[str] = ("ReadWriteOnce",)) -> Json:
        """Add a PersistentVolumeClaim that is bound to a volume of its own, and return it."""
        return add_bound_claim(self.quiet_api, namespace, name, access_modes)

    def stop_apiserver(self) -> None:
        """Kill the API server. The controllers go and return with it, or their backoff would stall later rollouts."""
        self._processes.stop(cluster.SCHEDULER)
        self._processes.stop(cluster.CONTROLLER_MANAGER)
        self._processes.stop(cluster.APISERVER)
        self.api.close()
        self.quiet_api.close()

    def compact(self) -> None:
        """Make every earlier resourceVersion answer 410. Only a restart empties the watch cache, so this does one."""
        self.stop_apiserver()
        # A write first, so that even the newest version that a client holds is in the past.
        self._etcd("/v3/kv/compaction", {"revision": self._bump(), "physical": True})
        self.start_apiserver()

    def back_up(self) -> None:
        """Copy etcd's data, for `restore`."""
        self._swap_etcd("etcd", "backup")
        self.start_apiserver()

    def restore(self, *, bump: bool) -> None:
        """Go back to the backup. With `bump`, as etcdutl's --bump-revision and --mark-compacted leave it."""
        newest = self._swap_etcd("backup", "etcd")
        if bump:
            while (revision := self._bump()) <= newest:
                pass
            self._etcd("/v3/kv/compaction", {"revision": revision, "physical": True})
        self.start_apiserver()

    def _swap_etcd(self, source: str, target: str) -> int:
        """Returns the revision that etcd had reached."""
        self.stop_apiserver()
        revision = self._bump()
        self._processes.stop("etcd")
        shutil.rmtree(self.folder / target, ignore_errors=True)
        shutil.copytree(self.folder / source, self.folder / target)
        self._start_etcd()
        return revision

    def _bump(self) -> int:
        return int(self._etcd("/v3/kv/put", {"key": base64.b64encode(b"/sandbox/bump").decode()})["header"]["revision"])
