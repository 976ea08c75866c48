"""Brings an error that happened in a task to the caller as itself, not as Spark's wrapper."""

from __future__ import annotations

import base64
import pickle
import re
import secrets
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar
from urllib.parse import unquote

from pyspark import cloudpickle
from pyspark.sql import Column
from pyspark.sql import functions as F

from sparkgraph import errors

T = TypeVar("T")

# Spark's messages can quote users' data. The marker is random so that data cannot pose as an error.
_MARKER = f"sparkgraph-{secrets.token_hex(8)}"
_PICKLED = re.compile(rf"<{_MARKER} pickled [^>]*>([\w+/=]+)</{_MARKER}>")
_CUT_SHORT = re.compile(rf"SparkGraphError: (.*?) <{_MARKER} pickled (\w+)>", re.DOTALL)
_WORDED = re.compile(rf"<{_MARKER} (\w+Error)>(.*?)</{_MARKER}>", re.DOTALL)
_JAVA_CAUSE = re.compile(r"^Caused by: (.+)", re.MULTILINE)
_ANY_EXCEPTION = re.compile(r"^(?:Caused by: )?([\w.$]+(?:Error|Exception): .+)", re.MULTILINE)
#: How Spark and Hadoop name a file that they refuse.
_REFUSED_FILE = re.compile(r"(?:while reading file|Checksum error:) (\w+:/\S+?)\.?\s")


class TaskTraceback(Exception):
    """The traceback that an error had in its task, shown as the error's cause."""


def note(error: BaseException, text: str) -> None:
    """Say where an error happened, and leave its type and message alone."""
    vars(error).setdefault("__notes__", []).append(text)


def pack(error: BaseException) -> bytes:
    """Serialize an error with its traceback, for :func:`unpack` in another process."""
    trace = "".join(traceback.format_exception(error))
    if not hasattr(error, "add_note"):  # Where Python knows notes, it has printed them.
        trace += "\n".join(getattr(error, "__notes__", []))
    try:
        itself = cloudpickle.dumps(error)
        if pickle.loads(itself).args != error.args:
            raise ValueError("the constructor rewrites its arguments")
    except Exception:
        itself = _without_constructor(error)
    return pickle.dumps((itself, trace, "".join(traceback.format_exception_only(error)).strip()))


def unpack(packed: bytes) -> BaseException:
    """The error that :func:`pack` was given, with its old traceback as its cause."""
    itself, trace, text = pickle.loads(packed)
    try:
        error: BaseException = pickle.loads(itself)
    except Exception:  # The executors have other libraries, or a later PySpark, than this process.
        error = errors.SparkGraphError(text)
    error.__cause__ = TaskTraceback("\n" + trace)
    return error


class _Rebuilt:
    """Unpickles as an error of the given class, without calling a constructor."""

    def __init__(self, kind: type[BaseException], args: tuple[Any, ...], state: dict[str, Any]):
        self.parts = kind, args, state

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, self.parts


def _rebuild(kind: type[BaseException], args: tuple[Any, ...], state: dict[str, Any]) -> Any:
    error = kind.__new__(kind)
    error.args = args
    vars(error).update(state)
    return error


def _without_constructor(error: BaseException) -> bytes:
    """Pickle an error that does not survive pickling: as much of it as does."""
    state = {name: value for name, value in vars(error).items() if _picklable(value)}
    args = error.args if _picklable(error.args) else (str(error),)
    return bytes(cloudpickle.dumps(_Rebuilt(type(error), args, state)))


def _picklable(value: object) -> bool:
    try:
        pickle.loads(cloudpickle.dumps(value))
    except Exception:
        return False
    return True


def carrying(task: Callable[..., Iterator[T]]) -> Callable[[Any], Iterator[T]]:
    """Wrap a ``mapInArrow`` function, on the driver, so that :func:`surfacing` finds its errors."""
    marker = _MARKER

    def wrapped(batches: Any) -> Iterator[T]:
        try:
            yield from task(batches)
        except Exception as error:
            text = base64.b64encode(pack(error)).decode()
            packed = f"<{marker} pickled {type(error).__name__}>{text}</{marker}>"
            raise errors.SparkGraphError(f"{error} {packed}") from None

    return wrapped


def failure(kind: type[errors.SparkGraphError], message: Column) -> Column:
    """A Column that fails its task, and that :func:`surfacing` turns into ``kind(message)``."""
    opening, closing = F.lit(f"<{_MARKER} {kind.__name__}>"), F.lit(f"</{_MARKER}>")
    return F.raise_error(F.concat(opening, message, closing))


@contextmanager
def surfacing() -> Iterator[None]:
    """A context for Spark actions that re-raises errors of :func:`carrying` and :func:`failure`."""
    try:
        yield
    except Exception as wrapper:
        text = str(wrapper)
        # An input's own error comes first: a task that was reading it only passes it on.
        if worded := _WORDED.search(text):
            raise getattr(errors, worded[1])(worded[2]) from None
        if pickled := _PICKLED.search(text):
            error = unpack(base64.b64decode(pickled[1]))
            raise error from error.__cause__
        if cut := _CUT_SHORT.search(text):  # Older clients of Spark Connect get 2,048 characters.
            if cut[2].endswith("Error") and hasattr(errors, cut[2]):
                raise getattr(errors, cut[2])(cut[1]) from None
            raise errors.SparkGraphError(f"{cut[2]}: {cut[1]}") from None
        raise


def spark_message(error: Exception) -> str:
    """The text of an error that Spark raised, and "" for any other."""
    return str(error) if type(error).__module__.partition(".")[0] in ("pyspark", "py4j") else ""


def root_cause(error: Exception) -> str:
    """The line of an error that says most. Spark wraps it in Java's and Python's stack traces."""
    if isinstance(error, errors.SparkGraphError):
        return str(error)
    first = str(error).strip().partition("\n")[0]
    return last_cause(spark_message(error), _ANY_EXCEPTION) or f"{type(error).__name__}: {first}"


def last_cause(trace: str, pattern: re.Pattern[str] = _JAVA_CAUSE) -> str | None:
    """The innermost of the chained exceptions in a stack trace, if it has any."""
    causes = pattern.findall(trace)
    return causes[-1] if causes else None


def unreadable_file(error: Exception) -> errors.InputError | None:
    """What to raise in place of an error of Spark's that says it could not read a file."""
    text = spark_message(error)
    if (file := _REFUSED_FILE.search(text)) is None:
        return None
    reason = last_cause(text) or text[file.end() :].partition("\n")[0]
    return unreadable(unquote(file[1]).removeprefix("file://"), reason)


def unreadable(path: str, reason: str) -> errors.InputError:
    return errors.InputError(
        f"Cannot read {path}: {reason.strip().rstrip('.')}. Restore the file, or write it again; "
        "if it was changed on purpose, read it anew."
    )
