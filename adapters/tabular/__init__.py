"""Graphs in tabular files and catalog tables."""

from sparkgraph.adapters.tabular.file_outputs import CsvOutput, JsonOutput, OrcOutput, ParquetOutput
from sparkgraph.adapters.tabular.hadoop_output import HadoopOutput, SequenceFileOutput
from sparkgraph.adapters.tabular.table_output import TableOutput

__all__ = [
    "CsvOutput",
    "HadoopOutput",
    "JsonOutput",
    "OrcOutput",
    "ParquetOutput",
    "SequenceFileOutput",
    "TableOutput",
]
