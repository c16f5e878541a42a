"""Uploaded tables. A dataset's files are written first, and its record makes it exist.

datasets/{id}/record           what the API shows
datasets/{id}/files/{name}
datasets/{id}/used-by/{model}@{folder}   versions that hold copies of its units
"""

import re
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from xxhash import xxh3_64

from liftgrove.store.blobs import Blobs, Chunks
from liftgrove.store.errors import NotFoundError, corrupt_blob
from liftgrove.store.packing import Value, pack, unpack
from liftgrove.store.versions import UNITS, version_folder
from liftgrove.tables.table import Table

ID_PATTERN = "[0-9a-f]{32}"


class Datasets:
    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs

    def put_file(self, dataset: str, name: str, chunks: Chunks) -> None:
        digest = xxh3_64()

        def digested() -> Chunks:
            for chunk in chunks:
                digest.update(chunk)
                yield chunk

        self._blobs.put(f"{_folder(dataset)}/files/{name}", digested())
        self._blobs.put(f"{_folder(dataset)}/files/{name}.checksum", [digest.digest()])

    def file(self, dataset: str, name: str) -> AbstractContextManager[Path]:
        key = f"{_folder(dataset)}/files/{name}"
        if not self._blobs.exists(key):
            raise _not_found(dataset)
        return self._blobs.file(key)

    def table(self, dataset: str) -> Table:
        key = f"{_folder(dataset)}/files/table"
        try:
            content, expected = self._blobs.get(key), self._blobs.get(f"{key}.checksum")
        except FileNotFoundError:
            raise _not_found(dataset) from None
        if xxh3_64(content).digest() != expected:
            raise corrupt_blob()
        return Table.from_bytes(content)

    def delete_file(self, dataset: str, name: str) -> None:
        self._blobs.delete(f"{_folder(dataset)}/files/{name}")

    def publish(self, dataset: str, record: Any) -> None:
        self._blobs.put(f"{_folder(dataset)}/record", pack(record))

    def exists(self, dataset: str) -> bool:
        return self._blobs.exists(f"{_folder(dataset)}/record")

    def record(self, dataset: str, kind: type[Value]) -> Value:
        try:
            return unpack(self._blobs.get(f"{_folder(dataset)}/record"), kind)
        except FileNotFoundError:
            raise _not_found(dataset) from None

    def records(self, kind: type[Value]) -> list[Value]:
        records = []
        for dataset in self._ids():
            with suppress(NotFoundError):
                records.append(self.record(dataset, kind))
        return records

    def unpublished(self) -> list[str]:
        """The folders of uploads that are in progress or were abandoned."""
        return [_folder(id) for id in self._ids() if not self.exists(id)]

    def note_use(self, dataset: str, model: str, folder: str) -> None:
        """Called before a version copies the units, so that deletion can find the copy."""
        self._blobs.put(f"{_folder(dataset)}/used-by/{model}@{folder}", [])

    def require(self, dataset: str) -> None:
        if not self.exists(dataset):
            raise _not_found(dataset)

    def delete(self, dataset: str) -> None:
        """Erase the dataset, finished or not, and its units in every version fitted to it."""
        # Before the record goes, so that an interrupted deletion can be asked for again, and
        # after, for a fit that was being stored meanwhile.
        self._erase_copies(dataset)
        self._blobs.delete(f"{_folder(dataset)}/files")
        self._blobs.delete(f"{_folder(dataset)}/record")
        self._erase_copies(dataset)
        self._blobs.delete(_folder(dataset))

    def _ids(self) -> list[str]:
        return [id for id in self._blobs.children("datasets") if re.fullmatch(ID_PATTERN, id)]

    def _erase_copies(self, dataset: str) -> None:
        for use in self._blobs.children(f"{_folder(dataset)}/used-by"):
            self._blobs.delete(f"{version_folder(*use.split('@'))}/{UNITS}")


def _folder(dataset: str) -> str:
    if not re.fullmatch(ID_PATTERN, dataset):
        raise _not_found(dataset)
    return f"datasets/{dataset}"


def _not_found(dataset: str) -> NotFoundError:
    return NotFoundError(f"There is no dataset {dataset[:64]!r}. Upload one to /v1/datasets.")
