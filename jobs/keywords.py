"""Turns ``--set KEY=VALUE`` into keyword arguments, by the signature that takes them."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from sparkgraph.adapters.giraph_keys import boolean
from sparkgraph.adapters.parameter_types import accepted_types
from sparkgraph.errors import ArgumentError
from sparkgraph.jobs.parser import number

_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?(e-?[0-9]+)?")
_NAMED = (inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


@dataclass
class Call:
    """A call of a function or a format's class, whose keyword arguments are still being gathered.

    ``scope`` is the prefix, such as ``edges``, with which ``--set`` addresses this call alone. The
    first ``leading`` parameters are not the user's to set: a location, or the graph.
    """

    scope: str
    function: Callable[..., Any]
    leading: int = 0
    keywords: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        own = list(inspect.signature(self.function).parameters.values())
        self.is_open = any(p.kind is p.VAR_KEYWORD for p in own)
        self.parameters = {p.name: p for p in own[self.leading :] if p.kind in _NAMED}
        self._owners = dict.fromkeys(self.parameters, self.function)
        for base in getattr(self.function, "__mro__", ())[1:-1] if self.is_open else ():
            inherited = inspect.signature(base).parameters.values()
            for parameter in (p for p in inherited if p.kind is p.KEYWORD_ONLY):
                self.parameters.setdefault(parameter.name, parameter)
                self._owners.setdefault(parameter.name, base)

    def set(self, key: str, text: str) -> None:
        known = self.parameters.get(key)
        types = accepted_types(self._owners[key], known) if known else set()
        self.keywords[key] = convert(key, text, types)

    def takes(self, key: str) -> bool:
        return key in self.parameters or self.is_open

    def require_complete(self, name: str) -> None:
        for key, parameter in self.parameters.items():
            if parameter.default is parameter.empty and key not in self.keywords:
                raise ArgumentError(f"{name} needs a value for {key}=.")

    def __call__(self, *leading: Any) -> Any:
        return self.function(*leading, **self.keywords)


def distribute(assignments: Iterable[tuple[str, str]], groups: Sequence[Sequence[Call]]) -> None:
    """Give each key to the calls that take it, in the first group that has one."""
    everyone = [call for group in groups for call in group]
    for full_key, text in assignments:
        scope, _, key = full_key.replace("-", "_").partition(".")
        if key and (scoped := [call for call in everyone if call.scope == scope]):
            takers = [call for call in scoped if call.takes(key)]
        else:
            key = full_key.replace("-", "_")
            found = ([call for call in group if key in call.parameters] for group in groups)
            # Spark's writers ignore what they do not know, so a typing error must not reach one.
            others = [call for call in everyone if call.is_open and call.scope != "output"]
            takers = next(filter(None, found), others)
        if not takers:
            raise ArgumentError(f"Nothing takes --set {full_key}. {_offers(everyone)}")
        for call in takers:
            call.set(key, text)


def convert(key: str, text: str, types: Collection[Any]) -> Any:
    """The text as the narrowest of these types that it fits. With none to parse, it is guessed."""
    parsers = [parser for kind, parser in _PARSERS.items() if kind in types]
    if not parsers and str not in types:
        return guess(text)
    if str in types and float not in types and _is_odd_integer(text):  # A position, or a name.
        return text
    for parse, _ in parsers:
        with suppress(ValueError, SyntaxError, TypeError):
            return parse(text)
    if str in types:
        return _text(text)
    wanted = " or ".join(sorted({description for _, description in parsers}))
    raise ArgumentError(f"{key} must be {wanted}, not {text!r}.")


def _is_odd_integer(text: str) -> bool:
    """Whether ``int`` takes it but would write it otherwise: ``007`` and ``2024_01`` are names."""
    try:
        return str(int(text)) != text
    except ValueError:
        return False


def guess(text: str) -> Any:
    """A truth value, a number or a collection if the text is written as one. ``007`` is text."""
    with suppress(ValueError, SyntaxError, TypeError):
        if text.lower() in ("true", "false"):
            return boolean(text)
        return ast.literal_eval(text) if _NUMBER.fullmatch(text) else _collection(text)
    return _text(text)


def _text(text: str) -> str:
    return "\t" if text == "\\t" else text


def _collection(text: str) -> Any:
    value = ast.literal_eval(text)
    if not isinstance(value, dict | list):
        raise ValueError(text)
    return value


#: For each type, narrowest first: what parses it, and how an error describes it.
_PARSERS: dict[type, tuple[Callable[[str], Any], str]] = {
    bool: (boolean, "true or false"),
    int: (int, "a whole number"),
    Decimal: (number, "a number"),
    float: (float, "a number"),
    **dict.fromkeys(
        (Mapping, dict, Sequence, list), (_collection, "written as ['a', 'b'] or {'a': 'b'}")
    ),
}


def _offers(calls: Sequence[Call]) -> str:
    """The keys that ``--set`` could have named, for an error message."""
    keys = {
        call.scope: [*call.parameters, *[f"{call.scope}.ANY_OTHER"] * call.is_open]
        for call in calls
    }
    return " ".join(f"For the {scope}: {', '.join(each)}." for scope, each in keys.items() if each)
