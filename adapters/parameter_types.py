"""The types that a parameter declares, for values that arrive as text."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from types import SimpleNamespace, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints


def accepted_types(function: Callable[..., Any], parameter: inspect.Parameter) -> set[Any]:
    """The types in a parameter's annotation, or else the type of its default.

    ``Sequence[int] | str`` gives ``{Sequence, str}``. ``function`` is the function or class whose
    signature has the parameter. The set is empty if nothing is known.
    """
    if parameter.annotation is not parameter.empty:
        return _alternatives(_resolved(parameter.annotation, _globals_of(function)))
    has_default = parameter.default is not None and parameter.default is not parameter.empty
    return {type(parameter.default)} if has_default else set()


def _resolved(annotation: Any, names: dict[str, Any]) -> Any:
    """An annotation as objects. A name that is imported only for type checkers becomes ``Any``."""
    try:
        return get_type_hints(SimpleNamespace(__annotations__={"it": annotation}), names)["it"]
    except NameError as error:
        if not error.name or error.name in names:
            return Any
        return _resolved(annotation, {**names, error.name: Any})
    except (AttributeError, SyntaxError, TypeError):
        return Any


def _alternatives(hint: Any) -> set[Any]:
    origin = get_origin(hint)
    if origin in (Union, UnionType):
        return set().union(*map(_alternatives, get_args(hint)))
    if origin is Literal:
        return set(map(type, get_args(hint)))
    kind = origin or hint
    return {kind} if isinstance(kind, type) and kind is not Any else set()


def _globals_of(function: Any) -> dict[str, Any]:
    """The names that the annotations of a function, or of a class's constructor, may use."""
    if isinstance(function, functools.partial):
        return _globals_of(function.func)
    if inspect.isclass(function):
        function = function.__init__
    return getattr(inspect.unwrap(function), "__globals__", {})
