"""The options that secure a connection, which are the same for every store."""

from __future__ import annotations

import inspect
import os
import re
from typing import Any

from sparkgraph.adapters.widecolumn.kerberos import LEVELS, Kerberos
from sparkgraph.adapters.widecolumn.secret import Secret
from sparkgraph.adapters.widecolumn.tls import KEY_PASSWORD, Tls, read_authorities
from sparkgraph.arguments import require_choice
from sparkgraph.errors import ArgumentError

FileName = str | os.PathLike[str]

#: Hadoop's names for the protection levels.
_HADOOP_LEVELS = dict(zip(("authentication", "integrity", "privacy"), LEVELS, strict=True))


class Security:
    """TLS, Kerberos, both or neither. Any option of one turns it on.

    Args:
        tls: Whether to use TLS.
        ca_file: The authorities to trust, in PEM form, in place of the system's.
        cert_file, key_file: This client's certificate, and its key if that is not in the same file.
        key_password: That of an encrypted key; by default ``SPARKGRAPH_KEY_PASSWORD``.
        kerberos: Whether to use Kerberos.
        principal: Whom to log in as; by default the keytab's first, or the ticket cache's own.
        keytab: A file to log in from, again and again for as long as the job runs.
        ticket_cache: Without a keytab, a cache to use in place of each machine's default.
        service: The gateway's principal: its first part, or all of it with ``_HOST`` for the host.
        qop: The weakest protection to accept: ``"auth"``, ``"auth-int"`` or ``"auth-conf"``.
    """

    def __init__(
        self,
        usual_service: str,
        /,
        *,
        tls: bool | None = None,
        ca_file: FileName | None = None,
        cert_file: FileName | None = None,
        key_file: FileName | None = None,
        key_password: str | None = None,
        kerberos: bool | None = None,
        principal: str | None = None,
        keytab: FileName | None = None,
        ticket_cache: FileName | None = None,
        service: str | None = None,
        qop: str | None = None,
    ) -> None:
        self.tls: Tls | None = None
        self.kerberos: Kerberos | None = None
        own = {"cert_file": cert_file, "key_file": key_file, "key_password": key_password}
        if _is_on("tls", tls, ca_file=ca_file, **own):
            if (key_file or key_password) and not cert_file:
                raise ArgumentError("A key needs its certificate. Name that in cert_file=.")
            password = key_password or (cert_file and os.environ.get(KEY_PASSWORD))
            self.tls = Tls(
                read_authorities(os.fspath(ca_file)) if ca_file else None,
                _absolute(cert_file),
                _absolute(key_file),
                Secret(password, KEY_PASSWORD) if password else None,
            )
        login = {"principal": principal, "keytab": keytab, "ticket_cache": ticket_cache}
        if _is_on("kerberos", kerberos, **login, service=service, qop=qop):
            if keytab and ticket_cache:
                raise ArgumentError("Pass keytab= or ticket_cache=, not both.")
            level = _HADOOP_LEVELS.get(qop or "", qop or "auth")
            require_choice("qop", level, LEVELS)
            has_type = re.match("[A-Z]+:", str(ticket_cache))
            cache = str(ticket_cache) if has_type else _absolute(ticket_cache)
            service = service or usual_service
            self.kerberos = Kerberos(principal, _absolute(keytab), cache, service, level)

    @property
    def is_per_machine(self) -> bool:
        """Whether a task may lack what the driver has: a ticket, or a file with a key."""
        return bool(self.kerberos or (self.tls and self.tls.cert_file))

    @property
    def advice(self) -> str:
        """What else to check when a gateway does not answer."""
        used = [name for name, on in (("TLS", self.tls), ("Kerberos", self.kerberos)) if on]
        unused = "" if self.kerberos else " One with Kerberos needs kerberos=True or keytab=."
        if not used:
            return f"A secured gateway may stay silent.{unused}"
        return f"If it does not use {' and '.join(used)}, leave those options out.{unused}"


OPTIONS = tuple(inspect.signature(Security).parameters)[1:]


def take_security(options: dict[str, Any]) -> dict[str, Any]:
    """Remove the options of :class:`Security` from a format's, and give those that are set."""
    return {name: value for name in OPTIONS if (value := options.pop(name, None)) is not None}


def _is_on(switch: str, value: bool | None, **details: Any) -> bool:
    """Check the options of TLS or of Kerberos, and say whether they turn it on.

    Errors show no value, since a key may have been put in the place of its file's name.
    """
    given = [name for name, detail in details.items() if detail is not None]
    if value is not None and not isinstance(value, bool):
        raise ArgumentError(f"{switch} must be True or False.")
    for name in given:
        text = os.fspath(details[name]) if isinstance(details[name], os.PathLike) else details[name]
        if not (isinstance(text, str) and text) or re.search("[\0\n]", text):
            what = "the name of a file" if re.search("file|keytab", name) else "one line of text"
            raise ArgumentError(f"{name} must be {what}.")
    if given and value is False:
        raise ArgumentError(f"{given[0]}= has no use with {switch}=False. Leave one out.")
    return bool(value or given)


def _absolute(path: FileName | None) -> str | None:
    return os.path.abspath(os.path.expanduser(path)) if path else None
