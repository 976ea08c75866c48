"""TLS to a gateway. Its certificate and its name are always verified."""

from __future__ import annotations

import functools
import os
import socket
import ssl
from dataclasses import dataclass, field
from pathlib import Path

from sparkgraph.adapters.widecolumn.machine import own_file
from sparkgraph.adapters.widecolumn.secret import Secret
from sparkgraph.errors import ArgumentError, StorageError

KEY_PASSWORD = "SPARKGRAPH_KEY_PASSWORD"

_OTHER_NAME = "Put a name that the certificate has into the location."

#: By OpenSSL's verification code: not yet valid, expired, another host name, another address.
_REMEDIES = {
    9: "Check this machine's clock.",
    10: "Renew the certificate, or check this machine's clock.",
    62: _OTHER_NAME,
    64: _OTHER_NAME,
}


@dataclass(frozen=True)
class Tls:
    """The settings of a TLS client.

    ``authorities`` is PEM text, which is public and travels to tasks. A private key does not.
    """

    authorities: str | None = field(repr=False)
    cert_file: str | None
    key_file: str | None
    key_password: Secret | None

    def wrap(self, plain: socket.socket, host: str) -> socket.socket:
        own = [("cert_file", self.cert_file), ("key_file", self.key_file)]
        files = tuple(own_file(option, path) for option, path in own if path)
        password = self.key_password.reveal() if self.key_password else b""
        context = _context(self.authorities, files, tuple(map(os.path.getmtime, files)), password)
        return context.wrap_socket(plain, server_hostname=host)


def read_authorities(path: str) -> str:
    """The certificates in a PEM file. Anything else that it holds, such as a key, is left out."""
    try:
        text = Path(path).read_text("latin-1")
    except OSError as error:
        raise ArgumentError(f"The ca_file {path} cannot be read: {error.strerror}.") from None
    bodies = [part.partition(ssl.PEM_FOOTER)[0] for part in text.split(ssl.PEM_HEADER)[1:]]
    found = "".join(f"{ssl.PEM_HEADER}{body}{ssl.PEM_FOOTER}\n" for body in bodies)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=found)
    except (ssl.SSLError, ValueError, TypeError):
        raise ArgumentError(
            f"The ca_file {path} holds no certificates in PEM form. To get them from a Java trust "
            "store, run: keytool -list -rfc -keystore FILE"
        ) from None
    return found


@functools.lru_cache(8)
def _context(
    authorities: str | None, files: tuple[str, ...], versions: tuple[float, ...], password: bytes
) -> ssl.SSLContext:
    """An SSL context. Loading is slow, so it is kept until ``versions`` shows a renewed file."""
    context = ssl.create_default_context(cadata=authorities)
    try:
        if files:  # With no password at all, OpenSSL would ask the terminal for one.
            context.load_cert_chain(files[0], files[-1], lambda: password)
    except ssl.SSLError:
        raise StorageError(
            f"No certificate with its key can be loaded from {' and '.join(files)}. They must be "
            f"in PEM form and belong together, and an encrypted key needs {KEY_PASSWORD}."
        ) from None
    return context


def refusal(error: OSError, gateway: str) -> StorageError | None:
    """What an error of a socket means, if it is one of TLS that another try would not mend."""
    if isinstance(error, ssl.SSLCertVerificationError):
        remedy = _REMEDIES.get(error.verify_code, "Name the authority that signed it in ca_file=.")
        said = error.verify_message.rstrip(".")
        return StorageError(f"The certificate of {gateway} is not trusted: {said}. {remedy}")
    code = str(error.reason) if isinstance(error, ssl.SSLError) else ""
    if code in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE", "PACKET_LENGTH_TOO_LONG"):
        return StorageError(f"{gateway} does not speak TLS. Check the port, or leave TLS out.")
    if "ALERT" in code and "INTERNAL_ERROR" not in code:
        return StorageError(
            f"{gateway} refused the TLS handshake: {code}. It may want a certificate from an "
            "authority that it trusts, in cert_file= and key_file=. It must offer TLS 1.2 or later."
        )
    return None
