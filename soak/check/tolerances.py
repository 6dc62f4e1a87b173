"""Every allowance that the checker makes, in seconds unless it says otherwise.

What is on the workload itself gets none: a patch is judged against the very version that it was conditional on.

One allowance is not a number. Between a kill of the API server and the census after it, a revision may be deleted in
what seems mid-rollout, if the owner's next version shows that the log lost the rollout's end. No failure counts
towards `maxFailedRollouts` then.
"""

ROUNDING = 1.0
"""Stamps, requests and Kubernetes' own times are whole seconds, so a restart may seem this much early."""

GRACE = 2.0
"""How far ticker may lag behind another object: the config, a freeze, a budget, the Lease, another workload.

While the soak has silenced the watch on that resource, the lag counts from the start of the silence.
"""

PATIENCE = 45.0
"""How long, in the calm stretch, something may be due and not done.

A restart may wait longer only while others in its namespace are restarted, and none of them twice.
"""

RECOVERY = 15.0
"""A cron slot this early in the calm stretch may still be missed."""

UNWITNESSED_SHARE = 0.01
"""A killed server or client can leave a write stored but not logged. It is seen by its effect, and cannot be judged.

More than this share of ticker's patches, plus two, makes the run inconclusive.
"""
