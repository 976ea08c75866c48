"""The second half of spark-submit.sh: ``submit.py site|ours SPARK_SUBMIT ARGUMENT...``.

With the site's own Spark this runs on whatever Python the machine has, with no libraries.
"""

from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PACKAGES = {
    "sparkgraph": "sparkgraph",
    "adapters": "sparkgraph/adapters",
    "jobs": "sparkgraph/jobs",
}

SPARK_SWITCHES = {"--load-spark-defaults", "--supervise", "--verbose"}
SPARK_OPTION = re.compile(
    r"--(archives|conf|deploy-mode|driver-(class-path|cores|java-options|library-path|memory)"
    r"|exclude-packages|executor-(cores|memory)|files|jars|keytab|master|name|num-executors"
    r"|packages|principal|properties-file|proxy-user|py-files|queue|remote|repositories"
    r"|total-executor-cores)"
)


def split(arguments: list[str]) -> tuple[list[list[str]], list[str]]:
    """Spark's options, each as its name and its value if it has one; and the job's arguments."""
    spark, job, rest = [], [], list(arguments)
    while rest:
        word = rest.pop(0)
        if word == "-c" and rest and "=" in rest[0]:  # Giraph's -c names a class.
            word = "--conf"
        name, joined, value = word.partition("=")
        if SPARK_OPTION.fullmatch(name):
            if not joined and not rest:
                sys.exit(f"sparkgraph: {name} needs a value.")
            spark.append([name, value if joined else rest.pop(0)])
        elif word in SPARK_SWITCHES:
            spark.append([word])
        else:
            job.append(word)
    return spark, job


def values(options: list[list[str]], name: str) -> list[str]:
    return [option[1] for option in options if option[0] == name]


def write_zip(target: Path) -> None:
    """The package as Spark can ship it: --py-files ignores a wheel."""
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for folder, package in PACKAGES.items():
            for parent, _, names in os.walk(ROOT / folder):  # It leaves the links to the others.
                for module in (Path(parent, name) for name in names if name.endswith(".py")):
                    archive.write(module, Path(package, module.relative_to(ROOT / folder)))


def properties(launcher: Path, given: list[str]) -> bytes:
    """The site's defaults, then ours, then the user's file. Spark alone would read only one."""
    home = Path(os.environ.get("SPARK_HOME") or launcher.resolve().parent.parent)
    site = Path(os.environ.get("SPARK_CONF_DIR") or home / "conf", "spark-defaults.conf")
    files = [site] if site.exists() else []
    files += [ROOT / "conf" / "spark-defaults.conf", *map(Path, given)]
    return b"\n\n".join(file.read_bytes() for file in files)


def fit_to_machine(options: list[list[str]], defaults: bytes, folder: Path) -> None:
    """Size our own Spark to this machine, unless the job goes to a cluster."""
    from sparkgraph.jobs.session import is_local, local_environment

    settings = "\n".join([defaults.decode(errors="replace"), *values(options, "--conf")])
    if is_local(settings, values(options, "--master")):
        os.environ.update(local_environment(folder))


def command(launcher: Path, options: list[list[str]], defaults: bytes, folder: Path) -> list[str]:
    """spark-submit up to the job's own arguments, with the files that it needs in ``folder``."""
    package, settings = folder / "sparkgraph.zip", folder / "spark-defaults.conf"
    write_zip(package)
    settings.write_bytes(defaults)
    passed = [option for option in options if option[0] not in ("--py-files", "--properties-file")]
    return [
        str(launcher),
        *("--properties-file", str(settings)),
        *("--py-files", ",".join([str(package), *values(options, "--py-files")])),
        *(word for option in passed for word in option),
        str(shutil.copy(ROOT / "scripts" / "sparkgraph_job.py", folder)),
    ]


@contextmanager
def own_stderr(folder: Path) -> Iterator[None]:
    """Give the job a pipe to our standard error. Spark would mix its messages into the results."""
    pipe = os.environ["SPARKGRAPH_STDERR"] = str(folder / "stderr")
    os.mkfifo(pipe)
    with (
        subprocess.Popen(["cat", pipe], stdout=sys.stderr, start_new_session=True),
        open(pipe, "w"),
    ):
        yield


def run(words: list[str], folder: Path) -> int:
    """Run spark-submit. A first signal goes to the job, which needs its JVM to clean up."""
    driver, received = folder / "pid", []
    os.environ["SPARKGRAPH_PID_FILE"] = str(driver)

    def stop(number: int, _: object) -> None:
        received.append(number)
        with suppress(OSError, ValueError):  # The job has yet to start, or runs in the cluster.
            if len(received) == 1:
                os.kill(int(driver.read_text()), signal.SIGTERM)
                return
        spark.terminate()

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Inherited, so Ctrl-C leaves the JVM alone.
    spark = subprocess.Popen(words)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    status = spark.wait()
    if status and received:
        return 128 + received[0]
    return status if status >= 0 else 128 - status


def main(whose: str, launcher: str, *arguments: str) -> int:
    options, job = split(list(arguments))
    try:
        defaults = properties(Path(launcher), values(options, "--properties-file"))
    except OSError as error:
        sys.exit(f"sparkgraph: cannot read {error.filename}: {error.strerror}.")
    with tempfile.TemporaryDirectory(prefix="sparkgraph-") as folder:
        if whose == "ours":
            fit_to_machine(options, defaults, Path(folder))
        with own_stderr(Path(folder)):
            return run(command(Path(launcher), options, defaults, Path(folder)) + job, Path(folder))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
