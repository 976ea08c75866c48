"""The cases. Every module in this folder lists its own in ``CASES``; see ``benchmarks.case``."""

import importlib
import pkgutil

from benchmarks.case import Case


def all_cases() -> dict[str, Case]:
    names = [f"{__name__}.{module.name}" for module in pkgutil.iter_modules(__path__)]
    return {case.name: case for name in names for case in importlib.import_module(name).CASES}
