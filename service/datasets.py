"""Uploading, listing and deleting datasets. Workers parse them; the API only passes bytes on."""

import codecs
import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import IO, Any

from flask import Response, request
from flask_smorest import Blueprint
from marshmallow import Schema, ValidationError, fields, post_load, validate
from werkzeug.exceptions import BadRequest

from liftgrove.store.blobs import stated_disk_errors
from liftgrove.store.job_record import Task, new_id
from liftgrove.tables.header import SAMPLE_ROWS
from liftgrove.tables.limits import MAX_BYTES
from liftgrove.tables.summary import Dataset, Format, ReadOptions, Summary
from service.bodies import CHUNK_BYTES, body_chunks
from service.context import store
from service.responses import json_response, returns
from service.submission import idempotent_id, run_now

DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " ", "colon": ":"}
DECIMAL_MARKS = {"point": ".", "comma": ","}
FILE = {"type": "string", "format": "binary"}
UPLOAD_BODY = {
    "required": True,
    "description": "CSV, TSV, xlsx, Parquet, Arrow, JSON or JSON Lines, plain or gzipped",
    "content": {
        "application/octet-stream": {"schema": FILE},
        "multipart/form-data": {
            "schema": {"type": "object", "properties": {"data": FILE}, "required": ["data"]}
        },
    },
}

blueprint = Blueprint("datasets", __name__, description="Uploaded experiments")


def _known_encoding(name: str) -> None:
    try:
        codecs.lookup(name)
    except (LookupError, ValueError):
        raise ValidationError("Not a known encoding. An example is cp1251.") from None


class ReadOptionsSchema(Schema):
    """How to read a file, for the few that are ambiguous."""

    delimiter = fields.String(validate=validate.OneOf(DELIMITERS))
    decimal = fields.String(validate=validate.OneOf(DECIMAL_MARKS))
    dates = fields.String(validate=validate.OneOf(("day_first", "month_first")))
    encoding = fields.String(validate=_known_encoding)
    header_row = fields.Integer(validate=validate.Range(1, SAMPLE_ROWS))
    sheet = fields.String()

    @post_load
    def build(self, given: dict[str, Any], **_: Any) -> ReadOptions:
        given["delimiter"] = DELIMITERS.get(given.get("delimiter", ""))
        given["decimal"] = DECIMAL_MARKS.get(given.get("decimal", ""))
        return ReadOptions(**given)


@dataclass(frozen=True)
class ListedDataset:
    id: str
    rows: int
    format: Format
    size: int
    created: str


@dataclass(frozen=True)
class DatasetList:
    datasets: list[ListedDataset]


@blueprint.post("/v1/datasets")
@blueprint.doc(requestBody=UPLOAD_BODY)
@blueprint.arguments(ReadOptionsSchema, location="query")
@returns(Dataset, 201)
def create_dataset(options: ReadOptions) -> Response:
    """Upload a table, as the body or as the one file of a form"""
    dataset = receive_dataset(options)
    return json_response(dataset, 201, {"Location": f"/v1/datasets/{dataset.id}"})


@blueprint.get("/v1/datasets")
@returns(DatasetList)
def list_datasets() -> DatasetList:
    """List the datasets, newest first"""
    records = sorted(store().datasets.records(Dataset), key=lambda d: d.created, reverse=True)
    return DatasetList(
        [ListedDataset(d.id, d.rows, d.source.format, d.size, d.created) for d in records]
    )


@blueprint.get("/v1/datasets/<id:dataset>")
@returns(Dataset)
def get_dataset(dataset: str) -> Dataset:
    """Read a dataset's columns, and how its file was understood"""
    return store().datasets.record(dataset, Dataset)


@blueprint.delete("/v1/datasets/<id:dataset>")
@returns(None, 204)
def delete_dataset(dataset: str) -> None:
    """Erase a dataset, and its units in every version that was fitted to it"""
    store().datasets.require(dataset)
    store().datasets.delete(dataset)


def summaries(ids: Iterable[str]) -> dict[str, Summary]:
    return {dataset: store().datasets.record(dataset, Dataset) for dataset in ids}


def receive_dataset(options: ReadOptions, part: str | None = None) -> Dataset:
    """Store and parse the request's file: the body, or a form's only file, or its file `part`."""
    datasets = store().datasets
    store().jobs.require_room("quick")
    with _identified(upload_chunks(part), options, part) as (dataset, chunks):
        if datasets.exists(dataset):
            return datasets.record(dataset, Dataset)
        try:
            datasets.put_file(dataset, "upload", chunks)
            run_now(Task("ingest", {"dataset": dataset, "options": options}, "quick"))
            return datasets.record(dataset, Dataset)
        except Exception:
            if not datasets.exists(dataset):
                datasets.delete(dataset)
            raise


def upload_chunks(part: str | None = None, limit: int = MAX_BYTES) -> Iterator[bytes]:
    if request.mimetype != "multipart/form-data":
        return body_chunks(limit)
    files = [file for name, file in form_files(limit) if part in (None, name)]
    if len(files) != 1:
        raise BadRequest(
            f"The form must hold one file, as with curl -F {part or 'data'}=@FILE, and it has "
            f"{len(files)}. If it was cut off on the way, send it again."
        )
    return _chunks(files[0])


def form_files(limit: int = MAX_BYTES) -> list[tuple[str, IO[bytes]]]:
    """Parses the form, whose files go to disk. Call it before `request.form`."""
    request.max_content_length = limit
    with stated_disk_errors():
        return [(name, file.stream) for name, file in request.files.items(multi=True)]


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    return iter(lambda: file.read(CHUNK_BYTES), b"")


@contextmanager
def _identified(
    chunks: Iterator[bytes], options: ReadOptions, part: str | None
) -> Iterator[tuple[str, Iterator[bytes]]]:
    """The upload's id. A retry is known by its content, which must then be read first."""
    if "Idempotency-Key" not in request.headers:
        yield new_id(), chunks
        return
    digest = hashlib.sha256()
    with TemporaryFile() as spool:
        with stated_disk_errors():
            for chunk in chunks:
                digest.update(chunk)
                spool.write(chunk)
        yield idempotent_id(f"dataset {part}", (digest.hexdigest(), options)), _chunks(spool)
