"""Time every algorithm, program form, reader and writer through four interfaces, to find cliffs.

Each cell runs once, in a session that four small works have warmed up. Its row replaces the
earlier one in the results file. The answers are checked by the tests, and by the cases of
``python -m benchmarks``.
"""

import argparse
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path

from benchmarks.cache import ROOT
from benchmarks.width import results, timing
from benchmarks.width.cells import INTERFACES, SIZES, Cell, cells
from benchmarks.width.graphs import GRAPHS


def _options() -> argparse.Namespace:
    command = argparse.ArgumentParser(prog="python -m benchmarks.width", description=__doc__)
    add, file = command.add_argument, ROOT / "benchmarks/results/width.json"
    add("works", nargs="*", default=["*"], metavar="NAME", help="or globs (default: all)")
    add("--interface", action="append", choices=INTERFACES, help="(default: all)")
    add("--size", action="append", choices=SIZES, help="(default: small and large)")
    add("--graph", action="append", choices=[*GRAPHS, "all"], help="(default: they take turns)")
    add("--sample", action="store_true", help="three cells of each work, in place of eight")
    add("--missing", action="store_true", help="only the cells that are new or have failed")
    add("--limit", type=int, default=60, metavar="SECONDS", help="stop a run that takes longer")
    add("--cores", type=int, default=2, help="cores, or executors of one core (default: 2)")
    add("--memory", default="8g", help="the heap in local mode (default: 8g)")
    add("--results", type=Path, default=file, help="(default: benchmarks/results/width.json)")
    return command.parse_args()


def _chosen(interface: str, options: argparse.Namespace) -> list[Cell]:
    sizes = options.size or ["small", "large"]
    graphs = list(GRAPHS) if "all" in (options.graph or ()) else options.graph
    chosen = [c for n in sizes for c in cells(options.works, interface, n, graphs, options.sample)]
    is_named = any(fnmatchcase(timing.COLD.work, pattern) for pattern in options.works)
    if is_named and interface == timing.COLD.interface and timing.COLD.size in sizes:
        chosen.append(timing.COLD)
    known = {
        row.cell for row in results.read(options.results) if options.missing and not row.has_failed
    }
    return [cell for cell in chosen if cell not in known]


def main() -> int:
    """The exit status is 1 if a work failed."""
    options, rows = _options(), []
    for interface in options.interface or INTERFACES:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            rows += process.submit(timing.measure, _chosen(interface, options), options).result()
    print(*sorted(rows, key=lambda row: (row.size, -row.seconds)), sep="\n")
    return int(any(row.has_failed for row in rows))


if __name__ == "__main__":
    sys.exit(main())
