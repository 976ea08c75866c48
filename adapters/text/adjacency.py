"""Text in which a line holds a vertex with all its out-edges."""

from __future__ import annotations

import re

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkgraph.adapters.text.checks import CheckedLines, imbalance, once
from sparkgraph.adapters.text.lines import MARKED, sample_lines
from sparkgraph.adapters.text.plain_lines import NUMBERS, all_match
from sparkgraph.adapters.text.token_doubts import Doubt
from sparkgraph.adapters.text.tokens import VALUE_TYPES, Tokens, misfit, typed
from sparkgraph.arguments import require_choice
from sparkgraph.errors import InputError
from sparkgraph.io.input_files import InputFile, Paths
from sparkgraph.io.inputs import Reading


class AdjacencyList(Tokens):
    """A vertex and its out-edges on each line: ``id [value] (target [weight])*``.

    Args:
        path: A file, directory or glob, or a list of them.
        id_type: ``"long"``, ``"int"`` or ``"string"``.
        value_type, weight_type: One of those, ``"double"``, ``"float"`` or ``"boolean"``; None
            if the lines have no such token. ``value_type="id"`` makes each id its own value.
        delimiter: One character, or a regular expression. By default a tab or spaces, but for
            strings only a tab if the first lines have any.
        quotes: Whether a token can be quoted as in CSV. Giraph's readers know no quotes.
        header: Whether each file starts with a line of names. By default none does, but where
            all tokens are text, a first line with usual names is an error.
        symmetric: The graph is undirected and each edge is listed at both ends. It is kept once.
        skip_bad_lines: Leave out malformed lines and report their number, instead of failing.
    """

    roles = ("vertices",)
    adjacency = True
    #: Whether a target is a token by itself, as it is in a plain line.
    _has_bare_targets = True

    def __init__(
        self,
        path: Paths,
        *,
        id_type: str = "long",
        value_type: str | None = None,
        weight_type: str | None = None,
        delimiter: str | None = None,
        quotes: bool = True,
        header: bool | None = None,
        symmetric: bool = False,
        skip_bad_lines: bool = False,
    ) -> None:
        super().__init__(
            path,
            id_type=id_type,
            delimiter=delimiter,
            quotes=quotes,
            header=header,
            skip_bad_lines=skip_bad_lines,
        )
        require_choice("value_type", value_type, (*VALUE_TYPES, "id"))
        require_choice("weight_type", weight_type, VALUE_TYPES)
        self.value_type, self.weight_type, self.symmetric = value_type, weight_type, symmetric
        self._kinds = value_type, weight_type
        self._first = 1 if value_type in (None, "id") else 2  # The position of the first target.
        self._step = 2 if weight_type else 1

    def _lacks_last_value(self, size: Column) -> Column:
        return (size < self._first) | ((size - self._first) % self._step == 1)

    def _split_if_plain(self, lines: DataFrame, files: list[InputFile]) -> DataFrame | None:
        kinds = [self.id_type, self.value_type if self._first == 2 else None, self.weight_type]
        is_numeric = self._has_bare_targets and all(kind in NUMBERS for kind in kinds if kind)
        if self.symmetric or not is_numeric or self.delimiter not in (None, " ", "\t", ","):
            return None
        pattern, tokens = self._plain_line(*(NUMBERS.get(kind or "", "") for kind in kinds))
        sample = [x for x in sample_lines(lines.sparkSession, files) if not re.match(MARKED, x)]
        return once(lines, "t", tokens) if all_match(lines, pattern, sample, self) else None

    def _plain_line(self, id: str, value: str, weight: str) -> tuple[str, Column]:
        """The pattern of a plain line, from those of its numbers, and the tokens of such a line."""
        gap = self.delimiter or r"[ \t]"
        vertex, edge = (gap.join(filter(None, [id, other])) for other in (value, weight))
        spaced = F.replace(F.col("line"), F.lit(self.delimiter or "\t"), F.lit(" "))
        return f"{vertex}(?:{gap}{edge})*+", F.split(spaced, " ")

    def _each_edge(self, sql: str) -> str:
        """An array with an expression's value for each position ``i`` of a target."""
        positions = f"sequence({self._first}, size(t) - 1, {self._step})"
        return f"transform(if(size(t) > {self._first}, {positions}, array()), i -> {sql})"

    def _problems(self) -> list[str]:
        edge = [misfit("get(t, i)", self.id_type, is_id=True)]
        problems = [self._bad_id(0)]
        if self._first == 2:
            problems.append("if(size(t) < 2, 'it has no value', NULL)")
            problems.append(misfit("get(t, 1)", str(self.value_type), is_id=False))
        if self.weight_type:
            problems.append(
                f"if((size(t) - {self._first}) % 2 = 1, 'a target has no weight', NULL)"
            )
            edge.append(misfit("get(t, i + 1)", self.weight_type, is_id=False))
        return [*problems, f"array_min({self._each_edge('coalesce(' + ', '.join(edge) + ')')})"]

    def _edges(self) -> str:
        fields = [f"{typed('get(t, i)', self.id_type)} AS dst"]
        if self.weight_type:
            fields.append(f"{typed('get(t, i + 1)', self.weight_type)} AS weight")
        return self._each_edge(f"struct({', '.join(fields)})")

    def _columns(self) -> list[str]:
        columns = [self._id(0, "id")]
        if self.value_type == "id":
            columns.append(self._id(0, "value"))
        elif self.value_type:
            columns.append(f"{typed('get(t, 1)', self.value_type)} AS value")
        return [*columns, f"{self._edges()} AS edges"]

    def _aggregates(self) -> dict[str, Column]:
        if not self.symmetric:
            return {}
        own = typed("get(t, 0)", self.id_type)
        return {"imbalance": imbalance(own, self._edges(), bool(self.weight_type))}

    def _finish(self, frame: DataFrame, checked: CheckedLines) -> Reading:
        if self.symmetric:
            if checked.totals["imbalance"]:
                raise InputError(f"{self} lists some edge at one end only. Pass symmetric=False.")
            frame = frame.withColumn("edges", F.expr("filter(edges, e -> e.dst >= id)"))
        directed = False if self.symmetric else None
        return Reading(frame, directed=directed, notes=checked.notes, skipped=checked.skipped)


