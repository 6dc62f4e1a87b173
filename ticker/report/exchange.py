"""One HTTP request to a URL from the config, and its reply, under a deadline for the whole of both.

The timeout of `requests` is for each read, so a server that sends a byte now and then keeps a thread for ever. Here
the connection is shut when the caller stops waiting, which ends the thread whatever it is reading.
"""

import asyncio
from typing import TYPE_CHECKING, Any

from ticker.core.policy.settings import Headers
from ticker.kube.threads import in_thread
from ticker.report.reply import NoReply, Reply

if TYPE_CHECKING:
    from ticker.report.line import Line


async def exchange(
    method: str, url: str, deadline: float, *, json: Any = None, most: int = 0, headers: Headers = ()
) -> Reply:
    """Reads about `most` bytes of the body at most, and follows no redirect. Fails with NoReply."""
    line = await in_thread(_new_line)
    try:
        async with asyncio.timeout(deadline):
            return await in_thread(lambda: line.ask(method, url, deadline, json, most, headers))
    except TimeoutError:
        raise NoReply("Timeout") from None
    finally:
        line.hang_up()


def _new_line() -> "Line":
    from ticker.report.line import Line  # requests takes 5 MiB, which a config without URLs is spared.

    return Line()
