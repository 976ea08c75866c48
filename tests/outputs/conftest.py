import uuid

import pytest

from sparkgraph.io.commit import protocol
from sparkgraph.storage import local


@pytest.fixture
def mounted_store(tmp_path, monkeypatch):
    """A local folder that is taken for an object store's mount, so nothing in it is renamed."""
    monkeypatch.setattr(local, "_MOUNTED_STORES", (f"{tmp_path}/store/",))
    return tmp_path / "store"


@pytest.fixture
def new_folder(request, tmp_path):
    """Gives unused folders on one kind of storage: disk, store, hdfs, s3 or s3a."""

    def folder(kind):
        if kind in ("hdfs", "s3", "s3a"):
            return request.getfixturevalue(kind).folder()
        base = tmp_path if kind == "disk" else request.getfixturevalue("mounted_store")
        return f"file://{base}/{uuid.uuid4().hex}"

    return folder


@pytest.fixture
def no_grace(monkeypatch):
    """An undecided claim is revoked at once."""
    monkeypatch.setattr(protocol, "GRACE_SECONDS", 0)
