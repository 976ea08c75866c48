"""Helpers for argparse: a stricter parser, and the types of the options' values."""

from __future__ import annotations

import argparse
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from typing import Any, NoReturn


class Parser(argparse.ArgumentParser):
    """Takes no abbreviations, which a new option would break, and reports a mistake in a line."""

    def __init__(self, **options: Any) -> None:
        layout = argparse.RawDescriptionHelpFormatter
        super().__init__(allow_abbrev=False, formatter_class=layout, **options)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"sparkgraph: error: {message}. See {self.prog} --help.\n")


class Once(argparse.Action):
    """Refuses a second value, where argparse would silently drop the first."""

    def __call__(self, parser: Any, options: Any, value: Any, flag: str | None = None) -> None:
        if getattr(options, self.dest) is not None:
            parser.error(f"{flag} is given twice")
        setattr(options, self.dest, value)


def assignment(text: str) -> tuple[str, str]:
    key, sign, value = text.partition("=")
    if not (key and sign):
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    return key, value


def span(text: str) -> int | Decimal | timedelta:
    """A number, or a time with a unit: s, m, h, d or w."""
    units = {name[0]: name for name in ("seconds", "minutes", "hours", "days", "weeks")}
    try:
        if text[-1:] in units:
            return timedelta(**{units[text[-1]]: float(text[:-1])})
        return number(text)
    except (ValueError, OverflowError):
        raise argparse.ArgumentTypeError(f"{text!r} is no number, nor a time like 36h") from None


def number(text: str) -> int | Decimal:
    """A number with all its digits, of which a float would keep about 16."""
    with suppress(ValueError):
        return int(text)
    float(text)  # It raises ValueError, as Decimal does not.
    return Decimal(text)


def number_or_name(text: str) -> float | str:
    """A float if the text is one, and else the text, as the name of a column."""
    with suppress(ValueError):
        return float(text)
    return text
