"""The plain forest beside grf and EconML on the same work.

All get the same centred outcome, trees, leaf size (5 rows per arm) and threads, and return
out-of-bag effects. grf and Liftgrove also return variances; Liftgrove's time includes binning.

python -m benchmarks.forest_speed [10k 100k 1M wide]
"""

import sys

import numpy as np
from econml.grf import CausalForest

from benchmarks.designs import Sample, gaussian, numeric_features, relu
from benchmarks.grf import run_grf
from benchmarks.harness import print_table, timed
from liftgrove.arrays import Floats
from liftgrove.effects.forest import Settings, causal_forest
from liftgrove.effects.options import ForestOptions
from liftgrove.effects.problem import Loss, Units
from liftgrove.threads import thread_count
from liftgrove.trees.binned import Binning

# Rows, features, trees. grf's default of 2,000 trees would take hours.
CASES = {
    "10k": (10_000, 20, 400),
    "100k": (100_000, 20, 100),
    "1M": (1_000_000, 20, 12),
    "wide": (20_000, 200, 200),
}


def centred_sample(rows: int, columns: int) -> Sample:
    rng = np.random.default_rng(rows)
    x = rng.standard_normal((rows, columns))
    return gaussian(rng, x, np.zeros(rows), relu(x[:, :4]).sum(axis=1), 0.5)


def settings_for(sample: Sample, trees: int) -> Settings:
    return Settings.of(ForestOptions(sample_fraction=0.5), trees, 5, *sample.x.shape)


def ours(sample: Sample, trees: int) -> tuple[float, Floats]:
    features, rows = numeric_features(sample.x), len(sample.y)

    def fit() -> Floats:
        binning, no_division = Binning.of(features), np.zeros(rows, np.int64)
        binned = binning.apply(features.values)
        units = Units(binning, binned, None, no_division, 1, no_division.astype(np.uint8))
        v = sample.w - sample.w.mean()
        settings, rng = settings_for(sample, trees), np.random.default_rng(1)
        forest = causal_forest(units, Loss(sample.y * v, v * v), sample.w == 1, settings, rng)
        return forest.predict(binned, units.group)[0]

    return timed(fit)


def econml_seconds(sample: Sample, trees: int) -> float:
    forest = CausalForest(
        trees,
        min_samples_leaf=10,
        max_features=settings_for(sample, trees).mtry,
        max_samples=0.5,
        subforest_size=2,
        n_jobs=thread_count(),
        random_state=1,
    )
    return timed(lambda: forest.fit(sample.x, sample.w, sample.y).oob_predict(sample.x))[0]


def compare(rows: int, columns: int, trees: int) -> tuple:
    sample = centred_sample(rows, columns)
    seconds, effect = ours(sample, trees)
    figures, grf_effect = run_grf("forest", sample, trees)
    both = np.isfinite(grf_effect)  # with few trees, grf leaves some rows in every bag
    errors = [np.linalg.norm((e - sample.effect)[both]) for e in (effect, grf_effect)]
    peers = figures["seconds"], econml_seconds(sample, trees)
    ratios = [peer / seconds for peer in peers]
    return f"{rows:,} x {columns}", trees, seconds, *peers, *ratios, errors[0] / errors[1]


def main() -> None:
    ours(centred_sample(2000, 20), 8)  # load the kernels
    header = (
        "Data",
        "Trees",
        "Ours s",
        "grf s",
        "EconML s",
        "grf / ours",
        "EconML / ours",
        "RMSE / grf's",
    )
    print_table(header, (compare(*CASES[name]) for name in sys.argv[1:] or CASES))


if __name__ == "__main__":
    main()
