"""Turning an uploaded file into a dataset."""

import time

import msgspec

from liftgrove.errors import InputError
from liftgrove.store.clock import timestamp
from liftgrove.tables.ingest import ingest
from liftgrove.tables.summary import Dataset, ReadOptions
from worker.handlers import Run, job


@job("ingest")
def ingest_upload(run: Run) -> str:
    datasets, dataset = run.store.datasets, run.payload["dataset"]
    if not datasets.exists(dataset):
        run.progress("reading")
        options = msgspec.convert(run.payload["options"], ReadOptions)
        try:
            with datasets.file(dataset, "upload") as path:
                size, table = path.stat().st_size, ingest(path.read_bytes(), options)
        except InputError:
            datasets.delete(dataset)  # the API that would clean up may be gone
            raise
        run.commit()
        datasets.put_file(dataset, "table", table.chunks())
        found, now = table.summary, timestamp(time.time())
        record = Dataset(found.rows, found.columns, found.source, dataset, size, now)
        datasets.publish(dataset, record)
    datasets.delete_file(dataset, "upload")
    return f"/v1/datasets/{dataset}"
