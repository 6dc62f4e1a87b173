"""Programs that a test needs from the machine, and running them."""

import os
import shutil
import subprocess

import pytest


def lacking(reason):
    """Skips the test, except in CI, where a skip would hide it."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        lacking(f"not on PATH: {', '.join(missing)}; .ci/setup installs them on Debian")


def run(*command, **options):
    """Its output. A failure shows all that it printed."""
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout
