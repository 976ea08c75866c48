"""Random programs give what a plain model of Giraph on dicts gives, however the graph is cut."""

import random
from collections import defaultdict
from datetime import date, timedelta
from decimal import Decimal

import pytest

import sparkgraph as sg
from sparkgraph.giraph import Edge
from sparkgraph.programs.classes.computations import kernel, pages
from tests.programs.computations.helpers import through_rows

SUPERSTEPS, IDS = 7, 12
#: Each keeps the order of the numbers.
NAMES = [
    lambda n: n * n - 3,
    lambda n: f"v{n:02}",
    lambda n: date(2020, 1, 1) + timedelta(n),
    lambda n: n / 4,
    lambda n: b"%02d" % n,
    lambda n: Decimal(10 + n),
]
ACTIONS = "send all add remove set add_vertex remove_vertex add_edge remove_edges halt halt halt"


def script(seed, superstep, id, names):
    """What a vertex does in a call: actions, each with two ids and a number."""
    draw = random.Random(f"{seed} {superstep} {names.index(id)}")
    return [
        (draw.choice(ACTIONS.split()), *draw.choices(names, k=2), draw.randrange(1, 99))
        for _ in range(draw.randrange(6))
    ]


def digest(*seen):
    """A vertex's next value, which depends on all that it could read."""
    return random.Random(repr(seen)).randrange(1, 10**9)


class Scripted(sg.Computation):
    def compute(self, vertex, messages):
        counts = self.get_total_num_vertices(), self.get_total_num_edges()
        for action, a, b, number in script(
            self.get_conf()["seed"], self.get_superstep(), vertex.id, self.get_conf()["names"]
        ):
            method, *arguments = {
                "send": (self.send_message, a, number),
                "all": (self.send_message_to_all_edges, vertex, number),
                "add": (vertex.add_edge, Edge(a, number)),
                "remove": (vertex.remove_edges, a),
                "set": (vertex.set_edge_value, a, number),
                "add_vertex": (self.add_vertex_request, a, number, [Edge(b, number)]),
                "remove_vertex": (self.remove_vertex_request, a),
                "add_edge": (self.add_edge_request, a, Edge(b, number)),
                "remove_edges": (self.remove_edges_request, a, b),
                "halt": (vertex.vote_to_halt,),
            }[action]
            method(*arguments)
        edges = [tuple(edge) for edge in vertex.get_edges()]
        assert len(edges) == vertex.get_num_edges()
        vertex.value = digest(vertex.value, sorted(messages), edges, counts)


class Model:
    def __init__(self, values, edges, create, combine):
        self.values, self.awake = dict(values), set(values)
        self.edges = {id: [edge[1:] for edge in edges if edge[0] == id] for id in values}
        self.create, self.combine = create, combine
        self.mail, self.asked = defaultdict(list), defaultdict(list)

    def superstep(self, script_of):
        counts = len(self.values), sum(map(len, self.edges.values()))
        self.resolve()
        mail, self.mail, self.asked = self.mail, defaultdict(list), defaultdict(list)
        self.awake |= mail.keys() & self.values.keys()
        for id in sorted(self.awake):
            for step in script_of(id):
                self.act(id, *step)
            messages = [sum(mail[id])] if self.combine and mail[id] else sorted(mail[id])
            self.values[id] = digest(self.values[id], messages, self.edges[id], counts)

    def act(self, id, action, a, b, number):
        if action in ("send", "all"):
            for target in [a] if action == "send" else [edge[0] for edge in self.edges[id]]:
                self.mail[target].append(number)
        elif action == "add":
            self.edges[id].append((a, number))
        elif action == "remove":
            self.edges[id] = [edge for edge in self.edges[id] if edge[0] != a]
        elif action == "set":
            self.edges[id] = [(to, number if to == a else old) for to, old in self.edges[id]]
        elif action == "halt":
            self.awake.discard(id)
        else:
            self.asked[a, action].append((b, number))

    def resolve(self):
        for id in {id for id, _ in self.asked} | set(self.mail):
            if id in self.values:
                gone = [target for target, _ in self.asked[id, "remove_edges"]]
                self.edges[id] = [edge for edge in self.edges[id] if edge[0] not in gone]
                if self.asked[id, "remove_vertex"]:
                    del self.values[id], self.edges[id]
                    self.awake.discard(id)
            added, new_edges = self.asked[id, "add_vertex"][:1], self.asked[id, "add_edge"]
            if id not in self.values and (added or new_edges or (self.create and id in self.mail)):
                self.values[id], self.edges[id] = added[0][1] if added else 0, added
                self.awake.add(id)
            if new_edges:
                self.edges[id] += new_edges


@pytest.mark.parametrize("seed", range(48))
def test_a_random_program(seed, monkeypatch):
    monkeypatch.setattr(pages, "PAGE_SIZE", 3)
    monkeypatch.setattr(kernel, "BATCH_EDGES", 6)
    draw, names = random.Random(seed), list(map(NAMES[seed % len(NAMES)], range(IDS)))
    values = {id: draw.randrange(9) for id in draw.sample(names, 7)}
    edges = [(*draw.choices(list(values), k=2), draw.randrange(9)) for _ in range(14)]
    create, combine = draw.random() < 0.5, draw.random() < 0.5
    model, count = Model(values, edges, create, combine), 0
    while count < SUPERSTEPS and (model.awake or model.mail):
        model.superstep(lambda id, count=count: script(seed, count, id, names))
        count += 1
    program = sg.VertexCentric(
        Scripted,
        edge_value="weight",
        create_on_message=create,
        combiner=sg.Sum() if combine else None,
        conf={"seed": seed, "names": names},
    )
    for run, blocks in ((sg.testing.run, 1), (through_rows, draw.randint(2, 5))):
        result = run(program, edges, values, blocks=blocks, supersteps=SUPERSTEPS)
        assert (result.vertices, result.supersteps) == (model.values, count)
        assert result.edges == [(id, *e) for id in sorted(model.edges) for e in model.edges[id]]
