"""The jobs that answer further questions about a fitted version."""

from dataclasses import replace

import numpy as np

from liftgrove.analysis.findings import find
from liftgrove.effects.results import Fit
from liftgrove.inference.comparison import TreeComparison, TreeQuestion, compare_trees
from liftgrove.inference.named_features import (
    FeatureProjection,
    FeatureRanking,
    project_on_features,
    rank_by_feature,
)
from liftgrove.inference.pair import pair_of
from liftgrove.inference.questions import (
    DifferenceQuestion,
    ProjectionQuestion,
    RankingQuestion,
    SegmentQuestion,
)
from liftgrove.inference.results import Subgroups
from liftgrove.inference.robustness import arm_robustness
from liftgrove.inference.segments import (
    Differences,
    Segments,
    descriptive_differences,
    segment_effects,
)
from liftgrove.inference.subgroups import SubgroupOptions, honest_subgroups
from liftgrove.store.versions import StoredVersion
from worker.handlers import Run, query, warm_up


@query("segments")
def segments(version: StoredVersion, request: SegmentQuestion, run: Run) -> Segments:
    return segment_effects(version.fit(), request)


@query("rankings")
def ranking(version: StoredVersion, request: RankingQuestion, run: Run) -> FeatureRanking:
    return rank_by_feature(version.fit(), request)


@query("projections")
def projection(version: StoredVersion, request: ProjectionQuestion, run: Run) -> FeatureProjection:
    return project_on_features(version.fit(), request)


@query("differences")
def differences(version: StoredVersion, request: DifferenceQuestion, run: Run) -> Differences:
    return descriptive_differences(version.fit().experiment, request)


@query("subgroups")
def subgroups(version: StoredVersion, request: SubgroupOptions, run: Run) -> Subgroups:
    return honest_subgroups(version.fit(), request)


@query("trees")
def trees(version: StoredVersion, request: TreeQuestion, run: Run) -> TreeComparison:
    run.progress("growing")
    return compare_trees(version.fit(), request)


@warm_up
def reach_kernels(fit: Fit) -> None:
    """A small fit reaches neither the kernels for clusters nor those for binned cuts."""
    experiment = fit.experiment
    find(replace(fit, experiment=replace(experiment, cluster=np.arange(experiment.rows))))
    pair = pair_of(experiment, fit.nuisance, 1)
    arm_robustness(experiment, pair, "", [], "everyone", exact_cells=0)
    compare_trees(fit, TreeQuestion(("causal_tree",), min_leaf=2))
