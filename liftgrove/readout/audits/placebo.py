"""How often the analysis would claim something in the caller's own data, were nothing there."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.special import bdtrc, betaincinv

from liftgrove.analysis.version import VersionSummary
from liftgrove.arrays import Floats, Ints
from liftgrove.effects.results import Fit
from liftgrove.errors import InputError
from liftgrove.experiment import Experiment
from liftgrove.folds import stream
from liftgrove.inference.health.draws import find_draws, first_members
from liftgrove.inference.results import SIGNIFICANCE
from liftgrove.readout.audits.refit import Progress, refit

FEWEST_RUNS, USUAL_RUNS, MOST_RUNS = 20, 100, 1000
UNITS_TO_REFIT = 2_000_000  # in all the runs, unless their number is given
TOO_OFTEN = 0.0025  # the p-value of a rate against 5%; 1% over the four rates
REDRAWS = 100


@dataclass(frozen=True, slots=True)
class PlaceboQuery:
    runs: int | None = None
    seed: int = 0


@dataclass(frozen=True, slots=True)
class ClaimRate:
    """Each claim should be made in at most 5% of runs. The interval is exact, at 95%."""

    claims: int
    rate: float
    ci_low: float
    ci_high: float
    too_often: bool


@dataclass(frozen=True, slots=True)
class Placebo:
    """`effect`: some arm is better or worse. `segment`: the effect varies. `rule`: `target`.

    `action` counts `ship` and `target` together. `design` says how arms were reshuffled.
    """

    summary: str
    runs: int
    design: str
    effect: ClaimRate
    segment: ClaimRate
    rule: ClaimRate
    action: ClaimRate


def placebo(fit: Fit, summary: VersionSummary, query: PlaceboQuery, progress: Progress) -> Placebo:
    experiment = fit.experiment
    runs = query.runs or min(max(UNITS_TO_REFIT // experiment.rows, FEWEST_RUNS), USUAL_RUNS)
    rng, lottery = stream(query.seed, "placebo"), Lottery(experiment, fit.nuisance.propensity)
    claims = np.zeros(4, np.int64)
    for run in range(runs):
        progress(run / runs)
        reshuffled = replace(experiment, arm=lottery.draw(rng))
        evidence = refit(reshuffled, summary, int(rng.integers(2**32)))
        action = evidence.decision.action
        any_effect = any(result.verdict != "unclear" for result in evidence.metrics[0].effects)
        acts = action in ("ship", "target")
        claims += any_effect, evidence.effect_varies, action == "target", acts
    effect, segment, rule, acting = rates = [_rate(count, runs) for count in claims.tolist()]
    verdict = "That is within what chance allows for a rate of 5%."
    if any(rate.too_often for rate in rates):
        verdict = "That is more than the 5% allowed, so distrust such claims on these data."
    words = (
        f"In {runs} runs with no true effect, an effect was claimed in {effect.claims}, a segment "
        f"in {segment.claims} and a rule in {rule.claims}. {verdict}"
    )
    return Placebo(words, runs, lottery.design, effect, segment, rule, acting)


class Lottery:
    """Gives out the arms again as the experiment did: to whole clusters, and within strata."""

    def __init__(self, experiment: Experiment, chances: Floats) -> None:
        clusters = [] if experiment.cluster is None else [experiment.cluster]
        self._draws = draws = find_draws(experiment.arm, clusters)
        self._chances = chances[draws.first]
        self._block = np.zeros(draws.count, np.int64)
        if experiment.stratum is not None:
            self._block = np.unique(experiment.stratum[draws.first], return_inverse=True)[1]
        blocks_chances = self._chances[first_members(self._block)[self._block]]
        self._is_exchangeable = np.allclose(self._chances, blocks_chances)
        within = " within strata or periods" if self._block.any() else ""
        self.design = f"Arms were shuffled among {draws.noun}{within}."
        if not self._is_exchangeable:
            source = "estimated" if experiment.probability is None else "logged"
            self.design = f"Arms were drawn again for {draws.noun}, by their {source} chances."

    def draw(self, rng: Generator) -> Ints:
        return self._draws.spread(
            self._shuffle(rng) if self._is_exchangeable else self._redraw(rng)
        )

    def _shuffle(self, rng: Generator) -> Ints:
        arm = np.empty_like(self._draws.arm)
        shuffled = np.lexsort((rng.random(len(arm)), self._block))
        arm[np.argsort(self._block, kind="stable")] = self._draws.arm[shuffled]
        return arm

    def _redraw(self, rng: Generator) -> Ints:
        bounds = self._chances.cumsum(axis=1)[:, :-1]
        for _ in range(REDRAWS):
            arm = (rng.random((len(bounds), 1)) >= bounds).sum(axis=1)
            if np.bincount(arm, minlength=self._chances.shape[1]).min() >= 2:
                return arm
        raise InputError("too_few_units", "An arm is too unlikely for the arms to be drawn again.")


def _rate(claims: int, runs: int) -> ClaimRate:
    low = betaincinv(claims, runs - claims + 1, 0.025) if claims else 0
    high = betaincinv(claims + 1, runs - claims, 0.975) if claims < runs else 1
    too_often = bool(bdtrc(claims - 1, runs, SIGNIFICANCE) < TOO_OFTEN)
    return ClaimRate(claims, claims / runs, float(low), float(high), too_often)
