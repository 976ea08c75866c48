"""Graphs in tabular files and catalog tables."""

from sparkgraph.adapters.tabular.csv_input import CsvInput
from sparkgraph.adapters.tabular.csv_output import CsvOutput
from sparkgraph.adapters.tabular.delta import DeltaInput, DeltaOutput
from sparkgraph.adapters.tabular.file_outputs import JsonOutput, OrcOutput, ParquetOutput
from sparkgraph.adapters.tabular.hadoop_input import HadoopInput, SequenceFileInput
from sparkgraph.adapters.tabular.hadoop_output import HadoopOutput, SequenceFileOutput
from sparkgraph.adapters.tabular.inputs import OrcInput, ParquetInput, TableInput
from sparkgraph.adapters.tabular.json_input import JsonInput
from sparkgraph.adapters.tabular.table_output import TableOutput

__all__ = [
    "CsvInput",
    "CsvOutput",
    "DeltaInput",
    "DeltaOutput",
    "HadoopInput",
    "HadoopOutput",
    "JsonInput",
    "JsonOutput",
    "OrcInput",
    "OrcOutput",
    "ParquetInput",
    "ParquetOutput",
    "SequenceFileInput",
    "SequenceFileOutput",
    "TableInput",
    "TableOutput",
]
