"""A script, `keeper.py FOLDER`, that cleans up after a sandbox however its owner ends.

The script leads the process group of the sandbox's programs, and its stdin is a pipe that only the owner holds. The
kernel closes that pipe even on SIGKILL. (A parent-death signal would fire as soon as the starting thread ends.)
"""

import os
import shutil
import signal
import sys
import time


def keep(folder: str) -> None:
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    sys.stdin.buffer.read()
    group = os.getpid()
    if os.fork():
        os.wait()  # Until the child kills the group, and this process with it.
        return
    os.setsid()  # Leave the group, to outlive it and remove its files.
    os.killpg(group, signal.SIGKILL)
    for _ in range(50):  # A dying program can still create a file.
        shutil.rmtree(folder, ignore_errors=True)
        if not os.path.exists(folder):
            return
        time.sleep(0.1)


if __name__ == "__main__":
    keep(sys.argv[1])
