"""``sparkgraph resolve``, day after day, and the commands that it is made of."""

import random
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sparkgraph.io.commit import protocol
from tests import records as oracle
from tests.jobs.helpers import written
from tests.modes import as_volume
from tests.outputs.jobs import dying_in

KEYS = ["email", "phone", ("name", "town")]
LINE = "resolve --records {}/today.parquet --key email --key phone --key name,town --max-shared 6"


def days(count):
    """Each day some records are added, some deleted, and some have a value corrected."""
    draw, records = random.Random(0), {}

    def value(key):
        possible = 12 if key in ("name", "town") else 130
        return draw.choice([None, "", "unknown", *[f"{draw.randrange(possible)}"] * 9])

    for day in range(count):
        for id in draw.sample(range(1000), 8 if day else 100):  # A deleted id may come back.
            records[id] = {key: value(key) for key in ("email", "phone", "name", "town")}
        for id in draw.sample(sorted(records), 7):
            del records[id]
        for id in draw.sample(sorted(records), 5):
            key = draw.choice(KEYS[:2])
            records[id][key] = value(key)
        yield records


def save(records, folder):
    rows = [{"id": id, **values} for id, values in records.items()]
    pq.write_table(pa.Table.from_pylist(rows), folder / "today.parquet")


def result(folder):
    """The ids and the changes, as a plain reader sees them."""
    tables = (pq.read_table(folder / name).to_pylist() for name in ("ids", "changes"))
    ids, changes = ([tuple(row.values()) for row in table] for table in tables)
    assert len(ids) == len(dict(ids))
    return dict(ids), Counter(changes)


def check(found, records, old):
    """A day's result is that of a fresh computation, under the ids that the rules give."""
    (ids, changes), fresh = found, oracle.customers(records, KEYS, 6)
    assert {id: min(g) for g in oracle.members(ids).values() for id in g} == fresh
    kept = {fresh[id]: label for id, label in ids.items() if label in set(old.values())}
    assert kept == oracle.heirs(fresh, old)
    assert changes == Counter(oracle.changes(ids, old))


def test_thirty_days_with_crashes_and_repeats(command, tmp_path, monkeypatch):
    monkeypatch.setattr(protocol, "GRACE_SECONDS", 0)
    out, line = tmp_path / "volume" / "out", LINE + " --output {}/volume/out"
    old, retired, seen = {}, set(), set()
    for day, records in enumerate(days(30)):
        save(records, tmp_path)
        if day == 15:
            as_volume(monkeypatch, out.parent)
        if step := {0: "run", 5: "run", 10: "_publish", 20: "_publish"}.get(day):
            with dying_in(step):
                command(line)
        outcome = command(line)
        assert outcome.status == 0, outcome.err
        assert ("left as it is" in outcome.err) == (step == "_publish")
        check(found := result(out), records, old)
        if day in (0, 7, 22):
            assert "left as it is" in command(line + " --previous {}/volume/out/").err
            assert result(out) == found
        assert not retired & set(found[0].values())
        retired |= set(old.values()) - set(found[0].values())
        old, seen = found[0], seen | {row[3] for row in found[1]}
    assert len(seen) == 7
    assert len(retired) > 30


@pytest.mark.connect
def test_a_folder_for_each_day(command, tmp_path):
    each_day = days(2)
    save(next(each_day), tmp_path)
    assert command(LINE + " --output {}/monday").status == 0
    save(records := next(each_day), tmp_path)
    line = LINE + " --previous {}/monday --output {}/tuesday"
    assert "Changes: " in command(line).err
    check(tuesday := result(tmp_path / "tuesday"), records, result(tmp_path / "monday")[0])
    assert "left as it is" in command(line).err
    assert "--mode overwrite" in command(line + " --key town").error
    assert "no file at" in command(line.replace("monday", "sunday")).error
    assert result(tmp_path / "tuesday") == tuesday


def test_text_stays_text_and_existing_ids_are_taken_over(command, tmp_path):
    lines = ["Customers", "", "Name;Ref;Phone", "Ann;1;49", "ANN;2;", "Bo;3;+49", "Cy;4;49.0", ""]
    (tmp_path / "crm.csv").write_text("\r\n".join(lines))
    (tmp_path / "known.csv").write_text("id,customer\n2,007\n3,7\n9,gone\n")
    line = "resolve --records crm.csv --id ref --key phone --key 'lower(name)' --output out.csv"
    outcome = command(line + " --ids-from known.csv")
    assert "Changes: 1 grew, 1 new, 1 retired, 1 same." in outcome.err
    ids = written(tmp_path / "out.csv" / "ids")
    assert ids[:3] == ["1,007", "2,007", "3,7"]
    (tmp_path / "crm.csv").write_text("Name;Ref;Phone\n")
    assert "every id would retire" in command(line).error
    (tmp_path / "crm.csv").write_text("\n".join(lines).replace("Cy", "Di"))
    assert "Changes: 3 same." in command(line).err  # The records differ, so it is another day.
    assert written(tmp_path / "out.csv" / "ids") == ids


def test_an_output_that_is_no_result_of_resolve_is_kept(command, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "part-00000").write_text("1\t1\n")
    save(next(days(1)), tmp_path)
    assert "out/ids" in command(LINE + " --output out").error
    assert written(tmp_path / "out") == ["1\t1"]


def test_a_table_cannot_hold_both_results(offline):
    assert "one commit" in offline(LINE + " --output table:customers").error


def test_links_and_changes_by_themselves(command, tmp_path):
    (tmp_path / "r").write_text(
        "id,mail\n" + "".join(f"{n},{min(n // 2, 1)}\n" for n in range(1003))
    )
    line = "link-records --records r --key "
    assert "no column 'email'" in command(line + "email").error
    message = command(line + "mail").error
    assert "mail = '1' by 1,001" in message
    assert "max_shared= is --max-shared" in message
    assert command(line + "mail --max-shared 9").rows == [["0", "1", "mail"]]
    (tmp_path / "new").write_text("1\t01\n2\t01\n")
    (tmp_path / "old").write_text("1\t01\n2\t1\n")
    assert command("cluster-changes --new new --old old --output out").status == 0
    assert written(tmp_path / "out") == ["01\t01\t1\tmerged", "1\t01\t1\tmerged"]
