"""Estimates from given scores, against what grf 2.6.1 computes from the same columns."""

import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from liftgrove.effects.results import MetricFit, Nuisance, OutcomeFit
from liftgrove.inference.averages import metric_effects
from liftgrove.inference.pair import pair_of
from liftgrove.inference.projection import calibrate, project
from liftgrove.inference.rate import rate
from liftgrove.inference.terms import terms_of
from tests.inference.helpers import two_arms

DATA = Path(__file__).parent / "data"


def close(value):
    return pytest.approx(value, rel=1e-8, abs=1e-12)


@pytest.fixture(params=["plain", "clusters_weights"])
def case(request):
    table = np.genfromtxt(DATA / "grf_scores_fixture.csv", delimiter=",", names=True)
    expected = json.loads((DATA / "grf_scores_expected.json").read_text())[request.param]
    given = {role: table[name].copy() for role, name in expected["columns"].items() if name}
    x = np.column_stack([table["x1"], table["x2"], table["x3"]])
    experiment = two_arms(x, table["w"], table["y"].copy(), probability=None)
    if clustered := "cluster" in given:
        cluster = np.unique(given["cluster"], return_inverse=True)[1]
        experiment = replace(experiment, cluster=cluster, weight=given["weight"])
    fitted = MetricFit(OutcomeFit(given["y_hat"], given["tau_hat"][:, None]))
    nuisance = Nuisance(np.column_stack([1 - given["w_hat"], given["w_hat"]]), (fitted,))
    return SimpleNamespace(
        experiment=experiment, nuisance=nuisance, expected=expected, clustered=clustered, **given
    )


def assert_matches(estimate, expected, case):
    assert (estimate.estimate, estimate.se) == close((expected["estimate"], expected["se"]))
    if case.clustered:
        assert estimate.degrees_of_freedom == 39
    elif "p_value" in expected:
        assert estimate.p_value == pytest.approx(expected["p_value"], rel=1e-8, abs=0)


def test_average_effects(case):
    (effect,) = metric_effects(case.experiment, case.nuisance, 0).effects
    expected = case.expected["average_treatment_effect"]
    assert_matches(effect.ate, expected["all"], case)
    assert_matches(effect.on_overlap, expected["overlap"], case)
    for ours, name in ((effect.on_treated, "treated"), (effect.on_controls, "control")):
        assert ours.estimate == close(expected[name]["estimate"])
        # grf leaves one term of this variance unclustered.
        assert ours.se == pytest.approx(expected[name]["se"], rel=0.05 if case.clustered else 1e-8)


def test_projection(case):
    experiment, features = case.experiment, case.experiment.features
    terms = terms_of(features, [0, 1])
    found = project(case.dr_score, features, terms, experiment.weight, experiment.cluster, tests=2)
    expected = case.expected["best_linear_projection"].values()
    for coefficient, reference in zip(found.coefficients, expected, strict=True):
        assert_matches(coefficient.slope, reference, case)


def test_calibration(case):
    found = calibrate(pair_of(case.experiment, case.nuisance, 1), case.tau_hat)
    expected = case.expected["test_calibration"]
    assert_matches(found.mean, expected["mean.forest.prediction"], case)
    assert_matches(found.differential, expected["differential.forest.prediction"], case)


@pytest.mark.parametrize(("name", "position"), [("rate", 0), ("rate_with_ties", 2)])
def test_rate(case, name, position):
    experiment, expected = case.experiment, case.expected[name]
    priority = experiment.features.values[position]
    found = rate(case.dr_score, priority, experiment.weight, experiment.cluster)
    assert found.autoc.estimate == close(expected["AUTOC"])
    assert found.qini.estimate == close(expected["QINI"])
    assert [point.gain.estimate for point in found.toc[1::2]] == close(expected["toc"])
