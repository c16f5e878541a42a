"""What every fit finds, and the further questions that workers answer about it."""

from dataclasses import replace
from typing import Any

from flask import Response
from flask_smorest import Blueprint

from liftgrove.errors import InputError
from liftgrove.inference.comparison import TreeComparison, TreeQuestion
from liftgrove.inference.named_features import FeatureProjection, FeatureRanking
from liftgrove.inference.questions import (
    DifferenceQuestion,
    ProjectionQuestion,
    RankingQuestion,
    Segment,
    SegmentQuestion,
    checked_segment,
    feature_positions,
    metric_position,
    ranked_position,
)
from liftgrove.inference.results import Heterogeneity, Robustness, Subgroups
from liftgrove.inference.segments import Differences, Segments
from liftgrove.inference.subgroups import SubgroupOptions
from liftgrove.store.versions import StoredVersion
from service import question_schema as schemas
from service.context import VERSION, served_version
from service.responses import returns
from service.submission import JobState, submit_query

blueprint = Blueprint("findings", __name__, description="Who responds, and how sure that is")

ANSWERS: dict[str, tuple[type, str]] = {
    "segments": (Segments, "Effects in your own segments"),
    "rankings": (FeatureRanking, "RATE and its curve for one feature"),
    "projections": (FeatureProjection, "The effect's linear projection on chosen features"),
    "differences": (Differences, "Descriptive differences between groups"),
    "subgroups": (Subgroups, "Honest subgroups with your own settings"),
    "trees": (TreeComparison, "The tree approaches, compared on held-out units"),
}


@blueprint.get(VERSION + "/robustness")
@returns(Robustness)
def get_robustness(name: str, version: str) -> Robustness:
    """How far the average effect moves when the model is split on each feature"""
    return served_version(name, version).findings().robustness


@blueprint.get(VERSION + "/subgroups")
@returns(Subgroups)
def get_subgroups(name: str, version: str) -> Subgroups:
    """Subgroups found on one half of the units and measured on the other"""
    return served_version(name, version).findings().subgroups


@blueprint.get(VERSION + "/heterogeneity")
@returns(Heterogeneity)
def get_heterogeneity(name: str, version: str) -> Heterogeneity:
    """Whether the effect varies, and with what"""
    return served_version(name, version).findings().heterogeneity


@blueprint.post(VERSION + "/segments")
@blueprint.arguments(schemas.SegmentQuestionSchema)
@returns(JobState, 202)
def ask_segments(question: SegmentQuestion, name: str, version: str) -> Response:
    """Measure the effect in segments that you define"""
    stored = _version_with(question.metric, name, version)
    segments = _checked(question.segments, stored)
    return submit_query(stored, "segments", replace(question, segments=segments))


@blueprint.post(VERSION + "/rankings")
@blueprint.arguments(schemas.RankingQuestionSchema)
@returns(JobState, 202)
def ask_ranking(question: RankingQuestion, name: str, version: str) -> Response:
    """Test whether one feature sorts units by their effect"""
    stored = _version_with(question.metric, name, version)
    ranked_position(question.feature, stored.model().columns)
    return submit_query(stored, "rankings", question)


@blueprint.post(VERSION + "/projections")
@blueprint.arguments(schemas.ProjectionQuestionSchema)
@returns(JobState, 202)
def ask_projection(question: ProjectionQuestion, name: str, version: str) -> Response:
    """Summarise the effect by a line in chosen features"""
    stored = _version_with(question.metric, name, version)
    feature_positions(question.features, stored.model().columns, "features")
    return submit_query(stored, "projections", question)


@blueprint.post(VERSION + "/differences")
@blueprint.arguments(schemas.DifferenceQuestionSchema)
@returns(JobState, 202)
def ask_differences(asked: dict[str, Any], name: str, version: str) -> Response:
    """Compare groups' outcomes, with errors for a finite population"""
    stored = _version_with(asked.get("metric"), name, version)
    share = asked.get("population_share", stored.summary().spec.population_share)
    if share is None:
        detail = "Say what share of the population the data cover, here or in the spec."
        raise InputError("no_population_share", detail, "population_share")
    versus = asked.get("versus")
    if versus is not None:
        versus = checked_segment(versus, stored.model().columns, "versus")
    segments = _checked(asked["segments"], stored)
    question = DifferenceQuestion(segments, share, versus, asked.get("metric"))
    return submit_query(stored, "differences", question)


@blueprint.post(VERSION + "/subgroups")
@blueprint.arguments(schemas.SubgroupOptionsSchema)
@returns(JobState, 202)
def ask_subgroups(options: SubgroupOptions, name: str, version: str) -> Response:
    """Grow the honest tree again with other settings"""
    stored = served_version(name, version)
    feature_positions(options.features or (), stored.model().columns, "features")
    return submit_query(stored, "subgroups", options)


@blueprint.post(VERSION + "/trees")
@blueprint.arguments(schemas.TreeQuestionSchema)
@returns(JobState, 202)
def ask_trees(question: TreeQuestion, name: str, version: str) -> Response:
    """Fit the five tree approaches and compare them with the forest and a regression"""
    return submit_query(served_version(name, version), "trees", question, queue="long")


def _version_with(metric: str | None, name: str, version: str) -> StoredVersion:
    stored = served_version(name, version)
    metric_position(metric, [metric.label for _, metric in stored.summary().spec.metrics])
    return stored


def _checked(segments: tuple[Segment, ...], stored: StoredVersion) -> tuple[Segment, ...]:
    columns = stored.model().columns
    return tuple(checked_segment(segment, columns, "segments") for segment in segments)


def _serve_answers(kind: str, answer_type: type, summary: str) -> None:
    def get_answer(name: str, version: str, answer: str) -> Any:
        return served_version(name, version).result(kind, answer, answer_type)

    get_answer.__name__, get_answer.__doc__ = f"get_{kind}_answer", summary
    blueprint.get(f"{VERSION}/{kind}/<id:answer>")(returns(answer_type)(get_answer))


for _kind, (_type, _summary) in ANSWERS.items():
    _serve_answers(_kind, _type, _summary)
