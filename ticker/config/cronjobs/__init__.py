"""Turns CronJobs that restart workloads into Flippers, for `ticker import cronjobs`.

A container's command is cut into `words` and followed by `shell`, which hands its calls to `kubectl`. `reading` adds
the schedule, `drafts` makes the Flippers, and `outlook` says what applying them would do.
"""
