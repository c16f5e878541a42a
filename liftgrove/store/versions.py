"""One stored version: its parts, each a blob of its own, and the results of queries on it."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from liftgrove.analysis.drift import profile_of
from liftgrove.analysis.findings import Findings
from liftgrove.analysis.version import Analysis, VersionSummary
from liftgrove.arrays import Ints
from liftgrove.effects.model import EffectModel
from liftgrove.effects.results import Fit
from liftgrove.readout.results import Readout
from liftgrove.store.blobs import Blobs
from liftgrove.store.cache import Cache
from liftgrove.store.cates import CateBlock, cate_blocks
from liftgrove.store.errors import ConflictError, GoneError, NotFoundError, StoreError
from liftgrove.store.packing import Value, pack, plain_number, unpack

UNITS = "units"  # every part with an entry per unit lies under this folder


@dataclass(frozen=True)
class VersionRecord:
    """What makes a version exist. It serves nothing while `failed_checks` has any."""

    model: str
    version: int
    created: str
    job: str
    folder: str
    datasets: tuple[str, ...]
    failed_checks: tuple[str, ...]
    format_version: int


def version_folder(model: str, folder: str) -> str:
    return f"models/{model}/parts/{folder}"


def parts_of(analysis: Analysis, readout: Readout) -> Iterator[tuple[str, Any]]:
    """What is stored, apart, so that each reader loads only what it needs."""
    yield "summary", analysis.summary
    yield "readout", readout
    if targeting := readout.targeting:
        yield f"results/policies/{targeting.policy.id}", targeting.policy
    if fit := analysis.fit:
        yield "findings", analysis.findings
        yield "profile", profile_of(fit)
        yield "model", fit.model
        yield "discovery-model", fit.discovery.model
        yield f"{UNITS}/fit", fit
        yield f"{UNITS}/source-rows", analysis.intake.source_rows
        for number, block in enumerate(cate_blocks(analysis.intake.units, fit)):
            yield f"{UNITS}/cates/{number}", block


def fingerprint(request: Any) -> str:
    """An id that equal requests share."""
    text = msgspec.json.encode(request, enc_hook=plain_number, order="sorted")
    return hashlib.sha256(text).hexdigest()[:32]


class StoredVersion:
    def __init__(self, record: VersionRecord, blobs: Blobs, cache: Cache) -> None:
        self.record = record
        self._blobs = blobs
        self._cache = cache
        self._folder = version_folder(record.model, record.folder)

    @cached_property
    def path(self) -> str:
        return f"/v1/models/{self.record.model}/versions/{self.record.version}"

    def require_healthy(self) -> None:
        if self.record.failed_checks:
            raise ConflictError(
                "failed_health_check",
                f"This version failed its health checks: {', '.join(self.record.failed_checks)}. "
                f"{self.path} says why. Fit again without the cause, or name the check in `waive`.",
            )

    def require_units(self) -> None:
        if not self._blobs.exists(f"{self._folder}/{UNITS}/fit"):
            raise _units_erased()

    def summary(self) -> VersionSummary:
        return self.load("summary", VersionSummary)

    def findings(self) -> Findings:
        return self.load("findings", Findings)

    def model(self) -> EffectModel:
        return self._cached_model("model")

    def discovery_model(self) -> EffectModel:
        return self._cached_model("discovery-model")

    def source_rows(self) -> Ints:
        """Each unit's row in the dataset."""
        return self.load(f"{UNITS}/source-rows", np.ndarray)

    def cate_block(self, block: int) -> CateBlock:
        return self.load(f"{UNITS}/cates/{block}", CateBlock)

    def fit(self) -> Fit:
        return self.load(f"{UNITS}/fit", Fit)

    def load(self, part: str, kind: type[Value]) -> Value:
        return unpack(self._read(part), kind)

    def result_path(self, query: str, result_id: str) -> str:
        return f"{self.path}/{query}/{result_id}"

    def result_ids(self, query: str) -> list[str]:
        return self._blobs.children(f"{self._folder}/results/{query}")

    def has_result(self, query: str, result_id: str) -> bool:
        return self._blobs.exists(self._result_key(query, result_id))

    def put_result(self, query: str, result_id: str, result: Any) -> None:
        self._blobs.create(self._result_key(query, result_id), b"".join(pack(result)))

    def result(self, query: str, result_id: str, kind: type[Value]) -> Value:
        """Kept in this process's memory after the first read, so do not change it."""
        key = self._result_key(query, result_id)
        try:
            return self._cache.load(key, kind, lambda: self._blobs.get(key), shared=False)
        except FileNotFoundError:
            detail = f"There is nothing at {self.result_path(query, result_id)}."
            raise NotFoundError(detail) from None

    def erase(self) -> None:
        self._blobs.delete(self._folder)
        for part in ("model", "discovery-model"):
            self._cache.forget(f"{self._folder}/{part}")

    def _cached_model(self, part: str) -> EffectModel:
        return self._cache.load(f"{self._folder}/{part}", EffectModel, lambda: self._read(part))

    def _result_key(self, query: str, result_id: str) -> str:
        if not (result_id.isascii() and result_id.isalnum() and len(result_id) <= 64):
            raise NotFoundError(f"{result_id[:64]!r} is not the id of one of {self.path}/{query}.")
        return f"{self._folder}/results/{query}/{result_id}"

    def _read(self, part: str) -> memoryview:
        try:
            return self._blobs.get(f"{self._folder}/{part}")
        except FileNotFoundError:
            if not self._blobs.children(self._folder):
                raise NotFoundError(f"{self.path} has been deleted.") from None
            if part.startswith(UNITS):
                raise _units_erased() from None
            detail = f"{self.path} has lost its {part}. Restore it from a backup, or fit again."
            raise StoreError("corrupt_blob", detail) from None


def _units_erased() -> GoneError:
    return GoneError(
        "units_erased",
        "This version's units were erased with its dataset. It still serves predictions and "
        "stored results. For anything else, upload the data and fit again.",
    )
