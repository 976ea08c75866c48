"""moto's S3 server, and what its clients need so that they talk to nothing else."""

import http.client
import http.server
import os
import sys
import threading
import uuid
from contextlib import closing, contextmanager
from dataclasses import dataclass
from urllib.parse import unquote

from tests.servers import maven
from tests.servers.process import HOST, free_port, running

BUCKET = "graphs"
SECRET = "testing"
REGION = "us-east-1"
_FIXED_KEYS = "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider"

# The parts of the AWS SDK that S3A uses. The bundle that hadoop-aws asks for weighs 650 MB.
_SDK = ("s3", "s3-transfer-manager", "apache-client", "sts")
_ACCELERATOR = "software.amazon.s3.analyticsaccelerator:analyticsaccelerator-s3:1.3.1"


@dataclass(frozen=True)
class S3:
    endpoint: str

    def folder(self):
        """The URI of a prefix that nothing has used."""
        return f"s3a://{BUCKET}/{uuid.uuid4().hex}"

    @property
    def fsspec_options(self):
        return {
            "endpoint_url": self.endpoint,
            "key": SECRET,
            "secret": SECRET,
            "client_kwargs": {"region_name": REGION},
        }

    @property
    def hadoop_settings(self):
        return {
            "fs.s3a.endpoint": self.endpoint,
            "fs.s3a.endpoint.region": REGION,
            "fs.s3a.path.style.access": "true",
            "fs.s3a.connection.ssl.enabled": "false",
            "fs.s3a.aws.credentials.provider": _FIXED_KEYS,
            "fs.s3a.access.key": SECRET,
            "fs.s3a.secret.key": SECRET,
            "fs.s3a.input.stream.type": "classic",
        }


def class_path():
    """The jars that let Spark use ``s3a://``, for Hadoop 3.4 and later."""
    hadoop = maven.bundled_version("hadoop-client-api")
    jars = maven.jars(f"org.apache.hadoop:hadoop-aws:{hadoop}", _ACCELERATOR, transitive=False)
    jars += maven.jars(*(f"software.amazon.awssdk:{part}:2.35.4" for part in _SDK))
    return os.pathsep.join(str(jar) for jar in jars if not jar.name.startswith(("netty-", "slf4j")))


@contextmanager
def start(folder):
    import s3fs

    port = free_port()
    server = S3(f"http://{HOST}:{port}")

    def has_bucket():
        s3fs.S3FileSystem(**server.fsspec_options).call_s3("create_bucket", Bucket=BUCKET)
        return True

    command = [sys.executable, "-m", "moto.server", "-H", HOST, "-p", str(port)]
    with running(command, folder, has_bucket):
        yield server


class Gateway(http.server.ThreadingHTTPServer):
    """Passes requests on to S3, unless ``rule(request)`` gives a status and an error code."""

    request_queue_size = 128

    def __init__(self, behind):
        super().__init__((HOST, 0), _Request)
        self.behind = behind.endpoint.removeprefix("http://")
        self.s3 = S3(f"http://{HOST}:{self.server_port}")
        self.rule, self.requests = lambda request: None, []


class _Request(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def pass_on(self):
        self.method = self.command
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.subject = unquote(self.path) + body.decode("latin-1") * ("?delete" in self.path)
        self.server.requests.append(f"{self.method} {self.subject}")
        if refusal := self.server.rule(self):
            status, code = refusal
            content = f"<Error><Code>{code}</Code><Message>{code}</Message></Error>".encode()
            headers = {"Content-Length": len(content)}
        else:
            del self.headers["Expect"]
            with closing(http.client.HTTPConnection(self.server.behind)) as connection:
                connection.request(self.method, self.path, body, dict(self.headers))
                answer = connection.getresponse()
                status, content, headers = answer.status, answer.read(), dict(answer.headers)
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content * (self.method != "HEAD"))

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = pass_on


@contextmanager
def gateway(behind):
    with Gateway(behind) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
