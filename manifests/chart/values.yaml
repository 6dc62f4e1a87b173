# For a parent chart's `condition: ticker.enabled`. This chart itself does not read it.
enabled: true

image:
  # A released chart names its image here. registry.invalid never resolves: build and push your own (docs/install.md).
  repository: registry.invalid/ticker
  # Empty means the chart's appVersion.
  tag: ""
  # sha256:..., used in place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets in the release's namespace.
  pullSecrets: []

# ticker's whole config, as a map or as text (--set-file config=config.yaml). Unset means files/config.yaml.
# The default is not written here because Helm would merge it into yours: its `interval` would then clash
# with your `cron`, or schedule workloads that your rules leave out.
config:

# The namespaces to watch, each through a Role. Empty means all of them, through a ClusterRole.
namespaces: []

# deployments, statefulsets, daemonsets, or PLURAL.GROUP for a kind that is only resynced.
kinds:
  - deployments

# configmaps, secrets: the kinds whose changes can restart workloads that set `restartOn`. Kubernetes has no right to
# metadata alone, so each lets ticker read every such object in the namespaces that it watches (docs/changes.md).
watchChanges: []

# One more Deployment, ticker-SHARD, for each. The Deployment `ticker` takes the workloads with no shard label.
shards: []

crd:
  # The CRDs, and the ClusterRoles that add their objects to the admin, edit and view roles.
  install: true

# Render the Namespace too, for `helm template`. With `helm install`, pass --create-namespace instead.
renderNamespace: false

# For each Deployment: one leader, and standbys with a warm cache.
replicas: 2

resources:
  requests:
    cpu: 50m
    memory: 128Mi
  # No CPU limit: a throttled leader can fail to renew its Lease.
  limits:
    memory: 512Mi

# More flags for `ticker run`, such as --log-level=debug.
extraArgs: []

# As on a container. A notification's `urlFromEnv` reads from these.
env: []
envFrom: []

# As `volumes` on a pod and `volumeMounts` on a container, such as for a company's CA.
extraVolumes: []
extraVolumeMounts: []

# On every object, and on the pods. Never in a selector, so they can change.
commonLabels: {}

serviceAccount:
  annotations: {}

# Yours are merged into these, which meet the `restricted` Pod Security level. The image's user is 65532.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

# A standby on the leader's node would fail with it. One with no labelSelector counts the pods of its own Deployment.
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway

podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""

networkPolicy:
  enabled: false
  # Who may scrape the metrics, as a rule's `from`. Empty means anyone.
  metricsFrom: []
  # More ingress rules, such as for a status page that --ui-bind-address has opened.
  extraIngress: []
  # Everywhere, since only you know where the API server, DNS, Prometheus and your webhooks are.
  egress:
    - {}

# Both need the Prometheus Operator's CRDs. `labels` are those by which your Prometheus selects them.
podMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
  # The URL of a copy of this repository. With it, each alert has a runbook_url into docs/operations.md there.
  runbookBase: ""
