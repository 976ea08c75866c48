"""The options and the rules that every kind of program shares."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from sparkgraph.arguments import listing, require_choice
from sparkgraph.engine.bsp import runner
from sparkgraph.engine.bsp.kernel import Kernel
from sparkgraph.engine.ingest.inputs import Inputs
from sparkgraph.engine.loop import Rules, Totals
from sparkgraph.errors import ArgumentError, ProgramError
from sparkgraph.result import Result

Direction = Literal["out", "in", "all"]
Active = Literal["changed", "all"]
State = Mapping[str, Any]


class UnknownColumn(ProgramError, AttributeError):
    """A program read a column that does not exist."""

    def __init__(self, owner: str, name: str, columns: Iterable[str]) -> None:
        super().__init__(
            f"{owner} has no column {name!r}. It has: {listing(dict.fromkeys(columns))}."
        )


@dataclass(frozen=True)
class Message:
    """What a scatter returns to send ``value`` to any vertex, neighbour or not.

    ``to`` is a Column of ids in a ``Program``, and an array of positions in an ``ArrayProgram``,
    which refuses ids there. Where it or the value is null, nothing is sent.
    """

    to: Any
    value: Any


@dataclass(frozen=True)
class Shape:
    """A graph's schemas and direction, which are known without evaluating it."""

    vertices: StructType
    edges: StructType
    directed: bool


class BaseProgram(ABC):
    """Anything that :meth:`sparkgraph.Graph.run` can run."""

    def __init__(
        self,
        direction: Direction = "out",
        active: Active = "changed",
        aggregators: Mapping[str, Any] | None = None,
        until: Callable[[Totals], bool] | None = None,
    ) -> None:
        require_choice("direction", direction, ("out", "in", "all"))
        require_choice("active", active, ("changed", "all"))
        if not isinstance(aggregators, Mapping | None):
            raise ArgumentError(f"aggregators must be a dict by name, not {aggregators!r}.")
        require_functions(until=until, optional=True)
        self.direction, self.active = direction, active
        self.aggregators, self.until = dict(aggregators or {}), until

    def rules(self, *, supersteps: int | None, max_supersteps: int | None) -> Rules:
        return Rules(supersteps, max_supersteps, self.until, self.active == "all")

    def direction_in(self, shape: Shape) -> str:
        return self.direction if shape.directed else "all"

    @abstractmethod
    def execute(self, inputs: Inputs, shape: Shape, rules: Rules) -> Result[DataFrame]: ...


class BlockProgram(BaseProgram):
    """A program that supplies a kernel, which the engine runs on each block."""

    @abstractmethod
    def kernel(self, shape: Shape) -> Kernel: ...

    def execute(self, inputs: Inputs, shape: Shape, rules: Rules) -> Result[DataFrame]:
        return runner.run(inputs, self.kernel(shape), rules)


def require_functions(*, optional: bool = False, **functions: object) -> None:
    for name, function in functions.items():
        if not callable(function) and not (optional and function is None):
            raise ArgumentError(f"{name} must be a function, not {function!r}.")


def scatter_arguments(scatter: Callable[..., Any], most: int) -> int:
    """How many of ``v``, ``edge`` and ``receiver`` a scatter takes, if it may take ``most``."""
    signature, names = inspect.signature(scatter), ("v", "edge", "receiver")
    for count in range(1, most + 1):
        try:
            signature.bind(*names[:count])
        except TypeError:
            continue
        return max(n + 1 for n in range(most) if n < count or names[n] in signature.parameters)
    if most == 3:
        forms = "(v), (v, edge) or (v, edge, receiver)"
        raise ArgumentError(f"scatter must take {forms}, not {signature}.")
    raise ArgumentError(
        f"scatter must take (v) or (v, edge), not {signature}. Only that of a Program sees the "
        "receiver."
    )


def require_state(
    returned: object, phase: str, known: Iterable[str] | None = None
) -> dict[str, Any]:
    """Check that ``initial`` or ``gather`` returned a dict of state columns, and give it."""
    if not isinstance(returned, Mapping) or not all(isinstance(name, str) for name in returned):
        raise ProgramError(
            f"{phase} must return a dict by column name, not {type(returned).__name__}."
        )
    for name in returned:
        if name.lower() == "id":
            raise ProgramError(f"{phase} cannot set {name!r}. Give the column another name.")
        if known is not None and name not in known:
            raise ProgramError(
                f"{phase} set {name!r}, which initial did not create. It created: {listing(known)}."
            )
    return dict(returned)


def require_distinct(names: Iterable[str], what: str) -> None:
    """Refuse names that differ only in case, since Spark takes such columns for one."""
    seen: dict[str, str] = {}
    for name in names:
        if (other := seen.setdefault(name.lower(), name)) != name:
            raise ProgramError(
                f"The {what} {other!r} and {name!r} differ only in case, which Spark does not tell "
                "apart. Rename one."
            )


class Aggregates(Mapping[str, Any]):
    """``v.totals``: the aggregates of the superstep before, by name."""

    def __init__(self, names: Iterable[str], read: Callable[[str], Any]) -> None:
        self._names, self._read = list(names), read

    def __getitem__(self, name: str) -> Any:
        if name not in self._names:
            raise ProgramError(f"There is no aggregate {name!r} here. There are: {listing(self)}.")
        return self._read(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Any:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
