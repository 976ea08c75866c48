"""Fetches jars with Maven, once, into a cache folder."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import tempfile
from importlib.metadata import version
from pathlib import Path

import pyspark

_POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>sparkgraph</groupId><artifactId>test-jars</artifactId><version>0</version>
<dependencies>{}</dependencies></project>"""
_DEPENDENCY = """<dependency>
<groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>{}</dependency>"""
_EXCLUSION = "<exclusion><groupId>{}</groupId><artifactId>*</artifactId></exclusion>"
_COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"


def cache_folder():
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("SPARKGRAPH_TEST_CACHE") or caches / "sparkgraph-tests")


def graphframes_class_path():
    artifact = f"io.graphframes:graphframes-spark4_2.13:{version('graphframes-py')}"
    return ":".join(map(str, jars(artifact, without=["org.scala-lang", "org.apache.spark"])))


def jars(*artifacts, transitive=True, without=()):
    """The jars of artifacts given as ``group:name:version``. They lie in a folder of their own.

    ``without`` names groups whose artifacts are not fetched as dependencies.
    """
    groups = "".join(map(_EXCLUSION.format, without if transitive else ["*"]))
    exclusions = groups and f"<exclusions>{groups}</exclusions>"
    pom = _POM.format("".join(_DEPENDENCY.format(*a.split(":"), exclusions) for a in artifacts))
    folder = cache_folder() / hashlib.sha256(pom.encode()).hexdigest()[:16]
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with (folder.parent / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # Maven's repository is not safe for two downloads.
            if not folder.is_dir():
                _fetch(pom, folder)
    return sorted(folder.glob("*.jar"))


def _fetch(pom, folder):
    if shutil.which("mvn") is None:
        raise RuntimeError("The tests fetch their servers with Maven. Install it, and run again.")
    with tempfile.TemporaryDirectory(dir=folder.parent) as work:
        Path(work, "pom.xml").write_text(pom)
        command = ["mvn", "-B", "-q", _COPY, "-DincludeScope=runtime", "-DoutputDirectory=jars"]
        for again in ([], ["-U"], ["-U"]):  # Maven remembers a failed download unless told not to.
            done = subprocess.run([*command, *again], cwd=work, capture_output=True, text=True)
            if not done.returncode:
                Path(work, "jars").rename(folder)
                return
    raise RuntimeError(f"Maven could not fetch the test jars:\n{done.stdout}{done.stderr}")


def bundled_version(prefix):
    """The version of a jar that PySpark ships, such as ``hadoop-client-api``."""
    (jar,) = (Path(pyspark.__file__).parent / "jars").glob(f"{prefix}-[0-9]*.jar")
    return jar.stem.removeprefix(f"{prefix}-")
