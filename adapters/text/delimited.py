"""Lists of edges or of vertices in delimited text, as people and programs really write them."""

from __future__ import annotations

from collections.abc import Mapping

from sparkgraph.adapters.text.lists.options import Options
from sparkgraph.adapters.text.lists.reading import read_list
from sparkgraph.io.column_names import Choice
from sparkgraph.io.input_files import FileInput, Paths, list_files
from sparkgraph.io.inputs import InputContext, Reading


class _Delimited(FileInput):
    def __init__(self, path: Paths, options: Options) -> None:
        super().__init__(path)
        self.options = options

    def load(self, context: InputContext) -> Reading:
        files = list_files(context.spark, self.paths)
        return read_list(context.spark, files, self.options, self)


class EdgeList(_Delimited):
    """Edges in delimited text, one a line: ``src``, ``dst`` and any other columns.

    The separator, the header and the types are found out, and every line is checked, when the
    list is read. What cannot be told for sure is an error that names the option to pass. The edges
    are undirected if a comment or a column says so.

    Args:
        path: A file, directory or glob, or a list of them. Files may be compressed.
        src, dst: The ends' columns, by name or by position from 0. By default they are those
            with usual names, such as ``from`` and ``to``, or without a header the first two.
        header: Whether the first row names the columns. By default it does if it has usual names,
            or text above numbers. Without one, a third column is ``weight`` and more are ignored.
        id_type: ``"long"`` or ``"string"``. By default ids are longs if every one is a canonical
            decimal that fits, so ``007`` and ``7`` stay apart. A few ids unlike the others, such
            as ``NULL`` or ``7.0`` among integers, are an error unless this is given.
        separator: One or more characters; a space stands for any run of blanks. By default a tab,
            semicolon, comma, bar, blanks, or a sign such as ``::``.
        decimal: ``"."`` or ``","``. Needed only if all numbers look like ``1,234``.
        comments: Whether all lines that start with ``#`` or ``%`` are comments, or none. By
            default they are, unless they are rows such as ``#rust,#python``.
        quotes: False makes ``"`` an ordinary character.
        types: ``"long"``, ``"double"`` or ``"string"`` for some of the other columns; or
            ``"number"``, which is a double unless the column holds integers too large for one.
        ragged: Whether a row may leave out its last values, which are then null. By default it may
            if many of the first rows do.
        bipartite: True keeps the two ends apart, as the vertices ``src:1`` and ``dst:1``. It is
            asked for if the file says that they number different things, and they share a value.
        skip_bad_lines: Leave out malformed lines and report their number, instead of failing.

    Example:
        ``read_graph(spark, edges=EdgeList("roads.csv", src="start", dst="end"))``
    """

    roles = ("edges",)

    def __init__(
        self,
        path: Paths,
        *,
        src: Choice = None,
        dst: Choice = None,
        header: bool | None = None,
        id_type: str | None = None,
        separator: str | None = None,
        decimal: str | None = None,
        comments: bool | None = None,
        quotes: bool = True,
        types: Mapping[str, str] | None = None,
        ragged: bool | None = None,
        bipartite: bool | None = None,
        skip_bad_lines: bool = False,
    ) -> None:
        spelling = header, id_type, separator, decimal, comments, quotes, dict(types or {})
        super().__init__(path, Options((src, dst), *spelling, skip_bad_lines, ragged, bipartite))


class VertexList(_Delimited):
    """Vertices in delimited text, one a line: ``id`` and any other columns.

    It reads what ``IdWithValue`` writes. ``id`` picks a column: by default the one called ``id``,
    ``vertex`` or ``node``, or else the first. Without a header the others are ``value``,
    ``value2`` and so on. The remaining options are those of :class:`EdgeList`.
    """

    roles = ("vertices",)

    def __init__(
        self,
        path: Paths,
        *,
        id: Choice = None,
        header: bool | None = None,
        id_type: str | None = None,
        separator: str | None = None,
        decimal: str | None = None,
        comments: bool | None = None,
        quotes: bool = True,
        types: Mapping[str, str] | None = None,
        ragged: bool | None = None,
        skip_bad_lines: bool = False,
    ) -> None:
        spelling = header, id_type, separator, decimal, comments, quotes, dict(types or {})
        super().__init__(path, Options((id,), *spelling, skip_bad_lines, ragged))
