"""The operators, against plain Python on the whole graph; and runs that pause and go on."""

import itertools
import pickle
from collections import Counter
from operator import add

import numpy as np
import pytest
from pyspark import cloudpickle

import sparkgraph as sg
from sparkgraph.engine import loop
from sparkgraph.engine.bsp import lone_block
from sparkgraph.engine.shuffle.records import Kind
from sparkgraph.engine.state import checkpoints
from sparkgraph.programs.operators import EdgeList, OperatorProgram, View, local
from sparkgraph.values import threads
from tests.algorithms.conftest import random_cases
from tests.graphs import LocalGraph, by_id

pytestmark = pytest.mark.oldest

CHAIN = [(n, n + 1) for n in range(11)]


def run(graph, algorithm, **options):
    return by_id(graph.run(OperatorProgram(algorithm, **options)).vertices)


def cases():
    """Graphs, each with its ids in order and its edges by position."""
    for graph, twin in random_cases(10):
        ids = sorted(twin)
        yield graph, ids, [(ids.index(a), ids.index(b)) for a, b, _ in graph.edges]


@pytest.mark.usefixtures("meets_a_hub")
def test_edge_map_combines_what_a_frontier_sends():
    def algorithm(g):
        even, own = g.block.positions % 2 == 0, g.block.own
        sums = g.edge_map(np.add, g.block.positions, even)
        most = g.edge_map(np.maximum, g.block.positions)
        return {"sum": sums[own], "most": np.maximum(most[own], -1)}

    for graph, ids, edges in cases():
        senders = [[a for a, b in edges if b == to] for to in range(len(ids))]
        expected = [(sum(a for a in s if a % 2 == 0), max(s, default=-1)) for s in senders]
        assert run(graph, algorithm) == dict(zip(ids, expected, strict=True))
        assert graph.last.supersteps == 2


@local
def least_edge_in(block) -> tuple[np.ndarray, np.ndarray]:
    weight, sender = block.full(np.inf), block.full(-1)
    ends = block.positions[block.edges.senders()], block.edges.targets
    for each in sorted(zip(block.edges.columns["weight"].to_pylist(), *ends, strict=True))[::-1]:
        weight[each[2]], sender[each[2]] = each[:2]
    return weight, sender


@pytest.mark.usefixtures("meets_a_hub")
def test_tuples_are_reduced_field_by_field_and_reach_every_mirror():
    def algorithm(g):
        weight, sender = least_edge_in(g.block)
        g.sync_mirrors(sender, g.reduce_to_masters(np.minimum, (weight, sender), sender >= 0))
        at_masters = g.lookup(sender[g.block.own], g.block.positions)
        assert g.aggregate(min, (at_masters == sender).all())
        return {"sender": sender[g.block.own]}

    for graph, ids, edges in cases():
        offers = sorted((w, a, b) for (a, b), (*_, w) in zip(edges, graph.edges, strict=True))
        expected = dict.fromkeys(ids, -1) | {ids[b]: a for _, a, b in offers[::-1]}
        assert run(graph, algorithm, view=View(edge_columns=("weight",))) == expected


