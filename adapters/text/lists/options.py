"""The options of the readers of delimited files."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from sparkgraph.arguments import require_choice
from sparkgraph.errors import ArgumentError
from sparkgraph.io.column_names import Choice

TYPES = (None, "long", "double", "string")  # Each holds all the values of those before it.

_SEPARATOR = re.compile(r'(?![.+-]+\Z)[^\w"\r\n\ud800-\U0010ffff]+')


@dataclass(frozen=True)
class Options:
    """What the user said of a delimited file. None leaves a thing to be found out."""

    keys: tuple[Choice, ...]
    header: bool | None = None
    id_type: str | None = None
    separator: str | None = None
    decimal: str | None = None
    comments: bool | None = None
    quotes: bool = True
    types: Mapping[str, str] = field(default_factory=dict)
    skip_bad_lines: bool = False
    ragged: bool | None = None
    bipartite: bool | None = None

    def __post_init__(self) -> None:
        require_choice("id_type", self.id_type, (None, "long", "string"))
        for name in ("header", "comments", "ragged", "bipartite"):
            require_choice(name, getattr(self, name), (None, True, False))
        require_choice("decimal", self.decimal, (None, ".", ","))
        for name, kind in self.types.items():
            require_choice(f"types[{name!r}]", kind, (*TYPES[1:], "number"))
        if self.separator is not None and not _SEPARATOR.fullmatch(self.separator):
            raise ArgumentError(
                f"separator is {self.separator!r}. Give one or more characters that are no part of "
                "a number, such as ';' or '::', and no letter, quote or line break."
            )

    @property
    def key_names(self) -> list[str]:
        return ["id"] if len(self.keys) == 1 else ["src", "dst"]

    @property
    def given_names(self) -> list[str]:
        """The names that the header must have."""
        return [key for key in self.keys if isinstance(key, str)]
