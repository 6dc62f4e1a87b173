"""A command on a real terminal of a given size."""

import os
import pty
import subprocess
import termios
from contextlib import contextmanager, suppress

from harness.running import TICKER, environment


@contextmanager
def terminal(arguments, columns, lines):
    """Yields a function that gives all that has been printed so far."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (lines, columns))
    os.set_blocking(ours, False)
    printed = bytearray()

    def screen():
        with suppress(OSError):
            while not ours_file.closed and (chunk := ours_file.read(4096)):
                printed.extend(chunk)
        return printed.decode(errors="replace")

    variables = environment(TERM="xterm", NO_COLOR="1", COLUMNS="", LINES="")
    with open(ours, "rb", buffering=0) as ours_file, open(theirs, "wb") as output:
        process = subprocess.Popen([*TICKER, *arguments], env=variables, stdout=output, stderr=output)
        try:
            yield screen
        finally:
            process.kill()
            process.wait()
