"""Takes passwords, tokens and keys out of a text that is to be shown."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from urllib.parse import unquote

HIDDEN = "***"
#: A shorter value, such as "true", would be taken out of the words around it.
SHORTEST_SECRET = 6

_WORD = r"(?:secret|password|passwd|token|credentials?|(?:access|account|api|private)[._-]?key)"
_SECRET_NAME = re.compile(rf"(?:{_WORD}|[._]key)$|secret|account\.key\.|\.sas\.", re.IGNORECASE)
#: In each, the group is the secret.
_SECRETS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"://[^\s/@:]*:(\S+)@",  # A password may hold slashes, and at signs.
        r"\b(?:https?|sc)://([^\s/@:]+)@",
        r"[?&;][\w.-]*(?:sig|signature|key|auth|authorization|pwd|delegation)=([^\s&;'\"]+)",
        r"\b(?:Bearer|Basic|Negotiate) ([\w.~+/=-]{8,})",
        rf"""{_WORD}[\w.-]*['"]?\s*[=:]\s*(?:'([^']*)'|"([^"]*)")""",
        rf"""{_WORD}[\w.-]*(?:\s*=\s*|: )([^\s&;'"]+)""",
        r"(?-i:\b(dapi[0-9a-f]{32}|A[KS]IA[0-9A-Z]{16}|eyJ[\w-]+\.[\w-]+\.[\w-]*))",
    )
]


def secrets_in(values: Mapping[str, str]) -> set[str]:
    """The secrets among settings or variables: by their names, or within URLs that they hold."""
    named = {value for name, value in values.items() if _SECRET_NAME.search(name)}
    found = named | {text[slice(*span)] for text in values.values() for span in _spans(text)}
    return {each for text in found for each in (text, unquote(text))}


def redact(text: str, known: Iterable[str] = ()) -> str:
    """The text without what looks like a secret, nor the ``known`` ones, nor the environment's.

    An error may quote a secret with nothing around it that gives it away.
    """
    spans = _spans(text)
    for secret in {*known, *secrets_in(os.environ)}:
        if len(secret) >= SHORTEST_SECRET:
            spans += [found.span() for found in re.finditer(re.escape(secret), text)]
    parts, shown = [], 0
    for begin, end in sorted(spans):
        if begin >= shown:
            parts += [text[shown:begin], HIDDEN]
        shown = max(shown, end)
    return "".join([*parts, text[shown:]])


def _spans(text: str) -> list[tuple[int, int]]:
    return [found.span(found.lastindex or 0) for each in _SECRETS for found in each.finditer(text)]
