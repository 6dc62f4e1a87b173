"""Runs a kubeconfig's exec plugin. Its stderr is ticker's, so prompts show. Its stdout is secret, and never quoted."""

import base64
import os
import shutil
import subprocess
from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from ticker.core.values.json_text import parse_json
from ticker.kube.connection.kubeconfig import Cluster, Exec
from ticker.kube.connection.tls import authority_of
from ticker.kube.errors import Trouble

VERSIONS = ("client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1")
PATIENCE = 300.0
"""Long enough to log in with a browser. With no limit, one plugin that hangs would end all renewals."""


class Issued(Struct, rename="camel"):
    """The credentials that a plugin printed."""

    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: Annotated[datetime, Meta(tz=True)] | None = None


class _Reply(Struct, rename="camel"):
    """All that a plugin printed."""

    api_version: str
    status: Issued


def run(plugin: Exec, cluster: Cluster) -> Issued:
    if plugin.api_version not in VERSIONS:
        raise _failure(plugin, f"must have the apiVersion {' or '.join(VERSIONS)}")
    if (reply := parse_json(_output(plugin, cluster), _Reply)) is None:
        raise _failure(plugin, "did not print an ExecCredential as JSON")
    if reply.api_version != plugin.api_version:
        raise _failure(plugin, f"answered with another apiVersion than {plugin.api_version}")
    if bool(reply.status.client_certificate_data) != bool(reply.status.client_key_data):
        raise _failure(plugin, "printed only one of clientCertificateData and clientKeyData")
    if not reply.status.token and not reply.status.client_key_data:
        raise _failure(plugin, "printed neither a token nor a certificate")
    return reply.status


def _output(plugin: Exec, cluster: Cluster) -> bytes:
    interactive = plugin.interactive_mode != "Never" and os.isatty(0)
    if plugin.interactive_mode == "Always" and not interactive:
        raise _failure(plugin, "has interactiveMode Always, and standard input is not a terminal")
    if not (program := shutil.which(plugin.command)):
        raise _failure(plugin, f"was not found, or is not executable. {' '.join(plugin.install_hint.split())}".strip())
    spec = {"interactive": interactive, **({"cluster": _describe(cluster)} if plugin.provide_cluster_info else {})}
    request = msgspec.json.encode({"kind": "ExecCredential", "apiVersion": plugin.api_version, "spec": spec})
    variables = {variable.name: variable.value for variable in plugin.env}
    try:
        result = subprocess.run(
            [program, *plugin.args],
            env={**os.environ, **variables, "KUBERNETES_EXEC_INFO": request.decode()},
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            timeout=PATIENCE,
        )
    except subprocess.TimeoutExpired:
        raise _failure(plugin, f"did not end within {PATIENCE:.0f}s") from None
    except OSError as error:
        raise _failure(plugin, f"could not be started: {error.strerror}") from None
    except ValueError:
        raise _failure(plugin, "could not be started: its args or env have a character that is not allowed") from None
    if result.returncode:
        raise _failure(plugin, f"exited with code {result.returncode}")
    return result.stdout


def _describe(cluster: Cluster) -> dict[str, object]:
    extensions = {entry.name: entry.extension for entry in cluster.extensions}
    keys = {
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": base64.b64encode(authority_of(cluster)).decode(),
        "proxy-url": cluster.proxy_url,
        "disable-compression": cluster.disable_compression,
    }
    config = extensions.get("client.authentication.k8s.io/exec")
    return {**{key: value for key, value in keys.items() if value}, "config": config}


def _failure(plugin: Exec, why: str) -> Trouble:
    return Trouble(f"its exec plugin failed: {plugin.command} {why}")
