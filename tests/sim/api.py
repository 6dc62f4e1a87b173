"""The part of ticker's `Api` that looks, prunes and reviews use, answered from the model."""

import msgspec

from ticker.kube.errors import ApiError


def _parts(path):
    """The namespace, the resource and the name."""
    words = path.removeprefix("/api/v1/").removeprefix("/apis/apps/v1/").split("/")
    namespace, words = (words[1], words[2:]) if words[0] == "namespaces" else (None, words)
    return namespace, words[0], words[1] if words[1:] else None


def _terms(selector):
    """Those that ask for equality. No pod of the model has ended, so `status.phase!=` leaves none out."""
    return dict(term.split("=", 1) for term in selector.split(",") if term and "!=" not in term)


class FakeApi:
    def __init__(self, cluster):
        self._cluster = cluster
        self.failing = False

    async def list(self, path, shape, labelSelector="", fieldSelector="", **_):
        if self.failing:
            raise ApiError("the server is unwell (500)", 500)
        namespace, resource, _ = _parts(path)
        labels, fields = _terms(labelSelector), _terms(fieldSelector)
        if resource == "pods":
            return [self._shaped(pod, shape) for pod in self._pods(namespace, labels, fields)]
        bodies = self._bodies(namespace, resource, labels)
        name = fields.get("metadata.name")
        return [msgspec.convert(body, shape) for body in bodies if name in (None, body["metadata"]["name"])]

    async def get(self, path, shape, **_):
        collection, _, name = path.rpartition("/")
        found = await self.list(collection, shape, fieldSelector=f"metadata.name={name}")
        return found[0] if found else None

    async def delete(self, path, options):
        """Only a revision."""
        namespace, _, name = _parts(path)
        for workload in self._cluster.workloads_in(namespace):
            for revision in workload.revisions:
                if revision.name != name:
                    continue
                if options["preconditions"] != {"uid": revision.uid, "resourceVersion": str(revision.version)}:
                    raise ApiError("the preconditions do not hold (409)", 409)
                workload.revisions.remove(revision)
                return
        raise ApiError("not found (404)", 404)

    def _workloads(self, namespace, labels):
        if namespace and "app" in labels:
            return filter(None, [self._cluster.find(namespace, labels["app"])])
        return self._cluster.workloads_in(namespace)

    def _pods(self, namespace, labels, fields):
        pods = [pod for workload in self._workloads(namespace, labels) for pod in workload.all_pods]
        if name := fields.get("metadata.name"):
            pods = [pod for pod in pods if pod.name == name]
        if node := fields.get("spec.nodeName"):
            pods = [pod for pod in pods if pod.node and pod.node.name == node]
        return [pod for pod in pods if labels.items() <= pod.labels.items()]

    def _shaped(self, pod, shape):
        if shape not in pod.shapes:
            pod.shapes[shape] = msgspec.convert(pod.body(), shape)
        return pod.shapes[shape]

    def _bodies(self, namespace, resource, labels):
        if resource == "nodes":
            return [node.body() for node in self._cluster.nodes]
        bodies = []
        for workload in self._workloads(namespace, labels):
            if resource == workload.revisions_are:
                bodies += map(workload.revision_body, workload.revisions)
            elif resource == f"{workload.kind.lower()}s":
                bodies.append(workload.body())
        return bodies
