"""Blobs in an S3-compatible bucket, which the usual AWS_* variables locate and unlock."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cached_property
from pathlib import Path

import numpy as np
import obstore
from obstore.exceptions import AlreadyExistsError, BaseError
from obstore.store import S3Store

from liftgrove.store.blobs import Chunks, stated_disk_errors
from liftgrove.store.errors import StoreError

PART_BYTES = 16 << 20


@contextmanager
def _stated_errors() -> Iterator[None]:
    try:
        yield
    except BaseError as error:
        logging.getLogger(__name__).error("%s", str(error).partition("\n")[0])
        detail = "The object store did not answer, or refused the request. Retry later."
        raise StoreError("store_unavailable", detail) from error


class S3Blobs:
    def __init__(self, url: str) -> None:
        self.url = url

    @cached_property
    def _bucket(self) -> S3Store:
        # Opened on first use: a process that has used obstore hangs in its forked children.
        return S3Store.from_url(
            self.url,
            # Plain HTTP is used only if the operator's AWS_ENDPOINT_URL asks for it.
            client_options={"timeout": "30m", "read_timeout": "30s", "allow_http": True},
            retry_config={"max_retries": 4, "retry_timeout": timedelta(seconds=10)},
        )

    def put(self, key: str, chunks: Chunks) -> None:
        # Spooled, so that an error in `chunks` surfaces as itself and leaves no partial upload.
        with stated_disk_errors(), tempfile.TemporaryFile() as spool, _stated_errors():
            spool.writelines(chunks)
            spool.seek(0)
            self._bucket.put(key, spool, chunk_size=PART_BYTES, max_concurrency=4)

    def create(self, key: str, content: bytes) -> bool:
        with _stated_errors():
            try:
                self._bucket.put(key, content, mode="create")
            except AlreadyExistsError:
                return False
        return True

    def get(self, key: str) -> memoryview:
        with _stated_errors():
            response = self._bucket.get(key)
            content = np.empty(response.meta["size"], np.uint8).data
            filled = 0
            for chunk in response.stream():
                content[filled : filled + len(chunk)] = memoryview(chunk)
                filled += len(chunk)
        return content

    @contextmanager
    def file(self, key: str) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, Path(key).name)
            with stated_disk_errors(), path.open("wb") as file, _stated_errors():
                file.writelines(self._bucket.get(key).stream())
            yield path

    def exists(self, key: str) -> bool:
        with _stated_errors():
            try:
                self._bucket.head(key)
            except FileNotFoundError:
                return False
        return True

    def children(self, folder: str) -> list[str]:
        with _stated_errors():
            listing = self._bucket.list_with_delimiter(folder)
        keys = [*listing["common_prefixes"], *(blob["path"] for blob in listing["objects"])]
        return sorted(key.rpartition("/")[2] for key in keys)

    def delete(self, key: str) -> None:
        with _stated_errors():
            inside = [blob["path"] for batch in self._bucket.list(key) for blob in batch]
            obstore.delete(self._bucket, inside or [key])
