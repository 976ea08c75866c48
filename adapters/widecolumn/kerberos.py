"""Logging in to Kerberos, and proving that to a gateway, through the system's GSSAPI."""

from __future__ import annotations

import re
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sparkgraph.adapters.widecolumn.backend import Interrupted
from sparkgraph.adapters.widecolumn.machine import here, library, own_file
from sparkgraph.errors import StorageError

#: The object identifiers of two mechanisms: Kerberos itself, and its wrapper for HTTP.
KERBEROS, SPNEGO = "1.2.840.113554.1.2.2", "1.3.6.1.5.5.2"

#: SASL's protection levels, from the weakest: a login alone, signed calls, encrypted calls.
LEVELS = ("auth", "auth-int", "auth-conf")

#: Logins from keytabs are kept in this process's memory, apart from every other ticket cache.
_CACHES: dict[tuple[str, str | None], str] = {}
_LOGGING_IN = threading.Lock()

_SERVICE = "Name the gateway's own principal in service=, and its full host name in the location."
_REMEDIES = {
    "Server .*not found": _SERVICE,
    "Clock skew|not yet valid": "Set this machine's clock.",
    "Cannot find KDC|default realm": "Name the realm and its KDC in /etc/krb5.conf or KRB5_CONFIG.",
}


@dataclass(frozen=True)
class Kerberos:
    """Whom to log in as, and to what. It holds names and paths, and never a key or a ticket."""

    principal: str | None
    keytab: str | None
    ticket_cache: str | None
    service: str
    qop: str

    def credentials(self, mechanism: Any) -> Any:
        """From a keytab, the library logs in again whenever half of the ticket's life is over."""
        gssapi, store = library("gssapi", "kerberos"), None
        if self.keytab:
            keytab = own_file("keytab", self.keytab)
            cache = _CACHES.setdefault((self.keytab, self.principal), f"MEMORY:{uuid.uuid4().hex}")
            store = {"client_keytab": f"FILE:{keytab}", "ccache": cache}
        elif cache := self.ticket_cache or "":
            store = {"ccache": own_file("ticket_cache", cache) if cache[0] == "/" else cache}
        name = self.principal and gssapi.Name(self.principal, gssapi.NameType.kerberos_principal)
        return gssapi.Credentials(name=name, usage="initiate", mechs=[mechanism], store=store)

    def failure(self, service: str, said: str) -> StorageError:
        """Why there is no ticket for a service, and the remedy."""
        who = f" as {self.principal}" * bool(self.principal)
        source = "its ticket cache"
        usual = f"Run kinit{who} there, or pass keytab=, with which it logs in by itself."
        if self.keytab:
            source = f"the keytab {self.keytab}"
            usual = "Check that principal= is one that `klist -k` shows in it, with a current key."
            said = said.replace("No credentials cache found", "it has no such key")
            _CACHES.pop((self.keytab, self.principal), None)  # It would put off the next try.
        text = f"Kerberos gave {here()} no ticket for {service}{who}, from {source}: {said}."
        if "Cannot contact any KDC" in said:
            return Interrupted(f"{text} Check the KDC, and its address in krb5.conf.")
        remedies = (remedy for words, remedy in _REMEDIES.items() if re.search(words, said))
        return StorageError(f"{text} {next(remedies, usual)}")


class Context:
    """One exchange of tokens with a gateway, in which each side proves who it is.

    ``token`` is the first to send. Afterwards the context signs or encrypts messages.
    """

    _context: Any

    def __init__(self, login: Kerberos, host: str, mechanism: str = KERBEROS) -> None:
        gssapi = self._gssapi = library("gssapi", "kerberos")
        self.login, self.is_complete = login, False
        if re.search("[/@]", login.service):
            self.service = login.service.replace("_HOST", host.lower())
            name = self.service, gssapi.NameType.kerberos_principal
        else:
            self.service = f"{login.service}/{host}"
            name = f"{login.service}@{host}", gssapi.NameType.hostbased_service
        with _LOGGING_IN, self._explained():
            self._target = gssapi.Name(*name)
            # Kerberos itself comes first: SPNEGO would hide why it failed, or try another way.
            self.user = str(self._begin(KERBEROS).name)
            if mechanism != KERBEROS:
                self._begin(mechanism)

    def _begin(self, mechanism: str) -> Any:
        self._mechanism, self._context = self._gssapi.OID.from_int_seq(mechanism), None
        self._credentials = self.login.credentials(self._mechanism)
        self.token = self._step(None)
        return self._credentials

    def _step(self, token: bytes | None) -> bytes:
        flag = self._gssapi.RequirementFlag
        flags = [flag.mutual_authentication, flag.replay_detection, flag.out_of_sequence_detection]
        result = self._gssapi.raw.init_sec_context(
            self._target,
            creds=self._credentials,
            context=self._context,
            mech=self._mechanism,
            flags=[*flags, flag.integrity, flag.confidentiality],
            input_token=token,
        )
        self._context = result.context
        self.is_complete = not result.more_steps and flag.mutual_authentication in result.flags
        return bytes(result.token or b"")

    def step(self, token: bytes) -> bytes:
        """The answer to a token from the gateway."""
        try:
            return self._step(token)
        except self._gssapi.exceptions.GSSError as error:
            said = _said(error)
        raise StorageError(
            f"The gateway did not prove that it is {self.service}: {said}. {_SERVICE}"
        )

    def rejection(self, gateway: str, said: str) -> StorageError:
        return StorageError(
            f"{gateway} rejected the Kerberos ticket of {self.user} for {self.service}: {said}. "
            f"{_SERVICE} If they are right, the gateway's log has the reason."
        )

    def wrap(self, data: bytes, encrypt: bool) -> bytes:
        return self._checked(self._gssapi.raw.wrap(self._context, data, encrypt), encrypt)

    def unwrap(self, data: bytes, encrypt: bool) -> bytes:
        return self._checked(self._gssapi.raw.unwrap(self._context, data), encrypt)

    def _checked(self, result: Any, encrypt: bool) -> bytes:
        if encrypt and not result.encrypted:
            raise StorageError(f"A message to or from {self.service} is not encrypted, as agreed.")
        return bytes(result.message)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except NotImplementedError:
            raise StorageError(
                f"The Kerberos library of {here()} cannot take keytab= or ticket_cache=. Run "
                "kinit and pass kerberos=True, or build gssapi against MIT Kerberos."
            ) from None
        except self._gssapi.exceptions.GSSError as error:
            raise self.login.failure(self.service, _said(error)) from None


def _said(error: Any) -> str:
    """The mechanism's own words, or else GSSAPI's general ones."""
    code, is_major = (error.min_code, False) if error.min_code else (error.maj_code, True)
    return "; ".join(error.get_all_statuses(code, is_major)).rstrip(".")
