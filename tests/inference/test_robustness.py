from dataclasses import replace

import numpy as np
import pytest

from liftgrove.inference.pair import pair_of
from liftgrove.inference.robustness import arm_robustness
from liftgrove.inference.terms import terms_of
from tests.inference.helpers import blank_nuisance, customers, public_columns, two_arms


def robustness(experiment, target="everyone", arm=1, **options):
    pair = pair_of(experiment, blank_nuisance(experiment), arm)
    return arm_robustness(
        experiment, pair, "treated", terms_of(experiment.features), target, **options
    )


def least_squares(x, w, y, weight):
    root = np.sqrt(weight)
    design = np.column_stack([w, np.ones(len(y)), x]) * root[:, None]
    slopes = np.linalg.lstsq(design, y * root)[0]
    return slopes[0], np.square(y * root - design @ slopes).sum()


def refit_every_cut(x, w, y, weight, mass, column):
    fits = []
    for cut in np.unique(column)[:-1]:
        sides = column <= cut, column > cut
        if min(np.sum(side & (w == arm)) for side in sides for arm in (0, 1)) >= 10:
            effects, squares = zip(
                *(least_squares(x[s], w[s], y[s], weight[s]) for s in sides), strict=True
            )
            recombined = np.average(effects, weights=[mass[side].sum() for side in sides])
            fits.append((sum(squares), cut, recombined))
    return min(fits)[1:]


def confounded(seed, rows=150, features=3):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, features))
    x[:, 1], x[:, 2] = rng.integers(5, size=rows), rng.random(rows) < 0.5
    w = (rng.random(rows) < 1 / (1 + np.exp(-x[:, 0]))).astype(float)
    return x, w, x[:, 0] ** 2 + w * x[:, 1] + rng.standard_normal(rows)


@pytest.mark.parametrize("target", ["everyone", "treated"])
@pytest.mark.parametrize("seed", range(3))
def test_matches_a_refit_at_every_cut(seed, target):
    x, w, y = confounded(seed)
    weight = np.random.default_rng(seed).uniform(0.5, 2, len(y))
    found = robustness(replace(two_arms(x, w, y, None), weight=weight), target)
    assert found.estimate == pytest.approx(least_squares(x, w, y, weight)[0])
    mass = weight * w if target == "treated" else weight
    by_name = {partition.feature: partition for partition in found.partitions}
    for position, column in enumerate(x.T):
        ours = by_name[f"x{position + 1}"]
        expected = refit_every_cut(x, w, y, weight, mass, column)
        assert (ours.left.at_most, ours.estimate) == pytest.approx(expected)
    shifts = [abs(partition.shift) for partition in found.partitions]
    assert shifts == sorted(shifts, reverse=True)
    assert found.sd == pytest.approx(np.sqrt(np.mean(np.square(shifts))))


def test_binned_cuts_give_the_fit_of_the_rule_that_they_name():
    x, w, y = confounded(0, rows=40_000)
    experiment = two_arms(x, w, y, None)
    found = robustness(experiment, exact_cells=0)
    assert not found.exact
    assert len(found.partitions) == 3
    for partition in found.partitions:
        left = partition.left.matches(experiment.features)
        expected = [least_squares(x[s], w[s], y[s], np.ones(s.sum()))[0] for s in (left, ~left)]
        assert [partition.left_estimate, partition.right_estimate] == pytest.approx(expected)
        assert partition.left_share == pytest.approx(left.mean())


def test_a_wide_model_keeps_its_base_estimate_and_finds_the_bend():
    x, w, y = confounded(1, rows=3000, features=60)
    y += 3 * np.maximum(x[:, 0], 0) ** 2
    found = robustness(two_arms(x, w, y, None))
    assert found.estimate == pytest.approx(least_squares(x, w, y, np.ones(len(y)))[0])
    assert len(found.partitions) == 60
    assert np.median([abs(partition.shift) for partition in found.partitions]) < found.se / 2


def test_known_probabilities_that_vary_are_weighted_by():
    rng = np.random.default_rng(0)
    late = rng.random(20_000) < 0.5
    chance = np.where(late, 0.5, 0.1)
    w = (rng.random(len(late)) < chance).astype(float)
    y = late + w * (1 + 2 * late) + rng.standard_normal(len(late))
    experiment = two_arms(rng.random((len(late), 2)), w, y)
    experiment = replace(experiment, probability=np.column_stack([1 - chance, chance]))
    assert robustness(experiment).estimate == pytest.approx(2, abs=0.1)
    assert robustness(experiment, "treated").estimate == pytest.approx(1 + 2 * 5 / 6, abs=0.1)


def test_categories_missing_values_and_constants():
    experiment, effect = customers(arms=3)
    experiment.features.values[3] = 1
    found = robustness(experiment, arm=2)
    assert found.estimate == pytest.approx(effect.mean(), abs=3 * found.se)
    assert [skipped.feature for skipped in found.skipped] == ["member"]
    compared = experiment.features.take(experiment.arm != 1)
    for partition in found.partitions:
        assert partition.left.matches(compared).mean() == pytest.approx(partition.left_share)
    rules = {partition.feature: partition.rule for partition in found.partitions}
    assert rules["age"] == "age is at most 40"


def test_a_copy_of_the_treatment_gets_a_reason():
    x, w, y = confounded(0)
    found = robustness(two_arms(np.column_stack([x, w]), w, y, None))
    assert (found.estimate, found.reason) == (None, "The features determine the treatment.")


@pytest.mark.parametrize(
    ("name", "base", "se", "sd", "by_arm"),
    [
        ("lalonde_nsw", 1.6707, 0.6710, 0.1994, 1.5835),
        ("lalonde_cps", 1.0664, 0.6266, 2.1402, -4.259),
    ],
)
def test_lalonde(name, base, se, sd, by_arm):
    data = public_columns(name)
    names = ["age", "educ", "black", "hisp", "marr", "nodegree", "re74", "re75"]
    x = np.column_stack([*(data[name] for name in names), data["re74"] == 0, data["re75"] == 0])
    found = robustness(two_arms(x, data["treat"], data["re78"] / 1000, None))
    ours = found.estimate, found.se, found.sd, found.split_on_treatment
    assert ours == pytest.approx((base, se, sd, by_arm), abs=1e-4)
