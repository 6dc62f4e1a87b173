"""How far this machine's clock is from the API server's. A wrong one would restart early, and inside freezes."""

import math
import time
from email.utils import mktime_tz, parsedate_tz

from ticker.core.values.durations import MINUTE, format_roughly

TOLERATED = MINUTE


class ServerClock:
    """Keeps the server's time relative to the monotonic clock, so a jump of the local clock shows at once."""

    def __init__(self) -> None:
        self._date, self._least, self._most = "", -math.inf, math.inf

    def note(self, date: str, sent: float) -> None:
        """A reply's Date header names a second between the sending and now, however slow either side was."""
        if date != self._date and (parsed := parsedate_tz(date)):
            second = mktime_tz(parsed)
            least, most = second - time.monotonic(), second + 1 - sent
            if least <= self._most and self._least <= most:
                # The reply agrees with the known bounds, so keep the tighter ones: a slow reply must not widen them.
                least, most = max(least, self._least), min(most, self._most)
            self._date, self._least, self._most = date, least, most

    def complaint(self) -> str:
        offset = time.time() - time.monotonic()
        ahead, behind = offset - self._most, self._least - offset
        if max(ahead, behind) <= TOLERATED:
            return ""
        how = f"{format_roughly(ahead)} ahead of" if ahead > 0 else f"{format_roughly(behind)} behind"
        return f"this machine's clock is {how} the API server's"
