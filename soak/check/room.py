"""What is known beforehand to keep a restart from finishing."""

from collections.abc import Iterator

from soak.check.life import Life
from soak.check.scene import Scene


def obstacles(life: Life, scene: Scene, time: float, *, evicts: bool) -> Iterator[tuple[str, str]]:
    """Each as (hold, detail). The soak's claims are all ReadWriteOnce, and its anti-affinities are by node."""
    now, surroundings = life.now, scene.surroundings
    surges = not evicts and not now.most_unavailable
    if not surroundings.awaiting_census and (room := surroundings.room(life.namespace, time)) < surges:
        yield "no room", f"its quota has room for {room:g} pods"
    claims = any("persistentVolumeClaim" in volume for volume in now.pod.get("volumes", []))
    if claims and not evicts and now.resource == "deployments" and now.most_unavailable < now.wanted:
        yield "no room", "an old pod and a new one would share a claim"
    if surges and "podAntiAffinity" in now.pod.get("affinity", {}):
        wanted = now.pod.get("nodeSelector", {}).items()
        if sum(wanted <= labels.items() for labels in surroundings.nodes.values()) <= now.wanted:
            yield "no room", "no node is free of its pods"
    for resource, name in now.references:
        if scene.contents.absent((resource, life.namespace, name), surroundings.horizon(resource, time)):
            yield "missing reference", f"{resource}/{name} does not exist"
