"""A real Accumulo: ZooKeeper, a tablet server, the master and the proxy, each in a JVM."""

import functools
import io
import os
import secrets
import subprocess
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import thriftpy2
from thriftpy2.protocol import TCompactProtocolFactory
from thriftpy2.rpc import make_client
from thriftpy2.transport import TFramedTransportFactory

from sparkgraph.adapters.accumulo import AccumuloProxy
from tests.servers import kerberos, maven, process
from tests.servers.process import HOST, QUICK_JVM, free_port, listens, running

# The ZooKeeper that this Accumulo asks for cannot connect on Java 17.
ARTIFACTS = (
    "org.apache.accumulo:accumulo-proxy:1.10.4",
    "org.apache.accumulo:accumulo-minicluster:1.10.4",
    "org.apache.zookeeper:zookeeper:3.8.4",
    "io.dropwizard.metrics:metrics-core:4.1.12.1",
    "org.xerial.snappy:snappy-java:1.1.10.4",
)
USER = "root"

#: The authorizations that the user is granted.
GRANTED = ("A", "B", "C", "staff", 'é "x"\\')

_ADMINISTRATION = """
exception Failed { 1: string msg }
service Proxy {
  void changeUserAuthorizations(1: binary token, 2: string user, 3: set<binary> tokens) THROWS
  void createLocalUser(1: binary token, 2: string user, 3: binary password) THROWS
  void grantTablePermission(1: binary token, 2: string user, 3: string table, 4: i32 right) THROWS
}
""".replace("THROWS", "throws (1: Failed a, 2: Failed b, 3: Failed c)")
READ, WRITE = 2, 3


@dataclass(frozen=True)
class Server:
    """``login`` has a client's options if the servers use Kerberos."""

    port: int
    password: str = field(repr=False)
    programs: "Programs | None" = None
    login: dict = field(default_factory=dict)

    @property
    def address(self):
        return f"accumulo://{kerberos.NAME if self.login else HOST}:{self.port}"

    @property
    def environment(self):
        return {"ACCUMULO_USER": USER, "ACCUMULO_PASSWORD": self.password}

    def store(self, **options):
        login = self.login or {"user": USER, "password": self.password}
        return AccumuloProxy(self.address, **login, **options)

    @contextmanager
    def second_proxy(self, settings, client):
        """Its port. It listens as ``client`` says, and talks to the servers as the first does."""
        port, conf = free_port(), self.programs.folder / "conf"
        own = {"port": port, "clientConfigurationFile": conf / "client.conf", **settings}
        file, client_file = conf / f"proxy-{port}.properties", conf / f"client-{port}.conf"
        file.write_text((conf / "proxy.properties").read_text() + _properties(own))
        client_file.write_text(_properties(client))
        with self.programs.serve(
            "accumulo.proxy.Proxy", "-p", file, ready=lambda: listens(port), client=client_file
        ):
            yield port

    def token(self):
        with self.store().session() as session:
            return session._linked().token

    def administer(self, call, *arguments):
        """Make one of the calls that only an administrator needs."""
        with self.connection(_administration().Proxy) as client:
            getattr(client, call)(self.token(), *arguments)

    def connection(self, service):
        """A plain thriftpy2 client, to use in a ``with`` block."""
        wire = {
            "proto_factory": TCompactProtocolFactory(decode_response=False),
            "trans_factory": TFramedTransportFactory(),
        }
        return closing(make_client(service, HOST, self.port, timeout=60_000, **wire))


@functools.cache
def _administration():
    return thriftpy2.load_fp(io.StringIO(_ADMINISTRATION), "administration_thrift")


class Programs:
    """Starts Accumulo's programs in a folder."""

    def __init__(self, folder, flags, realm):
        jars = maven.jars(*ARTIFACTS, without=["ch.qos.logback"])[0].parent
        self.folder, conf = folder, folder / "conf"
        self.java = ["java", "-Xmx1g", *flags, "-Djava.net.preferIPv4Stack=true"]
        self.java += ["-Dzookeeper.jmx.log4j.disable=true", "-cp", f"{conf}:{jars}/*"]
        if realm:
            source = Path(__file__).with_name("OnLoopback.java")
            subprocess.run(["javac", "-d", conf, source], check=True)
            self.java += [*realm.java_flags, "--add-opens=java.base/java.net=ALL-UNNAMED"]
            self.java.append(source.stem)

    def _environment(self, client=None):
        conf = self.folder / "conf"
        paths = {"HOME": self.folder, "CONF_DIR": conf, "LOG_DIR": self.folder}
        paths["CLIENT_CONF_PATH"] = client or conf / "client.conf"
        return {**os.environ, **{f"ACCUMULO_{name}": str(path) for name, path in paths.items()}}

    def run(self, main, *arguments):
        command, environment = [*self.java, f"org.apache.{main}", *arguments], self._environment()
        done = subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, timeout=180
        )
        if done.returncode:
            raise RuntimeError(f"{main} failed:\n{(done.stdout + done.stderr).decode()[-3000:]}")

    def serve(self, main, *arguments, ready=lambda: True, client=None):
        command, environment = (
            [*self.java, f"org.apache.{main}", *arguments],
            self._environment(client),
        )
        name = client.stem if client else main
        return running(command, self.folder, ready, name=name, environment=environment)


