"""Service accounts: one with ticker's rights as Roles, less those that a test takes away, and a tenant's."""

import secrets

from harness.waiting import wait_for
from ticker.sandbox import samples

_RIGHTS = {
    "deployments": ("apps", "get list watch patch"),
    "deployments/status": ("apps", "patch"),
    "replicasets": ("apps", "list delete"),
    "poddisruptionbudgets": ("policy", "list watch"),
    "events": ("events.k8s.io", "create"),
    "flippers": ("ticker.io", "list watch"),
    "configmaps": ("", "get list watch"),
    "leases": ("coordination.k8s.io", "get list watch create update"),
}


class Account:
    def __init__(self, world, without=None, namespaces=None):
        self._world, self.name = world, f"account-{secrets.token_hex(3)}"
        self.user = f"system:serviceaccount:{world.ns}:{self.name}"
        world.kubectl("create", "serviceaccount", self.name)
        for namespace in namespaces or world.namespaces:
            self.grant(namespace, without)
        self.kubeconfig = world.cluster.write_kubeconfig(
            world.folder / self.name, token=self.token(), namespace=world.ns
        )

    def token(self, *flags):
        return self._world.kubectl("create", "token", self.name, *flags).stdout.strip()

    def grant(self, namespace, without=None):
        rules = [
            {"apiGroups": [group], "resources": [resource], "verbs": verbs}
            for resource, (group, all_verbs) in _RIGHTS.items()
            if (verbs := [verb for verb in all_verbs.split() if verb not in (without or {}).get(resource, ())])
        ]
        name = f"role-{secrets.token_hex(3)}"
        self._world.api.post(samples.path("Role", namespace), {"metadata": {"name": name}, "rules": rules})
        account = f"--serviceaccount={self._world.ns}:{self.name}"
        self._world.kubectl("create", "rolebinding", name, f"--role={name}", account, namespace=namespace)
        question = ("auth", "can-i", "create", "events.events.k8s.io", f"--as={self.user}")
        wait_for(lambda: self._world.kubectl(*question, namespace=namespace, check=False).returncode == 0)


def tenant_kubeconfig(world, namespace, role):
    """For a service account that has one built-in role in one namespace."""
    account = f"{namespace}:{role}"
    world.kubectl("create", "serviceaccount", role, namespace=namespace)
    binding = (role, f"--clusterrole={role}", f"--serviceaccount={account}")
    world.kubectl("create", "rolebinding", *binding, namespace=namespace)
    question = ("auth", "can-i", "get", "deployments", f"--as=system:serviceaccount:{account}")
    wait_for(lambda: world.kubectl(*question, namespace=namespace, check=False).returncode == 0)
    token = world.kubectl("create", "token", role, namespace=namespace).stdout.strip()
    return world.cluster.write_kubeconfig(world.folder / role, token=token, namespace=namespace)
