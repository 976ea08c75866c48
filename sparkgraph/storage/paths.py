"""Paths as Hadoop spells them: ``scheme://authority/path``, with no percent-encoding."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable
from itertools import groupby

_URI = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+):(?://([^/]*)|(?=/))(.*)", re.DOTALL)
_GLOB_TOKEN = re.compile(r"\\.|\[[!^]?[^\]]+\]|.", re.DOTALL)
_BRACES = re.compile(r"(?<!\\)\{((?:\\.|[^{}\\])*)\}")


def split(path: str) -> tuple[str, str, str]:
    """The scheme, the authority and the rest of a path. The first two may be empty."""
    match = _URI.fullmatch(path)
    return (match[1].lower(), match[2] or "", match[3] or "/") if match else ("", "", path)


def unsplit(scheme: str, authority: str, rest: str) -> str:
    """The inverse of :func:`split`."""
    return f"{scheme}://{authority}{rest}" if scheme else rest


def normalized(path: str) -> str:
    """The path without ``.``, ``..`` or spare slashes. Relative ones start at the root."""
    scheme, authority, rest = split(path)
    return unsplit(scheme, authority, posixpath.normpath("/" + rest.lstrip("/")))


def join(directory: str, *names: str) -> str:
    """A path below a directory. Empty names are left out."""
    for each in filter(None, names):
        directory += each if directory.endswith("/") else f"/{each}"
    return directory


def name(path: str) -> str:
    """The last part of a qualified path; empty for a root."""
    return split(path)[2].rpartition("/")[2]


def parent(path: str) -> str:
    """The directory that holds a qualified path. A root is its own parent."""
    scheme, authority, rest = split(path)
    return unsplit(scheme, authority, rest.rpartition("/")[0] or "/")


def lineage(path: str) -> list[str]:
    """A qualified path and the directories above it, nearest first, without the root."""
    return [path, *lineage(parent(path))] if name(path) else []


def contains(directory: str, path: str) -> bool:
    """Whether a qualified path is the directory or lies below it."""
    return path == directory or path.startswith(directory.removesuffix("/") + "/")


def relative(directory: str, path: str) -> str:
    """The part of a path below a directory that holds it."""
    return path.removeprefix(directory.removesuffix("/") + "/")


def deepest_first(directories: Iterable[str]) -> list[list[str]]:
    """Directories in groups of equal depth, so that none comes before one that it holds."""
    ordered = sorted(set(directories), key=lambda path: -path.count("/"))
    return [list(level) for _, level in groupby(ordered, lambda path: path.count("/"))]


def is_hidden(path: str) -> bool:
    """Whether Hadoop's readers skip a file of this name."""
    return name(path).startswith(("_", "."))


def is_glob(path: str) -> bool:
    """Whether Spark's readers would take the path for a pattern."""
    return any(special in path for special in "*?[]{}\\")


def escape_glob(path: str) -> str:
    """The pattern that matches just this path. Spark's readers take every path as a pattern."""
    scheme, authority, rest = split(path)
    return unsplit(scheme, authority, re.sub(r"[*?\[\]{}\\]", r"\\\g<0>", rest))


def alternatives(pattern: str) -> list[str]:
    """The patterns that ``{a,b}`` stands for."""
    match = _BRACES.search(pattern)
    if match is None:
        return [pattern]
    before, after = pattern[: match.start()], pattern[match.end() :]
    choices = re.split(r"(?<!\\),", match[1])
    return [each for choice in choices for each in alternatives(before + choice + after)]


def matches(pattern: str, path: str) -> bool:
    """Whether a pattern without braces matches a whole path, or a whole name."""
    return re.fullmatch("".join(map(_regex, _GLOB_TOKEN.findall(pattern))), path) is not None


def _regex(token: str) -> str:
    if token in ("*", "?"):
        return "[^/]*" if token == "*" else "[^/]"
    if len(token) > 2:
        negated = token[1] in "!^"
        members = re.escape(token[1 + negated : -1]).replace("\\-", "-")
        return f"[{'^/' * negated}{members}]"
    return re.escape(token[-1])
