"""Turns ``--set KEY=VALUE`` into keyword arguments, by the signature that takes them."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from sparkgraph.errors import ArgumentError
from sparkgraph.jobs.parser import number

_TRUTH = {"true": True, "false": False}
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?(e-?[0-9]+)?")
_NAMED = (inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


@dataclass
class Call:
    """A call that is being put together. ``scope`` is the prefix that addresses it alone.

    The first ``leading`` parameters are not the user's to set: a location, or the graph.
    """

    scope: str
    function: Callable[..., Any]
    leading: int = 0
    keywords: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        own = list(inspect.signature(self.function).parameters.values())
        self.is_open = any(p.kind is p.VAR_KEYWORD for p in own)
        self.parameters = {p.name: p for p in own[self.leading :] if p.kind in _NAMED}
        for base in getattr(self.function, "__mro__", ())[1:-1] if self.is_open else ():
            inherited = inspect.signature(base).parameters.values()
            for parameter in (p for p in inherited if p.kind is p.KEYWORD_ONLY):
                self.parameters.setdefault(parameter.name, parameter)

    def set(self, key: str, text: str) -> None:
        known = self.parameters.get(key)
        self.keywords[key] = convert(key, text, known) if known else guess(text)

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


def convert(key: str, text: str, parameter: inspect.Parameter) -> Any:
    """The text as the narrowest type that the parameter's annotation, or its default, allows."""
    hint = parameter.annotation
    if hint is parameter.empty and parameter.default not in (None, parameter.empty):
        hint = type(parameter.default)
    spelt = hint if isinstance(hint, str) else inspect.formatannotation(hint)
    kinds = set(re.findall(r"\w+", re.sub(r"(?<!Optional)(?<!Union)\[.*\]", "", spelt)))
    readers = [reader for names, reader in _READERS if kinds & names]
    if not readers and not kinds & {"str", "Literal"}:  # An alias, Any, or no annotation at all.
        return guess(text)
    for reader in readers:
        with suppress(KeyError, ValueError, SyntaxError, TypeError):
            return reader(text)
    if kinds & {"str", "Literal"}:
        return _text(text)
    wanted = " or ".join(sorted({_WANTED[reader] for reader in readers}))
    raise ArgumentError(f"{key} must be {wanted}, not {text!r}.")


def guess(text: str) -> Any:
    """A truth value, a number or a collection if the text is written as one. ``007`` is text."""
    with suppress(ValueError, SyntaxError, TypeError):
        if text.lower() in _TRUTH:
            return _truth(text)
        return ast.literal_eval(text) if _NUMBER.fullmatch(text) else _collection(text)
    return _text(text)


def _text(text: str) -> str:
    return "\t" if text == "\\t" else text


def _truth(text: str) -> bool:
    return _TRUTH[text.lower()]


def _collection(text: str) -> Any:
    value = ast.literal_eval(text)
    if not isinstance(value, dict | list):
        raise ValueError(text)
    return value


_READERS: list[tuple[set[str], Callable[[str], Any]]] = [
    ({"bool"}, _truth),
    ({"int"}, int),
    ({"Decimal"}, number),
    ({"float"}, float),
    ({"Mapping", "dict", "Sequence", "list"}, _collection),
]
_WANTED: dict[Callable[[str], Any], str] = {
    _truth: "true or false",
    int: "a whole number",
    number: "a number",
    float: "a number",
    _collection: "written as ['a', 'b'] or {'a': 'b'}",
}


def _offers(calls: Sequence[Call]) -> str:
    keys = {
        call.scope: [*call.parameters, *[f"{call.scope}.ANY_OTHER"] * call.is_open]
        for call in calls
    }
    return " ".join(f"For the {scope}: {', '.join(each)}." for scope, each in keys.items() if each)
