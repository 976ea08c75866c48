"""Compares the versions that Python tasks have with the driver's."""

from __future__ import annotations

import re

from pyspark import cloudpickle

from sparkgraph.diagnostics import machine
from sparkgraph.diagnostics.machine import MISSING
from sparkgraph.diagnostics.report import Check

#: The lower bounds of the package's requirements.
OLDEST = {"NumPy": "1.23", "SciPy": "1.11", "PyArrow": "14", "pandas": "1.5"}

_SHIP = (
    "Install the driver's versions on every executor: with %pip or as a library on Databricks, "
    "and elsewhere in the Python that PYSPARK_PYTHON names. spark-submit.sh ships sparkgraph."
)

Versions = dict[str, str]

cloudpickle.register_pickle_by_value(machine)


def check_driver(driver: Versions) -> Check:
    if unfit := _unfit(driver):
        wanted = " ".join(f"'{name.lower()}>={OLDEST.get(name, 0)}'" for name in unfit)
        return Check("failed", _listed(driver), f"Run: pip install {wanted}")
    return Check("ok", _listed(driver))


def check_executors(driver: Versions, executors: list[Versions]) -> Check:
    """Compare the executors' versions with the driver's. Only incompatible ones fail."""
    detail = "; and ".join(map(_listed, executors))
    pairs = [(name, driver[name], each[name]) for each in executors for name in driver]
    unfit = [name for each in executors for name in _unfit(each)]
    unfit += [name for name, ours, theirs in pairs if _key(name, ours) != _key(name, theirs)]
    if unfit:
        names = ", ".join(dict.fromkeys(unfit))
        return Check(
            "failed", f"{detail}. Missing, too old or unlike the driver's: {names}.", _SHIP
        )
    if others := [name for name, ours, theirs in pairs if ours != theirs and name in OLDEST]:
        names = ", ".join(dict.fromkeys(others))
        return Check("warning", f"{detail}. Unlike the driver's: {names}.", _SHIP)
    return Check("ok", detail)


def _key(name: str, version: str) -> object:
    """The part of a version that processes must agree on to read each other's pickles."""
    if name == "sparkgraph":
        return version.rpartition("+")[2]
    return _numbers(version)[: {"Python": 2, "NumPy": 1}.get(name, 0)]


def _unfit(versions: Versions) -> list[str]:
    """The names of the libraries that are missing or too old."""
    return [
        name
        for name, version in versions.items()
        if version == MISSING or _numbers(version) < _numbers(OLDEST.get(name, ""))
    ]


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def _listed(versions: Versions) -> str:
    return ", ".join(f"{name} {version}" for name, version in versions.items())
