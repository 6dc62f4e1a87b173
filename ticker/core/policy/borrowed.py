"""Keys of CronJobs, kured and kube-downscaler, and what says the same here, which is seldom the key most alike."""

from ticker.core.values.text import fold

_WINDOWS = 'set {}windows to the days and hours in which a restart may start, as in "Mon-Fri 22:00-04:00"'
_HINTS = {
    word: hint
    for hint, words in {
        "did you mean {}cron?": "schedule restartat",
        "did you mean {}interval?": "every period ttl maxage restartinterval restartafter restartevery",
        "did you mean {}timezone?": "tz zone",
        "did you mean {}suspend?": "pause paused",
        "set {}startingDeadline, with a unit, as in 200s": "startingdeadlineseconds",
        _WINDOWS: "rebootdays days starttime endtime uptime downtime upscaleperiod downscaleperiod maintenancewindow",
    }.items()
    for word in words.split()
}


def borrowed_hint(key: str, prefix: str = "") -> str:
    return _HINTS.get(fold(key), "").format(prefix)
