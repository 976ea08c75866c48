"""Lazy values, by which an algorithm's one loop stands for the same work in every block.

A lazy value names a variable that each block has, usually an array. NumPy's functions, operators,
indexing and methods on it only record a call, and so does a function marked :func:`local`. The
calls recorded between two exchanges run in one task, in their order.
"""

from __future__ import annotations

import functools
import itertools
import operator
import typing
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NoReturn, ParamSpec, TypeVar

from numpy.lib.mixins import NDArrayOperatorsMixin

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Variable:
    """In a recorded call, a block's variable or a chain of its attributes."""

    key: int
    attributes: tuple[str, ...] = ()


@dataclass
class Call:
    """``function(*arguments, **options)``, whose result becomes the variable ``key``."""

    key: int
    function: Any
    arguments: tuple[Any, ...]
    options: dict[str, Any]

    @functools.cached_property
    def reads(self) -> set[int]:
        parts = self.function, self.arguments, self.options
        return {each.key for each in _found(Variable, parts)}

    def run(self, variables: dict[int, Any]) -> None:
        def value(variable: Variable) -> Any:
            return functools.reduce(getattr, variable.attributes, variables[variable.key])

        parts = self.function, self.arguments, self.options
        function, arguments, options = _replaced(Variable, value, parts)
        variables[self.key] = function(*arguments, **options)


class Recorder:
    """Collects the calls of a superstep. ``run`` takes them, and the variables that stay in use."""

    def __init__(self, run: Callable[[list[Call], set[int], bool], None]) -> None:
        self._run, self._keys = run, itertools.count()
        self._calls: list[Call] = []
        self._on_arrival: list[Call] = []
        self._named: weakref.WeakValueDictionary[int, Lazy] = weakref.WeakValueDictionary()
        #: The variables that cannot be read before the next superstep, each with its estimate.
        self._awaited: dict[int, Any] = {}

    def variable(self, key: int) -> Any:
        """A variable that tasks provide themselves. Its key is negative."""
        return Lazy(self, Variable(key))

    def call(self, function: Any, /, *arguments: Any, **options: Any) -> Any:
        """Record a call. If it reads what is still under way, the superstep ends first."""
        self.await_all((function, arguments, options))
        return self._record(self._calls, function, arguments, options)

    def on_arrival(
        self, function: Any, *arguments: Any, updates: Any = (), estimate: Any = None
    ) -> Any:
        """Record a call for the start of the next superstep, which changes ``updates`` in place.

        Until then, :meth:`estimate` gives ``estimate`` in place of its result.
        """
        result = self._record(self._on_arrival, function, arguments, {})
        self._awaited |= {each._variable.key: None for each in _found(Lazy, updates)}
        self._awaited[result._variable.key] = estimate
        return result

    def estimate(self, value: Any) -> Any:
        known = self._awaited.get(value._variable.key) if isinstance(value, Lazy) else None
        return value if known is None else known

    def await_all(self, values: Any) -> None:
        """End the superstep if it has yet to deliver any of some values."""
        if any(each._variable.key in self._awaited for each in _found(Lazy, values)):
            self.end_superstep()

    def end_superstep(self, last: bool = False) -> None:
        calls, self._calls, self._on_arrival = self._calls, self._on_arrival, []
        self._awaited.clear()
        self._run(calls, set(self._named).union(*(each.reads for each in self._calls)), last)

    def _record(self, calls: list[Call], *parts: Any) -> Lazy:
        key = next(self._keys)
        calls.append(Call(key, *_replaced(Lazy, operator.attrgetter("_variable"), parts)))
        result = self._named[key] = Lazy(self, Variable(key))
        return result


class Lazy(NDArrayOperatorsMixin):
    """A variable of every block. Blocks store it from superstep to superstep while this exists.

    Each is stored by itself, so a slice of one is no view of it after an exchange.
    """

    def __init__(self, recorder: Recorder, variable: Variable, owner: Lazy | None = None) -> None:
        self._recorder, self._variable, self._owner = recorder, variable, owner

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        key, attributes = self._variable.key, self._variable.attributes
        return Lazy(self._recorder, Variable(key, (*attributes, name)), self)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._recorder.call(self, *arguments, **options)

    def __getitem__(self, index: Any) -> Any:
        return self._recorder.call(operator.getitem, self, index)

    def __setitem__(self, index: Any, values: Any) -> None:
        self._recorder.call(operator.setitem, self, index, values)

    def __array_ufunc__(self, ufunc: Any, method: str, *arguments: Any, **options: Any) -> Any:
        result = self._recorder.call(_apply, ufunc, method, *arguments, **options)
        return options["out"][0] if "out" in options else result

    def __array_function__(self, function: Any, _: Any, arguments: Any, options: Any) -> Any:
        return self._recorder.call(function, *arguments, **options)

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(
            "This value differs from block to block. Read it in a function marked @local, or "
            "aggregate it."
        )

    __bool__ = __len__ = __iter__ = __index__ = __float__ = __array__ = _refuse


def _apply(ufunc: Any, method: str, *arguments: Any, **options: Any) -> Any:
    return getattr(ufunc, method)(*arguments, **options)


def local(function: Callable[P, T]) -> Callable[P, T]:
    """Marks work that each block does by itself. Given lazy values, it is recorded and gives one.

    If the function is annotated to return ``tuple[A, B]``, it gives a lazy value for each entry.
    """

    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        if (lazy := next(_found(Lazy, (arguments, options)), None)) is None:
            return function(*arguments, **options)
        result = lazy._recorder.call(call, *arguments, **options)
        count = results_of(function)
        return tuple(result[n] for n in range(count)) if count else result

    return call


@functools.cache
def results_of(function: Callable[..., Any]) -> int:
    """The length of the tuple that a function is annotated to return, or else 0."""
    returned = typing.get_type_hints(function).get("return")
    return len(typing.get_args(returned)) if typing.get_origin(returned) is tuple else 0


def _found(kind: type[T], value: Any) -> Iterator[T]:
    """The values of a kind in nested tuples, lists and dicts."""
    if isinstance(value, kind):
        yield value
    elif isinstance(value, tuple | list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _found(kind, each)


def _replaced(kind: type[T], replace: Callable[[T], Any], value: Any) -> Any:
    """Nested tuples, lists and dicts, with other values in place of those of a kind."""
    if isinstance(value, kind):
        return replace(value)
    if isinstance(value, dict):
        return {name: _replaced(kind, replace, each) for name, each in value.items()}
    if isinstance(value, tuple | list):
        make = getattr(value, "_make", type(value))  # A named tuple has a method for this.
        return make([_replaced(kind, replace, each) for each in value])
    return value
