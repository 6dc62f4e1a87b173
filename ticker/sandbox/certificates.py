"""A throwaway certificate authority, one serving certificate for loopback, and the key that signs tokens.

The authority's own key is never written, so nothing can be issued later in its name.
"""

import ipaddress
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

from ticker.sandbox.ports import LOOPBACK

_AUTHORITY = "ticker sandbox authority"


def write_certificates(folder: Path, addresses: Sequence[str] = ()) -> None:
    """Write ca.crt, serving.crt, serving.key and tokens.key. The serving certificate also names `addresses`."""
    authority_key, serving_key, tokens_key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(3))
    signs_certificates = x509.KeyUsage(
        digital_signature=True,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=True,
        crl_sign=True,
        encipher_only=False,
        decipher_only=False,
    )
    authority = (
        _certificate(_AUTHORITY, authority_key, authority_key)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(signs_certificates, critical=True)
    )
    names: list[x509.GeneralName] = [x509.IPAddress(ipaddress.ip_address(each)) for each in (LOOPBACK, *addresses)]
    names.append(x509.DNSName("localhost"))
    serving = (
        _certificate("ticker sandbox", serving_key, authority_key)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
    )
    pem = serialization.Encoding.PEM
    for name, certificate in (("ca.crt", authority), ("serving.crt", serving)):
        (folder / name).write_bytes(certificate.sign(authority_key, hashes.SHA256()).public_bytes(pem))
    for name, key in (("serving.key", serving_key), ("tokens.key", tokens_key)):
        (folder / name).write_bytes(
            key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption())
        )


def _certificate(
    subject: str, key: ec.EllipticCurvePrivateKey, issuer_key: ec.EllipticCurvePrivateKey
) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    return (
        x509.CertificateBuilder()
        .subject_name(x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, subject)]))
        .issuer_name(x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, _AUTHORITY)]))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=365))
        # Python 3.13 verifies strictly, and refuses a chain without key identifiers.
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()), critical=False)
    )
