"""Pajek's networks, read through NetworkX.

NetworkX knows one list of vertices, with a line for each, and then one list of edges. It misreads
the rest of the format in silence, so it is handed just those two.
"""

from __future__ import annotations

import io
import re
from dataclasses import dataclass, field
from types import ModuleType

from sparkgraph.adapters.text.graph_file import require_believable
from sparkgraph.adapters.text.lines import quoted
from sparkgraph.adapters.text.networkx_formats.base import (
    MIXED,
    Network,
    NetworkXFile,
    repeated,
    require_all_edges,
    with_unit_weights,
)
from sparkgraph.io.input_files import InputFile, Paths

#: Lower than for other formats, since these vertices are made on the driver.
LONE_VERTEX_LIMIT = 1_000_000
#: Lower than for XML and GML, which spend many more bytes on an edge.
MAX_MEGABYTES = 16

_LINKS = ("*arcs", "*edges", "*arcslist", "*edgeslist", "*matrix")
_VERTEX = re.compile(r'([0-9]+)(?:\s+(?:"([^"]*)"|([^"\s]\S*))(\s.*)?)?')
_EDGE = re.compile(r"[0-9]+\s+[0-9]+(\s+[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?(\s.*)?)?")


@dataclass
class _Section:
    heading: str
    lines: list[str] = field(default_factory=list)

    @property
    def kind(self) -> str:
        return re.split("[^*a-z]", self.heading.lower())[0]


class Pajek(NetworkXFile):
    """A Pajek network, in a ``.net`` file or as the only one of a ``.paj`` project.

    ``*Arcs`` and ``*Matrix`` are directed and ``*Edges`` undirected; a mixture is an error, and so
    are several relations. A project's partitions and vectors are not read.

    Args:
        path, labels, encoding, max_megabytes: As for :class:`Gml`.
        lone_vertices: False gives only the vertices that have edges. By default all are kept,
            unless that would make up over a million; True lifts that limit.
    """

    def __init__(
        self,
        path: Paths,
        *,
        labels: bool = True,
        lone_vertices: bool | None = None,
        encoding: str = "utf-8",
        max_megabytes: int = MAX_MEGABYTES,
    ) -> None:
        super().__init__(path, max_megabytes=max_megabytes)
        self.labels, self.lone_vertices, self.encoding = labels, lone_vertices, encoding

    def _parse(self, networkx: ModuleType, data: bytes, file: InputFile) -> Network:
        listing, links, notes = _sections(data.decode(self.encoding).removeprefix("\ufeff"))
        if not (stated := re.match(r"\S+\s+([0-9]+)(\s|$)", listing.heading)):
            raise ValueError(f"the line {quoted(listing.heading)} lacks the number of vertices")
        count, (directed, lines) = int(stated[1]), _edge_lines(links, int(stated[1]))
        if self.lone_vertices is None:
            lone = count - len(listing.lines) - 2 * len(lines)
            require_believable(file, listing.heading, lone, LONE_VERTEX_LIMIT)
        labels, described = _vertex_lines(listing)
        heading = "*arcs" if directed else "*edges"
        read = networkx.parse_pajek([f"*vertices {len(described)}", *described, heading, *lines])
        require_all_edges(read.number_of_edges(), len(lines))
        # A complete list may number the vertices in any way.
        numbers = labels if len(labels) == count else range(1, count + 1)
        if stray := [each for each in read if int(each) not in numbers]:
            raise ValueError(f"{stray[0]} is no vertex of {quoted(listing.heading)}. Correct it")
        edges = [(int(src), int(dst), each) for src, dst, each in read.edges(data=True)]
        kept = {end for e in edges for end in e[:2]} if self.lone_vertices is False else numbers
        vertices, has_labels = {}, any(labels.values())
        for number in kept:
            drawing = {k: v for k, v in read.nodes.get(str(number), {}).items() if k != "id"}
            label = {"label": labels.get(number) or str(number)} if has_labels else {}
            vertices[number] = label | drawing
        network = Network(vertices, with_unit_weights(edges), directed, notes)
        return network.by_label() if self.labels else network


def _sections(text: str) -> tuple[_Section, list[_Section], tuple[str, ...]]:
    """The network's vertices, its lists of edges, and a note on each other part of the file."""
    parts: list[list[_Section]] = [[]]
    for line in map(str.strip, io.StringIO(text, newline=None)):
        if line.startswith("*"):
            section = _Section(line)
            parts += [] if section.kind in ("*vertices", *_LINKS) else [[]]
            parts[-1].append(section)
        elif line and not line.startswith("%"):
            if not parts[-1]:
                raise ValueError(
                    f"it starts with {quoted(line)}, not with *Vertices. If it lists edges, read "
                    "it with EdgeList, or with --edge-format edge-list"
                )
            parts[-1][-1].lines.append(line)
    others = [part for part in parts[1:] if part[0].kind != "*network"]
    for part in others:
        if any(each.kind in _LINKS for each in part):
            raise ValueError(f"it has edges below {quoted(part[0].heading)}. Remove that line")
    own = [each for part in parts if part not in others for each in part]
    listings = [each for each in own if each.kind == "*vertices"]
    if len(listings) != 1:
        raise ValueError(f"it holds {len(listings)} networks. Give each one a file of its own")
    notes = tuple(f"Left out {quoted(part[0].heading)}, which is no network." for part in others)
    return listings[0], [each for each in own if each.kind in _LINKS], notes


def _vertex_lines(listing: _Section) -> tuple[dict[int, str | None], list[str]]:
    """The labels, and the lines with numbers in their place, as NetworkX merges equal labels."""
    found = [_matched(_VERTEX, line, 'number "label"') for line in listing.lines]
    if (twice := repeated(int(each[1]) for each in found)) is not None:
        raise ValueError(f"it lists the vertex {twice} twice. Correct it")
    labels = {int(each[1]): each[2] or each[3] for each in found}
    return labels, [f"{int(each[1])} {int(each[1])}{each[4] or ''}" for each in found]


def _edge_lines(links: list[_Section], vertices: int) -> tuple[bool, list[str]]:
    """Whether the edges are directed, and each as a line of its own."""
    filled = [each for each in links if each.lines]
    directions = {not each.kind.startswith("*edges") for each in filled or links[-1:]}
    if len(directions) > 1:
        raise ValueError(MIXED)
    if len({tuple(re.findall(r":\s*([0-9]+)", each.heading)[:1]) for each in filled}) > 1:
        raise ValueError("it holds several relations. Give each one a file of its own")
    lines = []
    for section in filled:
        rows = map(str.split, section.lines)
        if section.kind == "*matrix":
            if {len(section.lines), *(len(each.split()) for each in section.lines)} != {vertices}:
                raise ValueError(f"its matrix is not of {vertices} rows and columns. Correct it")
            cells = ((i, j, x) for i, row in enumerate(rows, 1) for j, x in enumerate(row, 1))
            lines += [f"{i} {j} {x}" for i, j, x in cells if float(x)]
        elif section.kind.endswith("list"):
            lines += [f"{row[0]} {target}" for row in rows for target in row[1:]]
        else:
            lines += section.lines
    form = "number number [weight]"
    return False not in directions, [_matched(_EDGE, line, form)[0] for line in lines]


def _matched(pattern: re.Pattern[str], line: str, form: str) -> re.Match[str]:
    if not (found := pattern.fullmatch(line)):
        raise ValueError(f"the line {quoted(line)} is not of the form '{form}'. Correct it")
    return found
