"""moto's S3 server, and what its clients need so that they talk to nothing else."""

import os
import sys
import uuid
from contextlib import contextmanager
from dataclasses import dataclass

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
