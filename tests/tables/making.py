"""Tables in each format, and experiments prepared from them."""

import csv
import io
import json

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.ipc
import pyarrow.parquet
import pytest

from liftgrove.analysis.intake import take_in
from liftgrove.errors import InputError
from liftgrove.tables.ingest import ingest
from service.spec_schema import SpecSchema


def rows_of(columns):
    lists = [
        values.tolist() if isinstance(values, np.ndarray) else values for values in columns.values()
    ]
    return list(zip(*lists, strict=True))


def as_csv(columns, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows([columns, *rows_of(columns)])
    return text.getvalue().encode()


def as_records(columns):
    return [dict(zip(columns, row, strict=True)) for row in rows_of(columns)]


def as_json(columns):
    return json.dumps(as_records(columns)).encode()


def as_json_lines(columns):
    return "\n".join(json.dumps(row, ensure_ascii=False) for row in as_records(columns)).encode()


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def as_xlsx(columns):
    return workbook(data=[list(columns), *rows_of(columns)])


def as_parquet(columns):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(columns), file)
    return file.getvalue()


def as_arrow(columns, open_writer=pyarrow.ipc.new_file):
    table, file = pa.table(columns), io.BytesIO()
    with open_writer(file, table.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as out:
        out.write_table(table)
    return file.getvalue()


def experiment(rows=1000, seed=0, **columns):
    """A clean A/A test, with some columns added or replaced."""
    rng = np.random.default_rng([seed, 1])
    clean = {"w": rng.integers(0, 2, rows), "y": rng.normal(size=rows), "x": rng.normal(size=rows)}
    return clean | columns


def spec_of(**given):
    roles = {"dataset": "main", "treatment": "w", "outcome": "y", "features": []}
    return SpecSchema().load(roles | given)


def intake(data, event_data=None, **spec):
    """Each dataset is a file's content, or columns."""
    files = {"main": data} | ({} if event_data is None else {"events": event_data})
    tables = {
        name: ingest(as_csv(file) if isinstance(file, dict) else file)
        for name, file in files.items()
    }
    return take_in(spec_of(**spec), tables)


def refusal(function, *arguments, **keywords):
    with pytest.raises(InputError) as raised:
        function(*arguments, **keywords)
    return raised.value
