"""Out-of-sample effects from EconML's causal forest and an X-learner, both on default LightGBM."""

import warnings

import numpy as np
from econml.dml import CausalForestDML
from econml.metalearners import XLearner
from lightgbm import LGBMRegressor
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import KFold

from liftgrove.arrays import Floats
from liftgrove.experiment import Experiment


def design_matrix(experiment: Experiment) -> Floats:
    """Categories become one column per level."""
    return np.column_stack(
        [
            values[:, None] == np.arange(len(column.levels)) if column.levels else values
            for column, values in zip(
                experiment.features.columns, experiment.features.values, strict=True
            )
        ]
    )


def causal_forest_dml(experiment: Experiment) -> Floats:
    x, randomised = design_matrix(experiment), experiment.probability is not None
    model = CausalForestDML(
        model_y=LGBMRegressor(n_jobs=1, verbose=-1),
        model_t=DummyClassifier() if randomised else "linear",
        discrete_treatment=True,
        n_jobs=1,
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore"):
        model.fit(experiment.metrics[0].values, experiment.arm, X=x)
        return model.model_cate.estimators_[0].oob_predict(x)[:, 0]


def x_learner(experiment: Experiment) -> Floats:
    x, y, effect = (
        design_matrix(experiment),
        experiment.metrics[0].values,
        np.empty(experiment.rows),
    )
    known = {} if experiment.probability is None else {"propensity_model": DummyClassifier()}
    for training, held_out in KFold(5, shuffle=True, random_state=0).split(x):
        model = XLearner(models=LGBMRegressor(n_jobs=1, verbose=-1), **known)
        with warnings.catch_warnings(action="ignore"):
            model.fit(y[training], experiment.arm[training], X=x[training])
            effect[held_out] = model.effect(x[held_out])
    return effect


PEERS = {"CausalForestDML": causal_forest_dml, "X-learner": x_learner}
