"""spark-submit.sh against a real standalone cluster, and the templates for other kinds."""

import json
import re
import shlex
import zipfile
from urllib.parse import urlsplit

import networkx as nx
import numpy as np
import pytest

from sparkgraph import storage
from tests.conftest import ROOT
from tests.jobs.helpers import process
from tests.manual import blocks
from tests.outputs.jobs import files_at
from tests.servers.standalone import SPARK_HOME


@pytest.mark.classic
def test_a_graph_on_hdfs_is_ranked_by_executors_that_lack_the_package(cluster, hdfs, tmp_path):
    lacking = process(cluster.python, "-c", "import sparkgraph", cwd=tmp_path, **cluster.variables)
    assert "No module named 'sparkgraph'" in lacking.err
    graph = nx.gnm_random_graph(40, 200, seed=1, directed=True)
    files, folder = storage.locate(None, hdfs.folder())
    files.write(f"{folder}/edges", "".join(f"{a} {b}\n" for a, b in graph.edges).encode())
    # Paths without a scheme lie on the file system of Hadoop's configuration.
    default = f"<property><name>fs.defaultFS</name><value>{hdfs.uri}</value></property>"
    (tmp_path / "core-site.xml").write_text(f"<configuration>{default}</configuration>")
    bare, here = urlsplit(folder).path, tmp_path.as_uri()
    log = {"enabled": "true", "dir": here, "compress": "false", "rolling.enabled": "false"}
    settings = cluster.settings | {f"spark.eventLog.{key}": value for key, value in log.items()}
    [block] = blocks("docs/clusters.md", {"/data": bare, "spark://master:7077": cluster.master})
    [(line, _)] = block.commands
    script, *arguments = shlex.split(line)
    outcome = process(
        *(ROOT / script, *arguments, "--set", "blocks=2"),
        *(f"--conf={key}={value}" for key, value in settings.items()),
        cwd=tmp_path,
        HADOOP_CONF_DIR=tmp_path,
        **cluster.variables,
    )
    assert outcome.status == 0, outcome.err + outcome.out

    text = b"".join(files.read(path) for _, path in files_at([f"{folder}/ranks"]))
    ranks = {int(id): float(rank) for id, rank in map(bytes.split, text.splitlines())}
    expected = np.full(40, 1 / 40) @ np.linalg.matrix_power(nx.google_matrix(graph), 3)
    assert ranks == pytest.approx(dict(zip(graph, expected, strict=True)))
    assert sorted(files.names(folder)) == ["edges", "ranks"]
    assert files.exists(f"{folder}/ranks/_SUCCESS")

    (history,) = tmp_path.glob("app-*")
    events = list(map(json.loads, history.read_text().splitlines()))
    tasks = [e["Task Info"] for e in events if e["Event"] == "SparkListenerTaskEnd"]
    in_python = [task for task in tasks if "sent to Python workers" in str(task["Accumulables"])]
    assert {task["Executor ID"] for task in in_python} == {"0", "1"}
    jobs = [e["Properties"] for e in events if e["Event"] == "SparkListenerJobStart"]
    descriptions = [job.get("spark.job.description", "") for job in jobs]
    assert all(each.startswith("sparkgraph ") for each in descriptions), descriptions


@pytest.mark.parametrize("manager", ["yarn", "kubernetes"])
def test_a_template_has_only_keys_that_spark_knows(manager):
    known = b""
    for module in ("core", manager):
        (jar,) = (SPARK_HOME / "jars").glob(f"spark-{module}_*.jar")
        with zipfile.ZipFile(jar) as archive:
            holders = re.compile(r"/config/|/k8s/Config|/yarn/Client\b").search
            known += b"".join(map(archive.read, filter(holders, archive.namelist())))
    template = (ROOT / "conf" / f"{manager}.conf.template").read_text()
    keys = re.findall(r"^(?:# )?(spark\.[\w.]*\w) ", template, re.MULTILINE)
    assert len(keys) > 5
    # Spark puts these together from a prefix and a suffix.
    parts = {part for key in keys for part in re.split(r"(?<=\.driver)\.(?=serviceAccount)", key)}
    assert {part for part in parts if part.encode() not in known} <= {"spark.master"}
