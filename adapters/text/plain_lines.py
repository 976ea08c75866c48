"""A quick check for files of which every line is *plain*: certainly good, as one pattern shows.

Most files that programs write are such. They need neither the full check nor the careful parser.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkgraph.io.input_files import reading

_LONG = r"-?(?:0|[1-9][0-9]{0,17})"
_REAL = _LONG + r"(?:\.[0-9]{1,30})?(?:[eE][+-]?[0-9]{1,2})?"
#: By type, the numbers that certainly fit it. They are spelled as JSON allows.
NUMBERS = {"long": _LONG, "int": r"-?(?:0|[1-9][0-9]{0,8})", "double": _REAL, "float": _REAL}


def all_match(lines: DataFrame, pattern: str, sample: Sequence[str], where: object) -> bool:
    """Whether every ``line`` matches. That takes no job if a ``sample`` of them does not.

    A repeated group must be possessive, ``(?:...)*+``, or a long line overflows Java's stack.
    """
    in_python = re.compile(pattern.replace(")*+", ")*"))  # Python 3.10 lacks that form.
    if not (sample and all(map(in_python.fullmatch, sample))):
        return False
    others = lines.where(~F.col("line").rlike(rf"\A(?:{pattern})\z"))
    with reading(where):
        return others.count() == 0
