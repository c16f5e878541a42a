"""A tiny analysis that loads every kernel, so that no request or job waits for Numba."""

import msgspec

from liftgrove.analysis.intake import take_in
from liftgrove.analysis.version import analyse
from liftgrove.effects.results import Fit
from liftgrove.example import EXAMPLE_SPEC, example_csv
from liftgrove.spec import Spec
from liftgrove.tables.ingest import ingest

ROWS = 800


def warm_fit() -> Fit:
    """A fit with the default settings, after one with the other kind of tree."""
    tables = {"example": ingest(example_csv(ROWS))}
    for estimator in ("tree_average", "auto"):
        given = {"dataset": "example", "estimator": estimator, "forest": {"trees": 16}}
        spec = msgspec.convert(EXAMPLE_SPEC | given, Spec)
        fit = analyse(spec, take_in(spec, tables), lambda stage: None).fit
    assert fit, "The example failed a health check."
    fit.model.predict(fit.experiment.features.values)
    return fit
