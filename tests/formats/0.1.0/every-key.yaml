defaults:
  interval: 24h
  startingDeadline: 2h
  resyncInterval: 10m
  resyncAnnotation: reconcile.fluxcd.io/requestedAt
  timezone: Europe/Berlin
  windows: ["Mon-Fri 22:00-04:00", "Sat,Sun"]
  jitter: 15m
  suspend: false
  requireHealthy: false
  allowDowntime: true
  pruneRestartRevisions: false
rules:
  - name: mesh
    locked: true
    match:
      namespaces: [shop, "team-*"]
      names: ["web-*"]
      kinds: [Deployment, StatefulSet]
      labels: {mesh: "true"}
      expressions:
        - {key: tier, operator: In, values: [front, back]}
        - {key: track, operator: NotIn, values: [canary]}
        - {key: owner, operator: Exists}
        - {key: legacy, operator: DoesNotExist}
    cron: "0 3 * * Mon-Fri"
    startingDeadline: never
    windows: always
  - match: {namespace: batch}
    interval: never
    suspend: 2027-02-01T00:00:00Z
freezes:
  - from: 2026-12-24
    until: 2026-12-26
    reason: holidays
    match: {namespace: shop}
  - {from: 2027-03-01T08:00:00Z, until: 2027-03-01T09:30:00Z}
limits:
  maxConcurrentRollouts: 7
  maxConcurrentRolloutsPerNamespace: 2
  maxFailedRollouts: 4
  rolloutTimeout: 45m
  writesPerSecond: 12.5
  minInterval: 5m
periods:
  poll: 30s
  resync: 20m
  retry: 500ms
  status: 10s
alerts:
  url: http://prometheus.invalid:9090
  query: ALERTS{severity="page"}
notifications:
  - url: https://hooks.invalid/ticker
    format: json
    events: [Restarted, Overdue]
  - urlFromEnv: SLACK_WEBHOOK
    format: slack
