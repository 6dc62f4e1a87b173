"""Service accounts: one with ticker's rights as Roles, less those that a test takes away, and a tenant's."""

import secrets

from harness.waiting import wait_for
from ticker.sandbox import samples

_RIGHTS = {
    "deployments": ("apps", "get list watch patch"),
    "deployments/status": ("apps", "patch"),
    "replicasets": ("apps", "list delete"),
    "poddisruptionbudgets": ("policy", "list watch"),
    "pods": ("", "list"),
    "pods/eviction": ("", "create"),
    "persistentvolumeclaims": ("", "list"),
    "resourcequotas": ("", "list watch"),
    "events": ("events.k8s.io", "create"),
    "flippers": ("ticker.io", "list watch"),
    "restarthistories": ("ticker.io", "get list create update delete"),
    "teamviews": ("ticker.io", "get list create update delete"),
    "configmaps": ("", "get list watch"),
    "secrets": ("", "list watch create"),
    "leases": ("coordination.k8s.io", "get list watch create update"),
}


def _create_account(world, namespace, name):
    """Returns its user name."""
    world.api.post(f"/api/v1/namespaces/{namespace}/serviceaccounts", {"metadata": {"name": name}})
    return f"system:serviceaccount:{namespace}:{name}"


def _token(world, namespace, name):
    return world.api.post(f"/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token", {"spec": {}})["status"][
        "token"
    ]


def _bind(world, namespace, user, kind, role, **proof):
    """Returns once the server allows `proof`, which is one of the role's rights."""
    binding = {"roleRef": {"kind": kind, "name": role}, "subjects": [{"kind": "User", "name": user}]}
    path = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace}/rolebindings"
    world.api.post(path, {"metadata": {"name": role}, **binding})
    review = {"spec": {"user": user, "resourceAttributes": {"namespace": namespace, **proof}}}
    wait_for(
        lambda: world.api.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"]["allowed"],
        what=f"the rights of {user}",
    )


class Account:
    def __init__(self, world, without=None, namespaces=None):
        self._world, self.name = world, f"account-{secrets.token_hex(3)}"
        self.user = _create_account(world, world.ns, self.name)
        for namespace in namespaces or world.namespaces:
            self.grant(namespace, without)
        self.kubeconfig = world.cluster.write_kubeconfig(
            world.folder / self.name, token=self.token(), namespace=world.ns
        )

    def token(self):
        return _token(self._world, self._world.ns, self.name)

    def grant(self, namespace, without=None):
        rules = [
            {"apiGroups": [group], "resources": [resource], "verbs": verbs}
            for resource, (group, all_verbs) in _RIGHTS.items()
            if (verbs := [verb for verb in all_verbs.split() if verb not in (without or {}).get(resource, ())])
        ]
        name = f"role-{secrets.token_hex(3)}"
        self._world.api.post(samples.path("Role", namespace), {"metadata": {"name": name}, "rules": rules})
        _bind(self._world, namespace, self.user, "Role", name, verb="create", group="events.k8s.io", resource="events")


def tenant_kubeconfig(world, namespace, role):
    """For a service account that has one built-in role in one namespace."""
    user = _create_account(world, namespace, role)
    _bind(world, namespace, user, "ClusterRole", role, verb="get", group="apps", resource="deployments")
    token = _token(world, namespace, role)
    return world.cluster.write_kubeconfig(world.folder / role, token=token, namespace=namespace)
