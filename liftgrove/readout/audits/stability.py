"""How much of a decision and its rule survives other seeds, and the loss of extreme outcomes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from liftgrove.analysis.version import VersionSummary
from liftgrove.arrays import Ints
from liftgrove.experiment import Experiment
from liftgrove.inference.estimate import Estimate
from liftgrove.policy.decide import decide
from liftgrove.policy.results import Policy
from liftgrove.readout.audits.refit import Progress, refit
from liftgrove.readout.numbers import percent
from liftgrove.readout.results import Action, Readout

MOST_SEEDS = 50
TRIMMED_SHARES = (0.001, 0.01)  # of the units whose outcome is not the usual one


@dataclass(frozen=True, slots=True)
class StabilityQuery:
    seeds: int = 5


@dataclass(frozen=True, slots=True)
class Rerun:
    """The analysis under one change. `rules` are those of the best rule found, that treat.

    `agreement` is the share of units that get the same arm from that rule as from the readout's.
    `overlap` is that share among the units that either treats, and is null if neither treats any.
    """

    seed: int
    units_dropped: int
    decision: Action
    arm: str | None
    same_decision: bool
    effects: dict[str, Estimate]
    rules: tuple[str, ...]
    agreement: float | None
    overlap: float | None


@dataclass(frozen=True, slots=True)
class Stability:
    """`same_decision` is a share of `runs`, and `agreement` and `overlap` are means over them.

    `features` has, for each feature in the readout's rule, the share of runs whose rule uses it.
    """

    summary: str
    decision: Action
    same_decision: float
    agreement: float | None
    overlap: float | None
    features: dict[str, float]
    runs: tuple[Rerun, ...]


def stability(
    experiment: Experiment,
    summary: VersionSummary,
    readout: Readout,
    query: StabilityQuery,
    progress: Progress,
) -> Stability:
    changes = list(_changes(experiment, summary.seed, query.seeds))
    original = readout.targeting.policy if readout.targeting else None
    uses = dict.fromkeys(original.feature_kinds if original else (), 0)
    runs = []
    for number, (seed, dropped) in enumerate(changes):
        progress(number / len(changes))
        kept = np.delete(np.arange(experiment.rows), dropped)
        evidence = refit(experiment.take(kept), summary, seed)
        decision = evidence.decision
        found = evidence.targeting.policy if evidence.targeting else None
        for feature in uses:
            uses[feature] += bool(found and feature in found.feature_kinds)
        runs.append(
            Rerun(
                seed,
                len(dropped),
                decision.action,
                decision.arm,
                (decision.action, decision.arm) == (readout.decision, readout.arm),
                {result.arm: result.effect for result in evidence.metrics[0].effects},
                *_compared(original, found, experiment),
            )
        )
    same = sum(run.same_decision for run in runs)
    agreement, overlap = _mean([r.agreement for r in runs]), _mean([r.overlap for r in runs])
    words = f"The decision was the same in {same} of {len(runs)} runs."
    if readout.policy and agreement is not None:
        words += f" On average, {percent(agreement)} of units got the same arm as under the rule."
    features = {feature: count / len(runs) for feature, count in uses.items()}
    share = same / len(runs)
    return Stability(words, readout.decision, share, agreement, overlap, features, tuple(runs))


def _changes(experiment: Experiment, seed: int, seeds: int) -> Iterator[tuple[int, Ints]]:
    """Each run's seed, and the units that it leaves out. A yes or no has no extremes."""
    for step in range(1, seeds + 1):
        yield (seed + step) % 2**32, np.empty(0, np.int64)
    outcome = experiment.metrics[0]
    if outcome.kind != "binary":
        distance = np.abs(outcome.values - np.median(outcome.values))
        farthest = np.argsort(-distance, kind="stable")
        counts = {math.ceil(share * np.count_nonzero(distance)) for share in TRIMMED_SHARES}
        yield from ((seed, farthest[:count]) for count in sorted(counts))


def _compared(
    original: Policy | None, found: Policy | None, experiment: Experiment
) -> tuple[tuple[str, ...], float | None, float | None]:
    if original is None or found is None:
        return (), None, None
    rules = tuple(f"{r.action}: {r.description}" for r in found.rules if r.action != found.arms[0])
    before, after = (decide(policy, experiment.features)[0] for policy in (original, found))
    same, treated, weight = before == after, (before > 0) | (after > 0), experiment.weight
    overlap = float(np.average(same, weights=weight * treated)) if treated.any() else None
    return rules, float(np.average(same, weights=weight)), overlap


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None
