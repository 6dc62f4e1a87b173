"""Credentials that expire or change under a running ticker, and plugins that talk to a person."""

import asyncio
import os
import pty
import socket
import ssl
import subprocess
import time

import pytest

from harness.running import TICKER, environment
from harness.waiting import wait_for
from tests.kube.connection.certificates import Certificate
from tests.kube.connection.estate import config, credential, plugin
from tests.support.world import SHORT_LEASE, rfc3339
from ticker.kube.api import Api
from ticker.kube.connection import credentials, oidc
from ticker.kube.errors import Trouble
from ticker.sandbox import samples


async def whoami(api):
    review = await api.call("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", dict, {})
    return review["status"]["userInfo"]["username"]


@pytest.mark.slow
def test_the_lease_outlives_a_plugins_certificates_and_a_failed_renewal_is_logged(estate, world, tmp_path):
    issued = []

    def issue():
        if not issued or time.time() > issued[-1].expires.timestamp() - 4:
            issued.append(new := Certificate("carol", estate.root, seconds=5))
            status = {"clientCertificateData": new.pem, "clientKeyData": new.key}
            (tmp_path / "draft").write_text(credential(**status, expirationTimestamp=new.expires.isoformat()))
            (tmp_path / "draft").replace(tmp_path / "issued")

    def lease():
        issue()
        return next(iter(world.api.get(samples.path("Lease", world.ns))["items"]), {}).get("spec", {})

    issue()
    kubeconfig = estate.write(tmp_path / "k", config(user=plugin(f"cat {tmp_path}/issued")))
    controller = world.launch(*world.flags(kubeconfig), *SHORT_LEASE)
    first = wait_for(lease)
    two_lifetimes_on = rfc3339(time.time() + 10)
    wait_for(lambda: lease()["renewTime"] > two_lifetimes_on, what="the Lease to be renewed with later certificates")
    assert lease()["acquireTime"] == first["acquireTime"]
    assert [line for line in controller.logs() if line["level"] != "info"] == []

    (tmp_path / "issued").unlink()
    wait_for(lambda: any("its exec plugin failed: sh exited" in line["message"] for line in controller.logs()))
    assert "issued: No such file" in controller.output()


def test_certificate_files_that_rotate_are_used_on_new_connections(estate, tmp_path):
    Certificate("before", estate.root).write(tmp_path / "c")
    kubeconfig = estate.write(tmp_path / "k", config(user={"client-certificate": "c.crt", "client-key": "c.key"}))

    async def main():
        async with Api(credentials.Credentials(str(kubeconfig))) as api, asyncio.timeout(30):
            assert await whoami(api) == "before"
            assert api.credentials.fresh_until <= time.time() + credentials.REREAD_AFTER
            Certificate("after", estate.root).write(tmp_path / "c")
            api.credentials.fresh_until = 0
            while (user := await whoami(api)) == "before":
                pass
            return user

    assert asyncio.run(main()) == "after"


def test_a_401_renews_a_certificate_that_expired_unannounced(estate, tmp_path):
    for name, seconds in (("old", -60), ("new", 60)):
        issued = Certificate(name, estate.root, seconds=seconds)
        (tmp_path / name).write_text(credential(clientCertificateData=issued.pem, clientKeyData=issued.key))
    user = plugin(f"cd {tmp_path}; echo >> runs; cat old; cp new old")

    async def main():
        async with Api(credentials.Credentials(str(estate.write(tmp_path / "k", config(user=user))))) as api:
            return [await whoami(api), await whoami(api)]

    assert asyncio.run(main()) == ["new", "new"]
    assert (tmp_path / "runs").read_text() == "\n\n"


def test_a_reread_keeps_to_the_first_context_and_server(estate, tmp_path):
    loaded = credentials.Credentials(str(estate.write(tmp_path / "k", config(user={"token": "one"}))))
    estate.write(tmp_path / "k", {**config(user={"token": "two"}), "current-context": "other"})
    loaded.reload()
    estate.write(tmp_path / "k", config({"server": "https://@gateway@"}, {"token": "three"}))
    with pytest.raises(Trouble, match="another server"):
        loaded.reload()
    assert loaded.login.headers == (("Authorization", "Bearer two"),)


def test_a_reread_stops_skipping_the_check_of_the_server(estate, tmp_path):
    def write(skip):
        cluster = {"certificate-authority": None, "insecure-skip-tls-verify": skip}
        return str(estate.write(tmp_path / "k", config(cluster, {"token": "one"})))

    loaded = credentials.Credentials(write(True))
    assert loaded.login.tls.verify_mode == ssl.CERT_NONE
    write(False)
    loaded.reload()
    assert loaded.login.tls.verify_mode == ssl.CERT_REQUIRED


def test_an_oidc_issuer_that_never_answers_is_given_up(estate, tmp_path, monkeypatch):
    monkeypatch.setattr(oidc, "PATIENCE", 1.0)
    monkeypatch.setenv("no_proxy", "*")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        keys = {"idp-issuer-url": f"https://127.0.0.1:{silent.getsockname()[1]}", "client-id": "x"}
        user = {"auth-provider": {"name": "oidc", "config": {**keys, "refresh-token": "first"}}}
        with pytest.raises(Trouble, match="issuer did not answer within 1s"):
            credentials.Credentials(str(estate.write(tmp_path / "k", config(user=user))))


def test_oidc_tokens_that_cannot_be_saved_are_remembered(estate, tmp_path, monkeypatch):
    def read_only(*_):
        raise PermissionError

    monkeypatch.setattr(oidc, "save_provider", read_only)
    keys = {"idp-issuer-url": "https://@issuer@", "client-id": "x", "idp-certificate-authority-data": "@bundle-data@"}
    user = {"auth-provider": {"name": "oidc", "config": {**keys, "refresh-token": "first"}}}
    monkeypatch.setenv("no_proxy", "*")
    loaded = credentials.Credentials(str(estate.write(tmp_path / "k", config(user=user))))
    estate.stops["issuer"].requests.clear()
    loaded.reload()
    assert loaded.login.headers == (("Authorization", estate.fill("Bearer @bob@")),)
    assert estate.stops["issuer"].requests == []


def test_a_plugin_prompts_and_reads_the_terminal_while_stdout_is_a_pipe(estate, world, tmp_path):
    script = f"echo Code? >&2; read code; [ $code = 42 ] && echo '{credential(token='@bob@')}'"
    kubeconfig = estate.write(tmp_path / "k", config(user=plugin(script, interactiveMode="Always")))
    command = [*TICKER, *world.command("status", "-o", "json", kubeconfig=kubeconfig)]
    ours, theirs = pty.openpty()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=environment(), stdin=theirs, text=True, **pipes) as process:
        try:
            assert process.stderr.readline() == "Code?\n"
            os.write(ours, b"42\n")
            assert (process.communicate()[0], process.returncode) == ("[]\n", 0)
        finally:
            os.close(ours)
            os.close(theirs)
