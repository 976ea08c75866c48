"""``sparkgraph recover`` after a writer was killed."""

from itertools import count

from sparkgraph.io.commit import protocol
from tests.outputs.jobs import plain_ids, put
from tests.outputs.killer import Killer


def test_recover_leaves_one_whole_result_and_nothing_else(command, tmp_path, monkeypatch):
    monkeypatch.setattr(protocol, "GRACE_SECONDS", 0)
    outcomes = {}
    with Killer() as killer:
        for step in count():
            location = tmp_path / str(step) / "out"
            put([7], str(location))
            if not killer.kills_at(step, [1, 2], [str(location)], "overwrite"):
                break
            outcome = command(f"recover {location} --lease 0")
            assert outcome.status == 0, outcome.err
            assert list(location.parent.iterdir()) == [location]
            outcomes[outcome.err] = plain_ids(str(location))
    assert all(ids in ([7], [1, 2]) for ids in outcomes.values())
    assert {tuple(ids) for said, ids in outcomes.items() if "Finished" in said} == {(1, 2)}
    assert any("Removed" in said and ids == [7] for said, ids in outcomes.items())
    assert "Nothing to recover" in command(f"recover {location}").err
