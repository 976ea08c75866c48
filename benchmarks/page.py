"""Writes the docs' figures from the files in ``benchmarks/results``: ``python -m benchmarks.page``.

They are docs/benchmarks.md, whose words are in page.md, the chart, and the README's "Speed".
"""

import json
import math
import re
import statistics
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from string import Template
from typing import Any

from benchmarks import chart
from benchmarks.cache import ROOT
from benchmarks.case import Measurement
from benchmarks.comparisons import Comparison, chosen, seconds
from benchmarks.recorded import Results

HERE = Path(__file__).parent
INTERFACES = {
    "executors": "Python on two executors",
    "local": "Python in local mode",
    "connect": "Spark Connect",
    "command": "The command line",
}
#: The page names the works that take over so many times as long for ten times the edges.
STEEP = 13
Width = list[dict[str, Any]]


def generated() -> dict[Path, str]:
    """Each file as the results have it."""
    results = Results.read(HERE / "results/peers.json")
    width = json.loads((HERE / "results/width.json").read_text())["rows"]
    page = Template((HERE / "page.md").read_text(encoding="utf-8")).substitute(
        {key.replace("-", "_"): value for key, value in results.setting.items()},
        executors=_against_peers(chosen(results, mode="executors")),
        **{
            kind: _against_peers(chosen(results, mode="local", kind=kind))
            for kind in ("spark", "native", "io")
        },
        width=_width(width),
        growth=_growth(width),
        steep=_steep(width),
        factor=STEEP,
    )
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    speed = re.compile(r"(?<=^## Speed\n).*?(?=^## )", re.DOTALL | re.MULTILINE)
    return {
        ROOT / "docs/benchmarks.md": page,
        ROOT / "docs/benchmark.svg": chart.svg(results),
        ROOT / "README.md": speed.sub(lambda _: _headline(results), readme),
    }


def _headline(results: Results) -> str:
    def ratios(case: str, mode: str) -> dict[str, str]:
        return {c.peer: c.ratio for c in chosen(results, case=case, mode=mode) if not c.way}

    def lead(mode: str) -> str:
        ranks, components = ratios("pagerank", mode), ratios("components", mode)
        return (
            f"PageRank is {ranks['GraphX']} times as fast as GraphX and {ranks['GraphFrames']} "
            f"times as fast as GraphFrames, and connected components {components['GraphX']} and "
            f"{components['GraphFrames']} times."
        )

    level = [each.peer for each in chosen(results) if each.level]
    paragraphs = [
        f"On two executors, from an ordinary DataFrame of 17 million edges, {lead('executors')} "
        f"In local mode on two cores, {lead('local')}",
        "![Seconds that sparkgraph and its peers take for the same work](docs/benchmark.svg)",
        f"[Benchmarks](docs/benchmarks.md) has the method and all figures. In {len(level)} of its "
        f"rows a peer is level with sparkgraph ({', '.join(sorted(set(level)))}), and in these a "
        "peer is faster:",
    ]
    where = {"executors": "on executors", "local": "in local mode"}
    losses = [
        f"- {c.work}, {where[c.row.mode]}: {c.peer} takes {seconds(c.theirs)} s, "
        f"and sparkgraph {seconds(c.ours)} s."
        for c in chosen(results)
        if c.lost
    ]
    wrapped = (textwrap.fill(each, 100, break_on_hyphens=False) for each in paragraphs)
    return "\n" + "\n\n".join([*wrapped, "\n".join(losses)]) + "\n\n"


def _against_peers(compared: list[Comparison]) -> str:
    def cell(measured: Measurement) -> str:
        return f"{seconds(measured)} ({measured.peak_bytes / 1e9:.1f})"

    lines, before = [], None
    for each in compared:
        ours = [each.work, f"`{each.row.case}`", cell(each.ours)]
        ratio = f"**{each.ratio}**" if each.lost else each.ratio
        lines.append([*([""] * 3 if ours == before else ours), each.peer, cell(each.theirs), ratio])
        before = ours
    return _table(["Work", "Case", "sparkgraph", "Peer", "Its time", "Times as fast"], lines)


def _width(rows: Width) -> str:
    lines = []
    for size in ("small", "large"):
        for interface, name in INTERFACES.items():
            some = [r for r in rows if (r["size"], r["interface"]) == (size, interface)]
            some.sort(key=lambda row: -row["seconds"])
            times = [row["seconds"] for row in some]
            deciles = statistics.quantiles(times, n=10, method="inclusive")
            usual = statistics.median(times), deciles[-1]
            slowest = "; ".join(f"`{r['work']}` on {r['graph']}: {_time(r)}" for r in some[:2])
            lines.append([size.title(), name, len(some), *(f"{s:.1f}" for s in usual), slowest])
    return _table(["Size", "Interface", "Runs", "Median", "Nine in ten within", "Slowest"], lines)


def _pairs(rows: Width) -> list[tuple[dict[str, Any], dict[str, Any]]]:
    """Each work's rows at the large size and at ten times that, on the same kind of graph."""
    cells = {(r["work"], r["graph"], r["size"]): r for r in rows if r["interface"] == "executors"}
    return [(cells[w, g, "large"], row) for (w, g, size), row in cells.items() if size == "tenfold"]


def _growth(rows: Width) -> str:
    """A stopped run has grown by more than is known, so for the median it has no bound."""
    lines = []
    for kind in ("algorithm", "program", "reader", "writer"):
        pairs = [pair for pair in _pairs(rows) if pair[0]["kind"] == kind]
        median = statistics.median(_factor(*pair) for pair in pairs)
        stopped = sum(bool(tenfold["remark"]) for _, tenfold in pairs)
        memory = (max(r["task_bytes"] for r in side) / 1e9 for side in zip(*pairs, strict=True))
        figures = len(pairs), stopped, f"{median:.1f}", *(f"{each:.2f}" for each in memory)
        lines.append([f"{kind.title()}s", *figures])
    heading = ["Works", "Runs", "Stopped", "Median growth", "Largest task, GB", "At ten times"]
    return _table(heading, lines)


def _steep(rows: Width) -> str:
    pairs = sorted(_pairs(rows), key=lambda pair: pair[0]["seconds"])
    lines = [
        [f"`{large['work']}`", large["graph"], _time(large), _time(tenfold)]
        for large, tenfold in pairs
        if _factor(large, tenfold) > STEEP
    ]
    return _table(["Work", "Graph", "Seconds", "At ten times"], lines)


def _factor(large: dict[str, Any], tenfold: dict[str, Any]) -> float:
    return math.inf if tenfold["remark"] else float(tenfold["seconds"] / large["seconds"])


def _time(row: dict[str, Any]) -> str:
    return f"> {row['seconds']:.0f}" if row["remark"] == "stopped" else f"{row['seconds']:.1f}"


def _table(heading: Sequence[str], lines: Iterable[Sequence[object]]) -> str:
    rows = [heading, ["---"] * len(heading), *lines]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
