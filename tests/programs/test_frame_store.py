import pytest

import sparkgraph as sg
from tests.graphs import stored


@pytest.mark.classic
def test_a_loop_holds_one_round_and_nothing_after_a_failure(spark):
    before = stored(spark)
    store = sg.FrameStore(spark)
    numbers = store.keep(spark.range(3))
    held = len(stored(spark) - before)
    for _ in range(3):
        numbers = store.keep(numbers.union(numbers), replacing=numbers)
    assert (store.count(numbers), len(stored(spark) - before)) == (24, held)
    with pytest.raises(sg.ArgumentError, match="does not hold this frame"), store:
        store.count(numbers.limit(1))
    assert stored(spark) <= before


def test_a_result_in_files_outlives_the_store(spark, tmp_path):
    with sg.FrameStore(spark, sg.Settings(scratch=str(tmp_path))) as store:
        result = store.publish(store.keep(spark.range(2).selectExpr("array(id)")))
    assert sorted(result.collect()) == [([0],), ([1],)]
    assert len({path.parent for path in tmp_path.rglob("*.parquet")}) == 1
