"""Throwaway certificates: authorities, servers and clients."""

import ipaddress
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM


class Certificate:
    """A key and its certificate. With no issuer it signs itself."""

    def __init__(self, name, issuer=None, *, authority=False, hosts=(), seconds=86400):
        self._key = ec.generate_private_key(ec.SECP256R1())
        parts = {x509.NameOID.COMMON_NAME: name, x509.NameOID.ORGANIZATION_NAME: "system:masters"}
        self._name = x509.Name([x509.NameAttribute(*part) for part in parts.items()])
        issuer, now = issuer or self, datetime.now(UTC).replace(microsecond=0)
        self.expires = now + timedelta(seconds=seconds)
        builder = (
            x509.CertificateBuilder(issuer._name, self._name, self._key.public_key(), x509.random_serial_number())
            .not_valid_before(now - timedelta(hours=1))
            .not_valid_after(self.expires)
            .add_extension(x509.BasicConstraints(ca=authority, path_length=None), critical=True)
        )
        if hosts:
            names = [x509.IPAddress(ipaddress.ip_address(h)) if h[0].isdigit() else x509.DNSName(h) for h in hosts]
            builder = builder.add_extension(x509.SubjectAlternativeName(names), critical=False)
        self.pem = builder.sign(issuer._key, hashes.SHA256()).public_bytes(PEM).decode()
        self.key = self._key.private_bytes(
            PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        ).decode()

    def write(self, stem):
        """Returns the paths of the certificate and the key."""
        paths = stem.with_suffix(".crt"), stem.with_suffix(".key")
        for path, text in zip(paths, (self.pem, self.key), strict=True):
            path.write_text(text)
        return paths
