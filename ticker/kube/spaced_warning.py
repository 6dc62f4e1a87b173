"""Warnings about a trouble that lasts, which would otherwise fill the log with one line for each try."""

import logging
import math
import time

from ticker.core.values.durations import MINUTE


class SpacedWarning:
    """Logs at most once in each period."""

    def __init__(self, log: logging.Logger, period: float = MINUTE) -> None:
        self._log, self._period = log, period
        self._logged_at = -math.inf

    def warn(self, message: str, *arguments: object) -> None:
        if time.monotonic() > self._logged_at + self._period:
            self._logged_at = time.monotonic()
            self._log.warning(message, *arguments)

    def reset(self) -> None:
        """The trouble is over, so its return is news."""
        self._logged_at = -math.inf
