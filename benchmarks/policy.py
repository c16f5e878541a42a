"""Policy queries against known truth: coverage, false claims, budgets, and regret beside EconML.

python -m benchmarks.policy [validity | regret | hillstrom] [--runs N] [--designs NAME ...]
"""

import argparse
import warnings
import zlib
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchmarks.designs import DESIGNS, as_experiment, numeric_features
from benchmarks.harness import monte_carlo_error, print_table, public_data, replicate
from liftgrove.analysis.intake import take_in
from liftgrove.effects.fit import fit_experiment
from liftgrove.effects.options import FitOptions
from liftgrove.policy.answer import answer
from liftgrove.policy.decide import decide
from liftgrove.policy.query import Budget, PolicyQuery
from liftgrove.policy.search import best_tree, leaves
from liftgrove.policy.splits import SplitSource
from liftgrove.spec import Spec
from liftgrove.tables.ingest import ingest

FRESH_UNITS = 40_000
BUDGET = 0.3
CONSTANT = ("wager_athey_confounded", "nie_wager_c", "ab_flat")
QUERIES = {
    "tree": PolicyQuery(),
    "tree, depth 2": PolicyQuery(depth=2),
    "tree, 30% budget": PolicyQuery(budget=Budget(share=BUDGET)),
    "ranking": PolicyQuery("ranking"),
    "ranking, 30% budget": PolicyQuery("ranking", budget=Budget(share=BUDGET)),
}


class Trial:
    """One fitted sample, and fresh units on which the truth is known."""

    def __init__(self, design, seed, purpose):
        rng = np.random.default_rng([zlib.crc32(f"{design} {purpose}".encode()), seed])
        self.sample = DESIGNS[design](rng, 20_000 if design.startswith("ab_") else 2_000)
        self.fresh = DESIGNS[design](rng, FRESH_UNITS)
        self.fit = fit_experiment(as_experiment(self.sample), FitOptions(seed=seed))
        self.cost = float(self.fresh.effect.mean())
        self.net = self.fresh.effect - self.cost

    def ask(self, query):
        """The answer, and whom it treats among the fresh units."""
        policy = answer(self.fit, replace(query, cost=self.cost))
        return policy, decide(policy, numeric_features(self.fresh.x), self.fit.discovery.model)[0]

    def regret(self, treated):
        return float(np.mean(np.maximum(self.net, 0) - self.net * treated))


class Outcome(NamedTuple):
    covers_control: float
    covers_best_arm: float
    covers_random: float
    claims: bool
    share: float
    over_budget_errors: float


def covers(estimate, truth):
    """NaN where the rule is its own rival, since a gain of exactly zero would flatter the rate."""
    return float(estimate.ci_low <= truth <= estimate.ci_high) if estimate.se else np.nan


def validity_run(case):
    trial, outcomes = Trial(*case, "validity"), []
    for query in QUERIES.values():
        policy, treated = trial.ask(query)
        gain, everyone, share = np.mean(trial.net * treated), trial.net.mean(), treated.mean()
        error = np.sqrt(BUDGET * (1 - BUDGET) * (2 / len(trial.sample.y) + 1 / FRESH_UNITS))
        outcomes.append(
            Outcome(
                covers(policy.gain_over_control, gain),
                covers(policy.gain_over_best_arm, gain - everyone * (policy.best_arm == "1")),
                covers(policy.gain_over_random, gain - everyone * share),
                policy.targeting_is_better,
                share,
                (share - BUDGET) / error,
            )
        )
    return outcomes


