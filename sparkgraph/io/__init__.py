"""What an adapter implements: formats, splits, initializers and committers."""

from sparkgraph.io.committer import JobContext, OutputCommitter, Receipt, TaskContext
from sparkgraph.io.file_committer import FileOutputCommitter
from sparkgraph.io.file_output import FileOutputFormat
from sparkgraph.io.output import (
    EdgeOutputFormat,
    EdgeWriter,
    OutputFormat,
    VertexOutputFormat,
    VertexWriter,
)
from sparkgraph.io.recovery import Recovery, readable_paths, recover
from sparkgraph.io.write import check_outputs

__all__ = [
    "EdgeOutputFormat",
    "EdgeWriter",
    "FileOutputCommitter",
    "FileOutputFormat",
    "JobContext",
    "OutputCommitter",
    "OutputFormat",
    "Receipt",
    "Recovery",
    "TaskContext",
    "VertexOutputFormat",
    "VertexWriter",
    "check_outputs",
    "readable_paths",
    "recover",
]
