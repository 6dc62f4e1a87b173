"""How each control plane program is started. File names are relative to the sandbox's folder, where they run."""

from ticker.sandbox.ports import LOOPBACK, Port

# Variables, not flags, because each etcd release knows only some of them and ignores the rest.
ETCD_ENVIRONMENT = {
    # Without these reports a quiet resource's watch cache lags etcd, and a watch with no version fails with a 504.
    "ETCD_EXPERIMENTAL_WATCH_PROGRESS_NOTIFY_INTERVAL": "500ms",
    "ETCD_UNSUPPORTED_ARCH": "arm64",  # Or etcd 3.4 refuses to start there.
}

_CONTROLLERS = [
    "deployment",
    "replicaset",
    "statefulset",
    "daemonset",
    "disruption",
    "resourcequota",
    "garbagecollector",
    "namespace",
    "serviceaccount",
    "clusterrole-aggregation",
]

CONTROLLER_MANAGER = [
    "--kubeconfig=controller-manager.kubeconfig",
    f"--controllers={','.join(_CONTROLLERS)}",
    "--secure-port=0",
    "--leader-elect=false",
    "--kube-api-qps=1000",
    "--kube-api-burst=2000",
]

SCHEDULER = ["--config=scheduler.json", "--secure-port=0"]

SCHEDULER_CONFIG = {
    "apiVersion": "kubescheduler.config.k8s.io/v1",
    "kind": "KubeSchedulerConfiguration",
    "clientConnection": {"kubeconfig": "scheduler.kubeconfig", "qps": 1000, "burst": 2000},
    "leaderElection": {"leaderElect": False},
    "podInitialBackoffSeconds": 1,  # The least that the scheduler accepts.
    "podMaxBackoffSeconds": 1,
    "parallelism": 1,  # With a handful of nodes, more only costs CPU.
}


def etcd(client: Port, peer: Port) -> list[str]:
    return [
        "--data-dir=etcd",
        f"--listen-client-urls={client.url('http')}",
        f"--advertise-client-urls={client.url('http')}",
        f"--listen-peer-urls={peer.url('http')}",
        f"--initial-advertise-peer-urls={peer.url('http')}",
        f"--initial-cluster=default={peer.url('http')}",
        "--unsafe-no-fsync",
        f"--quota-backend-bytes={8 * 2**30}",  # The default 2 GiB turns read-only under a large benchmark.
        "--heartbeat-interval=20",
        "--election-timeout=100",  # A lone member waits this long before it elects itself.
    ]


def apiserver(port: Port, etcd: Port) -> list[str]:
    return [
        f"--etcd-servers={etcd.url('http')}",
        f"--bind-address={LOOPBACK}",
        f"--advertise-address={LOOPBACK}",
        f"--secure-port={port.number}",
        "--endpoint-reconciler-type=none",  # The others refuse a loopback address.
        "--service-cluster-ip-range=10.0.0.0/16",
        "--tls-cert-file=serving.crt",
        "--tls-private-key-file=serving.key",
        "--token-auth-file=tokens.csv",
        "--authorization-mode=RBAC",
        f"--service-account-issuer={port.url('https')}",
        "--service-account-key-file=tokens.key",
        "--service-account-signing-key-file=tokens.key",
        # No controller here would lift the taint on new nodes, or the finalizer on volume claims.
        "--disable-admission-plugins=TaintNodesByCondition,StorageObjectInUseProtection",
    ]
