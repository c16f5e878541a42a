"""Every fit ends in a readout, so no data that can be fitted may break one."""

import re
from dataclasses import replace
from typing import get_args

import numpy as np
import pytest

from liftgrove.analysis.intake import take_in
from liftgrove.analysis.version import analyse
from liftgrove.errors import InputError
from liftgrove.readout.assemble import read_out
from liftgrove.readout.page import page
from liftgrove.readout.results import Readout
from liftgrove.readout.text import markdown
from liftgrove.spec import CheckName, MetricSpec
from liftgrove.store.packing import pack, unpack
from liftgrove.store.versions import fingerprint
from tests.tables.test_any_spec import awkward_table, random_spec

GUARDRAILS = [(), ("flag",), ("zero",), (MetricSpec("chance", max_drop=0.1),)]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", [0, 3])
def test_awkward_tables_with_every_check_waived(seed):
    rng, made = np.random.default_rng(seed), 0
    tables = {"main": awkward_table(rng), "events": awkward_table(rng)}
    while made < 6:
        spec = replace(
            random_spec(rng, tables["main"].summary.names),
            waive=get_args(CheckName),
            guardrails=GUARDRAILS[rng.integers(4)],
            assignment="observational" if rng.random() < 0.25 else "randomized",
        )
        try:
            analysis = analyse(spec, take_in(spec, tables), lambda stage: None)
        except InputError:
            continue
        stored = b"".join(pack(read_out(analysis, fingerprint)))
        readout, made = unpack(memoryview(stored), Readout), made + 1
        for text in (page(readout).partition("<main>")[2], markdown(readout)):
            assert not re.search(r"\b(nan|inf|None)\b", text)
