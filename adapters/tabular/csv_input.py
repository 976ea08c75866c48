"""CSV files with a header."""

from __future__ import annotations

from typing import Any

from sparkgraph.adapters.text.lists.options import Options
from sparkgraph.adapters.text.lists.reading import read_list
from sparkgraph.errors import ArgumentError
from sparkgraph.io.column_names import Choice
from sparkgraph.io.input_files import FileInput, Paths, list_files
from sparkgraph.io.inputs import InputContext, Reading

_SPARKS = {"multiLine", "sep", "encoding", "quote", "escape", "nullValue", "lineSep"}
_OF_LINES = {"separator", "comments", "quotes", "ragged"}  # Spark's reader has no use for these.
_OURS = _OF_LINES | {"id_type", "decimal", "types", "bipartite", "skip_bad_lines"}


class CsvInput(FileInput):
    """CSV files with a header. ``id``, ``src`` and ``dst`` are as for ``TableInput``.

    They are read as by ``EdgeList``, with ``header=True`` and no comments, and take its options.
    In partitioned directories, and with any options of Spark's such as ``multiLine=True``, ``sep``
    or ``encoding``, Spark's CSV reader splits the records, and fails at one that is malformed.
    """

    def __init__(
        self,
        path: Paths,
        *,
        id: Choice = None,
        src: Choice = None,
        dst: Choice = None,
        **options: Any,
    ) -> None:
        super().__init__(path)
        self.keys, self.options = {"vertices": (id,), "edges": (src, dst)}, options
        if unknown := [name for name in options if name not in _OURS | _SPARKS]:
            known = ", ".join(sorted(_OURS | _SPARKS))
            raise ArgumentError(f"CsvInput has no option {unknown[0]!r}. It has: {known}.")

    def load(self, context: InputContext) -> Reading:
        files = list_files(context.spark, self.paths)
        sparks = {name: value for name, value in self.options.items() if name in _SPARKS}
        ours = {name: value for name, value in self.options.items() if name in _OURS}
        needs_spark = bool(sparks) or any(file.partitions for file in files)
        if needs_spark and (unusable := ours.keys() & _OF_LINES):
            raise ArgumentError(f"{self} needs Spark's CSV reader, which has no {min(unusable)}=.")
        options = Options(self.keys[context.role], header=True, **{"comments": False, **ours})
        return read_list(context.spark, files, options, self, sparks if needs_spark else None)
