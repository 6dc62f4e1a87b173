"""TLS settings that trust what kubectl trusts."""

import base64
import os
import re
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ticker.kube.connection.kubeconfig import Cluster
from ticker.kube.errors import Trouble


class _Context(ssl.SSLContext):
    """A context that can expect another name than the URL's, whichever kind of proxy carries the connection."""

    server_name = ""

    def wrap_bio(  # type: ignore[override]
        self, incoming: ssl.MemoryBIO, outgoing: ssl.MemoryBIO, server_hostname: str | None = None, **options: Any
    ) -> ssl.SSLObject:
        return super().wrap_bio(incoming, outgoing, server_hostname=self.server_name or server_hostname, **options)


def read_pem(key: str, path: str, data: str) -> bytes:
    """The value of a kubeconfig key that names a file, or of its `-data` twin."""
    try:
        pem = Path(path).read_bytes() if path else base64.b64decode("".join(data.split()), validate=True)
    except OSError as error:
        raise Trouble(f"its {key} cannot be read: {error.strerror}") from None
    except ValueError:
        raise Trouble(f"its {key}-data is not base64") from None
    if path and not pem:
        raise Trouble(f"its {key} is an empty file")
    return pem


def authority_of(cluster: Cluster) -> bytes:
    return read_pem("certificate-authority", cluster.certificate_authority, cluster.certificate_authority_data)


def context_for(cluster: Cluster, authority: bytes, certificate_and_key: bytes) -> ssl.SSLContext:
    context = _Context(ssl.PROTOCOL_TLS_CLIENT)
    context.server_name = cluster.tls_server_name
    # Go trusts every certificate in the bundle. Without this, OpenSSL trusts only those that signed themselves.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if cluster.insecure_skip_tls_verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    elif authority:
        blocks = re.findall(rb"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", authority, re.DOTALL)
        try:
            context.load_verify_locations(cadata=b"\n".join(blocks).decode())
        except (ssl.SSLError, ValueError, TypeError):
            raise Trouble("its certificate-authority is not a bundle of PEM certificates") from None
    else:
        context.load_default_certs()
    if certificate_and_key:
        try:
            with _as_file(certificate_and_key) as path:
                context.load_cert_chain(path, password="")  # Otherwise OpenSSL would prompt for one.
        except ssl.SSLError:
            raise Trouble("its client certificate and key are not a matching, unencrypted PEM pair") from None
    return context


@contextmanager
def _as_file(secret: bytes) -> Iterator[str]:
    """OpenSSL takes a key only from a file. On Linux that file is in memory, so no disk need be writable."""
    in_memory = hasattr(os, "memfd_create") and os.path.isdir("/proc/self/fd")
    with open(os.memfd_create("key"), "wb") if in_memory else tempfile.NamedTemporaryFile() as file:
        file.write(secret)
        file.flush()
        yield f"/proc/self/fd/{file.fileno()}" if in_memory else file.name
