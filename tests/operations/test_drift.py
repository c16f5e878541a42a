import numpy as np
import pytest
from scipy.stats import norm

from liftgrove.analysis.drift import MOST_FEATURES, Scale, profile_of, stability_index
from liftgrove.effects.fit import fit_experiment
from liftgrove.effects.options import FitOptions, ForestOptions
from liftgrove.experiment import UNSEEN_LEVEL, Experiment, Feature, Features, Metric

NUMBER = Feature("x", "number")
CITY = Feature("city", "category", tuple(f"c{level}" for level in range(500)))


def index(column, training, scored):
    scale = Scale.of(column, training)
    return stability_index(scale.count(training), scale.count(scored))


def test_a_shift_gives_the_index_that_theory_does():
    rng = np.random.default_rng(0)
    shifted = np.diff(norm.cdf(norm.ppf(np.linspace(0, 1, 11)) - 0.5))
    expected = (shifted - 0.1) @ np.log(shifted / 0.1)
    found = index(NUMBER, rng.normal(size=100_000), rng.normal(0.5, size=100_000))
    assert found == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("trained", [200, 4000])
@pytest.mark.parametrize(
    ("column", "draw"),
    [
        (NUMBER, lambda rng, n: rng.normal(size=n)),
        (NUMBER, lambda rng, n: (rng.random(n) < 0.03) * rng.lognormal(size=n)),
        (NUMBER, lambda rng, n: np.where(rng.random(n) < 0.01, np.nan, rng.poisson(2, n))),
        (NUMBER, lambda rng, n: np.full(n, np.nan)),
        (CITY, lambda rng, n: (rng.zipf(1.3, n) % 500).astype(float)),
    ],
)
def test_few_units_from_the_same_population_do_not_look_drifted(column, draw, trained):
    rng = np.random.default_rng(1)
    found = [index(column, draw(rng, trained), draw(rng, 200)) for _ in range(100)]
    assert np.mean(found) < 0.04
    assert np.quantile(found, 0.98) < 0.25


@pytest.mark.parametrize("strange", [np.nan, UNSEEN_LEVEL])
def test_a_category_that_turns_missing_or_unseen_has_drifted(strange):
    training = np.arange(3000.0) % 3
    assert index(CITY, training, np.where(np.arange(3000) < 600, strange, training)) > 1


def test_only_the_feature_that_moved_drifts_and_the_effects_follow_it():
    rng = np.random.default_rng(2)
    columns = tuple(Feature(f"x{j}", "number") for j in range(MOST_FEATURES + 5))
    x, arm = rng.normal(size=(len(columns), 2000)), rng.integers(0, 3, 2000)
    y = (arm > 0) * 3 * (x[-1] > 0) + rng.normal(size=2000)
    design = np.ones(2000), np.full((2000, 3), 1 / 3)
    experiment = Experiment(Features(columns, x), ("a", "b", "c"), arm, (Metric("y", y),), *design)
    fit = fit_experiment(experiment, FitOptions(forest=ForestOptions(trees=32)))
    profile = profile_of(fit)

    def drift(values):
        return profile.drift(profile.count(values, fit.model.predict(values)[0]))

    fresh = rng.normal(size=x.shape)
    features, effects = drift(fresh)
    assert (len(features), list(effects)) == (MOST_FEATURES, ["b", "c"])
    assert max(*features.values(), *effects.values()) < 0.05
    assert drift(fresh[:, :199]) == ({}, {})

    fresh[-1] += 1
    features, effects = drift(fresh)
    assert min(features.pop(columns[-1].name), *effects.values()) > 0.25
    assert max(features.values()) < 0.05