def start(folder, flags=QUICK_JVM, realm=None):
    """With a realm, the servers use Kerberos, and this process needs the realm's environment."""
    return process.twice_if_need_be(_start, folder, flags, realm)


@contextmanager
def _start(folder, flags, realm):
    conf, zookeeper = folder / "conf", free_port()
    conf.mkdir()
    programs, login = Programs(folder, flags, realm), {"keytab": realm.keytab()} if realm else {}
    server = Server(free_port(), secrets.token_hex(8), programs, login)
    for name, text in _files(folder, server.port, zookeeper, realm).items():
        (conf / name).write_text(text)

    def is_ready():
        with server.store(retries=0).session() as session:
            session.create_table("ready")
            session.drop_table("ready")
        return True

    with ExitStack() as stack:

        def serve(main, *arguments, **options):
            stack.enter_context(programs.serve(main, *arguments, **options))

        serve(
            "zookeeper.server.ZooKeeperServerMain",
            conf / "zoo.cfg",
            ready=lambda: listens(zookeeper),
        )
        root = f"{kerberos.USER}@{kerberos.REALM}" if realm else USER
        identity = "--instance-name", "test", "--user", root, "--password", server.password
        host = kerberos.NAME if realm else HOST
        programs.run("accumulo.server.init.Initialize", *identity)
        serve("accumulo.tserver.TabletServer", "--address", host)
        programs.run("accumulo.master.state.SetGoalState", "NORMAL")
        serve("accumulo.master.Master", "--address", host)
        serve("accumulo.proxy.Proxy", "-p", conf / "proxy.properties", ready=is_ready)
        if not realm:
            granted = {each.encode() for each in GRANTED}
            server.administer("changeUserAuthorizations", USER, granted)
        yield server


def _properties(settings):
    return "".join(f"{key}={value}\n" for key, value in settings.items())


def _with_kerberos(realm):
    """What the site, the proxy, clients and Hadoop each need besides."""
    service, keytab = f"accumulo/{kerberos.NAME}@{kerberos.REALM}", realm.keytab("accumulo")
    client = {"instance.rpc.sasl.enabled": "true", "rpc.sasl.qop": "auth-conf"}
    handlers = "org.apache.accumulo.server.security.handler.Kerberos"
    site = {
        **client,
        "general.kerberos.principal": service,
        "general.kerberos.keytab": keytab,
        "instance.security.authenticator": f"{handlers}Authenticator",
        "instance.security.authorizor": f"{handlers}Authorizor",
        "instance.security.permissionHandler": f"{handlers}PermissionHandler",
        "instance.rpc.sasl.allowed.user.impersonation": f"{service}:*",
        "instance.rpc.sasl.allowed.host.impersonation": "*",
    }
    proxy = {
        "thriftServerType": "sasl",
        "kerberosPrincipal": service,
        "kerberosKeytab": keytab,
        "tokenClass": "org.apache.accumulo.core.client.security.tokens.KerberosToken",
    }
    return site, proxy, client, {"hadoop.security.authentication": "kerberos"}


def _files(folder, port, zookeeper, realm):
    site = {
        "instance.volumes": (folder / "data").as_uri(),
        "instance.zookeeper.host": f"{HOST}:{zookeeper}",
        "instance.zookeeper.timeout": "120s",
        "instance.secret": secrets.token_hex(8),
        "general.classpaths": "",
        "general.dynamic.classpaths": "",
        "trace.span.receivers": "",
        "tserver.memory.maps.native.enabled": "false",
        "tserver.memory.maps.max": "128M",
        "tserver.walog.max.size": "128M",
        "tserver.cache.data.size": "16M",
        "tserver.cache.index.size": "16M",
        "tserver.sort.buffer.size": "32M",
        "tserver.port.client": free_port(),
        "master.port.client": free_port(),
        "replication.receipt.service.port": 0,
        "master.replication.coordinator.port": 0,
    }
    keeper = {
        "tickTime": 2000,
        "maxSessionTimeout": 120000,
        "dataDir": folder / "zookeeper",
        "clientPort": zookeeper,
        "clientPortAddress": HOST,
        "admin.enableServer": "false",
        "forceSync": "no",
    }
    proxy = {
        "instance": "test",
        "zookeepers": f"{HOST}:{zookeeper}",
        "port": port,
        "thriftServerHostname": HOST,
        "maxFrameSize": "16M",
        "protocolFactory": "org.apache.thrift.protocol.TCompactProtocol$Factory",
        "tokenClass": "org.apache.accumulo.core.client.security.tokens.PasswordToken",
    }
    client, hadoop = {}, {"fs.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem"}
    if realm:
        for settings, more in zip(
            (site, proxy, client, hadoop), _with_kerberos(realm), strict=True
        ):
            settings.update(more)
    return {
        "accumulo-site.xml": process.hadoop_xml(site),
        "core-site.xml": process.hadoop_xml(hadoop),
        "zoo.cfg": _properties(keeper),
        "proxy.properties": _properties(proxy),
        "client.conf": _properties(client),
        "log4j.properties": process.LOG4J,
        "generic_logger.properties": process.LOG4J,
    }
