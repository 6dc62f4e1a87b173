"""Where ticker leans on what a library does not document. Each of these fails when that library moves.

`_new_conn` of urllib3 is pinned by the trickling endpoints of tests/report/test_exchanges.py.
"""

import asyncio
import ssl
import subprocess
import sys
from asyncio import sslproto

import aiohttp
from yarl import URL

from harness.running import environment
from ticker.kube.api import _signed
from ticker.kube.connection.credentials import Login


def python(program):
    command = [sys.executable, "-c", program]
    return subprocess.run(command, env=environment(), stdout=subprocess.PIPE, text=True, check=True, timeout=60).stdout


def test_a_requests_tls_context_can_be_replaced_and_picks_its_connection():
    async def key_of(login):
        request = aiohttp.ClientRequest("GET", URL("https://server.invalid"), loop=asyncio.get_running_loop())
        return _signed(request, login).connection_key

    login = Login((), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    assert asyncio.run(key_of(login)).ssl is login.tls


def test_asyncio_sizes_a_tls_read_buffer_by_max_size(monkeypatch):
    async def size():
        protocol = sslproto.SSLProtocol(asyncio.get_running_loop(), asyncio.Protocol(), None, None, server_hostname="a")
        return len(protocol.get_buffer(-1))

    monkeypatch.setattr(sslproto.SSLProtocol, "max_size", 1234)
    assert asyncio.run(size()) == 1234


def test_aiohttp_parses_the_systems_certificates_at_import_unless_it_is_spared_that():
    program = """
import os, ssl
from ticker.cli import startup
os.environ["SSL_CERT_FILE"], files = "before", set()
ssl.SSLContext.set_default_verify_paths = lambda _: files.add(os.environ["SSL_CERT_FILE"])
startup.import_aiohttp()
print(*files, os.environ["SSL_CERT_FILE"])
"""
    assert python(program).split() == ["/dev/null", "before"]


def test_kopf_loads_the_kubernetes_library_unless_it_is_spared_that():
    loaded = "; import sys; print('kubernetes' in sys.modules)"
    assert python("import kopf" + loaded).strip() == "True"
    assert python("from ticker.cli import startup; startup.import_kopf()" + loaded).strip() == "False"
