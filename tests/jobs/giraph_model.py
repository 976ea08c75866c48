"""Giraph's compute loop in plain Python, and its three examples as one vertex sees them."""

import sys
from collections import defaultdict
from dataclasses import dataclass, field

from numpy import float32


@dataclass
class Vertex:
    id: int
    value: float = 0
    edges: list = field(default_factory=list)


def run(compute, records, edges=(), limit=None):
    """The values by id. ``compute`` gives the messages to send and whether it votes to halt.

    ``records`` are ``(id, value, [(target, weight), ...])``, ``edges`` are triples.
    """
    graph = {id: Vertex(id, value, list(own)) for id, value, own in records}
    for source, target, weight in edges:
        graph.setdefault(source, Vertex(source)).edges.append((target, weight))
    awake, mail, superstep = set(graph), {}, 0
    while (awake or mail) and superstep != limit:
        total = len(graph)  # As counted at the end of the superstep before.
        graph.update({id: Vertex(id) for id in mail if id not in graph})
        sent = defaultdict(list)
        for id in awake | mail.keys():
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
