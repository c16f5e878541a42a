"""A file as people save it gives the same table as a clean one, or an error with its cause."""

import gzip
import io
import json
import zipfile
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from liftgrove.errors import InputError, LimitError
from liftgrove.tables.ingest import ingest
from liftgrove.tables.summary import ReadOptions
from liftgrove.tables.table import Table
from tests.tables.making import (
    as_arrow,
    as_csv,
    as_json,
    as_json_lines,
    as_parquet,
    as_records,
    as_xlsx,
    refusal,
    rows_of,
    workbook,
)

COLUMNS = {
    "user": ["00001", "00002", "00003", "00004"],
    "country": ["NA", "Côte d'Ivoire", '#1, "best"', "NA"],
    "spend": [1234.5, None, -0.1234567890123, 2e-12],
    "paid": [True, False, None, True],
}
CSV = as_csv(COLUMNS)
HEADER, BODY = CSV.split(b"\n", 1)
ROWS = [list(COLUMNS), *rows_of(COLUMNS)]


def zipped(content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export.csv", content)
    return file.getvalue()


SAVED = {
    "csv": CSV,
    "gzip": gzip.compress(CSV),
    "zip": zipped(CSV),
    "tabs": as_csv(COLUMNS, delimiter="\t"),
    "decimal commas": as_csv(COLUMNS, delimiter=";").replace(b".", b","),
    "windows": CSV.replace(b"\n", b"\r\n").decode().encode("cp1252"),
    "byte order mark": CSV.decode().encode("utf-8-sig"),
    "utf-16": as_csv(COLUMNS, delimiter="\t").decode().encode("utf-16"),
    "old mac": CSV.replace(b"\n", b"\r"),
    "title": b"Results, March\n\n" + CSV,
    "padded title": b"Results,,,\nExported,2024-03-01,by,\n,,,\n" + CSV,
    "full-width details": b"Report,A/B,Owner,Growth\n\n" + CSV,
    "sep line": b"sep=;\n" + as_csv(COLUMNS, delimiter=";"),
    "blank rows": HEADER + b"\n\n,,,\n   \n" + BODY + b",,,\n\n",
    "totals": CSV + b"Total,,1234.4,2\n",
    "trailing delimiters": HEADER + b"\n" + BODY.replace(b"\n", b",\n"),
    "spaces": CSV.replace(b",", b", ").replace(b",  ", b", "),
    "json": as_json(COLUMNS),
    "json with NaN": as_json(COLUMNS).replace(b'"spend": null', b'"spend": NaN'),
    "json keys in two cases": as_json(COLUMNS)
    .replace(b'"spend"', b'"Spend"')
    .replace(b'"Spend"', b'"spend"', 1),
    "json lines": as_json_lines(COLUMNS),
    "json envelope": json.dumps({"count": 4, "rows": as_records(COLUMNS)}).encode(),
    "json columns": json.dumps(COLUMNS).encode(),
    "json frame": json.dumps({k: dict(enumerate(v)) for k, v in COLUMNS.items()}).encode(),
    "json split": json.dumps({"columns": ROWS[0], "data": ROWS[1:]}).encode(),
    "xlsx": as_xlsx(COLUMNS),
    "xlsx with notes": workbook(notes=[["Read me"]], data=[["Results"], [], *ROWS]),
    "parquet": as_parquet(COLUMNS),
    "arrow": as_arrow(COLUMNS),
    "arrow stream": as_arrow(COLUMNS, pa.ipc.new_stream),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_table(name):
    table = Table.from_bytes(b"".join(ingest(SAVED[name]).chunks()))
    assert table.summary.names == list(COLUMNS)
    assert [c.kind for c in table.summary.columns] == ["text", "text", "number", "boolean"]
    assert table.ids("user").to_pylist() == COLUMNS["user"]
    countries = table.labels("country")
    assert [countries.levels[code] for code in countries.codes] == COLUMNS["country"]
    for column in ("spend", "paid"):
        np.testing.assert_array_equal(table.numbers(column), np.array(COLUMNS[column], float))


def test_commas_in_a_title_and_in_numbers_do_not_outvote_semicolons():
    table = ingest(b"Results, March\nBy day, by arm\na;b;c\n1;2,5;3\n4;5,5;6\n")
    assert table.numbers("b").tolist() == [2.5, 5.5]


def test_what_was_skipped_is_reported():
    source = ingest(b"Results;;\n" + b"a;b;c\n1;2;3\n;;\n4;5;6\nTotal;7;9\n").summary.source
    assert (source.delimiter, source.header_row, source.skipped_rows) == (";", 2, 2)


@pytest.mark.parametrize("save", [as_csv, as_json, as_parquet])
def test_ids_keep_all_their_digits(save):
    ids = [2**63 + 1, 2**63 + 2, 2**53 + 1]
    column = np.array(ids, np.uint64)
    assert ingest(save({"n": column, "y": [1, 2, 3]})).ids("n").to_pylist() == list(map(str, ids))


def test_a_value_first_seen_on_row_500_000_is_kept():
    table = ingest(b"a,b,c\n" + b"1,x,1\n" * 499_999 + b"2.6,y,soon\n")
    assert table.numbers("a")[-1] == 2.6
    assert table.labels("b").levels == ("x", "y")
    assert "`soon` in row 500,000" in refusal(table.numbers, "c").detail


def test_a_late_key_in_json_becomes_a_column():
    table = ingest(b'{"a": 1}\n' * 30_000 + b'{"a": 2.6, "b": {"c": true}}')
    assert table.numbers("a")[-1] == 2.6
    assert table.summary.find("b.c").missing == 30_000


def test_one_accent_in_a_large_file_survives():
    for encoding in ("utf-8", "cp1252"):
        text = "a,b\n" + "1,plain\n" * 20_000 + "2,Zürich\n" + "3,plain\n" * 20_000
        assert "Zürich" in ingest(text.encode(encoding)).labels("b").levels


def test_another_encoding_can_be_named():
    data = "a,b\n1,Москва\n2,Казань\n".encode("cp1251")
    assert ingest(data, ReadOptions(encoding="cp1251")).labels("b").levels == ("Казань", "Москва")


def test_json_in_a_cell_becomes_columns():
    cells = ['{"os": "iOS", "app": {"version": 1.10}}', "", '{"os": "web", "age": 31}']
    table = ingest(as_csv({"u": [1, 2, 3], "about": cells}))
    assert table.summary.names == ["u", "about.os", "about.app.version", "about.age"]
    assert table.labels("about.app.version").levels == ("1.10",)
    np.testing.assert_array_equal(table.numbers("about.age"), [np.nan, np.nan, 31])


def test_parquet_types():
    noon = datetime(2024, 3, 1, 12, tzinfo=UTC)
    columns = {
        "at": pa.array([noon], pa.timestamp("ns", "America/New_York")),
        "day": [noon.date()],
        "price": [Decimal("12.50")],
        "single": pa.array([0.1], pa.float32()),
        "arm": pa.array(["b"]).dictionary_encode(),
        "user": [{"os": "iOS", "tags": ["a"]}],
        "attributes": pa.array([[("plan", "pro")]], pa.map_(pa.string(), pa.string())),
        "raw": [b"\xff\x01"],
        "nothing": pa.nulls(1),
    }
    table = ingest(as_parquet(columns))
    assert table.times("at")[0] == table.times("day")[0] + 12 * 3600 == noon.timestamp()
    assert (table.numbers("price")[0], table.numbers("single")[0]) == (12.5, 0.1)
    labels = [table.labels(name).levels for name in ("arm", "user.os", "attributes.plan", "raw")]
    assert labels == [("b",), ("iOS",), ("pro",), ("ff01",)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no data rows"),
        (b"a,b\n", "no data rows"),
        (b"[]", "no data rows"),
        (b"a\n1\n2\n", "one column"),
        (b"a,b,a\n1,2,3\n", "More than one column is called `a`"),
        (b"a,b,c\n1,2,3\n4,5,6\n7,8", "Line 4 has 2 fields"),
        (b"a,b\n1,2\n3,4\n5,6,7\n8,9\n", "Line 4 has 3 fields"),
        (b"a,b\nrow 1,1,2\nrow 2,3,4\n", "Line 2 has 3 fields"),
        (b'a,b\n1,x\n2,"y\n3,z\n4,w\n', "Line 3 opens a quote"),
        (b'a,b,c\n1,"x,1\n2,"y",2\n3,z,3\n', "Line 2 opens a quote"),
        (b'[{"a": 1, "b": 2}, {"a": 3, "b": 4}', "cut off at line 1"),
        (b'{"a": 1, "b": 2}\n{"a": 3, "b', "cut off at line 2"),
        (b"[[1, 2], [3, 4]]", "JSON object"),
        (gzip.compress(CSV)[:-6], "cut off"),
        (SAVED["parquet"][:-20], "cut off"),
        (SAVED["arrow"][:-20], "cut off"),
        (SAVED["xlsx"][:-200], "cut off"),
        (workbook(march=ROWS, april=ROWS), "?sheet="),
        (b"\xd0\xcf\x11\xe0" + bytes(100), "old or password-protected"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_refused_with_its_cause(content, cause):
    assert cause in refusal(ingest, content).detail


def far_corner():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        b"a,b\n" + b"1,2\n" * 300_000,
        gzip.compress(b"a,b\n" + b"1,2\n" * 300_000),
        zipped(b"a,b\n" + b"1,2\n" * 300_000),
        as_parquet({"a": np.zeros(300_000), "b": np.zeros(300_000)}),
        as_arrow({"a": np.zeros(300_000), "b": np.zeros(300_000)}),
        far_corner(),
        as_csv({f"c{n}": [1] for n in range(2001)}),
        as_json({f"c{n}": [1] for n in range(2001)}),
        b'[{"b": 1, "a": ' + b'{"a": ' * 9 + b"1" + b"}" * 10 + b"]",
        b"[" * 100_000,
    ],
    ids=["plain", "gzip", "zip", "parquet", "arrow", "sheet", "wide", "keys", "nested", "deep"],
)
def test_limits(content):
    with pytest.raises(LimitError):
        ingest(content, max_bytes=2**20)


WORDS = st.text("abéß日Ж😀 ,;|\t\n\"'#\\", max_size=8).map(lambda text: f"x{text}x")


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.tuples(WORDS, st.floats(-1e15, 1e15), WORDS), min_size=3, max_size=8),
    st.sampled_from(",;\t"),
)
def test_any_csv_that_python_writes_is_read_back(rows, delimiter):
    columns = dict(zip("abc", map(list, zip(*rows, strict=True)), strict=True))
    table = ingest(as_csv(columns, delimiter=delimiter), ReadOptions(decimal="."))
    assert [table.ids(name).to_pylist() for name in "ac"] == [columns["a"], columns["c"]]
    assert table.numbers("b").tolist() == columns["b"]


@pytest.mark.parametrize("name", ["csv", "gzip", "zip", "json", "xlsx", "parquet", "arrow"])
def test_damage_never_crashes(name):
    rng = np.random.default_rng(0)
    for _ in range(60):
        damaged = np.frombuffer(SAVED[name], np.uint8).copy()
        damaged[rng.integers(0, len(damaged), 2)] = rng.integers(0, 256, 2)
        with suppress(InputError):
            assert ingest(damaged.tobytes()).summary.rows > 0
