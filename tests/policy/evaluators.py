"""Each export, run offline by its own system. Every function gives one arm label per unit."""

import json
import sqlite3

import duckdb
import pyarrow as pa
from growthbook import GrowthBook
from ldclient import Context
from ldclient.impl.evaluator import Evaluator
from ldclient.impl.events.types import EventFactory
from ldclient.impl.model import FeatureFlag
from openfeature.contrib.tools.flagd.core import FlagdCore
from openfeature.evaluation_context import EvaluationContext
from yggdrasil_engine.engine import UnleashEngine

from liftgrove.policy.export import DEFAULT_FLAG

DUCKDB = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})


def growthbook(text, units, control):
    sdk = GrowthBook(features=json.loads(text)["features"])
    labels = []
    for unit in units:
        sdk.set_attributes(unit)
        labels.append(sdk.get_feature_value(DEFAULT_FLAG, "no answer"))
    sdk.destroy()
    return labels


def flagd(text, units, control):
    core = FlagdCore()
    core.set_flags(text)
    contexts = (EvaluationContext("id", unit) for unit in units)
    return [core.resolve_string_value(DEFAULT_FLAG, "no answer", c).value for c in contexts]


def launchdarkly(text, units, control):
    flag = FeatureFlag(json.loads(text))
    evaluator = Evaluator(lambda key: None, lambda key: None, lambda key: None)
    contexts = (Context.from_dict({"kind": "user", "key": "id"} | unit) for unit in units)
    return [evaluator.evaluate(flag, c, EventFactory(False)).detail.value for c in contexts]


def unleash(text, units, control):
    engine = UnleashEngine()
    assert not engine.take_state(text)
    labels = []
    for unit in units:
        context = {"properties": {k: str(v) for k, v in unit.items() if v is not None}}
        variant = engine.get_variant(DEFAULT_FLAG, context).variant
        assert engine.is_enabled(DEFAULT_FLAG, context).is_enabled == variant.enabled
        labels.append(variant.name if variant.enabled else control)
    return labels


def _columns(units):
    names = sorted({name for unit in units for name in unit})
    return {name: [unit.get(name) for unit in units] for name in names}


def sqlite(text, units, control):
    columns = _columns(units)
    quoted = ", ".join('"' + name.replace('"', '""') + '"' for name in columns)
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE units ({quoted})")
    slots = ", ".join("?" * len(columns))
    database.executemany(f"INSERT INTO units VALUES ({slots})", zip(*columns.values(), strict=True))
    labels = [label for (label,) in database.execute(f"SELECT {text} FROM units ORDER BY rowid")]
    database.close()
    return labels


def duck(text, units, control):
    DUCKDB.register("units", pa.table(_columns(units)))
    return [label for (label,) in DUCKDB.execute(f"SELECT {text} FROM units").fetchall()]


EVALUATORS = [
    ("growthbook", growthbook),
    ("flagd", flagd),
    ("launchdarkly", launchdarkly),
    ("unleash", unleash),
    ("sql", sqlite),
    ("sql", duck),
]