class JsonAdjacency(AdjacencyList):
    """A vertex on each line, as ``[id, value, [[target, weight], ...]]``.

    Numbers may be in quotes, and further elements are ignored. Giraph's weights are ``"float"``.
    The options are those of :class:`AdjacencyList`.
    """

    def __init__(
        self,
        path: Paths,
        *,
        id_type: str = "long",
        value_type: str = "double",
        weight_type: str = "double",
        symmetric: bool = False,
        skip_bad_lines: bool = False,
    ) -> None:
        require_choice("value_type", value_type, VALUE_TYPES[1:])
        require_choice("weight_type", weight_type, VALUE_TYPES[1:])
        super().__init__(
            path,
            id_type=id_type,
            value_type=value_type,
            weight_type=weight_type,
            header=False,
            symmetric=symmetric,
            skip_bad_lines=skip_bad_lines,
        )

    def _doubts(self, delimiter: str | None) -> list[Doubt]:
        return []

    def _plain_line(self, id: str, value: str, weight: str) -> tuple[str, Column]:
        edge, line = rf"\[{id}, ?{weight}\]", F.col("line")
        for each in (",[]", ", []", "[", "]", " "):
            line = F.replace(line, F.lit(each), F.lit(""))
        return rf"\[{id}, ?{value}, ?\[(?:{edge}(?:, ?{edge})*+)?\]\]", F.split(line, ",")

    def _split(self, lines: DataFrame, delimiter: str | None) -> DataFrame:
        # Spark stops reading after one value. In brackets of ours, a second one shows.
        nested = "array<array<string>>"
        lines = once(lines, "whole", F.expr(f"from_json(concat('[', line, ']'), '{nested}')"))
        lines = once(lines, "pairs", F.expr(f"from_json(get(get(whole, 0), 2), '{nested}')"))
        formed = "size(whole) = 1 AND forall(pairs, pair -> pair IS NOT NULL AND size(pair) > 1)"
        flat = "concat(slice(whole[0], 1, 2), flatten(transform(pairs, p -> slice(p, 1, 2))))"
        return once(lines, "t", F.expr(f"if({formed}, {flat}, NULL)"))

    def _problem(self, delimiter: str | None) -> Column:
        shape = "if(t IS NULL, 'it is not of the form [id, value, [[target, weight], ...]]', NULL)"
        return F.coalesce(*map(F.expr, [shape, *self._problems()]))
