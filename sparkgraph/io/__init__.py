"""What an adapter implements: formats, splits, initializers and committers."""

from sparkgraph.io.committer import JobContext, OutputCommitter, Receipt, TaskContext
from sparkgraph.io.file_committer import FileOutputCommitter
from sparkgraph.io.file_output import FileOutputFormat
from sparkgraph.io.grouping import SplitGrouper
from sparkgraph.io.initializer import (
    InputConfigureVertexTasksEvent,
    InputDataInformationEvent,
    InputInitializer,
    InputInitializerContext,
    InputInitializerEvent,
    InputUpdatePayloadEvent,
    SplitGroup,
    Stage,
    VertexState,
    VertexStateUpdate,
)
from sparkgraph.io.inputs import InputContext, InputFormat, Reading
from sparkgraph.io.output import (
    EdgeOutputFormat,
    EdgeWriter,
    OutputFormat,
    VertexOutputFormat,
    VertexWriter,
)
from sparkgraph.io.pruning import Pruned
from sparkgraph.io.read import read_edges, read_vertices
from sparkgraph.io.recovery import Recovery, readable_paths, recover
from sparkgraph.io.split_inputs import (
    EdgeInputFormat,
    Initialized,
    InputSplit,
    VertexInputFormat,
    VertexValueInputFormat,
)
from sparkgraph.io.wrappers import Filtered, ReverseEdgeDuplicator
from sparkgraph.io.write import check_outputs

__all__ = [
    "EdgeInputFormat",
    "EdgeOutputFormat",
    "EdgeWriter",
    "FileOutputCommitter",
    "FileOutputFormat",
    "Filtered",
    "Initialized",
    "InputConfigureVertexTasksEvent",
    "InputContext",
    "InputDataInformationEvent",
    "InputFormat",
    "InputInitializer",
    "InputInitializerContext",
    "InputInitializerEvent",
    "InputSplit",
    "InputUpdatePayloadEvent",
    "JobContext",
    "OutputCommitter",
    "OutputFormat",
    "Pruned",
    "Reading",
    "Receipt",
    "Recovery",
    "ReverseEdgeDuplicator",
    "SplitGroup",
    "SplitGrouper",
    "Stage",
    "TaskContext",
    "VertexInputFormat",
    "VertexOutputFormat",
    "VertexState",
    "VertexStateUpdate",
    "VertexValueInputFormat",
    "VertexWriter",
    "check_outputs",
    "read_edges",
    "read_vertices",
    "readable_paths",
    "recover",
]
