"""HDFS without a JVM, through its web interface."""

from __future__ import annotations

import getpass
import os
import re
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from sparkgraph.storage import paths
from sparkgraph.storage.base import reporting
from sparkgraph.storage.remote import ObjectStore, fsspec


class WebHdfs(ObjectStore):
    """HDFS over HTTP. fsspec's own methods ignore some refusals, so those calls are made here."""

    atomic_rename = True

    def __init__(self, scheme: str, authority: str, address: str) -> None:
        url = urlsplit(address if "://" in address else f"http://{address}")
        configured = fsspec.config.conf.get("webhdfs", {})
        options: dict[str, Any] = {"use_https": url.scheme in ("https", "swebhdfs")}
        if not {"user", "token", "kerberos"} & set(configured):
            options["user"] = os.environ.get("HADOOP_USER_NAME") or getpass.getuser()
        super().__init__(scheme, url.netloc, "webhdfs", **options)
        self._authority = authority

    def _key(self, path: str) -> str:
        return paths.split(path)[2]

    def _put(self, operation: str, path: str, **parameters: str) -> Any:
        return self._fs._call(operation, "put", self._key(path), **parameters)

    def protected_directories(self) -> dict[str, str]:
        return {"the home directory": self.qualify(self._fs.home_directory())}

    @reporting("read")
    def read(self, path: str, limit: int | None = None, offset: int = 0) -> bytes:
        # fsspec would hand over a data node's error message as the file's content.
        left = self._fs.size(self._key(path)) - offset
        length = left if limit is None else min(left, limit)
        if length <= 0:
            return b""
        span = {"offset": offset, "length": length}
        answer = self._fs._call("OPEN", path=self._key(path), redirect=False, **span)
        if "Location" in answer.headers:
            answer = self._fs.session.get(self._fs._apply_proxy(answer.headers["Location"]))
        if not answer.ok and not self.exists(path):
            raise FileNotFoundError("it was removed")
        answer.raise_for_status()
        return bytes(answer.content)

    @reporting("write")
    def write(self, path: str, data: bytes = b"") -> None:
        self._upload(path, data, overwrite="true")

    @reporting("create")
    def create(self, path: str, data: bytes = b"") -> bool:
        try:
            self._upload(path, data, overwrite="false")
        except OSError:
            if self.exists(path):
                return False
            raise
        return True

    def _upload(self, path: str, data: bytes, overwrite: str) -> None:
        answer = self._fs._call(
            "CREATE", "put", self._key(path), redirect=False, overwrite=overwrite
        )
        data_node = self._fs._apply_proxy(answer.headers["Location"])
        headers = {"content-type": "application/octet-stream"}
        self._fs.session.put(data_node, data=data, headers=headers).raise_for_status()

    @reporting("create the directory")
    def make_directory(self, path: str, permissions: int | None = None) -> None:
        self._put("MKDIRS", path)
        if permissions is not None:
            self._put("SETPERMISSION", path, permission=f"{permissions:o}")

    @reporting("look at")
    def permissions(self, path: str) -> int | None:
        return int(self._fs.info(self._key(path))["permission"], 8)

    @reporting("look at")
    def is_writable(self, path: str) -> bool:
        try:
            with suppress(FileNotFoundError):
                self._fs._call("CHECKACCESS", path=self._key(path), fsaction="-wx")
        except PermissionError:
            return False
        return True

    @reporting("rename")
    def rename(self, path: str, target: str) -> bool:
        try:
            # With an option, even this one, HDFS refuses to nest a directory in its target.
            self._put("RENAME", path, destination=self._key(target), renameoptions="NONE")
        except FileNotFoundError:
            return False
        except RuntimeError as error:
            if re.search("already exists|not a directory|must both be directories", str(error)):
                return False
            raise
        return True

    @reporting("delete")
    def delete(self, path: str) -> None:
        self._fs.rm(self._key(path), recursive=True)

    def delete_file(self, path: str) -> None:
        self.delete(path)

    def check_commits(self) -> None:
        """HDFS itself refuses to create a file twice."""

    @reporting("delete")
    def delete_if_empty(self, path: str) -> None:
        try:
            self._fs.rm(self._key(path), recursive=False)
        except RuntimeError as error:
            if "non empty" not in str(error):
                raise