def test_messages_to_positions_and_sums_by_key():
    def algorithm(g):
        rows, sent = g.send(g.masters // 3, g.masters)
        received = np.zeros_like(g.masters)
        np.add.at(received, rows, sent)
        return {"received": received, "alike": g.reduce_by_key(np.add, g.masters % 2, g.masters)}

    for graph, ids, _ in cases():
        all = range(len(ids))
        expected = [(sum(all[3 * n : 3 * n + 3]), sum(all[n % 2 :: 2])) for n in all]
        assert run(graph, algorithm) == dict(zip(ids, expected, strict=True))


def sums_of_targets(
    edges: EdgeList, vertex_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    vertices, first, targets, _ = edges.compressed(vertex_count)
    sums = [vertices[targets[a:b]].sum() for a, b in itertools.pairwise(first)]
    return vertices, np.array(sums, np.int64), np.full(len(vertices), threads.count())


@pytest.mark.usefixtures("meets_a_hub")
def test_one_task_or_every_block_can_get_all_edges():
    def algorithm(g):
        kept = g.block.positions[g.block.edges.targets] % 3 > 0
        [everywhere] = g.all_gather(edges := g.block.edge_list(kept))
        rows, sums, cores = g.in_one_task(sums_of_targets, edges, vertex_count=g.vertex_count)
        assert g.aggregate(min, (cores == 2).all())
        found = np.zeros_like(g.masters)
        found[rows] = sums
        return {"sum": found, "edges": np.full_like(found, everywhere.counts.sum())}

    for graph, ids, edges in cases():
        kept = [(a, b) for a, b in edges if b % 3]
        sums = [sum(b for a, b in kept if a == n) for n in range(len(ids))]
        assert run(graph, algorithm) == {i: (s, len(kept)) for i, s in zip(ids, sums, strict=True)}


@pytest.mark.usefixtures("meets_a_hub")
def test_a_simple_view_has_each_neighbour_once_at_hubs_too():
    def algorithm(g):
        return {"neighbors": g.edge_map(np.add, g.block.full(1))[g.block.own]}

    for graph, ids, edges in cases():
        pairs = {pair for a, b in edges if a != b for pair in ((a, b), (b, a))}
        counts = Counter(a for a, _ in pairs)
        found = run(graph, algorithm, view=View("all", simple=True))
        assert found == {id: counts[n] for n, id in enumerate(ids)}


def hops(g):
    """A superstep for each edge of a chain, and an aggregate that steers the loop."""
    depth = np.where(g.block.positions == 0, 0, g.vertex_count)
    frontier, step = depth == 0, g.aggregate(add, g.block.master_count) // g.vertex_count
    while g.iterate(frontier):
        offers = g.edge_map(np.minimum, depth + step, frontier)
        frontier, depth = offers < depth, np.minimum(depth, offers)
    return {"depth": depth[g.block.own]}


@pytest.mark.parametrize("blocks", [1, 3])
def test_a_run_that_pauses_at_every_round_repeats_no_superstep(blocks):
    graph, program = LocalGraph(CHAIN, blocks=blocks), OperatorProgram(hops)
    expected, supersteps = run(graph, hops), graph.last.supersteps
    steps, rules = graph.supersteps(program), program.rules(supersteps=None, max_supersteps=None)
    progress, pauses = loop.begin(steps, rules), 0
    while not loop.iterate(steps, rules, progress, 0).done:
        progress, pauses = pickle.loads(cloudpickle.dumps(progress)), pauses + 1
    assert steps.finish().table()["depth"].to_pylist() == [*expected.values()] == [*range(12)]
    assert (progress.count, pauses >= 12) == (supersteps, True)


def test_blocks_store_only_the_variables_in_use():
    def algorithm(g):
        kept = np.repeat(g.masters, 1000)
        for _ in range(3):
            g.iterate(np.size(np.repeat(g.masters, 100_000)))
        return {"first": kept[::1000]}

    graph = LocalGraph(CHAIN, blocks=2)
    assert run(graph, algorithm) == {n: n for n in range(12)}
    sizes = [stage.bytes[Kind.STATE] for stage in graph.exchange.stages[3:6]]
    assert sizes == pytest.approx([12 * 8000] * 3, rel=0.05)


@pytest.mark.parametrize("use", [bool, len, list, int, np.asarray])
def test_a_value_of_the_blocks_cannot_steer_the_loop(use):
    with pytest.raises(TypeError, match="differs from block to block"):
        run(LocalGraph(CHAIN), lambda g: use(g.masters))


@pytest.mark.connect
@pytest.mark.executors
@pytest.mark.parametrize("blocks", [1, 2])
def test_a_failed_run_resumes_from_its_checkpoint(spark, tmp_path, monkeypatch, caplog, blocks):
    monkeypatch.setattr(lone_block, "FIRST_TASK_SECONDS", 0)
    monkeypatch.setattr(lone_block, "WORK_PER_BUILD", 0)
    save = checkpoints._Directory.save

    def save_and_fail(self, progress, *state):
        save(self, progress, *state)
        monkeypatch.undo()
        raise KeyboardInterrupt

    monkeypatch.setattr(checkpoints._Directory, "save", save_and_fail)
    edges = spark.createDataFrame(CHAIN[:2], "src long, dst long")
    settings = sg.Settings(blocks=blocks, checkpoint=str(tmp_path))
    with sg.Graph.from_edges(edges, settings=settings) as graph:
        with pytest.raises(KeyboardInterrupt):
            run(graph, hops)
        assert run(graph, hops) == {0: 0, 1: 1, 2: 2}
    assert "Resuming after superstep 2" in caplog.text
