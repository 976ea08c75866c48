"""A password that reaches tasks, but shows in no ``repr`` and cannot be had from a saved pickle.

It is kept encrypted, under a key that the driver draws at random and never saves. Classic PySpark
writes a large closure to disk, so there the key goes apart from it, in the tasks' environment.
Spark Connect sends a closure from memory and has no such environment, so there it goes along.
"""

from __future__ import annotations

import functools
import hashlib
import os
import secrets
import traceback
from typing import Any

import pyspark

from sparkgraph.errors import StorageError

#: The keys that this process knows, by the name that each has in a task's environment.
_KEYS: dict[str, str] = {}

_SENDERS = ("pyspark.sql.connect.", "multiprocessing.reduction")


@functools.cache
def _own_key() -> str:
    name = f"SPARKGRAPH_SECRET_{secrets.token_hex(4).upper()}"
    _KEYS[name] = secrets.token_hex(32)
    return name


class Secret:
    """An encrypted password. A process without its key reads the environment's ``variable``."""

    def __init__(self, text: str | bytes, variable: str) -> None:
        self._key_name, self._nonce, self._variable = _own_key(), os.urandom(16), variable
        self._encrypted = self._crypt(text.encode() if isinstance(text, str) else bytes(text))

    @property
    def _key(self) -> str | None:
        return _KEYS.get(self._key_name) or os.environ.get(self._key_name)

    def _crypt(self, data: bytes) -> bytes:
        stream = hashlib.shake_256(str(self._key).encode() + self._nonce).digest(len(data))
        return bytes(a ^ b for a, b in zip(data, stream, strict=True))

    def reveal(self) -> bytes:
        if self._key:
            return self._crypt(self._encrypted)
        if own := os.environ.get(self._variable):
            return own.encode()
        raise StorageError(
            "This store was pickled by another program, and a pickle keeps no password. Set "
            f"{self._variable}, or construct the store anew."
        )

    def __getstate__(self) -> dict[str, Any]:
        keys = {self._key_name: self._key} if self._key else {}
        if _is_sent_from_memory():
            return {**vars(self), "keys": keys}
        classic = getattr(pyspark, "SparkContext", None)  # A Connect client may have none.
        if context := classic and classic._active_spark_context:
            context.environment.update(keys)
        return {**vars(self), "keys": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        _KEYS.update(state.pop("keys"))
        vars(self).update(state)

    def __repr__(self) -> str:
        return "Secret(...)"


def _is_sent_from_memory() -> bool:
    """Whether the pickle is being made for a Spark Connect server, or for a child process."""
    callers = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
    return any(name.startswith(_SENDERS) for name in callers)
