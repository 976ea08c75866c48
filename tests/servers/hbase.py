"""A real HBase: one JVM for ZooKeeper, the master and a region server, and one for each gateway."""

import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sparkgraph.adapters.hbase import HBase
from tests.servers import maven, process
from tests.servers.process import HOST, QUICK_JVM, free_port, listens, running

ARTIFACTS = ("org.apache.hbase:hbase-server:2.6.1", "org.apache.hbase:hbase-thrift:2.6.1")

_OPENED = "java.io java.nio sun.nio.ch java.lang java.lang.reflect jdk.internal.ref java.util"
_EXPORTED = (
    "java.base/jdk.internal.misc java.base/sun.net.dns java.base/sun.net.util "
    "java.security.jgss/sun.security.krb5"
)
_FLAGS = (
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.apache.hbase.thirdparty.io.netty.tryReflectionSetAccessible=true",
    "--add-modules=jdk.unsupported",
    "--add-opens=java.base/java.util.concurrent=ALL-UNNAMED",
    *(f"--add-opens=java.base/{name}=ALL-UNNAMED" for name in _OPENED.split()),
    *(f"--add-exports={name}=ALL-UNNAMED" for name in _EXPORTED.split()),
)


@dataclass(frozen=True)
class Server:
    folder: Path
    java: tuple[str, ...]
    port: int

    @property
    def address(self):
        return f"hbase://{HOST}:{self.port}"

    @contextmanager
    def gateway(self, port, *flags):
        """A gateway, with flags such as ``--framed``."""
        main = "org.apache.hadoop.hbase.thrift.ThriftServer"
        command = [*self.java, main, "--port", str(port), *flags, "start"]
        with running(command, self.folder, lambda: listens(port), name=f"gateway-{port}"):
            yield f"hbase://{HOST}:{port}"

    @contextmanager
    def gateways(self, settings, java_flags):
        """Gateways in one JVM. ``settings`` has those of each by its port."""
        files = [self.folder / f"gateway-{port}.xml" for port in settings]
        for file, (port, own) in zip(files, settings.items(), strict=True):
            file.write_text(process.hadoop_xml({**own, "hbase.regionserver.thrift.port": port}))
        command = [*self.java, *java_flags, Path(__file__).with_name("Gateways.java"), *files]
        with running(command, self.folder, lambda: all(map(listens, settings)), name="gateways"):
            yield

    def create_split(self, tables, keys):
        """Tables with the families v and e, and a region from each key on. Thrift cannot do it."""
        program = Path(__file__).with_name("CreateSplit.java")
        command = [*self.java, program, ",".join(tables), *keys]
        done = subprocess.run(command, capture_output=True, text=True, timeout=180)
        assert done.returncode == 0, done.stderr


def start(folder, flags=QUICK_JVM):
    return process.twice_if_need_be(_start, folder, flags)


@contextmanager
def _start(folder, flags):
    jars, conf, settings = maven.jars(*ARTIFACTS)[0].parent, folder / "conf", _settings(folder)
    conf.mkdir()
    (conf / "hbase-site.xml").write_text(process.hadoop_xml(settings))
    (conf / "log4j.properties").write_text(process.LOG4J)
    # Over HTTP a gateway needs this servlet API, and not the older one that Hadoop brings.
    path = f"{conf}:{next(jars.glob('javax.servlet-api-*'))}:{jars}/*"
    server = Server(folder, ("java", "-Xmx2g", *flags, *_FLAGS, "-cp", path), free_port())
    store = HBase(server.address, retries=0)

    def is_ready():
        with store.session() as session:
            session.create_table("ready", ["c"])
            session.drop_table("ready")
        return True

    master = [*server.java, "org.apache.hadoop.hbase.master.HMaster", "start"]
    with (
        running(master, folder, lambda: listens(settings["hbase.regionserver.port"])),
        server.gateway(server.port),
    ):
        process.wait_for(is_ready, folder / "server.log")
        yield server


def _settings(folder):
    loopback = (
        "zookeeper.quorum zookeeper.property.clientPortAddress master.ipc.address "
        "regionserver.ipc.address regionserver.thrift.ipaddress"
    )
    ports = "zookeeper.property.clientPort master.port regionserver.port"
    return {
        **{f"hbase.{key}": HOST for key in loopback.split()},
        **{f"hbase.{key}": free_port() for key in ports.split()},
        **{f"hbase.{role}.info.port": -1 for role in ("master", "regionserver", "thrift")},
        "hbase.cluster.distributed": "false",
        "hbase.unsafe.stream.capability.enforce": "false",
        "hbase.tmp.dir": folder / "tmp",
        "hbase.rootdir": (folder / "data").as_uri(),
        "hbase.zookeeper.property.dataDir": folder / "zookeeper",
        "hbase.master.hostname": "localhost",
        "hbase.unsafe.regionserver.hostname": "localhost",
        "zookeeper.session.timeout.localHBaseCluster": 120000,
        "hbase.wal.provider": "filesystem",
        # With the usual pauses, most of the time to create a table is spent waiting.
        "hbase.client.pause": 10,
        "hbase.procedure.remote.dispatcher.delay.msec": 5,
        "hbase.master.wait.on.regionservers.interval": 100,
        "hbase.master.wait.on.regionservers.timeout": 100,
    }