def validity(designs, runs):
    cases = [(designs[run % len(designs)], run // len(designs)) for run in range(runs)]
    results = np.array(replicate(validity_run, cases), float)
    flat = np.array([design in CONSTANT for design, _ in cases])
    rows = []
    for position, (name, query) in enumerate(QUERIES.items()):
        found = Outcome(*results[:, position].T)
        coverage = [f"{np.nanmean(c):.3f} ({np.isfinite(c).sum()})" for c in found[:3]]
        claims = [f"{found.claims[rows].sum():.0f} of {rows.sum()}" for rows in (flat, ~flat)]
        budget = [found.share.mean(), np.mean(found.over_budget_errors > 1.96)]
        rows.append([name, *coverage, *claims, *(budget if query.budget else ["", ""])])
    header = ["Query", "Covers gain over control (runs)", "over best arm", "over random"]
    header += ["Better, constant effect", "Better, varying", "Fresh share", "Over by 1.96 errors"]
    print_table(header, rows)
    print(f"\nMonte Carlo error of 95% over {runs} runs: {monte_carlo_error(0.95, runs):.3f}")


def peer_tree(trial, depth, seed):
    """DRPolicyTree on the same discovery half, told the assignment probability where we are."""
    from econml.policy import DRPolicyTree
    from sklearn.dummy import DummyClassifier

    sample, rows = trial.sample, trial.fit.discovery.rows
    propensity = "auto" if sample.probability is None else DummyClassifier()
    tree = DRPolicyTree(max_depth=depth, model_propensity=propensity, random_state=seed)
    with warnings.catch_warnings(action="ignore"):
        tree.fit((sample.y - trial.cost * sample.w)[rows], sample.w[rows], X=sample.x[rows])
    return tree.predict(trial.fresh.x)


def best_possible_tree(trial, depth):
    """Whom the best tree of this depth treats, given the true effects of the fresh units."""
    features, rows = numeric_features(trial.fresh.x), np.arange(FRESH_UNITS)
    splits = SplitSource.of(features, features.names, 64).splits([], np.ones(len(rows)), rows)
    treated = np.zeros(len(rows))
    for arm, leaf in leaves(best_tree(splits, trial.net[None], rows, depth, 1)[0], splits, rows):
        treated[leaf] = arm
    return treated


def regret_run(case):
    trial = Trial(*case, "regret")
    ours = [PolicyQuery(depth=2), PolicyQuery(), PolicyQuery("ranking")]
    regrets = [trial.regret(trial.ask(query)[1]) for query in ours]
    floor, peer = best_possible_tree(trial, 2), peer_tree(trial, 2, case[1])
    return [trial.regret(floor), trial.regret(peer), *regrets]


def regret(designs, runs):
    designs = [design for design in designs if design not in CONSTANT]
    cases = [(design, seed) for design in designs for seed in range(runs)]
    means = np.reshape(replicate(regret_run, cases), (len(designs), runs, -1)).mean(axis=1)
    ratios = means[:, 2] / means[:, 1]
    header = ["Design", "Least at depth 2", "DRPolicyTree", "Ours", "Default", "Ranking", "Ratio"]
    print_table(header, [[d, *m, r] for d, m, r in zip(designs, means, ratios, strict=True)])
    pooled = means[:, 2].sum() / means[:, 1].sum()
    print(f"\nOurs / EconML at depth 2: mean of ratios {ratios.mean():.2f}, of totals {pooled:.2f}")


def hillstrom(_designs, runs):
    """A visit is worth $1 and an e-mail costs 2 cents. Each seed is another split in halves."""
    if (folder := public_data()) is None:
        raise SystemExit("Set LIFTGROVE_REFERENCE_DATA to the folder that holds hillstrom.csv.gz.")
    features = ("recency", "history", "mens", "womens", "zip_code", "newbie", "channel")
    spec = Spec("data", "segment", "visit", features, control="No E-Mail")
    tables = {"data": ingest((folder / "hillstrom.csv.gz").read_bytes())}
    experiment, rows = take_in(spec, tables).experiment, []
    for seed in range(runs):
        fit = fit_experiment(experiment, FitOptions(seed=seed))
        for kind in ("tree", "ranking"):
            policy = answer(fit, PolicyQuery(kind, cost=0.02, budget=Budget(share=BUDGET)))
            gain = policy.gain_over_random
            rule = "; ".join(
                f"{r.description}: {r.action}" for r in policy.rules if r.action != spec.control
            )
            rows.append(
                [seed, policy.share_treated, gain.estimate, gain.ci_low, gain.ci_high, rule]
            )
    print_table(["Seed", "Treated", "Gain over random", "From", "To", "Rule"], rows)


def main():
    studies = {"validity": (validity, 504), "regret": (regret, 5), "hillstrom": (hillstrom, 5)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", nargs="?", choices=studies, default="validity")
    parser.add_argument("--runs", type=int)
    parser.add_argument("--designs", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    arguments = parser.parse_args()
    study, runs = studies[arguments.study]
    study(arguments.designs, arguments.runs or runs)


if __name__ == "__main__":
    main()
