import math
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from liftgrove.arrays import Floats
from liftgrove.store.errors import StoreError
from liftgrove.store.packing import pack, unpack


@dataclass(frozen=True)
class Inner:
    values: Floats | None
    number: float


@dataclass(frozen=True)
class Outer:
    parts: tuple[Inner, ...]
    by_depth: dict[int, str]


def packed(value):
    return bytearray(b"".join(pack(value)))


def round_trip(value, kind):
    return unpack(memoryview(packed(value)), kind)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    arrays.arrays(
        st.sampled_from(["f8", "f4", "i8", "u1", "u2", "?"]),
        arrays.array_shapes(min_dims=1, max_dims=3, min_side=0),
    ),
    st.sampled_from([lambda a: a, np.asfortranarray, lambda a: a[::2], lambda a: a.T[::-1]]),
)
def test_any_array_comes_back_equal_writable_and_aligned(array, relayout):
    array = relayout(array)
    back = round_trip(array, np.ndarray)
    np.testing.assert_array_equal(back, array, strict=True)
    assert back.flags.writeable
    assert back.flags.aligned
    assert back.flags.f_contiguous if array.flags.fnc else back.flags.c_contiguous


def test_nested_values_keep_nan_infinity_and_numpy_scalars():
    shared = np.arange(3.0)
    parts = Inner(shared, math.nan), Inner(None, -math.inf), Inner(shared, np.float32(0.5))
    back = round_trip(Outer(parts, {2: "é"}), Outer)
    assert math.isnan(back.parts[0].number)
    assert back.parts[1] == Inner(None, -math.inf)
    assert back.parts[2].number == 0.5
    assert back.parts[0].values is back.parts[2].values
    assert back.by_depth == {2: "é"}


def test_every_damaged_byte_and_every_truncation_is_noticed():
    blob = packed(Inner(np.arange(8.0), 1.5))
    for position in range(len(blob)):
        flipped = blob.copy()
        flipped[position] ^= 0x10
        for damaged in (flipped, blob[:position]):
            with pytest.raises(StoreError):
                unpack(memoryview(damaged), Inner)


def test_objects_are_refused_not_pickled():
    with pytest.raises(TypeError):
        packed(np.array([object()]))
