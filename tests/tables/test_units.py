"""New units are typed exactly as the training units were."""

import numpy as np
import pytest

from liftgrove.experiment import UNSEEN_LEVEL
from liftgrove.tables.features import read_features
from liftgrove.tables.ingest import ingest
from liftgrove.tables.units import UnitReader
from tests.tables.making import as_csv, as_json, as_parquet, as_records, as_xlsx, refusal

COLUMNS = {
    "age": [31.5, None, 40.0],
    "country": ["NA", "DE", None],
    "zip": ["01234", "10115", "01234"],
    "version": ["1.10", "1.1", "2.0"],
    "paid": [True, False, None],
}
TRAINED = read_features(ingest(as_csv(COLUMNS)), list(COLUMNS))
READER = UnitReader(TRAINED.columns)
UNIT = as_records(COLUMNS)[0]


def test_records_give_the_training_values():
    np.testing.assert_array_equal(READER.from_records(as_records(COLUMNS)), TRAINED.values)
    assert READER.from_records([]).shape == (5, 0)


@pytest.mark.parametrize("save", [as_csv, as_json, as_xlsx, as_parquet])
def test_files_give_the_training_values_in_any_order_of_columns(save):
    shuffled = {name.upper(): COLUMNS[name] for name in reversed(COLUMNS)} | {"extra": [1, 2, 3]}
    np.testing.assert_array_equal(READER.from_file(save(shuffled)), TRAINED.values)


def test_a_file_is_typed_by_the_model_and_not_by_its_own_few_rows():
    values = READER.from_file(b"age;country;zip;version;paid\n31,5;NA;01234;1.10;1\n;;;;\n")
    np.testing.assert_array_equal(values[:, 0], TRAINED.values[:, 0])
    assert np.isnan(values[:, 1]).all()


def test_a_model_with_one_feature_takes_a_file_with_one_column():
    values = UnitReader(TRAINED.columns[:1]).from_file(b"age\n1\n\n3\n")
    np.testing.assert_array_equal(values, [[1, np.nan, 3]])


def test_other_spellings_of_names_and_values():
    unit = {"Age": " 31.5", "COUNTRY": "na ", "zip": 1234, "version": "1.10", "paid": "TRUE"}
    np.testing.assert_array_equal(READER.from_records([unit, UNIT]), TRAINED.values[:, [0, 0]])


def test_nested_objects_match_dotted_features():
    trained = read_features(ingest(b'[{"a": 1, "user": {"os": "iOS"}}]'), ["user.os"])
    assert UnitReader(trained.columns).from_records([{"user": {"os": "iOS"}}]) == 0


def test_a_new_level_is_unseen_and_not_missing():
    assert READER.from_records([UNIT | {"country": "FR"}])[1, 0] == UNSEEN_LEVEL


def test_some_units_may_leave_a_feature_out_but_not_all():
    sparse = {name: value for name, value in UNIT.items() if name != "age"}
    assert np.isnan(READER.from_records([UNIT, sparse])[0, 1])
    detail = refusal(READER.from_records, [sparse | {"aeg": 3}] * 2).detail
    assert "`age`" in detail
    assert "`aeg`" in detail
    assert "`age`" in refusal(READER.from_file, as_csv({k: [v] for k, v in sparse.items()})).detail


@pytest.mark.parametrize(
    "wrong",
    [
        {"age": "old"}, {"age": [1]}, {"age": {"years": 1}}, {"age": "inf"}, {"age": 10**400},
        {"paid": 2}, {"country": ["DE"]},
    ],
    ids=lambda wrong: str(wrong)[:24],
)  # fmt: skip
def test_a_value_of_the_wrong_type_is_named(wrong):
    detail = refusal(READER.from_records, [UNIT, UNIT | wrong]).detail
    assert f"`{next(iter(wrong))}`" in detail
    assert "units[1]" in detail
