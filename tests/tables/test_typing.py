"""Numbers, times and labels, however they are spelled."""

from datetime import UTC, datetime

import numpy as np
import pytest

from liftgrove.tables.features import read_features
from liftgrove.tables.ingest import ingest
from liftgrove.tables.summary import ReadOptions
from tests.tables.making import as_csv, as_xlsx, refusal


def table_of(cells, name="v", delimiter=",", options=None, **others):
    columns = {"n": range(len(cells)), name: cells, **others}
    return ingest(as_csv(columns, delimiter=delimiter), options)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "12", "NA"], [1234.5, 12, np.nan]),
        (["1.234,5", "-0,25", "n/a"], [1234.5, -0.25, np.nan]),
        (["1\u00a0234,5", "7"], [1234.5, 7]),
        (["1'234.50", "12,34,567"], [1234.5, 1234567]),
        (["$1,200.00", "-$3.50", "($2.00)", "4-"], [1200, -3.5, -2, -4]),
        (["12,50 €", "\u22123 €"], [12.5, -3]),
        (["12.5%", "1E-02", "\uff11\uff12"], [0.125, 0.01, 12]),
        (["1.234", "12"], [1.234, 12]),
        (["yes", "No", ""], [1, 0, np.nan]),
    ],
)
def test_numbers(cells, expected):
    np.testing.assert_array_equal(table_of(cells).numbers("v"), expected)


@pytest.mark.parametrize("odd", ["inf", "1_000", "0x1F", "about 3", "#DIV/0!", "1,5", "1e200"])
def test_one_odd_cell_among_numbers_is_named(odd):
    table = table_of([f"{n}.25" for n in range(60)] + [odd])
    for read in (table.numbers, lambda name: read_features(table, [name])):
        assert f"`{odd}` in row 61" in refusal(read, "v").detail


def test_an_ambiguous_mark_is_settled_by_other_columns_or_by_the_caller():
    cells = ["1,234", "12"]
    assert table_of(cells, other=["0.5", "1"]).numbers("v")[0] == 1234
    assert table_of(cells, other=["0,5", "1"]).numbers("v")[0] == 1.234
    assert table_of(cells, options=ReadOptions(decimal=",")).numbers("v")[0] == 1.234
    assert table_of(["1.234", "12"], delimiter=";", other=["0,5", "1"]).numbers("v")[0] == 1234
    for table in (
        table_of(cells),
        table_of(cells).take(np.array([0])),
        table_of(["1.234", "12"], delimiter=";"),
        ingest(as_xlsx({"v": [1.234, 12], "typed as text": ["0,5", "1,5"]})),
    ):
        assert "?decimal=" in refusal(table.numbers, "v").detail


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31T14:30:00Z", "2024-01-31 14:30:00", "2024-01-31 09:30:00-05:00",
        "2024-01-31 20:00:00.000 +0530", "2024-01-31 14:30:00 UTC", "2024/01/31 14:30",
        "31.01.2024 14:30", "31/01/2024 14:30", "1/31/24 2:30 PM", "31 Jan 2024 14:30",
        "January 31, 2024, 2:30pm", "1706711400", "1706711400000", "1706711400000000000",
        "45322.604166666664",
    ],
)  # fmt: skip
def test_times(cell):
    times = table_of([cell, ""]).times("v")
    assert times[0] == pytest.approx(
        datetime(2024, 1, 31, 14, 30, tzinfo=UTC).timestamp(), abs=1e-3
    )
    assert np.isnan(times[1])


def test_mixed_time_zones_are_one_clock():
    cells = ["2024-01-31T00:30:00+02:00", "2024-01-30 22:30:00", "2024-01-30T17:30:00-05"]
    assert np.ptp(table_of(cells).times("v")) == 0


def test_dates_written_as_one_number():
    assert np.diff(table_of([20240229, 20240301]).times("v")) == 86400


def test_ambiguous_dates_need_an_order():
    cells = ["01/02/2024", "01/03/2024"]
    assert "?dates=" in refusal(table_of(cells).times, "v").detail
    for order, days in (("day_first", 29), ("month_first", 1)):
        assert np.diff(table_of(cells, options=ReadOptions(dates=order)).times("v")) == days * 86400


def test_spellings_of_a_label_are_merged_under_the_commonest():
    labels = table_of(["Café", " café ", "Cafe\u0301", "Café", "NA", "null"]).labels("v")
    assert labels.levels == ("Café", "NA")
    assert labels.codes.tolist() == [0, 0, 0, 0, 1, -1]


@pytest.mark.parametrize(
    ("name", "cells", "levels"),
    [
        ("app_version", ["1.9", "1.10"], ("1.10", "1.9")),
        ("release", ["1.1", "1.10"], ("1.1", "1.10")),
        ("area", ["01234", "10115"], ("01234", "10115")),
        ("storeId", ["7.0", "12.0"], ("12", "7")),
        ("children", ["1", "2", "3+"], ("1", "2", "3+")),
        ("visits", ["1", "2"], ()),
    ],
)
def test_numbers_that_are_labels_become_categories(name, cells, levels):
    assert read_features(table_of(cells, name), [name]).columns[0].levels == levels


def test_any_column_can_be_declared_a_category():
    features = read_features(table_of([3, 1, ""]), ["v"], categorical=["v"])
    assert features.columns[0].levels == ("1", "3")
    np.testing.assert_array_equal(features.values, [[1, 0, np.nan]])


def test_names_match_whatever_their_case_and_spacing():
    table = table_of([1.5], " Order Value ")
    assert table.numbers("order_value") == table.numbers("orderValue") == 1.5
    assert "Did you mean `Order Value`" in refusal(table.numbers, "Order Valeu").detail
