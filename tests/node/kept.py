"""What is slow to build is kept in the checkout's out/node until its inputs change."""

import hashlib
import shutil
import tempfile
import time
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2] / "out" / "node"


def keep(target, inputs, build):
    """Unless `target` was made from these files, `build(products, work)` fills a folder that becomes it."""
    digest = hashlib.sha256()
    for path in inputs:
        digest.update(bytes(path) + hashlib.sha256(path.read_bytes()).digest())
    if stamp(target).exists() and stamp(target).read_text() == digest.hexdigest():
        return
    print(f"Building {target}", flush=True)
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as products, tempfile.TemporaryDirectory() as work:
        build(Path(products), Path(work))
        # The stamp goes first and comes last, so that what a kill leaves half copied is built again.
        stamp(target).unlink(missing_ok=True)
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(products, target)
    stamp(target).write_text(digest.hexdigest())
    print(f"Built {target} in {time.monotonic() - began:.0f} s", flush=True)


def stamp(target):
    """The file that names the inputs of `target`. As an input itself, it stands for all of them."""
    return target / "inputs.sha256"
