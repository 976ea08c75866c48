"""Giraph's compute loop in plain Python, and some of its examples as one vertex sees them."""

import random
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from numpy import float32


@dataclass
class Vertex:
    id: int
    value: float = 0
    edges: list = field(default_factory=list)


def random_records(seed):
    """Sparse and directed, with loops, parallel edges, and targets that have no record."""
    draw = random.Random(seed)

    def edges(id):
        near = [draw.randint(id - 9, id + 9) for _ in range(draw.choice([0, 1, 2, 3, 4]))]
        return [[target, draw.randint(1, 99) / 10] for target in near]

    return [[id, draw.random(), edges(id)] for id in range(-20, 100) if draw.random() < 0.85]


def run(compute, records, edges=(), limit=None, create=True):
    """The values by id. ``compute`` gives the messages to send and whether it votes to halt.

    ``records`` are ``(id, value, [(target, weight), ...])``, ``edges`` are triples.
    """
    graph = {id: Vertex(id, value, list(own)) for id, value, own in records}
    for source, target, weight in edges:
        graph.setdefault(source, Vertex(source)).edges.append((target, weight))
    awake, mail, superstep = set(graph), {}, 0
    while (awake or mail) and superstep != limit:
        total = len(graph)  # As counted at the end of the superstep before.
        graph.update({id: Vertex(id) for id in mail if create and id not in graph})
        sent = defaultdict(list)
        for id in awake | mail.keys() & graph.keys():
            messages, halts = compute(graph[id], mail.get(id, []), superstep, total)
            (awake.discard if halts else awake.add)(id)
            for target, message in messages:
                sent[target].append(message)
        mail, superstep = sent, superstep + 1
    return {id: vertex.value for id, vertex in graph.items()}


def shortest_paths(source):
    def compute(vertex, messages, superstep, total):
        if superstep == 0:
            vertex.value = sys.float_info.max
        best = min([0.0 if vertex.id == source else sys.float_info.max, *messages])
        if best >= vertex.value:
            return [], True
        vertex.value = best
        return [(target, best + float(float32(weight))) for target, weight in vertex.edges], True

    return compute


def components(vertex, messages, superstep, total):
    targets = [target for target, _ in vertex.edges]
    best = min([vertex.value, *(messages if superstep else targets)])
    if best == vertex.value:
        return [], True
    vertex.value = best
    return [(target, best) for target in targets if superstep or target > best], True


def pagerank(vertex, messages, superstep, total):
    if superstep:
        vertex.value = float(float32(0.15) / float32(total)) + float(float32(0.85)) * sum(messages)
    if superstep == 30:
        return [], True
    return [(target, vertex.value / len(vertex.edges)) for target, _ in vertex.edges], False


def maximum(vertex, messages, superstep, total):
    best = max([vertex.value, *messages])
    if superstep and best == vertex.value:
        return [], True
    vertex.value = best
    return [(target, best) for target, _ in vertex.edges], True


def in_degree(vertex, messages, superstep, total):
    vertex.value = len(messages)
    return ([], True) if superstep else ([(target, 1) for target, _ in vertex.edges], False)


def out_degree(vertex, messages, superstep, total):
    vertex.value = len(vertex.edges)
    return [], True


def triangle_closing(vertex, messages, superstep, total):
    counts = Counter(messages)
    vertex.value = sorted((id for id in counts if counts[id] > 1), key=lambda id: (-counts[id], id))
    targets = [] if superstep else [target for target, _ in vertex.edges]
    return [(target, other) for target in targets for other in targets], True


def random_walk(records, sources, limit, create):
    """PageRank, or with ``sources`` the walk with restart, under the master that ends them."""
    edges = {id: own for id, _, own in records}
    values, jump = dict.fromkeys(edges, 1 / len(edges)), float(float32(0.15))
    for _ in range(1, limit):
        received = defaultdict(float)
        for id, own in edges.items():
            for target, weight in own:
                received[target] += values[id] * (
                    float(float32(weight)) if sources else 1 / len(own)
                )
        count, total = len(values), sum(values.values())
        dangling = sum(value for id, value in values.items() if not edges.get(id))
        old, values = values, {}
        for id in old.keys() | (received.keys() if create else set()):
            restart = jump * (id in sources) / len(sources) if sources else jump / count
            values[id] = ((1 - jump) * (received[id] + dangling / count) + restart) / total
        if sum(abs(value - old.get(id, 0)) for id, value in values.items()) < 1e-5:
            break
    return values
