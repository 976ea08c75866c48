import os
import tempfile
import uuid

import pytest

from sparkgraph.io.commit import protocol
from sparkgraph.storage import local
from tests.outputs.killer import Killer


@pytest.fixture
def quick_folder():
    """Thousands of commits go here, and memory removes directories much faster than a disk."""
    with tempfile.TemporaryDirectory(dir="/dev/shm" if os.path.isdir("/dev/shm") else None) as base:
        yield os.path.realpath(base)


@pytest.fixture
def new_folder(request, quick_folder, monkeypatch):
    """Gives unused folders on one kind of storage: disk, store, hdfs, s3 or s3a.

    A store is a local folder that is taken for an object store's mount, so nothing is renamed.
    """

    def folder(kind):
        if kind in ("hdfs", "s3", "s3a"):
            return request.getfixturevalue(kind).folder()
        return f"file://{quick_folder}/{kind}/{uuid.uuid4().hex}"

    monkeypatch.setattr(local, "_MOUNTED_STORES", (f"{quick_folder}/store/",))
    return folder


@pytest.fixture
def store(new_folder):
    return f"{new_folder('store')}/out"


@pytest.fixture(scope="session")
def killer():
    with Killer() as started:
        yield started


@pytest.fixture
def no_grace(monkeypatch):
    """An undecided claim is revoked at once."""
    monkeypatch.setattr(protocol, "GRACE_SECONDS", 0)
