"""Named byte strings that appear whole or not at all, on a local disk."""

import errno
import mmap
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Protocol

from liftgrove.store.errors import StoreError

Chunks = Iterable[bytes | memoryview]

TRASH = "trash"
RESERVE_BYTES = 64 << 20  # left free, so that a full store does not stop Redis or a deletion


class Blobs(Protocol):
    """Keys are paths with slashes. Reading one that is absent raises `FileNotFoundError`."""

    def put(self, key: str, chunks: Chunks) -> None:
        """Write durably, replacing what was there."""

    def create(self, key: str, content: bytes) -> bool:
        """Write durably unless the key exists. Of several racers, one gets True."""

    def get(self, key: str) -> memoryview:
        """The content, writable and private to the caller."""

    def file(self, key: str) -> AbstractContextManager[Path]:
        """The content as a file, not to be changed."""

    def exists(self, key: str) -> bool: ...

    def children(self, folder: str) -> list[str]:
        """The sorted names directly under a folder."""

    def delete(self, key: str) -> None:
        """Remove a blob, or a folder with all that is in it."""


@contextmanager
def stated_disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        detail = "The service's disk is full, and nothing was stored. Free some space and retry."
        raise StoreError("disk_full", detail) from error


class LocalBlobs:
    def __init__(self, root: Path) -> None:
        self.root = root

    def put(self, key: str, chunks: Chunks) -> None:
        with self._draft(key, chunks) as draft:
            draft.replace(self.root / key)

    def create(self, key: str, content: bytes) -> bool:
        try:
            with self._draft(key, [content]) as draft:
                (self.root / key).hardlink_to(draft)
        except FileExistsError:
            return False
        return True

    def get(self, key: str) -> memoryview:
        with (self.root / key).open("rb") as file:
            if os.fstat(file.fileno()).st_size < mmap.PAGESIZE:
                return memoryview(bytearray(file.read()))
            return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))

    @contextmanager
    def file(self, key: str) -> Iterator[Path]:
        yield (self.root / key).resolve(strict=True)

    def exists(self, key: str) -> bool:
        return (self.root / key).is_file()

    def children(self, folder: str) -> list[str]:
        try:
            names = [child.name for child in (self.root / folder).iterdir()]
        except FileNotFoundError:
            return []
        return sorted(name for name in names if not name.startswith("."))

    def delete(self, key: str) -> None:
        path = self.root / key
        with suppress(FileNotFoundError):
            if path.is_dir():
                _make_folder(self.root / TRASH)
                # Renamed first, so that no reader or writer meets a folder that is half gone.
                shutil.rmtree(path.rename(self.root / TRASH / uuid.uuid4().hex))
            else:
                path.unlink()
            _sync_folder(path.parent)

    def _require_space(self, size: int) -> None:
        disk = shutil.disk_usage(self.root)
        if disk.free - size < min(RESERVE_BYTES, disk.total // 20):
            raise OSError(errno.ENOSPC, "Only the reserve is left")

    @contextmanager
    def _draft(self, key: str, chunks: Chunks) -> Iterator[Path]:
        """A synced, hidden file beside the key's place, for the caller to give its name."""
        draft = (self.root / key).with_name(f".{uuid.uuid4().hex}")
        try:
            with stated_disk_errors():
                _make_folder(self.root / TRASH)
                _make_folder(draft.parent)
                with draft.open("xb") as file:
                    for chunk in chunks:
                        self._require_space(len(chunk))
                        file.write(chunk)
                    file.flush()
                    os.fsync(file.fileno())
                yield draft
                _sync_folder(draft.parent)
        finally:
            draft.unlink(missing_ok=True)


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        _sync_folder(folder.parent)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
