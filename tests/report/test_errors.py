"""Errors that nothing expected reach the log, with no secret in them; those that ticker expects add nothing."""

import json
import socket
import struct
import subprocess
import sys
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

from harness.running import environment
from tests.support.world import World

FAULTS = """
import asyncio, logging, sys, threading
from ticker.kube.errors import ApiError
from ticker.kube.threads import in_thread
from ticker.report import logs

logs.configure(sys.argv[1], "debug")
SECRET = "hunter" + "2"

def fail(where, text):
    raise ValueError(f"{where}\\n2027-01-01T00:00:00Z INFO forged \\x1b[2J " + text.format(SECRET))

async def task(error=None):
    try:
        fail("cause", "https://user:{}@host")
    except ValueError as cause:
        raise error or ExceptionGroup("in-task", [KeyError(f"password={SECRET}")]) from cause

class Cleanup:
    def __del__(self):
        fail("in-cleanup", "hooks.example/{}")

async def main():
    asyncio.create_task(task())
    asyncio.create_task(task(ApiError("expected")))
    asyncio.get_running_loop().call_soon(fail, "in-callback", f"Bearer {SECRET}")
    began, go = threading.Event(), threading.Event()
    left = asyncio.create_task(in_thread(lambda: (began.set(), go.wait(), fail("in-abandoned", "/a/{}"))))
    await asyncio.to_thread(began.wait)
    left.cancel()
    await asyncio.wait([left])
    go.set()

asyncio.run(main())
threading.Thread(target=fail, args=["in-thread", "Max retries exceeded with url: /services/{}"]).start()
for thread in set(threading.enumerate()) - {threading.current_thread()}:
    thread.join()
Cleanup()
logging.getLogger("kopf.objects").error("Handler failed", exc_info=TypeError("in-kopf"))
logging.getLogger("kopf.objects").error("Watcher has failed", exc_info=ApiError("expected"))
logging.getLogger("urllib3").setLevel(logging.WARNING)
logging.getLogger("urllib3").warning("expected")
fail("in-main", "{{'Authorization': 'Basic {}'}}")
"""
GARBAGE = [
    b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03",
    b"GET / HTTP/9.9\r\n\r\n",
    b"GET /\xff\x00 HTTP/1.1\r\n\r\n",
    b"GET http://[ HTTP/1.1\r\nHost: localhost\r\n\r\n",
    b"GET http://x:port/ HTTP/1.1\r\nHost: localhost\r\n\r\n",
    b"GET http://x:99999/ HTTP/1.1\r\nHost: localhost\r\n\r\n",
    b"GET / HTTP/1.1\r\nHost: \xff[\r\n\r\n",
    b"GET / HTTP/1.1\r\nX: " + b"x" * 20000 + b"\r\n\r\n",
    b"GET /api/status?filter=%ff&span=\xff HTTP/1.1\r\nHost: localhost\r\n\r\n",
    b"GET /metrics HTTP/1.1\r\nHost: localhost\r\nExpect: \xff\r\n\r\n",
    b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Encoding: gzip\r\nContent-Length: 4\r\n\r\nnope",
    b"POST / HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
    b"GET /api/status HTTP/1.1\r\nHost: localhost\r\n\r\n",
]


@pytest.mark.parametrize("style", ["text", "json"])
def test_an_error_anywhere_is_logged_safely(style):
    command = [sys.executable, "-c", FAULTS, style]
    result = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=60)
    lines = result.stderr.splitlines()
    if style == "json":
        assert ["Traceback" in json.loads(line)["exception"] for line in lines] == [True] * 7
    else:
        assert len([line for line in lines if not line.startswith("  ")]) == 7
    for where in ("task", "callback", "abandoned", "thread", "cleanup", "kopf", "main"):
        assert f": in-{where}" in result.stderr
    assert result.returncode == 1
    for shown in ("ValueError: cause", "KeyError", "in fail"):
        assert shown in result.stderr
    for hidden in ("hunter2", "\x1b", "\n2027-01-01", "ApiError:", "urllib3"):
        assert hidden not in result.stderr


def test_bad_clients_add_nothing_but_a_handlers_error_fails_a_test(shared_cluster, tmp_path):
    broken = (
        "from ticker.controller.overview import Overview; Overview.unhealthy = lambda _: 1 / 0\n"
        "from ticker.cli.main import main; main()"
    )
    world = World(shared_cluster, tmp_path)
    try:
        controller = world.launch(*world.flags(), program=[sys.executable, "-c", broken]).wait_leading()
        for listener in ("ui", "metrics", "health-probe"):
            url = urlsplit(controller.url(listener))
            for request in GARBAGE:
                for hang_up in (True, False):
                    with socket.create_connection((url.hostname, url.port), timeout=1) as client, suppress(OSError):
                        client.sendall(request)
                        if hang_up:
                            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                        else:
                            client.recv(1)
        assert controller.get("health-probe", "/healthz").status_code == 500
        assert controller.stop() == 0
    finally:
        with pytest.raises(AssertionError):
            world.close()
    errors = [line.get("exception", line["message"]) for line in controller.logs() if line["level"] == "error"]
    assert [error.splitlines()[-1] for error in errors] == ["ZeroDivisionError: division by zero"]
