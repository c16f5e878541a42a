"""New units for a fitted model: matched to its features by name, and typed as in training."""

import math
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from liftgrove.arrays import Floats
from liftgrove.errors import InputError
from liftgrove.experiment import UNSEEN_LEVEL, Feature
from liftgrove.tables.cells import BLANKS, distinct
from liftgrove.tables.files import read_file
from liftgrove.tables.ingest import typed
from liftgrove.tables.labels import TRUTH, fold, listed, name_key, number_label, quoted
from liftgrove.tables.limits import MAX_BYTES, MAX_NESTING
from liftgrove.tables.numbers import LARGEST, parse_number_or_truth
from liftgrove.tables.summary import ReadOptions, matching_names

Record = dict[str, Any]


class _Levels(dict):
    """A category's value for any spelling. Exact spellings cost one look-up."""

    def __init__(self, levels: Sequence[str]) -> None:
        super().__init__({level: float(place) for place, level in enumerate(levels)})
        self._folded = {fold(level): value for level, value in self.items()}
        for key, value in list(self._folded.items()):
            if key.isdecimal():  # a JSON number has lost its leading zeros
                self._folded.setdefault(key.lstrip("0") or "0", value)
            elif key in ("yes", "no"):
                self._folded.setdefault("true" if TRUTH[key] else "false", value)
        self[None] = math.nan

    def __missing__(self, value: str | float) -> float:
        label = number_label(value) if isinstance(value, float) else str(value)
        return math.nan if label.strip() in BLANKS else self._folded.get(fold(label), UNSEEN_LEVEL)


class UnitReader:
    """Gives `Features.values` for a model's columns. Build one for each model and keep it."""

    def __init__(self, columns: Sequence[Feature]) -> None:
        self._columns = tuple(columns)
        self._names = [column.name for column in columns]
        self._by_key = {name_key(name): name for name in self._names}
        places = list(enumerate(columns))
        self._levels = {
            j: _Levels(column.levels) for j, column in places if column.kind == "category"
        }
        self._numeric = np.array([j for j, _ in places if j not in self._levels], np.int64)
        self._booleans = [j for j, column in places if column.kind == "boolean"]
        self._get_numbers = _getter([self._names[j] for j in self._numeric])

    def from_records(self, records: Sequence[Record]) -> Floats:
        """Some units may leave a feature out, but not all. Other keys are ignored."""
        try:
            return self._read(records)
        except (KeyError, TypeError, ValueError, OverflowError):
            pass
        complete = self._complete(records)
        try:
            return self._read(complete)
        except (TypeError, ValueError, OverflowError):
            return self._read([self._typed(record, n) for n, record in enumerate(complete)])

    def from_file(
        self, data: bytes, options: ReadOptions | None = None, max_bytes: int = MAX_BYTES
    ) -> Floats:
        """A row of blanks is kept, so that answers line up with the file's rows."""
        options = options or ReadOptions()
        grid = read_file(data, options, max_bytes)
        matches = [matching_names(name, grid.names) for name in self._names]
        if absent := [n for n, found in zip(self._names, matches, strict=True) if len(found) != 1]:
            raise _absent(absent, grid.names)
        values = np.empty((len(matches), len(grid.columns[0])))
        cells = [grid.columns[found] for (found,) in matches]
        for place, levels in self._levels.items():
            codes, spellings = distinct(cells[place])
            values[place] = np.array([levels[v] for v in [*spellings.to_pylist(), None]])[codes]
        if len(self._numeric):
            table = typed(grid, options)
            for place in self._numeric:
                values[place] = table.numbers(self._names[place])
        self._check_booleans(values)
        return values

    def _read(self, records: Sequence[Record]) -> Floats:
        """The quick way, for records that have every feature under its own name and type."""
        values = np.empty((len(self._names), len(records)))
        if len(self._numeric) and records:
            numbers = np.array(list(map(self._get_numbers, records)), np.float64)
            if numbers.ndim != 2 or np.count_nonzero(np.abs(numbers) > LARGEST):
                raise ValueError
            values[self._numeric] = numbers.T
        elif not all(isinstance(record, dict) for record in records):
            raise TypeError
        for place, levels in self._levels.items():
            name = self._names[place]
            values[place] = [levels[record[name]] for record in records]
        self._check_booleans(values)
        return values

    def _check_booleans(self, values: Floats) -> None:
        for place in self._booleans:
            for value in set(values[place].tolist()):
                if value not in (0, 1) and not math.isnan(value):
                    raise _wrong_type(
                        self._columns[place], value, int(np.argmax(values[place] == value))
                    )

    def _complete(self, records: Sequence[Record]) -> list[Record]:
        """Every record with every feature under its own name, and None for those left out."""
        blank, seen = dict.fromkeys(self._names), set[str]()
        renamed: dict[str, str | None] = {name: name for name in self._names}
        complete = []
        for number, record in enumerate(records):
            if not isinstance(record, dict):
                detail = f"units[{number}] must be an object that maps features to values."
                raise InputError("not_a_unit", detail, "units")
            flat = _flattened(record) if dict in map(type, record.values()) else record
            for key in flat.keys() - renamed.keys():
                renamed[key] = self._by_key.get(name_key(key))
            found = {name: value for key, value in flat.items() if (name := renamed[key])}
            seen.update(found)
            complete.append(blank | found)
        if absent := [name for name in self._names if name not in seen]:
            raise _absent(absent, [key for key, name in renamed.items() if name is None])
        return complete

    def _typed(self, record: Record, number: int) -> Record:
        for column in self._columns:
            value = record[column.name]
            if isinstance(value, list | dict):
                raise _wrong_type(column, value, number)
            if column.kind == "category" or value is None:
                continue
            parsed = parse_number_or_truth(value) if isinstance(value, str) else value
            if parsed is None or abs(parsed) > LARGEST:
                raise _wrong_type(column, value, number)
            record[column.name] = parsed
        return record


def _getter(names: list[str]) -> Callable[[Record], tuple]:
    if len(names) > 1:
        return itemgetter(*names)
    return lambda record: tuple(record[name] for name in names)


def _flattened(record: Record, prefix: str = "", depth: int = 1) -> Record:
    flat = {}
    for key, value in record.items():
        flat[prefix + key] = value
        if isinstance(value, dict) and depth < MAX_NESTING:
            flat |= _flattened(value, f"{prefix}{key}.", depth + 1)
    return flat


def _absent(features: list[str], given: Sequence[str]) -> InputError:
    others = f" The names given include {listed(given)}." if given else ""
    return InputError(
        "missing_feature",
        f"No unit has {listed(features)}, which the model needs.{others} Check the spelling, "
        "and send null or a blank for a value that is unknown.",
        "units",
    )


def _wrong_type(column: Feature, value: Any, number: int) -> InputError:
    expected = {"number": "a finite number", "boolean": "true or false", "category": "a label"}
    shown = (
        f"a JSON {type(value).__name__}" if isinstance(value, list | dict) else quoted(str(value))
    )
    detail = (
        f"{quoted(column.name)} must be {expected[column.kind]}, but units[{number}] has {shown}."
    )
    return InputError("wrong_type", detail, "units")
