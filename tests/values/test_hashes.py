"""Equal values hash alike wherever they lie in an array, and others spread out."""

import datetime
import random
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from sparkgraph.values import hashes

pytestmark = pytest.mark.oldest

VALUES = [
    lambda n: n << 32,
    lambda n: n / 3,
    lambda n: f"https://example.org/{n}/the/same/long/ending",
    lambda n: b"\0" * n,
    lambda n: Decimal(n).scaleb(-2),
    lambda n: datetime.date(2020, 1, 1) + datetime.timedelta(n),
    lambda n: {"a": n % 40 or None, "b": n // 40},
]


@pytest.mark.parametrize("value", VALUES)
def test_a_hash_follows_the_value_alone(value, monkeypatch):
    values = pa.array([*map(value, range(1600)), None])
    found = hashes.hashes(values)
    assert len(set(found[:-1])) == 1600
    assert np.bincount((found % np.uint64(8)).astype(int)).min() > 150
    monkeypatch.setattr(hashes, "_BATCH_WORDS", 50)
    order = random.Random(0).sample(range(1601), 1601)
    assert hashes.hashes(values.take(order)[7:]).tolist() == found[order[7:]].tolist()
    assert len(hashes.hashes(values[:0])) == 0
