"""Volume claims, bound as the volume controller would bind them. Nothing is attached or mounted."""

from collections.abc import Sequence

from ticker.sandbox.client import Client, Json
from ticker.sandbox.samples import path

_VOLUMES = "/api/v1/persistentvolumes"
_SIZE = {"storage": "1Gi"}


def add_bound_claim(api: Client, namespace: str, name: str, access_modes: Sequence[str]) -> Json:
    offer = {"accessModes": list(access_modes), "capacity": _SIZE}
    source = {"driver": "sandbox.ticker.io", "volumeHandle": f"{namespace}/{name}"}
    spec = {**offer, "csi": source, "claimRef": {"namespace": namespace, "name": name}}
    volume = api.post(_VOLUMES, {"metadata": {"generateName": "volume-"}, "spec": spec})["metadata"]["name"]
    api.patch(f"{_VOLUMES}/{volume}/status", {"status": {"phase": "Bound"}})
    claim = {
        # The scheduler goes by this annotation, not by the phase.
        "metadata": {"name": name, "annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
        "spec": {"accessModes": list(access_modes), "resources": {"requests": _SIZE}, "volumeName": volume},
    }
    api.post(path("PersistentVolumeClaim", namespace), claim)
    return api.patch(
        path("PersistentVolumeClaim", namespace, name) + "/status", {"status": {"phase": "Bound", **offer}}
    )
