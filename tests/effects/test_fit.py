"""Whole fits against known effects, and what must not change them."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from benchmarks.designs import DESIGNS, Sample, as_experiment, gaussian
from liftgrove.effects.fit import estimate_propensity, fit_experiment, fit_units
from liftgrove.effects.options import FitOptions, ForestOptions
from liftgrove.experiment import UNSEEN_LEVEL, Feature, Features, Metric
from liftgrove.inference.scores import metric_scores
from liftgrove.threads import thread_limit

ESTIMATORS = ["auto", "forest", "tree_average"]


def options(estimator="auto"):
    return FitOptions(estimator, ForestOptions(trees=200))


def rmse(estimate, truth):
    return np.sqrt(np.mean((estimate - truth) ** 2))


def with_outcome(experiment, values, **fields):
    return replace(experiment, metrics=(Metric("y", values, **fields),))


def with_category(experiment, codes, levels):
    column = Feature("city", "category", tuple(map(str, range(levels))))
    features = experiment.features
    return replace(
        experiment,
        features=Features((*features.columns, column), np.vstack([features.values, codes])),
    )


def step_sample(seed, rows=4000, e=0.5):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 4))
    return gaussian(rng, x, x[:, 1], 2.0 * (x[:, 0] > 0), e), rng


@pytest.fixture(scope="module")
def mixed():
    sample, rng = step_sample(0, 3000, 0.3)
    sample.x[rng.random(3000) < 0.2, 1] = np.nan
    experiment = with_category(as_experiment(sample), rng.integers(0, 40, 3000), 40)
    return replace(
        experiment, weight=rng.uniform(0.5, 2, 3000), cluster=np.arange(3000) // 3
    ), sample.effect


@pytest.mark.parametrize("estimator", ESTIMATORS)
class TestEveryEstimator:
    def test_finds_a_step_and_its_feature(self, mixed, estimator):
        experiment, effect = mixed
        fit = fit_experiment(experiment, options(estimator))
        assert rmse(fit.cate[:, 0], effect) < 0.3
        assert rmse(fit.model.predict(experiment.features.values)[0][:, 0], effect) < 0.3
        assert np.mean(np.abs(fit.cate[:, 0] - effect) < 1.96 * fit.cate_se[:, 0]) > 0.88
        assert fit.importance[0] > 0.5
        assert fit.importance.sum() == pytest.approx(1)

    def test_threads_change_nothing(self, mixed, estimator):
        fits = []
        for threads in (1, 5):
            with thread_limit(threads):
                fits.append(fit_experiment(mixed[0], options(estimator)))
        for field in ("cate", "cate_se", "importance"):
            np.testing.assert_array_equal(getattr(fits[0], field), getattr(fits[1], field))
        np.testing.assert_array_equal(fits[0].discovery.cate, fits[1].discovery.cate)

    @pytest.mark.parametrize("factor", [1e-9, 1234.5])
    def test_rescaling_the_outcome_rescales_the_answer(self, mixed, estimator, factor):
        experiment = mixed[0]
        rescaled = with_outcome(experiment, factor * experiment.metrics[0].values)
        base, other = (fit_units(e, options(estimator)) for e in (experiment, rescaled))
        np.testing.assert_allclose(other.cate / factor, base.cate, atol=1e-6)
        np.testing.assert_allclose(other.cate_se / factor, base.cate_se, atol=1e-6)

    def test_swapping_the_arms_flips_the_sign(self, mixed, estimator):
        experiment = mixed[0]
        swapped = replace(
            experiment, arm=1 - experiment.arm, probability=experiment.probability[:, ::-1].copy()
        )
        base, other = (fit_units(e, options(estimator)) for e in (experiment, swapped))
        np.testing.assert_allclose(other.cate, -base.cate, atol=1e-4)

    def test_known_probabilities_that_vary_remove_confounding(self, estimator):
        rng = np.random.default_rng(1)
        x = rng.normal(size=(6000, 3))
        hidden = rng.normal(size=6000)
        e = np.where(hidden > 0, 0.8, 0.2)
        experiment = as_experiment(gaussian(rng, x, 1.0 * (hidden > 0), np.ones(6000), e))
        experiment = replace(experiment, probability=np.column_stack([1 - e, e]))
        assert fit_units(experiment, options(estimator)).cate.mean() == pytest.approx(1, abs=0.12)

    def test_each_arm_is_compared_with_the_control(self, estimator):
        rng = np.random.default_rng(2)
        x, arm = rng.normal(size=(6000, 3)), rng.choice(3, 6000, p=[0.5, 0.25, 0.25])
        effects = np.column_stack([np.zeros(6000), 1.0 * (x[:, 0] > 0), np.full(6000, -3)])
        y = x[:, 1] + effects[np.arange(6000), arm] + rng.normal(size=6000)
        experiment = as_experiment(Sample(x, arm, y, effects, None))
        experiment = replace(
            experiment, arms=tuple("abc"), probability=np.tile([0.5, 0.25, 0.25], (6000, 1))
        )
        assert rmse(fit_units(experiment, options(estimator)).cate, effects[:, 1:]) < 0.2


def test_one_unit_gets_the_same_prediction_as_in_a_batch(mixed):
    model = fit_units(mixed[0], options()).model
    values = np.tile(mixed[0].features.values, 3)
    together = model.predict(values)
    for row in (0, 17, 8999):
        alone = model.predict(values[:, row : row + 1])
        np.testing.assert_allclose(np.ravel(alone), [part[row, 0] for part in together], rtol=1e-5)
    assert model.predict(values[:, :0])[0].shape == (0, 1)


def test_with_nothing_to_find_effects_collapse_to_the_average():
    spreads = []
    for seed in range(5):
        fit = fit_units(
            as_experiment(DESIGNS["ab_flat"](np.random.default_rng(seed), 4000)), options()
        )
        spreads.append(fit.cate.std() / (2 / np.sqrt(4000)))
    assert np.median(spreads) < 0.7  # in standard errors of the average effect


@pytest.mark.parametrize("estimator", ["auto", "forest"])
def test_hundreds_of_levels_are_learned_and_unseen_ones_get_a_middling_effect(estimator):
    rng = np.random.default_rng(3)
    x, city = rng.normal(size=(20_000, 2)), rng.integers(0, 400, 20_000)
    effect = rng.choice([-1.0, 1.0], 400)[city]
    fit = fit_units(
        with_category(as_experiment(gaussian(rng, x, x[:, 0], effect, 0.5)), city, 400),
        options(estimator),
    )
    assert rmse(fit.cate[:, 0], effect) < 0.35
    assert abs(fit.model.predict(np.array([[0.0], [0.0], [UNSEEN_LEVEL]]))[0].item()) < 0.5


def test_hundreds_of_meaningless_levels_leak_nothing_and_hide_nothing():
    sample, rng = step_sample(4)
    experiment = with_category(as_experiment(sample), rng.integers(0, 600, 4000), 600)
    fit = fit_experiment(experiment, options("forest"))
    noise = metric_scores(experiment, fit.nuisance).values @ [-1, 1] - sample.effect
    assert np.corrcoef(fit.cate[:, 0] - sample.effect, noise)[0, 1] < 0.04
    assert fit.importance[-1] < 0.15


def test_being_missing_can_be_what_matters():
    rng = np.random.default_rng(5)
    x, missing = rng.normal(size=(3000, 3)), rng.random(3000) < 0.3
    sample = gaussian(rng, x, x[:, 1], 1.5 * missing, 0.5)
    x[missing, 0] = np.nan
    assert rmse(fit_units(as_experiment(sample), options()).cate[:, 0], sample.effect) < 0.15


def test_weights_decide_whose_effect_is_averaged():
    rng = np.random.default_rng(6)
    x, heavy = rng.normal(size=(6000, 2)), rng.random(6000) < 0.5
    experiment = as_experiment(gaussian(rng, x, x[:, 0], 1.0 * heavy, 0.5))
    fit = fit_units(replace(experiment, weight=np.where(heavy, 9.0, 1.0)), options())
    assert fit.cate.mean() == pytest.approx(0.9, abs=0.1)


@pytest.mark.parametrize("estimator", ["auto", "forest"])
def test_shocks_to_whole_clusters_widen_the_intervals(estimator):
    covered = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        cluster = np.arange(3000) // 30
        x, w = rng.normal(size=(100, 3))[cluster], (np.arange(100) % 2)[cluster]
        y = rng.normal(size=100)[cluster] + rng.normal(size=3000)
        fit = fit_units(
            replace(as_experiment(Sample(x, w, y, 0, 0.5)), cluster=cluster), options(estimator)
        )
        covered.append(np.mean(np.abs(fit.cate) < 1.98 * fit.cate_se))
    assert np.mean(covered) > 0.9


def test_estimated_propensities_are_calibrated_for_a_rare_treatment():
    rng = np.random.default_rng(7)
    x = rng.normal(size=(12_000, 5))
    e = expit(-5.5 + 2 * x[:, 0] + (x[:, 1] > 0))
    estimate = estimate_propensity(as_experiment(gaussian(rng, x, x[:, 0], 0, e)), 0)[:, 1]
    assert estimate.mean() == pytest.approx(e.mean(), rel=0.15)
    assert rmse(estimate, e) < 0.25 * e.std()


def test_observational_effects_are_freed_of_confounding():
    sample = DESIGNS["nie_wager_c"](np.random.default_rng(8), 5000)
    assert sample.y[sample.w == 1].mean() - sample.y[sample.w == 0].mean() < 0
    assert rmse(fit_units(as_experiment(sample), options()).cate, 1) < 0.1


def test_a_ratio_has_each_groups_own_ratio_as_its_effect():
    rng = np.random.default_rng(9)
    x, w = rng.normal(size=(12_000, 2)), rng.integers(0, 2, 12_000)
    views = rng.poisson(np.where(x[:, 1] > 0, 20, 5) * (1 + 0.5 * w))
    effect = 0.1 * (x[:, 0] > 0)
    clicks = rng.binomial(views, np.where(x[:, 1] > 0, 0.2, 0.5) + w * effect)
    experiment = with_outcome(
        as_experiment(Sample(x, w, 1.0 * clicks, effect, 0.5)),
        1.0 * clicks,
        kind="ratio",
        denominator=1.0 * views,
    )
    assert rmse(fit_units(experiment, options()).cate[:, 0], effect) < 0.015


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_effects_on_a_binary_outcome_stay_within_one(estimator):
    rng = np.random.default_rng(10)
    x, w = rng.normal(size=(1500, 2)), 1.0 * (rng.random(1500) < 0.2)
    fit = fit_units(
        as_experiment(Sample(x, w, 1.0 * (w == (x[:, 0] > 0)), 0, 0.2)), options(estimator)
    )
    assert 0.9 < np.abs(fit.cate).max() <= 1
    assert np.abs(fit.model.predict(9 * x.T)[0]).max() <= 1


def test_one_huge_order_does_not_become_a_pattern():
    rng = np.random.default_rng(11)
    x, w = rng.normal(size=(3000, 8)), rng.integers(0, 2, 3000)
    y = rng.exponential(1.75, 3000)
    y[0] = 5000
    fit = fit_units(as_experiment(Sample(x, w, y, 0, 0.5)), options())
    assert np.abs(fit.cate).max() < 3 * 5000 / 1500


def test_confirmation_outcomes_never_reach_the_discovery_half(mixed):
    experiment = mixed[0]
    base = fit_experiment(experiment, options()).discovery
    other = fit_experiment(
        with_outcome(experiment, experiment.metrics[0].values * np.where(base.rows, 1, -7)),
        options(),
    ).discovery
    np.testing.assert_array_equal(base.cate, other.cate)
    np.testing.assert_array_equal(
        base.nuisance.metrics[0].values.baseline, other.nuisance.metrics[0].values.baseline
    )
    assert not set(experiment.cluster[base.rows]) & set(experiment.cluster[~base.rows])


def test_without_features_everyone_gets_the_difference_in_means():
    sample, _ = step_sample(12, 500)
    fit = fit_experiment(
        as_experiment(sample._replace(x=sample.x[:, :0], probability=float(sample.w.mean())))
    )
    np.testing.assert_allclose(
        fit.cate, sample.y[sample.w == 1].mean() - sample.y[sample.w == 0].mean(), rtol=1e-5
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(24))
def test_odd_experiments_give_finite_answers(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([8, 45, 120, 700]))
    x = np.column_stack(
        [rng.normal(size=rows), np.ones(rows), np.full(rows, np.nan), np.arange(rows) == 3]
    )
    w = np.arange(rows) % 2
    y = [
        np.zeros(rows),
        1.0 * w,
        rng.standard_cauchy(rows),
        1.0 * (np.arange(rows) == 1),
        x[:, 0] * w,
    ][seed % 5]
    experiment = as_experiment(Sample(x, w, y, 0, 0.5 if seed % 2 else None))
    fit = fit_experiment(
        experiment, FitOptions(ESTIMATORS[seed % 3], ForestOptions(trees=1 + seed))
    )
    for values in (
        fit.cate,
        fit.cate_se,
        fit.discovery.cate,
        *fit.model.predict(np.ascontiguousarray(x.T)),
    ):
        assert np.isfinite(values).all()
