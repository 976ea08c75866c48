"""Thrift's transport over HTTP, with SPNEGO where there is Kerberos.

thriftpy2's own sends a call again when the connection drops, by which a scan would skip a page.
"""

from __future__ import annotations

import base64
import http.client
import io

from sparkgraph.adapters.widecolumn.kerberos import SPNEGO, Context
from sparkgraph.adapters.widecolumn.security import Security
from sparkgraph.adapters.widecolumn.transports import Address, Messages
from sparkgraph.errors import StorageError


class Http(Messages):
    """A POST for each call. ``do_as`` is a user for the gateway to act as."""

    def __init__(
        self, address: Address, timeout: float, security: Security, do_as: str | None
    ) -> None:
        super().__init__(address, timeout, security)
        self.do_as = do_as

    def _call(self, request: bytes) -> None:
        headers = {"Content-Type": "application/x-thrift"}
        if self.do_as:
            headers["doAs"] = self.do_as
        # The gateway keeps no session, so each call logs in, with the ticket that is at hand.
        login = self.security.kerberos
        context = Context(login, self.address[0], SPNEGO) if login else None
        if context:
            headers["Authorization"] = f"Negotiate {base64.b64encode(context.token).decode()}"
        response, body = self._post(request, headers)
        self._check_status(response, context)
        if context:
            self._check_proof(response, context)
        self.reply = io.BytesIO(body)

    def _post(
        self, request: bytes, headers: dict[str, str]
    ) -> tuple[http.client.HTTPResponse, bytes]:
        if not self.is_open():
            self.open()
        with self._socket() as sock:
            connection = http.client.HTTPConnection(*self.address)
            connection.sock = sock
            connection.request("POST", "/", request, headers)
            try:
                response = connection.getresponse()
            except http.client.BadStatusLine as error:
                self._recognise(str(error).encode("latin-1"))
                raise
            body = response.read()
        self._has_answered = True
        if response.will_close:
            self.close()
        return response, body

    def _check_status(self, response: http.client.HTTPResponse, context: Context | None) -> None:
        """The body of an error is not shown, as it may quote the request's token."""
        said = f"HTTP status {response.status}"
        if response.status == 200:
            return
        if response.status == 401 and context:
            raise context.rejection(self.gateway, said)
        if response.status == 401:
            remedy = "It wants a Kerberos login: pass kerberos=True or keytab=."
        elif response.status == 500 and self.do_as:
            remedy = (
                f"To act as {self.do_as}, it needs hbase.thrift.support.proxyuser, and "
                "hadoop.proxyuser.* settings that allow it to the user who logged in."
            )
        elif response.status >= 500 or response.status in (408, 429):
            raise ConnectionError(said)
        else:
            remedy = "Check that this is the port of HBase's Thrift gateway."
        raise StorageError(f"The gateway at {self.gateway} answered with {said}. {remedy}")

    def _check_proof(self, response: http.client.HTTPResponse, context: Context) -> None:
        scheme, _, token = response.getheader("WWW-Authenticate", "").partition(" ")
        if scheme == "Negotiate" and token:
            context.step(base64.b64decode(token))
        if not context.is_complete:
            raise StorageError(
                f"The gateway at {self.gateway} did not prove that it is {context.service}, so it "
                "does not use Kerberos. Check the port, or leave Kerberos out."
            )
