defaults:
  Cron: "@daily"
  starting-deadline: 90m
  resync_interval: 1d
  windows: 23:00-02:00
  requireHealthy: yes
rules:
  - match:
      namespaces: shop,pay
      kinds: sts
      labels: {mesh: True}
    interval: 1d12h
limits:
  maxConcurrentRolloutsPerNamespace: none
freezes:
