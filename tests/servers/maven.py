"""Fetches jars with Maven, once, into a cache folder."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pyspark

_POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>sparkgraph</groupId><artifactId>test-jars</artifactId><version>0</version>
<dependencies>{}</dependencies></project>"""
_DEPENDENCY = """<dependency>
<groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>{}</dependency>"""
_ALONE = (
    "<exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>"
)
_COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"


def cache_folder():
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("SPARKGRAPH_TEST_CACHE") or caches / "sparkgraph-tests")


def jars(*artifacts, transitive=True):
    """The jars of artifacts given as ``group:name:version``. They lie in a folder of their own."""
    exclusions = "" if transitive else _ALONE
    pom = _POM.format("".join(_DEPENDENCY.format(*a.split(":"), exclusions) for a in artifacts))
    folder = cache_folder() / hashlib.sha256(pom.encode()).hexdigest()[:16]
    if not folder.is_dir():
        _fetch(pom, folder)
    return sorted(folder.glob("*.jar"))


def _fetch(pom, folder):
    if shutil.which("mvn") is None:
        raise RuntimeError("The tests fetch their servers with Maven. Install it, and run again.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as work:
        Path(work, "pom.xml").write_text(pom)
        command = ["mvn", "-B", "-q", _COPY, "-DincludeScope=runtime", "-DoutputDirectory=jars"]
        done = subprocess.run(command, cwd=work, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"Maven could not fetch the test jars:\n{done.stdout}{done.stderr}")
        if not folder.is_dir():
            Path(work, "jars").rename(folder)


def bundled_version(prefix):
    """The version of a jar that PySpark ships, such as ``hadoop-client-api``."""
    (jar,) = (Path(pyspark.__file__).parent / "jars").glob(f"{prefix}-[0-9]*.jar")
    return jar.stem.removeprefix(f"{prefix}-")
