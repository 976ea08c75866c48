"""A graph in Graphviz's DOT language, laid out as Giraph writes it."""

from __future__ import annotations

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkgraph.adapters.text.adjacency_output import Adjacency, AdjacencyOutputFormat
from sparkgraph.adapters.text.checks import once
from sparkgraph.adapters.text.printing import Value
from sparkgraph.errors import OutputError
from sparkgraph.io.committer import JobContext

_BARE = r"\A(?:-?[0-9]+|(?!(?i:node|edge|graph|digraph|subgraph|strict)\z)[A-Za-z_]\w*)\z"


class GraphvizOutput(AdjacencyOutputFormat):
    """One part file that ``dot`` can draw: each vertex's edges and then the vertex, by id.

    ``value`` and ``weight`` name the columns for the labels where there is a choice. Text is
    quoted and escaped where DOT needs it.
    """

    def check_output_specs(self, job: JobContext) -> None:
        if job.mode == "append":
            raise OutputError(f"Cannot append to {self}: a DOT file is one graph. Overwrite it.")

    def vertex_lines(self, vertex: Adjacency) -> DataFrame:
        def edge(target: Value, weight: Value | None) -> Column:
            link = F.concat(F.col("sparkgraph_name"), F.lit(":id -> "), _name(target), F.lit(":id"))
            if weight is None:
                return link
            return F.concat_ws("", link, F.concat(F.lit(" [label="), _name(weight), F.lit(" ];")))

        label = F.concat_ws("|", *(_label(each) for each in (vertex.id, vertex.value) if each))
        node = F.format_string(
            '"%s" [label="<id> %s",shape=record,fillcolor="blue:orange"];',
            _escaped(vertex.id.text(), '"'),
            label,
        )
        text = F.concat_ws("\n", vertex.edges(edge), node)
        named = once(vertex.rows, "sparkgraph_name", _name(vertex.id))
        body = named.select(F.lit(1).alias("section"), "id", text.alias("line"))
        ends = vertex.rows.sparkSession.sql("VALUES (0, 'digraph g {'), (2, '}')").toDF(
            "section", "line"
        )
        whole = body.unionByName(ends, allowMissingColumns=True).repartition(1)
        return whole.sortWithinPartitions("section", "id").select("line")


def _escaped(text: Column, special: str) -> Column:
    """With a backslash before each special character, and line breaks spelled out."""
    for old, new in {**{c: c for c in "\\" + special}, "\n": "n", "\r": "r"}.items():
        text = F.replace(text, F.lit(old), F.lit("\\" + new))
    return text


def _name(value: Value) -> Column:
    text = value.text()
    if value.is_number:
        return text
    quoted = F.concat(F.lit('"'), _escaped(text, '"'), F.lit('"'))
    return F.when(text.rlike(_BARE), text).otherwise(quoted)


def _label(value: Value) -> Column:
    return _escaped(value.text(), '"{}|<>')
