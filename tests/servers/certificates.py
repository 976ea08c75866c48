"""A private authority and its certificates: as PEM for Python, and as PKCS #12 for Java."""

import datetime
import secrets
import ssl

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import pkcs12

from tests.servers.kerberos import NAME

_PEM, _PKCS8 = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
_DAY = datetime.timedelta(1)
_SIGNING = x509.KeyUsage(True, False, False, False, False, True, True, False, False)


class Authority:
    """``password`` is that of every key and key store that it makes."""

    def __init__(self, folder):
        self.folder, self.password, self.file = folder, secrets.token_hex(8), str(folder / "ca.pem")
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.certificate = self._sign("authority", self.key, 30, _SIGNING)
        (folder / "ca.pem").write_bytes(self.certificate.public_bytes(_PEM))
        self._locked = serialization.BestAvailableEncryption(self.password.encode())
        trusted = [pkcs12.PKCS12Certificate(self.certificate, b"authority")]
        self.trust_store = folder / "trusted.p12"
        self.trust_store.write_bytes(pkcs12.serialize_java_truststore(trusted, self._locked))

    def _sign(self, name, key, days, extension):
        now = datetime.datetime.now(datetime.timezone.utc)
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={n}") for n in ("authority", name))
        life = now - 2 * _DAY, now + days * _DAY
        public, serial = key.public_key(), x509.random_serial_number()
        return (
            x509.CertificateBuilder(issuer, subject, public, serial, *life)
            .add_extension(x509.BasicConstraints(key is self.key, None), True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(public), False)
            .add_extension(
                x509.AuthorityKeyIdentifier.from_issuer_public_key(self.key.public_key()), False
            )
            .add_extension(extension, False)
            .sign(self.key, hashes.SHA256())
        )

    def issue(self, name, days=30):
        """A certificate for localhost, as the path of NAME.pem, beside NAME.key and NAME.p12."""
        key, path = ec.generate_private_key(ec.SECP256R1()), self.folder / f"{name}.pem"
        certificate = self._sign(name, key, days, x509.SubjectAlternativeName([x509.DNSName(NAME)]))
        path.write_bytes(certificate.public_bytes(_PEM))
        path.with_suffix(".key").write_bytes(key.private_bytes(_PEM, _PKCS8, self._locked))
        store = pkcs12.serialize_key_and_certificates(b"own", key, certificate, None, self._locked)
        path.with_suffix(".p12").write_bytes(store)
        return path

    def server_context(self):
        """For a relay that ends TLS in front of a gateway."""
        context, own = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), self.issue("relay")
        context.load_cert_chain(own, own.with_suffix(".key"), self.password)
        context.load_verify_locations(self.file)
        return context
