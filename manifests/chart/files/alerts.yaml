# Prometheus rules for ticker. Load this file as it is, or set the chart's prometheusRule.enabled.
# Standbys report every gauge too, so a rule about workloads reads the leader's series alone.
# `namespace` is the one that ticker runs in, and `shard` is empty for the unsharded instance.
groups:
  - name: ticker
    rules:
      - alert: TickerAbsent
        # Sees only the unsharded instance. Copy it for each shard, with the shard's name; the chart does.
        expr: absent(ticker_leader{shard=""})
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: No ticker pod is reporting metrics.
          description: Either no pod is running, and nothing is being restarted, or Prometheus cannot scrape them.
          runbook: docs/operations.md#tickerabsent

      - alert: TickerNoLeader
        expr: max by (cluster, namespace, shard) (ticker_leader) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No ticker pod holds the Lease.
          description: Pods are running, but none leads, so nothing is being restarted.
          runbook: docs/operations.md#tickernoleader

      - alert: TickerNotReady
        expr: max by (cluster, namespace, shard) (ticker_ready and ticker_leader == 1) == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: ticker's leader is not ready.
          description: Its cache is incomplete or it has no valid config, so it starts no restart.
          runbook: docs/operations.md#tickernotready

      - alert: TickerConfigInvalid
        expr: min by (cluster, namespace, shard) (ticker_config_valid) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: ticker's config is invalid.
          description: A running pod keeps its last good config. A pod that starts now has none, and writes nothing.
          runbook: docs/operations.md#tickerconfiginvalid

      - alert: TickerHalted
        expr: max by (cluster, namespace, shard) (ticker_halted and ticker_leader == 1) == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: ticker has halted all restarts.
          description: Rollouts that it started have failed in as many namespaces as limits.maxFailedRollouts.
          runbook: docs/operations.md#tickerhalted

      - alert: TickerNamespacesHalted
        expr: |-
          max by (cluster, namespace, shard) (
            ticker_halted_namespaces and ticker_leader == 1 unless ticker_halted == 1
          ) > 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: ticker has halted restarts in some namespaces.
          description: "Namespaces whose failed rollouts have reached limits.maxFailedRollouts: {{ $value }}."
          runbook: docs/operations.md#tickernamespaceshalted

      - alert: TickerOverdue
        expr: |-
          max by (cluster, namespace, shard) (
            ticker_workloads_overdue and ticker_leader == 1
            unless ticker_workloads_overdue == ticker_workloads_overdue_on_purpose
          ) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Restarts are overdue.
          description: "Workloads held for a whole period past their due time: {{ $value }}. `ticker status -A` says why."
          runbook: docs/operations.md#tickeroverdue

      - alert: TickerOverdueOnPurpose
        # Somebody asked for these holds, so they are worth a look and not a page.
        expr: max by (cluster, namespace, shard) (ticker_workloads_overdue_on_purpose and ticker_leader == 1) > 0
        for: 10m
        labels:
          severity: info
        annotations:
          summary: Restarts are overdue because they are suspended, frozen, outside their windows or at zero.
          description: "Workloads held on purpose for a whole period past their due time: {{ $value }}."
          runbook: docs/operations.md#tickeroverdueonpurpose

      - alert: TickerMissed
        # After an outage a new pod counts its misses before its first scrape, where increase() cannot see them.
        expr: |-
          sum by (cluster, namespace, shard) (
            increase(ticker_missed_total[30m]) > 0
            or (ticker_missed_total > 0 unless last_over_time(ticker_missed_total[6h] offset 30m))
          )
        labels:
          severity: warning
        annotations:
          summary: A cron time was skipped.
          description: A restart could not start within its startingDeadline. The workload's Missed Event says why.
          runbook: docs/operations.md#tickermissed
