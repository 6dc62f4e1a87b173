"""What comes of a request to a URL from the config."""

from msgspec import Struct

from ticker.kube.errors import Trouble


class NoReply(Trouble):
    """An exchange that failed. Its text is only the kind of failure, since the library's own text quotes the URL."""


class Reply(Struct, frozen=True):
    """What a server answered."""

    status: int
    body: bytes
    retry_after: float
    """The seconds that it asks to be left alone for, or zero."""
