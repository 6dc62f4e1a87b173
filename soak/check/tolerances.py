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

While the soak has silenced the watch on that resource, the lag counts from the start of the silence. On a busy
machine it grows by the longest time that a renewal of the Lease has lately taken to be stored.
"""

LATELY = 6.0
"""How long a slow renewal of the Lease widens the grace."""

LONGEST_PAUSE = 5.0
"""An eviction restart surely has its slot for this long after it last acted. Then a gate may have stopped it."""

UNSAVED = 15.0
"""How long an account may wait to be written to the history.

A leader that ends meanwhile leaves it to its successor, who has only the record. So the entry may be missing or out of
date if the record too was gone within this long of the end: deleted, opted out, rewound, or about a later restart.
The run's last leader has no successor.
"""

PUBLISHED = 30.0
"""How long, in the calm stretch, a TeamView or a Flipper's status may be out of date."""

PATIENCE = 45.0
"""How long, in the calm stretch, something may be due and not done.

A restart may wait longer only while others in its namespace are restarted, and none of them twice.
"""

RECOVERY = 15.0
"""A cron time this early in the calm stretch may still be missed."""

UNWITNESSED_SHARE = 0.01
"""A killed server or client can leave a write stored but not logged. It is seen by its effect, and cannot be judged.

More than this share of ticker's patches, plus two and one for each kill, makes the run inconclusive.
"""
