"""Failures that end in one line for a person, not in a traceback."""


class Trouble(Exception):
    """The message says what is wrong and, where there is one, what to do."""


class ApiError(Trouble):
    """A call that the API server refused or did not answer."""

    def __init__(self, message: str, status: int = 0, *, retry_after: float = 0.0, uncertain: bool = False) -> None:
        super().__init__(message)
        self.status = status
        """Zero if no answer came."""
        self.retry_after = retry_after
        self.uncertain = uncertain
        """The request may have taken effect all the same."""


class NoSettings(Trouble):
    """This user cannot find out which config is in force."""
