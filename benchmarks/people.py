"""Seeded records of people, and the customers that they make, worked out without Spark."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from scipy import sparse
from scipy.sparse import csgraph

from benchmarks.cache import cached_folder

#: Each key, the text before and after its digits, and the share of records that lack it.
KEYS = {"email": ("u", "@example.com", 0.2), "phone": ("+", "", 0.4), "device": ("d-", "", 0.3)}
#: What a form puts in place of one e-mail address in a hundred.
JUNK = "unknown@example.com"
MAX_SHARED = 100
FILES = 8


def people(count: int) -> Path:
    """``records`` has so many rows in random order, and ``yesterday`` the ids of the day before.

    A person has 2.5 records on average, and two values for each key, of which one is used four
    times in five. A hundredth of the records is new, and another hundredth has been deleted.
    """

    def fill(folder: Path) -> None:
        random, total = np.random.default_rng(1), count + count // 100
        person = np.repeat(np.arange(total), random.geometric(0.4, total))[:total]
        person, columns = random.permutation(person), {"id": random.permutation(total)}
        for key, (before, after, absent) in KEYS.items():
            values = random.integers(10**13, 10**14, (2, total))
            digits = values[(random.random(total) < 0.2).astype(int), person]
            digits = pa.array(digits, mask=random.random(total) < absent).cast("string")
            columns[key] = pc.binary_join_element_wise(before, digits, after, "")
        columns["email"] = pc.if_else(random.random(total) < 0.01, JUNK, columns["email"])
        table = pa.table(columns)
        _write(table[:count], folder / "records")
        _write(pa.Table.from_pandas(_components(table[count // 100 :])), folder / "yesterday")

    return cached_folder(f"people-{count}", fill)


def customers(data: Path) -> pd.DataFrame:
    """Today's records under yesterday's ids, in the form that :func:`comparable` gives."""
    today = _components(pq.read_table(data / "records"))
    both = today.merge(pd.read_parquet(data / "yesterday"), on="id", suffixes=("", "_old"))
    pairs = both.groupby(["component", "component_old"]).id.agg(["size", "min"]).reset_index()
    offers = pairs.sort_values(["size", "min"], ascending=[False, True])
    offers = offers.drop_duplicates("component_old")
    taken = offers.sort_values(["size", "component_old"], ascending=[False, True])
    names = taken.drop_duplicates("component").set_index("component").component_old
    found = today.component.map(names).fillna(-1 - today.component)
    return today.assign(component=found.astype("int64"))


def comparable(answer: pd.DataFrame, data: Path) -> pd.DataFrame:
    """Any id may be made up for a new customer, so it is replaced by one from its members."""
    known = answer.component.isin(pd.read_parquet(data / "yesterday").component)
    smallest = answer.groupby("component").id.transform("min")
    return answer.assign(component=answer.component.where(known, -1 - smallest))


def _components(records: pa.Table) -> pd.DataFrame:
    """By SciPy, on the graph of records and values."""
    rows, values, size = [], [], len(records)
    for key in KEYS:
        column = records[key].combine_chunks()
        codes = column.dictionary_encode().indices.fill_null(-1).to_numpy()
        rows.append(np.flatnonzero(pc.not_equal(column, JUNK).fill_null(False).to_numpy(False)))
        values.append(codes[rows[-1]] + size)
        size += codes.max() + 1
    ends = np.concatenate(rows), np.concatenate(values)
    matrix = sparse.coo_matrix((np.ones(len(ends[0])), ends), (size, size))
    labels = csgraph.connected_components(matrix, directed=False)[1][: len(records)]
    ids = records["id"].to_pandas()
    return pd.DataFrame({"id": ids, "component": ids.groupby(labels).transform("min")})


def _write(table: pa.Table, folder: Path) -> None:
    folder.mkdir()
    size = -(-len(table) // FILES)
    for part in range(FILES):
        pq.write_table(table.slice(part * size, size), folder / f"part-{part:05}.parquet")
