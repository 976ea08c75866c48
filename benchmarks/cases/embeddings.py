"""Random walks and FastRP, from Parquet edges to a result on disk."""

import sparkgraph as sg
from benchmarks.case import Case, Contender, Sizes, faster, within
from benchmarks.graphs import rmat
from benchmarks.ours import ENDS, ours
from benchmarks.peers import embeddings as peers

CASES = [
    Case(
        "walks",
        f"Walks of {peers.STEPS} steps from every vertex of R-MAT {{size}}",
        rmat,
        Sizes(full=18, quick=14, warm_up=14),
        [
            ours(
                lambda graph, _: sg.random_walks(graph, length=peers.STEPS), ENDS, peers.any_walks
            ),
            peers.joins("sql", broadcast=False),
            peers.joins("sql/broadcast", broadcast=True),
        ],
        [faster("sparkgraph", "sql", 10), faster("sparkgraph", "sql/broadcast", 10)],
    ),
    Case(
        "native-fast-rp",
        f"FastRP in {peers.DIMENSIONS} dimensions on R-MAT {{size}}",
        rmat,
        Sizes(full=20, quick=14, warm_up=14),
        [
            ours(
                lambda graph, _: sg.fast_rp(graph, dimensions=peers.DIMENSIONS),
                ENDS,
                peers.like_fast_rp,
            ),
            Contender("scipy", peers.scipy, peers.like_fast_rp),
        ],
        [within("sparkgraph", "scipy", 1.5)],
        kind="native",
    ),
]
