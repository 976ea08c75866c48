"""What a results file says about sparkgraph beside each peer, in the words that the docs use."""

from dataclasses import dataclass

from benchmarks.case import Measurement
from benchmarks.recorded import Results, Row

OURS = "sparkgraph"
PEERS = {
    "graphx": "GraphX",
    "graphframes": "GraphFrames",
    "sql": "Spark SQL",
    "spark": "Spark",
    "scipy": "SciPy",
    "networkit": "NetworKit",
    "happybase": "happybase",
    "thriftpy2": "thriftpy2",
}
#: The ways to use sparkgraph, by the end of a contender's name.
WAYS = {
    "": "",
    "drop-in": "through the drop-in",
    "program": "as your own `Program`",
    "pregel": "on the drop-in's Pregel",
    "lower-case": "with computed keys",
}
#: A peer that takes less than this many times its warm-up shows mostly its fixed costs.
ABOVE_FIXED_COSTS = 2


@dataclass(frozen=True)
class Comparison:
    """One way to use sparkgraph and one peer, from the same run."""

    row: Row
    way: str
    ours: Measurement
    peer: str
    theirs: Measurement

    @property
    def work(self) -> str:
        return ", ".join(filter(None, [self.row.title, self.way]))

    @property
    def lost(self) -> bool:
        return not self.theirs.stopped and self.theirs.median < self.ours.median

    @property
    def level(self) -> bool:
        """Whether sparkgraph's lead is within the noise: some run of the peer's was no slower."""
        overlap = min(self.theirs.seconds) <= max(self.ours.seconds)
        return overlap and not (self.lost or self.ours.stopped or self.theirs.stopped)

    @property
    def ratio(self) -> str:
        """How many times as fast sparkgraph is. It is empty where no ratio should be quoted."""
        if self.level:
            return "level"
        fixed = self.theirs.median < ABOVE_FIXED_COSTS * self.theirs.warm_up_seconds
        if self.ours.stopped or (fixed and not self.lost):
            return ""
        times = self.theirs.median / self.ours.median
        digits = 0 if times >= 10 else 1 if times >= 1.15 else 2
        return f"{'> ' * self.theirs.stopped}{times:.{digits}f}"


def seconds(measured: Measurement) -> str:
    return f"> {measured.median:.0f}" if measured.stopped else f"{measured.median:.1f}"


def comparisons(row: Row) -> list[Comparison]:
    """Each of our contenders beside each peer, whose figure is that of its fastest setting."""
    ways, peers = {}, {}
    for name, measured in row.measured.items():
        if measured.fault:
            raise SystemExit(f"{row.case} ({row.mode}), {name}: {measured.fault}. Run it again.")
        product, _, way = name.partition("/")
        if product == OURS:
            ways[WAYS[way]] = measured
        else:
            peers.setdefault(PEERS[product], []).append(measured)
    return [
        Comparison(row, way, ours, peer, min(settings, key=lambda each: each.median))
        for way, ours in ways.items()
        for peer, settings in peers.items()
    ]


def chosen(results: Results, **wanted: str) -> list[Comparison]:
    """Those of the rows with the given ``case``, ``mode`` or ``kind``."""
    rows = [r for r in results.rows if all(getattr(r, k) == v for k, v in wanted.items())]
    return [each for row in rows for each in comparisons(row)]
