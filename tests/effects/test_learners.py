"""The parts of the default estimator, against independent formulas and known shapes."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import norm

from benchmarks.designs import numeric_features
from liftgrove.effects import shapes
from liftgrove.effects.boosting import fit_boosted
from liftgrove.effects.estimators import SCHEDULES
from liftgrove.effects.nuisance import precision, regression
from liftgrove.effects.problem import Units
from liftgrove.effects.smooth import fit_smooth
from liftgrove.effects.stack import fit_stack
from liftgrove.effects.surface import fit_surface
from liftgrove.trees.binned import Binning

ROWS = 4000


@pytest.fixture(scope="module")
def x():
    return np.random.default_rng(0).uniform(-1, 1, (ROWS, 6))


@pytest.fixture(scope="module")
def units(x):
    features = numeric_features(x)
    binning, rows = Binning.of(features), np.arange(ROWS)
    return Units(
        binning, binning.apply(features.values), None, rows % 5, 5, (rows % 2).astype(np.uint8)
    )


def noisy(truth):
    return regression(truth + np.random.default_rng(1).normal(size=ROWS), np.ones(ROWS))


@pytest.mark.parametrize("z", [0.5, -2.0, 4.0])
def test_an_atom_matches_numerical_integration_of_its_prior(z):
    def marginal(moment):
        # The quasi-Cauchy prior: N(0, 1/θ - 1) with θ ~ Beta(1/2, 1), written in √θ.
        return quad(lambda root: norm.pdf(z, scale=1 / root) * moment(root**2), 0, 1)[0]

    coefficient = np.empty(1)
    evidence = shapes.weigh_atoms(np.array([3 * z]), np.array([9.0]), coefficient)
    assert evidence == pytest.approx(np.log(marginal(lambda _: 1) / norm.pdf(z)))
    assert 3 * coefficient[0] == pytest.approx(
        marginal(lambda t: z * (1 - t)) / marginal(lambda _: 1)
    )


def test_a_spectrum_matches_the_normal_densities_that_it_mixes():
    score, size = np.array([5.0, -1.0, 2.0]), np.array([4.0, 1.0, 0.5])
    variances = 3 * 4.0 ** np.arange(10) / np.linalg.norm(size)
    densities = [norm.pdf(score, scale=np.sqrt(size + v * size**2)).prod() for v in variances]
    expected = densities @ (0.35 * 0.65 ** np.arange(10)) / norm.pdf(score, scale=size**0.5).prod()
    assert shapes.weigh_spectrum(score, size, np.empty(3)) == pytest.approx(np.log(expected))


@pytest.mark.parametrize(
    "shape",
    [
        lambda x: x[:, 0],
        lambda x: 1.0 * (x[:, 1] > 0.3),
        lambda x: 2 * np.maximum(-0.2 - x[:, 2], 0),
        lambda x: np.sin(5 * x[:, 3]),
        lambda x: (1 + x[:, 0]) * (1 + x[:, 1]),
    ],
)
def test_the_smooth_model_recovers_each_kind_of_shape(units, x, shape):
    assert np.std(units.out_of_fold(fit_smooth(units, noisy(shape(x)))) - shape(x)) < 0.09


def test_the_surface_fits_what_a_sum_of_shapes_cannot(units, x):
    truth = np.sin(2 * (x[:, 0] + 1) * (x[:, 1] + 1))
    smooth = fit_smooth(units, noisy(truth))
    by_fold = units.by_fold(fit_surface(units, noisy(truth), smooth))
    error = np.std(units.own(by_fold - by_fold.mean(axis=1, keepdims=True)) - truth)
    assert error < min(0.15, np.std(units.out_of_fold(smooth) - truth))


@pytest.mark.parametrize("name", SCHEDULES)
def test_stored_trees_reproduce_what_boosting_learned(units, x, name):
    truth = 1.0 * (x[:, :3] > 0).all(axis=1)
    by_fold = np.zeros((5, ROWS), np.float32)
    boosted = fit_boosted(units, noisy(truth), by_fold, SCHEDULES[name], np.random.default_rng(2))
    assert np.std(units.own(by_fold) - truth) < 0.6 * truth.std()
    np.testing.assert_allclose(units.by_fold(boosted), by_fold, atol=1e-5)


def test_a_folds_model_ignores_that_folds_outcomes(units, x):
    loss = noisy(x[:, 0] * (1 + x[:, 1]))
    changed = loss._replace(g=np.where(units.fold == 2, 99.0, loss.g))
    before, after = (units.by_fold(fit_smooth(units, one))[2] for one in (loss, changed))
    np.testing.assert_array_equal(before, after)


def test_the_stack_rescales_signal_and_drops_noise(x):
    weights = fit_stack(
        ["forest", "smooth"], np.array([x[:, 0], x[:, 1]]), noisy(1.4 * x[:, 0]), None
    ).weights
    np.testing.assert_allclose(weights, [1.4, 0], atol=0.08)


def test_precision_follows_a_power_law_into_the_tail():
    rng = np.random.default_rng(3)
    size = rng.lognormal(0, 0.8, 20_000)
    relative = precision(size, size * rng.normal(size=len(size)), size) * size**2
    assert np.quantile(relative[size > 0.5], 0.999) < 1.6 * relative[size > 0.5].min()
