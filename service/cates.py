"""The out-of-sample effects of a version's own units."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
from flask import Response
from flask_smorest import Blueprint
from marshmallow import Schema, fields, validate

from liftgrove.effects.model import EffectModel
from liftgrove.store.cates import BLOCK_UNITS
from liftgrove.store.versions import StoredVersion
from service.context import VERSION, served_version
from service.effect_tables import TABLE_TYPES, effect_table, table_response, wanted_type
from service.responses import JSON, json_response, returns

blueprint = Blueprint("cates", __name__, description="Effects for the experiment's own units")


@dataclass(frozen=True)
class UnitCate:
    unit: str
    arm: str
    cate: float
    se: float | None
    ci_low: float | None
    ci_high: float | None


@dataclass(frozen=True)
class CatePage:
    """`units` is the version's total. `next` is the path of the following page."""

    version: int
    units: int
    cates: list[UnitCate]
    next: str | None


class PageSchema(Schema):
    offset = fields.Integer(
        load_default=0, validate=validate.Range(min=0), metadata={"description": "Units to skip"}
    )
    limit = fields.Integer(
        load_default=1000,
        validate=validate.Range(min=1, max=100_000),
        metadata={"description": "Units in a page of JSON"},
    )


@blueprint.get(VERSION + "/cates")
@blueprint.arguments(PageSchema, location="query")
@returns(CatePage, also=TABLE_TYPES)
def get_cates(page: dict[str, int], name: str, version: str) -> Response:
    """Read each unit's effects: in pages of JSON, or all at once as CSV or Parquet"""
    stored, media_type = served_version(name, version), wanted_type()
    stored.require_units()
    units, number = stored.summary().rows, stored.record.version
    if media_type != JSON:
        tables = _tables(stored, stored.model(), 0, units)
        return table_response(tables, media_type, f"{name}-{number}-cates")
    start, stop = min(page["offset"], units), min(page["offset"] + page["limit"], units)
    tables = _tables(stored, stored.model(), start, stop)
    rows = [UnitCate(**row) for table in tables for row in table.to_pylist()]
    following = f"{stored.path}/cates?offset={stop}&limit={page['limit']}" if stop < units else None
    return json_response(CatePage(number, units, rows, following), headers={"Vary": "Accept"})


def _tables(stored: StoredVersion, model: EffectModel, start: int, stop: int) -> Iterator[pa.Table]:
    for first in range(start - start % BLOCK_UNITS, stop, BLOCK_UNITS):
        block = stored.cate_block(first // BLOCK_UNITS)
        rows = slice(max(start - first, 0), stop - first)
        yield effect_table(model, block.ids[rows], block.cate[rows], block.se[rows])
