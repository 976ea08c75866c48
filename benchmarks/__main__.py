"""Time sparkgraph and its peers, each in its own process, on the same cores and memory."""

import argparse
import math
import sys
import time
from fnmatch import fnmatchcase
from pathlib import Path

from benchmarks import report
from benchmarks.cache import CACHE, remembered
from benchmarks.case import Case, Contender, Measurement
from benchmarks.cases import all_cases
from benchmarks.measure import difference, measure
from benchmarks.recorded import Results, Row, setting
from benchmarks.worker import Order


def parser(cases: dict[str, Case]) -> argparse.ArgumentParser:
    titles = [f"  {c.name:28}{c.title.format(size=c.sizes.full)}" for c in cases.values()]
    command = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="\n".join(["cases:", *titles]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = command.add_argument
    add("cases", nargs="*", metavar="CASE", help="names or globs (default: all)")
    add("--quick", action="store_true", help="small inputs and one repeat")
    add("--size", type=int, help="another size, in the case's own unit (R-MAT scale, edges, ...)")
    add("--repeats", type=int, help="timed runs after the warm-up (default: 3)")
    add("--budget", type=float, default=math.inf, metavar="SECONDS", help="for a side's repeats")
    add("--limit", type=int, default=0, metavar="SECONDS", help="stop a run that takes longer")
    add("--only", metavar="NAME,...", help="contenders, as names or globs; 'graphx*' adds variants")
    modes = ["executors", "local", "connect"]
    add("--mode", choices=modes, default=modes[0], help="how Spark runs (default: executors)")
    add("--cores", type=int, default=2, help="cores, or executors of one core (default: 2)")
    add("--memory", default="12g", help="the heap, which executors share (default: 12g)")
    new = CACHE / "results" / time.strftime("%Y%m%d-%H%M%S.json")
    add("--json", type=Path, default=new, metavar="FILE", help="a results file to make or update")
    return command


def chosen(case: Case, only: str | None) -> list[Contender]:
    if only is None:
        return [c for c in case.contenders if not c.variant]
    return [c for c in case.contenders if any(fnmatchcase(c.name, p) for p in only.split(","))]


def run(case: Case, size: int, options: argparse.Namespace) -> dict[str, Measurement]:
    print(
        f"\n{case.name} ({options.mode}): {case.title.format(size=size)}\n{report.HEADING}",
        flush=True,
    )
    warm_up, data = case.data(min(size, case.sizes.warm_up)), case.data(size)
    repeats = options.repeats or (1 if options.quick else 3)
    measured: dict[str, Measurement] = {}
    expected = {}  # By reference; under None, the first answer of a contender without one.
    for contender in chosen(case, options.only):
        name, reference = contender.name, contender.reference
        order = Order(
            case.name,
            name,
            warm_up,
            data,
            repeats,
            options.budget,
            options.limit,
            options.mode,
            options.cores,
            options.memory,
        )
        log = CACHE / "logs" / f"{case.name}-{name.replace('/', '-')}.log"
        measurement, answer = measure(order, log)
        if not measurement.fault and not measurement.stopped:
            measurement.checked = reference is not None or None in expected
            if reference not in expected:
                expected[reference] = remembered(reference, data) if reference else answer
            measurement.fault = difference(answer, expected[reference])
        measured[name] = measurement
        print(report.row(name, measurement, next(iter(measured.values()))), flush=True)
    for line in report.verdicts(list(case.targets), measured, size == case.sizes.full):
        print(line)
    return measured


def main(arguments: list[str] | None = None) -> int:
    """The exit status is 1 if a contender failed or gave a wrong answer."""
    cases = all_cases()
    command = parser(cases)
    options = command.parse_args(arguments)
    wanted: dict[str, Case] = {}
    for pattern in options.cases or ["*"]:
        found = {n: c for n, c in cases.items() if fnmatchcase(n, pattern)}
        if not (found := {n: c for n, c in found.items() if chosen(c, options.only)}):
            command.error(f"no case matches {pattern!r} and has the contenders; see --help")
        wanted |= found
    for folder in (CACHE / "logs", options.json.parent):
        folder.mkdir(parents=True, exist_ok=True)
    results = Results.open(options.json, setting(options.cores, options.memory))
    print(", ".join(f"{key} {value}" for key, value in results.setting.items()))
    faults = False
    for case in wanted.values():
        size = options.size or (case.sizes.quick if options.quick else case.sizes.full)
        title, measured = case.title.format(size=size), run(case, size, options)
        results.put(Row(case.name, options.mode, case.kind, size, title, measured))
        results.save(options.json)
        faults |= any(each.fault for each in measured.values())
    print(f"\nResults: {options.json}")
    return int(faults)


if __name__ == "__main__":
    sys.exit(main())
