"""Reads Giraph's configuration, in which every value is text."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from sparkgraph.errors import ArgumentError

Configuration = Mapping[str, Any]

EXAMPLES_PACKAGE = "org.apache.giraph.examples."

_WRITABLES = {"Text": "string"} | {
    f"{kind.title()}Writable": kind
    for kind in ("long", "int", "double", "float", "boolean", "null")
}


class Tracked(Mapping[str, Any]):
    """A configuration that notes which keys are read, so that none is ignored in silence.

    The keys in ``given`` override those in ``below``.
    """

    def __init__(self, given: Configuration, below: Configuration | None = None) -> None:
        self.given, self.below = given, {} if below is None else below
        self.read: set[str] = set()

    def __getitem__(self, key: str) -> Any:
        self.read.add(key)
        return self.given[key] if key in self.given else self.below[key]

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*self.given, *self.below]))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def unread(self) -> list[str]:
        return [key for key in self.given if key not in self.read]

    def require_all_read(self) -> None:
        if unread := self.unread():
            named = ", ".join(f"{key}={self.given[key]}" for key in unread)
            raise ArgumentError(
                f"{named} cannot be honoured: nothing in this job has such a setting. Check its "
                "spelling, or leave it out."
            )


def is_named(java_class: str, given: str) -> bool:
    """Whether ``given`` is a class's full name, or what follows a dot or a ``$`` in it."""
    return f".{java_class}".endswith((f".{given}", f"${given}"))


def boolean(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise ValueError("it is neither true nor false")
    return text.lower() == "true"


def writable(name: str) -> str:
    """The name of the type that a Writable class stands for."""
    if (kind := _WRITABLES.get(name.removeprefix("org.apache.hadoop.io."))) is None:
        raise ValueError(f"it is none of {', '.join(_WRITABLES)}")
    return kind


def seed(text: str) -> int | None:
    """Parse a seed. Giraph takes -1 for none."""
    return None if int(text) == -1 else int(text)


def setting(conf: Configuration, key: str, read: Callable[[str], Any], default: Any = None) -> Any:
    """A key's value as ``read`` makes it of its text."""
    if (value := conf.get(key)) is None:
        return default
    try:
        return read(str(value))
    except ValueError as error:
        raise ArgumentError(f"{key} cannot be {value!r}: {error}.") from None


TYPE_KEYS = {
    "giraph.vertexIdClass": ("id_type", writable),
    "giraph.vertexValueClass": ("value_type", writable),
    "giraph.edgeValueClass": ("weight_type", writable),
}


def paths(text: str) -> list[str]:
    """Split a list of paths at its commas."""
    return re.findall(r"(?:\{[^}]*\}|[^,])+", text)  # A comma in a glob's braces separates nothing.


def descriptions(text: str) -> list[tuple[str, dict[str, Any]]]:
    """Parse the JSON of a ``Multi`` input format: each class, with keys of its own."""
    entries: list[tuple[str, dict[str, Any]]] = []
    for entry in json.loads(text) if text.lstrip().startswith("[") else [None]:
        match entry:
            case [str(name)]:
                entries.append((name, {}))
            case [str(name), dict(own)]:
                entries.append((name, own))
            case _:
                raise ValueError('it is not a list of ["class"] or ["class", {"key": "value"}]')
    return entries
