"""Spells a pattern's terms out as single edges between variables, and names its columns."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field, replace

from sparkgraph.patterns.parser import Term, error_at, parse

#: The most edges in a pattern, over all lengths and directions of a range. Each is a join.
MOST_EDGES = 128
VERTEX, EDGE = "vertex", "edge"
#: The columns that say how a row has matched.
HOP, PATTERN, DIRECTION = "_hop", "_pattern", "_direction"

#: A vertex's name, or the number of an anonymous one.
Variable = str | int


@dataclass(frozen=True, eq=False)
class Step:
    """One edge. With ``either_way``, the texts of its term, it may also lead the other way."""

    src: Variable
    dst: Variable
    name: str = ""
    either_way: tuple[str, str] | None = None

    @property
    def ends(self) -> set[Variable]:
        return {self.src, self.dst}


@dataclass
class Motif:
    """Edges that must all exist, and walks of which none may.

    ``columns`` says of each whether it is a vertex or an edge, or else holds "". Some of the last
    are ``constants``. So many ``steps`` are written ``before_negation``, the last one.
    """

    steps: list[Step] = field(default_factory=list)
    absent: list[list[Step]] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    constants: dict[str, int | str] = field(default_factory=dict)
    before_negation: int = 0

    def names(self, kind: str) -> list[str]:
        return [name for name, its in self.columns.items() if its == kind]

    @property
    def has_long_cycle(self) -> bool:
        """Whether its steps, taken either way, make a cycle of three vertices or more."""
        groups: dict[Variable, set[Variable]] = {}
        for a, b in {frozenset(step.ends) for step in self.steps if step.src != step.dst}:
            if b in groups.get(a, ()):
                return True
            joined = groups.get(a, {a}) | groups.get(b, {b})
            groups |= dict.fromkeys(joined, joined)
        return False


def motifs(pattern: str, directed: bool) -> list[Motif]:
    """The motifs whose matches together are the pattern's. The first has the leading columns."""
    terms, edges = parse(pattern), 0
    for term in terms:
        lengths = term.lengths or range(1, 2)
        ways = 2 if term.link == "<->" or (term.link == "-" and term.stands_alone) else 1
        edges += ways * (lengths.start + lengths.stop - 1) * (lengths.stop - lengths.start) // 2
        if edges > MOST_EDGES:
            problem = (
                f"The pattern takes more than {MOST_EDGES} joins, one for each edge of each "
                "length. For long paths, use sparkgraph.paths."
            )
            raise error_at(pattern, term.place, problem)
    if not (terms and terms[0].stands_alone):
        return [_Builder(pattern).add(terms)]
    [term], found = terms, []
    for link in ("->", "<-") if term.link == "-" and directed else ("->",):
        for length in reversed(term.lengths or ()):
            one = replace(term, link=link, lengths=range(length, length + 1), is_range=False)
            motif = _Builder(pattern).add([one])
            way = "out" if link == "->" else "in"
            motif.constants = {HOP: length, PATTERN: _text(one, link), DIRECTION: way}
            if taken := motif.columns.keys() & motif.constants:
                raise error_at(pattern, term.place, _taken(min(taken)))
            motif.columns |= dict.fromkeys(motif.constants, "")
            found.append(motif)
    return found


class _Builder:
    def __init__(self, pattern: str) -> None:
        self._pattern, self._numbers = pattern, itertools.count()
        self._motif, self._place, self._made_up = Motif(), 0, set[str]()

    def add(self, terms: list[Term]) -> Motif:
        motif = self._motif
        for term in terms:
            self._place = term.place
            if not term.link:
                self._vertex(term.left)
            elif term.negated:
                motif.absent.append(self._steps(term))
                motif.before_negation = len(motif.steps)
            else:
                motif.steps += self._steps(term)
        return motif

    def _steps(self, term: Term) -> list[Step]:
        left, right = (name or next(self._numbers) for name in (term.left, term.right))
        if term.link == "<-":
            return self._walk(term, right, left, term.edge)
        if term.link == "<->":
            there, back = (term.edge and term.edge + n for n in "12")
            return self._walk(term, left, right, there) + self._walk(term, right, left, back)
        steps = self._walk(term, left, right, term.edge)
        if term.link == "-":
            self._column(PATTERN, "")
            self._column(DIRECTION, "")
            return [replace(steps[0], either_way=(_text(term, "->"), _text(term, "<-")))]
        return steps

    def _walk(self, term: Term, src: Variable, dst: Variable, edge: str) -> list[Step]:
        prefix = "".join(end for end in (src, dst) if isinstance(end, str))
        near, steps, length = self._vertex(src), [], term.lengths.start if term.lengths else 1
        for count in range(1, length + 1):
            name = f"_{edge}{count}" if edge and term.lengths else edge
            if name:
                self._column(name, EDGE)
            if count == length:
                far = self._vertex(dst)
            elif prefix and not term.negated:
                self._column(far := f"_{prefix}{count}", VERTEX, made_up=True)
            else:
                far = next(self._numbers)
            steps.append(Step(near, far, name))
            near = far
        return steps

    def _vertex(self, variable: Variable) -> Variable:
        if isinstance(variable, str):
            self._column(variable, VERTEX)
        return variable

    def _column(self, name: str, kind: str, made_up: bool = False) -> None:
        columns = self._motif.columns
        for other in (each for each in columns if each.lower() == name.lower()):
            if other != name:
                problem = f"Spark takes the names {other!r} and {name!r} for one. Rename one."
                raise error_at(self._pattern, self._place, problem)
            if kind == EDGE or columns[name] != kind or made_up or name in self._made_up:
                raise error_at(self._pattern, self._place, _taken(name))
        columns[name] = kind
        if made_up:
            self._made_up.add(name)


def _taken(name: str) -> str:
    return f"The name {name!r} is taken: only that of a vertex may be repeated. Rename one."


def _text(term: Term, link: str) -> str:
    body = term.edge + (f"*{term.lengths.start}" if term.lengths else "")
    return f"({term.left}){'<' * (link == '<-')}-[{body}]-{'>' * (link == '->')}({term.right})"
