"""A network inside scikit-learn's pipelines and searches still knows the noise."""

import numpy as np
import pytest
from sklearn.ensemble import BaggingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from eitrbf import InputError, RBFRegressor, evaluate


def errors(model, dataset):
    return [
        row["mse"] for row in evaluate(model, dataset, test_noise=[0, 0.1]).scores if row["split"] == "test"
    ]


@pytest.mark.parametrize("parameters", [{"reg": "augment"}, {"lam": "auto"}])
@pytest.mark.parametrize(
    "nested",
    [
        make_pipeline,
        lambda network: GridSearchCV(network, {"intercept": [True]}, cv=2),
        # Doubling the frames and the width changes nothing, if the network's own noisy copies are doubled too.
        lambda network: make_pipeline(FunctionTransformer(lambda X: 2 * X), network.set_params(b=2)),
        lambda network: GridSearchCV(
            make_pipeline(FunctionTransformer(lambda X: 2 * X), network), {"rbfregressor__b": [2]}, cv=2
        ),
        lambda network: GridSearchCV(make_pipeline(Ridge()), {"ridge": [network]}, cv=2),
    ],
)
def test_it_scores_as_it_does_alone(smoke, nested, parameters):
    alone = errors(RBFRegressor(**parameters), smoke)
    np.testing.assert_allclose(errors(nested(RBFRegressor(**parameters)), smoke), alone, rtol=1e-5)


def test_a_task_that_cannot_arrive_is_refused(smoke, configured):
    with pytest.raises(InputError, match="inside BaggingRegressor needs to know the noise"):
        evaluate(BaggingRegressor(RBFRegressor(reg="augment")), smoke)
    with pytest.raises(InputError, match="no step may change them"):
        evaluate(make_pipeline(StandardScaler(), configured("noser")), smoke)
    assert errors(BaggingRegressor(RBFRegressor(lam=1e-4), 2), smoke)[0] < 1e-3


def test_what_a_nested_network_reports_is_kept(smoke, monkeypatch):
    monkeypatch.setattr("eitrbf.models.network.elastic_net.WORK_LIMIT", 1e7)
    with pytest.warns(ConvergenceWarning):
        result = evaluate(
            GridSearchCV(make_pipeline(RBFRegressor(reg="lasso")), {}, cv=2), smoke, test_noise=[0]
        )
    assert not result.converged
    assert result.facts["fit/lam"] > 0


def test_a_model_may_name_types_that_it_never_imports_but_may_not_change_the_set_up(smoke):
    class Rescaling(Ridge):
        def fit(self, X: Frames, y, task: Task):  # noqa: F821
            empty = task.geometry.reference
            empty /= 2

    with pytest.raises(ValueError, match="read-only"):
        evaluate(Rescaling(), smoke)
