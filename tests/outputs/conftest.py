import os
import tempfile
import uuid

import pytest

from sparkgraph.io.commit import protocol
from sparkgraph.storage import local


@pytest.fixture
def new_folder(request, monkeypatch):
    """Gives unused folders on one kind of storage: disk, store, hdfs, s3 or s3a.

    A store is a local folder that is taken for an object store's mount, so nothing is renamed.
    """

    def folder(kind):
        if kind in ("hdfs", "s3", "s3a"):
            return request.getfixturevalue(kind).folder()
        return f"file://{os.path.realpath(base)}/{kind}/{uuid.uuid4().hex}"

    # Thousands of commits go here, and memory removes directories much faster than a disk.
    with tempfile.TemporaryDirectory(dir="/dev/shm" if os.path.isdir("/dev/shm") else None) as base:
        monkeypatch.setattr(local, "_MOUNTED_STORES", (f"{os.path.realpath(base)}/store/",))
        yield folder


@pytest.fixture
def no_grace(monkeypatch):
    """An undecided claim is revoked at once."""
    monkeypatch.setattr(protocol, "GRACE_SECONDS", 0)
