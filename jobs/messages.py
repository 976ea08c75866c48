"""What the command tells its user, on standard error."""

from __future__ import annotations

import re
import sys

from sparkgraph.errors import SparkGraphError

_FLAGS = {
    "header": "--header or --no-header",
    "directed": "--undirected",
    "skip_bad_lines": "--skip-bad-lines",
    "multiLine": "--set multiLine=true with --edge-format, --vertex-format or --record-format csv",
    **{
        name: f"--{name.replace('_', '-')}"
        for name in (
            *("edges", "vertices", "src", "dst", "id_type", "weight"),
            *("mode", "scratch", "checkpoint", "max_shared"),
        )
    },
}
# A keyword argument in an error's advice, as against an equals sign in the data that it quotes.
_QUOTED_OR_KEYWORD = re.compile(
    r"""(?<!\w)('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")|(?<= )([a-z][a-zA-Z_]*)="""
)


def say(text: str) -> None:
    print(f"sparkgraph: {printable(text)}", file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """Text with its control characters spelt out, so that data cannot steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def explain(error: Exception, *, flags: bool) -> list[str]:
    """An error in a line or two. With ``flags``, its advice is put in the command's terms."""
    notes = list(getattr(error, "__notes__", ()))
    if not isinstance(error, SparkGraphError):
        from sparkgraph.storage.base import first_line  # It needs PySpark.

        named = f"error: {type(error).__name__}: {first_line(error)}"
        return [named, *notes, "--debug shows the stack trace and Spark's log."]
    text = str(error)
    keywords = dict.fromkeys(found[2] for found in _QUOTED_OR_KEYWORD.finditer(text) if found[2])
    if flags and keywords and "command line" not in text:
        terms = [f"{key}= is {_FLAGS.get(key, f'--set {key}=VALUE')}" for key in keywords]
        notes.append(f"On the command line, {'; '.join(terms)}.")
    elif "set the mode to overwrite" in text:
        notes.append("To replace it, add --mode overwrite.")
    # The lines that point at a place in a pattern are the only ones that are the error's own.
    lines = text.split("\n") if text.endswith("^") else [text]
    return [f"error: {lines[0]}", *lines[1:], *notes]


def counted(count: int, one: str, several: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else several or one + 's'}"
